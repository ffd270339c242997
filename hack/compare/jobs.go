package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	chart "github.com/dovetail-autoscaler/dovetail/charts/dovetail"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario/summary"
)

const progressEvery = 5 * time.Second

// A job is one run.
type job struct {
	benchmark
	side side
	seed int
}

func (j job) String() string { return fmt.Sprintf("%s/%s-%d", j.name, j.side.name, j.seed) }

func (o options) logDir(j job) string     { return filepath.Join(o.out, j.String()) }
func (o options) resultFile(j job) string { return o.logDir(j) + ".json" }

// jobs lists the selected runs that are still to be made, in the order that
// leaves the most useful table after an interruption.
func (o options) jobs() []job {
	var jobs []job
	for seed := 1; seed <= o.seeds; seed++ {
		for _, round := range [][]side{{dovetailSide, defaultSide}, {balancedSide}} {
			for _, b := range benchmarks {
				for _, s := range round {
					if j := (job{b, s, seed}); o.wants(j) {
						jobs = append(jobs, j)
					}
				}
			}
		}
	}
	return jobs
}

func (o options) wants(j job) bool {
	if !j.takes(j.side) || j.long && j.seed > 1 || !o.filter.MatchString(j.name+"/"+j.side.name) {
		return false
	}
	_, err := os.Stat(o.resultFile(j))
	return o.again || err != nil
}

// runAll goes on after a run has failed, and returns every failure.
func (o options) runAll(ctx context.Context, jobs []job, progress io.Writer) error {
	logger := log.New(progress, "", log.Ltime)
	failures := make([]error, len(jobs))
	var group errgroup.Group
	group.SetLimit(o.parallel)
	for i, j := range jobs {
		group.Go(func() error {
			// Another comparison may share the folder.
			if ctx.Err() != nil || !o.wants(j) {
				return ctx.Err()
			}
			logger.Printf("%s starts (%d of %d)", j, i+1, len(jobs))
			if result, err := o.runOne(ctx, j); err != nil {
				logger.Printf("%s failed: %v", j, err)
				failures[i] = fmt.Errorf("%s failed; its logs are in %s", j, o.logDir(j))
			} else {
				logger.Printf("%s ends with %d pods running at $%.2f/h, after %d evictions", j, result.Running, result.CostPerHour, result.Evictions)
			}
			return nil
		})
	}
	return errors.Join(group.Wait(), errors.Join(failures...))
}

func (o options) runOne(ctx context.Context, j job) (*record.Result, error) {
	opts, err := o.sandboxOptions(j)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(os.RemoveAll(opts.LogDir), os.MkdirAll(opts.LogDir, 0o755)); err != nil {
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
	result, err := box.Run(ctx, summary.Progress(progress, progressEvery))
	if err != nil {
		return nil, err
	}
	box.Controller.Kill()
	result.Controller = new(box.Controller.Usage())
	return result, errors.Join(summary.Write(progress, result), save(o.resultFile(j), result))
}

func (o options) sandboxOptions(j job) (sandbox.Options, error) {
	s, err := j.load()
	if err != nil {
		return sandbox.Options{}, err
	}
	s.Seed = int64(j.seed)
	// On a busy machine a lost lease would restart a controller, and a restart would wait for it.
	s.Controller.SetEnv("DISABLE_LEADER_ELECTION", "true")
	shorten(s, o.limit)
	if j.side.policy != "" {
		s.Pools.ConsolidationPolicy = j.side.policy
	}
	opts := sandbox.Options{Scenario: s, LogDir: o.logDir(j), Command: []string{o.dovetail, "controller"}, CRDs: chart.CRDs(), ChartRights: true}
	if j.side.peer {
		opts.Command, opts.CRDs, opts.ChartRights = []string{o.peer}, os.DirFS(o.peerCRDs), false
	}
	return opts, nil
}

// save leaves the whole result or none.
func save(file string, result *record.Result) error {
	data, err := json.Marshal(result)
	if err != nil {
		return err
	}
	partial := strings.TrimSuffix(file, ".json") + ".partial"
	if err := os.WriteFile(partial, data, 0o644); err != nil {
		return err
	}
	return os.Rename(partial, file)
}
