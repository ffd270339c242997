package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"path/filepath"
	"time"

	chart "github.com/dovetail-autoscaler/dovetail/charts/dovetail"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario/summary"
)

const (
	progressEvery = 5 * time.Second
	// spanTolerance is how many seconds late a busy sandbox may end a run.
	spanTolerance = 5
)

// A job is a run that is to be made.
type job struct {
	benchmark
	side side
	seed int
	// setup is the [run.Setup] that it will have.
	setup string
}

func (j job) String() string { return fmt.Sprintf("%s/%s-%d", j.name, j.side.name, j.seed) }

func (o options) logDir(j job) string     { return filepath.Join(o.out, j.String()) }
func (o options) resultFile(j job) string { return o.logDir(j) + ".json" }

// jobs lists the selected runs that are still to be made. A case's sides follow one another, so that a machine
// whose speed changes over the hours favours none.
func (o options) jobs() ([]job, error) {
	var jobs []job
	setups := newSetups(o)
	for seed := 1; seed <= o.seeds; seed++ {
		for _, b := range benchmarks {
			for _, s := range sides {
				j := job{benchmark: b, side: s, seed: seed}
				if s == tunedSide && b.tuning == nil || b.once && seed > 1 || !o.filter.MatchString(j.String()) {
					continue
				}
				var err error
				if j.setup, err = setups.of(j); err != nil {
					return nil, err
				}
				if kept, err := readRun(os.DirFS(o.out), j.String()+".json"); o.again || err != nil || kept.Setup != j.setup {
					jobs = append(jobs, j)
				}
			}
		}
	}
	return jobs, nil
}

// runAll goes on after a run has failed, and returns every failure.
func (o options) runAll(ctx context.Context, jobs []job, progress io.Writer) error {
	logger := log.New(progress, "", log.Ltime)
	var failures []error
	for i, j := range jobs {
		if ctx.Err() != nil {
			break
		}
		logger.Printf("%s starts (%d of %d)", j, i+1, len(jobs))
		r, err := o.runAlone(ctx, j)
		if err == nil {
			err = r.save(o.resultFile(j))
		}
		if err != nil {
			logger.Printf("%s failed: %v", j, err)
			failures = append(failures, fmt.Errorf("%s failed; its logs are in %s", j, o.logDir(j)))
			continue
		}
		logger.Printf("%s ends with %d pods running at $%.2f/h, after %d evictions", j, r.Running, r.CostPerHour, r.Evictions)
	}
	return errors.Join(failures...)
}

// runAlone makes a run, and refuses it if it did not have the machine to itself.
func (o options) runAlone(ctx context.Context, j job) (*run, error) {
	before, err := readCPU()
	if err != nil {
		return nil, err
	}
	r, err := o.runInSandbox(ctx, j)
	if err != nil {
		return nil, err
	}
	after, err := readCPU()
	if err != nil {
		return nil, err
	}
	r.Setup, r.OtherLoad = j.setup, after.otherLoadSince(before)
	return r, o.checkFair(j, r)
}

// checkFair says why a run cannot be set beside the others, or returns nil.
func (o options) checkFair(j job, r *run) error {
	if r.OtherLoad > o.maxOtherLoad {
		return fmt.Errorf("other programs used %.0f%% of the machine's CPU time", 100*r.OtherLoad)
	}
	if r.FinalBound == 0 {
		return errors.New("it ended with no pods")
	}
	// A wait that times out ends a run, maybe before its measure step.
	if span := r.Seconds - r.MeasuredFrom; j.kind != fault && math.Abs(span-j.span.Seconds()) > spanTolerance {
		return fmt.Errorf("it was measured for %.0f s, not %.0f s", span, j.span.Seconds())
	}
	return nil
}

func (o options) runInSandbox(ctx context.Context, j job) (*run, error) {
	s, err := j.load()
	if err != nil {
		return nil, err
	}
	opts := sandbox.Options{Scenario: s, LogDir: o.logDir(j), Command: []string{o.peer}, CRDs: os.DirFS(o.peerCRDs)}
	if j.side == dovetailSide {
		opts.Command, opts.CRDs, opts.ChartRights = []string{o.dovetail, "controller"}, chart.CRDs(), true
	}
	if err := errors.Join(os.RemoveAll(o.resultFile(j)), os.RemoveAll(opts.LogDir), os.MkdirAll(opts.LogDir, 0o755)); err != nil {
		return nil, err
	}
	progress, err := os.Create(filepath.Join(opts.LogDir, "progress.log"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = progress.Close() }()
	opts.Progress = progress

	box, err := sandbox.Start(ctx, opts)
	if err != nil {
		return nil, err
	}
	defer box.Stop()
	return measure(ctx, box, progress)
}

// measure runs a sandbox's scenario. The controller's CPU time counts from the measure step, as all else does.
func measure(ctx context.Context, box *sandbox.Sandbox, progress io.Writer) (*run, error) {
	var cpuBefore float64
	var cpuErr error
	watcher := summary.Progress(progress, progressEvery)
	showStep := watcher.Step
	watcher.Step = func(at time.Duration, step *scenario.Step) {
		if showStep(at, step); step.Measure {
			cpuBefore, cpuErr = processCPU(box.Controller.PID())
		}
	}
	result, err := box.Run(ctx, watcher)
	if err = cmp.Or(err, cpuErr); err != nil {
		return nil, err
	}
	box.Controller.Kill()
	for _, loss := range box.Cluster.Losses() {
		fmt.Fprintln(progress, "lost:", loss)
	}
	result.Controller = new(box.Controller.Usage())
	result.Controller.CPUSeconds -= cpuBefore
	return &run{Result: *result, FinalBound: box.Observe().LowerBound()}, summary.Write(progress, result)
}
