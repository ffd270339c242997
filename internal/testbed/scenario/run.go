package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
)

// A World is somewhere to run a scenario. When [Run] gets it, the scenario's
// subnets and manifests exist and its controller has started.
type World interface {
	// Name is what results call this kind of world.
	Name() string
	// Now returns the time on the world's clock.
	Now() time.Time
	// Advance lets time pass, at most limit. It returns early enough for an
	// observation to catch every change that matters.
	Advance(ctx context.Context, limit time.Duration) error
	// Observe returns the present state, which shows what Do has done. The
	// caller keeps the value.
	Observe() *Observation
	// Do takes a step's action. For a fault it returns what ends it.
	Do(ctx context.Context, step *Step) (end func() error, err error)
}

// A Watcher hears how a run is going. Either function may be nil.
type Watcher struct {
	// Step is called as each step starts.
	Step func(at time.Duration, step *Step)
	// Sample is called after each observation.
	Sample func(record.Sample)
}

// errGaveUp ends a run whose wait timed out. The verdict tells of it.
var errGaveUp = errors.New("a wait timed out")

// Run takes the scenario's steps in a world. A missed expectation is no error,
// but a verdict in the result. With an error it returns the result so far.
func Run(ctx context.Context, s *Scenario, world World, watcher Watcher) (*record.Result, error) {
	r := &runner{
		world: world, watcher: watcher, start: world.Now(), recorder: newRecorder(),
		result: &record.Result{Version: record.Version, Scenario: s.Name, World: world.Name(), Seed: s.Seed, Reports: []record.Report{}, Verdicts: []record.Verdict{}},
	}
	err := r.run(ctx, s)
	if errors.Is(err, errGaveUp) {
		err = nil
	}
	r.result.Summary = r.summary()
	r.result.Lifetimes = append([]record.Lifetime{}, r.fleet.lifetimes...)
	r.result.Series = r.series
	return r.result, err
}

type runner struct {
	*recorder
	world   World
	watcher Watcher
	start   time.Time
	result  *record.Result
	faults  []activeFault
	actedAt time.Duration
}

type activeFault struct {
	// until is zero for a fault that lasts until a recover step.
	until time.Duration
	end   func() error
}

func (r *runner) run(ctx context.Context, s *Scenario) error {
	r.look()
	for i := range s.Timeline {
		step, field := &s.Timeline[i], fmt.Sprintf("timeline[%d]", i)
		if err := r.take(ctx, field, step); err != nil {
			return fmt.Errorf("%s (%s): %w", field, step, err)
		}
	}
	if s.Expect == nil {
		return nil
	}
	return r.expect(ctx, "expect", s.Expect)
}

func (r *runner) take(ctx context.Context, field string, step *Step) error {
	if err := r.sleepUntil(ctx, max(r.measuredFrom+step.At.Std(), r.now+step.After.Std())); err != nil {
		return err
	}
	if r.watcher.Step != nil {
		r.watcher.Step(r.now, step)
	}
	switch {
	case step.Wait != nil:
		return r.wait(ctx, field+".wait", step.Wait)
	case step.Expect != nil:
		return r.expect(ctx, field+".expect", step.Expect)
	case step.Report != "":
		r.result.Reports = append(r.result.Reports, record.Report{Name: step.Report, Summary: r.summary()})
	case step.Measure:
		r.measure()
		r.look()
	case step.Recover:
		defer r.look()
		return r.endFaults(func(activeFault) bool { return true })
	case step.Waves != nil:
		return r.applyInWaves(ctx, step)
	default:
		return r.act(ctx, step)
	}
	return nil
}

func (r *runner) applyInWaves(ctx context.Context, step *Step) error {
	start := r.now
	for i := range step.Waves.Count {
		if err := r.sleepUntil(ctx, start+time.Duration(i)*step.Waves.Every.Std()); err != nil {
			return err
		}
		if err := r.act(ctx, &Step{Apply: []Manifest{wave(step.Apply, i, step.Waves.Count)}}); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) act(ctx context.Context, step *Step) error {
	began := r.elapsed()
	end, err := r.world.Do(ctx, step)
	if err != nil {
		return err
	}
	r.lookSince(began)
	r.actedAt = r.now
	if end != nil {
		fault := activeFault{end: end}
		if step.For > 0 {
			fault.until = began + step.For.Std()
		}
		r.faults = append(r.faults, fault)
	}
	return nil
}

func (r *runner) endFaults(over func(activeFault) bool) error {
	var errs []error
	r.faults = slices.DeleteFunc(r.faults, func(f activeFault) bool {
		if !over(f) {
			return false
		}
		errs = append(errs, f.end())
		r.actedAt = r.elapsed()
		return true
	})
	return errors.Join(errs...)
}

func (r *runner) wait(ctx context.Context, field string, w *Wait) (err error) {
	deadline, met := r.now+w.Timeout.Std(), false
	switch w.Until {
	case PoolsReady:
		met, err = r.await(ctx, deadline, func() bool { return r.last.PoolsReady })
	case AllRunning:
		met, err = r.await(ctx, deadline, func() bool { return r.allRunning })
	case Settled:
		met, err = r.settle(ctx, deadline, w.Quiet.Std())
		r.tally.Settled = &met
	default:
		return r.sleepUntil(ctx, r.now+w.For.Std())
	}
	if err != nil || w.Optional {
		return err
	}
	s := r.sample
	got := fmt.Sprintf("%d running, %d starting, %d pending and %d stuck on %d instances", s.Running, s.Starting, s.Pending, s.Stuck, s.Instances)
	if !met && s.Pending > 0 && r.refusal != "" {
		got += "; the last reason given: " + r.refusal
	}
	r.result.Verdicts = append(r.result.Verdicts, record.Verdict{Field: field, Met: met, Want: fmt.Sprintf("%s within %s", w.Until, w.Timeout), Got: got})
	if !met {
		return errGaveUp
	}
	return nil
}

func (r *runner) settle(ctx context.Context, deadline, quiet time.Duration) (bool, error) {
	for {
		settledAt := max(r.changedAt, r.actedAt) + quiet
		if r.now >= min(settledAt, deadline) {
			return r.now >= settledAt, nil
		}
		if err := r.sleepUntil(ctx, min(settledAt, deadline)); err != nil {
			return false, err
		}
	}
}

func (r *runner) expect(ctx context.Context, field string, e *Expectation) error {
	var verdicts []record.Verdict
	_, err := r.await(ctx, r.now+e.Within.Std(), func() bool {
		verdicts = r.judge(field, e)
		return !slices.ContainsFunc(verdicts, func(v record.Verdict) bool { return !v.Met })
	})
	r.result.Verdicts = append(r.result.Verdicts, verdicts...)
	return err
}

func (r *runner) sleepUntil(ctx context.Context, deadline time.Duration) error {
	_, err := r.await(ctx, deadline, func() bool { return false })
	return err
}

// await lets time pass until done or the deadline, and reports which came first.
func (r *runner) await(ctx context.Context, deadline time.Duration, done func() bool) (bool, error) {
	for !done() {
		if r.now >= deadline {
			return false, nil
		}
		next := deadline
		for _, f := range r.faults {
			if f.until > 0 {
				next = min(next, f.until)
			}
		}
		if err := r.world.Advance(ctx, max(0, next-r.elapsed())); err != nil {
			return false, err
		}
		if err := r.endFaults(func(f activeFault) bool { return f.until > 0 && f.until <= r.elapsed() }); err != nil {
			return false, err
		}
		r.look()
	}
	return true, nil
}

func (r *runner) elapsed() time.Duration { return r.world.Now().Sub(r.start) }

func (r *runner) look() { r.lookSince(r.elapsed()) }

func (r *runner) lookSince(since time.Duration) {
	r.observe(r.world.Observe(), since, r.elapsed())
	if r.watcher.Sample != nil {
		r.watcher.Sample(r.sample)
	}
}
