// Package surge applies the planner's steps of surging, and releases pods for package disruption.
//
// Releasing a pod and giving it back are one patch each, and all that is known of a surge is on
// the pod. So the process may be killed at any instant.
package surge

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/clock"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/events"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/eviction"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/memory"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const (
	// After a pass, the next comes no sooner than interval, nor than intervalFactor times as long as planning took.
	interval, intervalFactor = time.Second, 4
	// errorRetry is how soon a pass follows one in which a write failed.
	errorRetry  = 5 * time.Second
	callsAtOnce = 16
)

// A Controller runs the surge loop. That is apart from the disruption loop, so that an
// interrupted node never waits for a consolidation search.
type Controller struct {
	Cluster   *state.Cluster
	Plan      func(*model.Snapshot) model.SurgePlan
	Memory    *memory.Store
	Evictions *eviction.Queue
	Events    *events.Recorder
	// Outcomes is that of [NewCounter].
	Outcomes *prometheus.CounterVec
	Clock    clock.PassiveClock
	Log      *slog.Logger
}

// AddTo adds the loop to a runner.
func (c *Controller) AddTo(runner loop.Runner) { runner.AddLoop(c.Cluster.Loop("surge", c.pass)) }

func (c *Controller) pass(ctx context.Context, s *model.Snapshot) loop.Next {
	plan := c.Plan(s)
	took := c.Clock.Since(s.Now)
	calls := c.Cluster.Group(callsAtOnce)
	for _, release := range plan.Releases {
		calls.Go(func() error {
			_, err := c.Release(ctx, release)
			return err
		})
	}
	for _, giveBack := range plan.GiveBacks {
		calls.Go(func() error { return c.giveBack(ctx, giveBack) })
	}
	retryAt, err := c.evict(ctx, plan.Evictions)
	if err = errors.Join(err, calls.Wait()); err != nil && !loop.Stopping(ctx) {
		c.Log.Error("surging pods", "error", err)
		retryAt = loop.Earliest(retryAt, c.Clock.Now().Add(errorRetry))
	}
	return loop.Next{At: loop.Earliest(plan.RequeueAt, retryAt), NotBefore: c.Clock.Now().Add(max(interval, intervalFactor*took))}
}

// evict returns when the first of the pods that were refused may be offered again.
func (c *Controller) evict(ctx context.Context, evictions []model.Eviction) (retryAt time.Time, err error) {
	requests := make([]eviction.Request, len(evictions))
	for i, e := range evictions {
		requests[i] = eviction.Request{Pod: e.Pod, Node: e.Node.Name, NodeClaim: e.Node.Claim, Harm: e.Harm, Message: "Evicted because node " + e.Node.Name + " is being removed"}
		if e.Harm.Reason == "" {
			requests[i].Message += ", now that its successor is ready"
		}
	}
	results, err := c.Evictions.Evict(ctx, callsAtOnce, requests...)
	for i, result := range results {
		switch {
		case !result.Evicted || result.Refusal != nil:
			retryAt = loop.Earliest(retryAt, result.RetryAt)
		case evictions[i].Harm.Reason == "":
			c.Outcomes.WithLabelValues(completed).Inc()
		default:
			c.Outcomes.WithLabelValues(cutShort).Inc()
		}
	}
	return retryAt, err
}
