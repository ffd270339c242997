// Package disruption applies the planner's steps of disruption.
//
// It keeps no state that matters and makes no choices: what to taint, launch,
// evict and delete is all in the plan. Its one duty beyond that is to make sure,
// from the API server, that the plan saw a node's pods as they are before any
// of them is evicted or the node is deleted. If not, that much of the step is
// left for the next.
package disruption

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/clock"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/events"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/memory"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/interval"
)

const (
	// After a pass the loop rests for at least restFactor times as long as deciding took.
	restFactor = 4
	tick       = 250 * time.Millisecond
)

// A Disrupter runs the disruption loop.
type Disrupter struct {
	Cluster *state.Cluster
	Decide  func(*model.Snapshot) model.DisruptionPlan
	Memory  *memory.Store
	// Core sends evictions.
	Core    corev1client.CoreV1Interface
	Events  *events.Recorder
	Metrics *Metrics
	Loops   *loop.Supervisor
	Clock   clock.Clock
	Log     *slog.Logger

	// told holds what was last said of each claim that is left alone.
	told map[string]standing
}

// An outcome is what a pass leaves for choosing the time of the next.
type outcome struct {
	generation uint64
	// wake calls for a pass although nothing has changed; rested allows one for a change.
	wake, rested time.Time
}

// Start runs passes until ctx ends.
func (d *Disrupter) Start(ctx context.Context) error {
	if !d.Cluster.Wait(ctx) {
		return nil
	}
	last := outcome{wake: d.Clock.Now()}
	d.Loops.Run(ctx, "disrupt", func(ctx context.Context) {
		now := d.Clock.Now()
		if state.Reached(last.wake, now) || state.Reached(last.rested, now) && d.Cluster.Generation() != last.generation {
			last = d.pass(ctx)
		}
	}, func(ctx context.Context) { loop.Sleep(ctx, d.Clock, tick) })
	return nil
}

func (d *Disrupter) pass(ctx context.Context) outcome {
	s, generation := d.Cluster.Snapshot()
	plan := d.Decide(s)
	took := d.Clock.Since(s.Now)
	d.Metrics.observe(&plan, took)

	err := errors.Join(d.confirm(ctx, &plan), d.apply(ctx, s, &plan))
	more := d.explain(ctx, &plan)
	stale := isStale(err)
	if stale {
		d.Log.Debug("planning again", "why", err)
	} else if err != nil && !loop.Stopping(ctx) {
		d.Log.Error("disrupting nodes", "error", err)
	}

	rest := interval.IdleDisruptionRest
	if stale || len(d.Memory.Get().Disruption.Operations) > 0 {
		rest = interval.BusyDisruptionRest
	}
	next := outcome{generation: generation, wake: plan.RequeueAt, rested: d.Clock.Now().Add(max(rest, restFactor*took))}
	if err != nil || more {
		next.wake = next.rested
	}
	// A large fleet has a timer running out at every moment.
	if earliest := d.Clock.Now().Add(restFactor * took); !next.wake.IsZero() && next.wake.Before(earliest) {
		next.wake = earliest
	}
	return next
}

// isStale reports whether all that went wrong is that the plan was out of date.
func isStale(err error) bool {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return !slices.ContainsFunc(joined.Unwrap(), func(err error) bool { return !isStale(err) })
	}
	return errors.Is(err, errStale) || errors.Is(err, state.ErrOvertaken)
}
