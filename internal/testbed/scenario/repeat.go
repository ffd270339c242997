package scenario

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sort"
	"time"
)

// A Repeat takes its steps again and again, while the timeline goes on. It ends
// after For or after Times rounds, whichever is first, or else with the run.
type Repeat struct {
	// Every is the time from the start of one round to the start of the next. The first starts at once.
	Every Duration `json:"every"`
	// Random starts the rounds at random times, as independent arrivals that are Every apart on average.
	Random bool     `json:"random"`
	For    Duration `json:"for"`
	Times  int      `json:"times"`
	// Steps is one round, in which At counts from the round's start. Rounds may overlap.
	Steps []Step `json:"steps"`
}

const (
	// maxRepeatDepth bounds repeats within repeats.
	maxRepeatDepth  = 3
	minRepeatPeriod = time.Second
)

func (s *Scenario) completeRepeat(p *problems, field string, repeat *Repeat, depth int) {
	p.require(repeat.Every.Std() >= minRepeatPeriod, field+".every", "want at least %s", minRepeatPeriod)
	p.require(repeat.Times >= 0, field+".times", "must not be negative")
	p.require(len(repeat.Steps) > 0, field+".steps", "is required")
	if depth >= maxRepeatDepth {
		p.require(false, field, "repeats may be nested at most %d deep", maxRepeatDepth)
		return
	}
	for i := range repeat.Steps {
		step, field := &repeat.Steps[i], stepField(field+".steps", i)
		s.completeStep(p, field, step, depth+1)
		p.require(!step.Measure, field+".measure", "cannot be repeated")
		p.require(step.Wait == nil || step.Wait.Until == "", field+".wait.until", "a repeated step cannot wait for a state")
		p.require(step.Expect == nil || step.Expect.Within == 0, field+".expect.within", "a repeated step cannot wait for a state")
	}
	_, length := startTimes(repeat.Steps)
	p.require(length <= MaxDuration, field+".steps", "a round lasts longer than the limit of %s", Duration(MaxDuration))
}

// stepsTaken returns about how many steps the repeat takes, if the run ends that long after it starts.
func (repeat *Repeat) stepsTaken(left time.Duration) float64 {
	rounds := float64(left/repeat.Every.Std() + 1)
	if repeat.For > 0 {
		rounds = min(rounds, math.Ceil(float64(repeat.For)/float64(repeat.Every)))
	}
	if repeat.Times > 0 {
		rounds = min(rounds, float64(repeat.Times))
	}
	perRound := float64(len(repeat.Steps))
	for i := range repeat.Steps {
		if step := &repeat.Steps[i]; step.Repeat != nil {
			perRound += step.Repeat.stepsTaken(left)
		} else if step.Waves != nil {
			perRound += float64(step.Waves.Count - 1)
		}
	}
	return rounds * perRound
}

// A task is something to do at a set time, beside the timeline. It must not wait.
type task struct {
	at  time.Duration
	run func(context.Context) error
}

// schedule queues a task behind those that are due no later.
func (r *runner) schedule(at time.Duration, run func(context.Context) error) {
	i := sort.Search(len(r.tasks), func(i int) bool { return r.tasks[i].at > at })
	r.tasks = slices.Insert(r.tasks, i, task{at, run})
}

// runTasks runs the tasks that are due. Those that fall due meanwhile wait, so a slow world still reaches the timeline's end.
func (r *runner) runTasks(ctx context.Context) error {
	for now := r.now; len(r.tasks) > 0 && r.tasks[0].at <= now; {
		next := r.tasks[0]
		r.tasks = r.tasks[1:]
		if err := next.run(ctx); err != nil {
			return err
		}
	}
	return nil
}

// startRepeat schedules a repeat's first round. Each round schedules the next
// from its own planned time, so that a world's delays do not add up.
func (r *runner) startRepeat(field string, repeat *Repeat, start time.Duration) {
	gap := func() time.Duration {
		if !repeat.Random {
			return repeat.Every.Std()
		}
		return capped(r.random(field).ExpFloat64() * float64(repeat.Every))
	}
	var scheduleRound func(round int, at time.Duration)
	scheduleRound = func(round int, at time.Duration) {
		if repeat.Times > 0 && round > repeat.Times || repeat.For > 0 && at >= start+repeat.For.Std() {
			return
		}
		r.schedule(at, func(context.Context) error {
			r.scheduleSteps(field+".steps", repeat.Steps, round, at)
			scheduleRound(round+1, at+gap())
			return nil
		})
	}
	if repeat.Random {
		scheduleRound(1, start+gap())
	} else {
		scheduleRound(1, start)
	}
}

// scheduleSteps schedules one round's steps.
func (r *runner) scheduleSteps(list string, steps []Step, round int, start time.Duration) {
	offsets, _ := startTimes(steps)
	for i, step := range steps {
		field, at := stepField(list, i), start+offsets[i]
		schedule := func(at time.Duration, step *Step) {
			r.schedule(at, func(ctx context.Context) error { return inStep(field, step, r.do(ctx, field, step, at)) })
		}
		switch {
		case step.Wait != nil: // The offsets allow for it.
		case step.Waves != nil:
			for n := range step.Waves.Count {
				schedule(at+time.Duration(n)*step.Waves.Every.Std(), step.wave(n))
			}
		case step.Report != "":
			schedule(at, &Step{Report: fmt.Sprint(step.Report, " ", round)})
		default:
			schedule(at, &steps[i])
		}
	}
}
