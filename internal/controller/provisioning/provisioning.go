// Package provisioning asks the planner for nodes, creates their NodeClaims,
// opens gated nodes to their pods, and removes the new nodes that it gives up on.
//
// It plans when a batch of pending pods ends, when the cluster has changed, and
// when the last plan asked to be looked at again; otherwise it does no work.
// While a batch is open it launches nothing, but still opens gates.
package provisioning

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodepool"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/events"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/memory"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/metrics"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/interval"
)

const (
	// After a pass the loop rests for at least restFactor times as long as deciding took.
	restFactor = 4
	retryAfter = 2 * time.Second
	// refreshAfter renews the events of pods that stay pending.
	refreshAfter = 10 * time.Minute

	metricLabel = "provisioner"
)

// A Provisioner runs the provisioning loop.
type Provisioner struct {
	Cluster             *state.Cluster
	Decide              func(*model.Snapshot) model.ProvisionPlan
	BatchIdle, BatchMax time.Duration
	Memory              *memory.Store
	Health              *nodepool.Health
	Events              *events.Recorder
	Metrics             *metrics.Metrics
	Loops               *loop.Supervisor
	Clock               clock.Clock
	Log                 *slog.Logger
	// SpareHeld is told each plan's field of that name.
	SpareHeld func(map[string]int)

	changed <-chan struct{}
	batch   batch
	rush    batch
	last    outcome
}

// outcome is what a pass leaves for choosing the time of the next.
type outcome struct {
	generation uint64
	// wake calls for a pass although nothing has changed; rested allows one
	// for a change; backoff holds launches back after a failure.
	wake, rested, backoff time.Time
	gated                 bool
	pending               int
}

// Setup adds the loop to mgr.
func (p *Provisioner) Setup(mgr manager.Manager) error {
	p.batch.idle, p.batch.longest = p.BatchIdle, p.BatchMax
	p.rush.idle, p.rush.longest = rushIdle, rushMax
	p.changed = p.Cluster.Subscribe()
	p.Cluster.OnPod(p.notePod)
	return mgr.Add(p)
}

func (p *Provisioner) notePod(old, pod *corev1.Pod) {
	switch {
	case old != nil && wantsNode(old) && isUnschedulable(old) && pod.Spec.NodeName != "":
		p.rush.extend(p.Clock.Now())
	case !wantsNode(pod):
	case isUnschedulable(pod) && (old == nil || old.UID != pod.UID || !isUnschedulable(old)):
		p.batch.open(p.Clock.Now())
	case old == nil && snapshot.IsForDefaultScheduler(pod):
		p.batch.extend(p.Clock.Now())
	}
}

func wantsNode(pod *corev1.Pod) bool {
	if pod.Spec.NodeName != "" || state.IsDeleting(pod) {
		return false
	}
	_, owner := snapshot.Workload(pod)
	return owner != model.OwnerDaemonSet
}

func isUnschedulable(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse && c.Reason == corev1.PodReasonUnschedulable
	})
}

// Start runs the loop until ctx ends.
func (p *Provisioner) Start(ctx context.Context) error {
	if !p.Cluster.Wait(ctx) {
		return nil
	}
	p.last.wake = p.Clock.Now()
	var due time.Time
	p.Loops.Run(ctx, "provision", func(ctx context.Context) {
		if due = p.due(); state.Reached(due, p.Clock.Now()) {
			p.last.wake = due // if the pass panics, it is still due
			p.pass(ctx)
			due = p.due()
		}
	}, func(ctx context.Context) { p.await(ctx, due) })
	return nil
}

// due returns the time of the next pass, or zero if only a change can bring one.
func (p *Provisioner) due() time.Time {
	windowEnd := state.Earliest(p.batch.end(), p.rush.end())
	due := state.Earliest(windowEnd, p.last.wake)
	if p.Cluster.Generation() != p.last.generation && (windowEnd.IsZero() || p.last.gated || p.anyGated()) {
		due = state.Earliest(due, p.last.rested)
	}
	return due
}

func (p *Provisioner) anyGated() bool {
	s, _ := p.Cluster.Snapshot()
	return hasGate(s)
}

func hasGate(s *model.Snapshot) bool {
	return slices.ContainsFunc(s.Nodes, func(n *model.Node) bool { return !n.OpeningTaintSince.IsZero() })
}

func (p *Provisioner) await(ctx context.Context, due time.Time) {
	var alarm <-chan time.Time
	if !due.IsZero() {
		timer := p.Clock.NewTimer(due.Sub(p.Clock.Now()))
		defer timer.Stop()
		alarm = timer.C()
	}
	select {
	case <-ctx.Done():
	case <-alarm:
	case <-p.changed:
		select {
		case <-ctx.Done():
		case <-alarm:
		case <-p.Clock.After(interval.Tick):
		}
	}
}

func (p *Provisioner) pass(ctx context.Context) {
	batchEnded := p.batch.take(p.Clock.Now())
	p.rush.take(p.Clock.Now())
	s, generation := p.Cluster.Snapshot()
	// A pod opens its batch before any snapshot shows it, so this order never
	// buys a node for just the first pods of a burst.
	gathering := !batchEnded && !p.batch.end().IsZero()
	depth := p.Metrics.QueueDepth.WithLabelValues(metricLabel, "")
	depth.Set(float64(len(s.Pending)))
	plan := p.Decide(s)
	depth.Set(0)
	took := p.Clock.Since(s.Now)
	p.Metrics.Scheduling.WithLabelValues(metricLabel).Observe(took.Seconds())

	next := outcome{generation: generation, wake: plan.RequeueAt, backoff: p.last.backoff, gated: hasGate(s), pending: len(s.Pending)}
	if next.pending != p.last.pending {
		p.Log.Info("pending pods", "pods", next.pending)
	}
	if len(plan.Unschedulable) > 0 {
		next.wake = state.Earliest(next.wake, s.Now.Add(refreshAfter))
	}
	p.SpareHeld(plan.BufferPodsPlaced)
	if plan.Observations != nil {
		p.Memory.Update(func(m *model.Memory) { m.Observations = *plan.Observations })
	}
	p.clearNominations(ctx, plan.StaleNominations)
	err := errors.Join(p.editGates(ctx, plan.Cordons, cordon), p.reserve(ctx, plan.Reservations), p.open(ctx, plan.Openings), p.remove(ctx, plan.Removals))
	if err != nil && !loop.Stopping(ctx) {
		p.Log.Error("opening and removing new nodes", "error", err)
		next.wake = state.Earliest(next.wake, p.Clock.Now().Add(retryAfter))
	}
	if !gathering {
		p.buy(ctx, s, outsideRush(plan.Launches, p.rush.start()), &next)
		p.report(ctx, s, plan)
	}
	rest := max(interval.ProvisionRest, restFactor*took)
	if next.gated {
		rest = max(interval.Tick, took)
	}
	next.rested = p.Clock.Now().Add(rest)
	if !next.wake.IsZero() && !next.wake.After(s.Now) {
		next.wake = next.rested
	}
	p.last = next
}

// buy launches unless it has just failed to, and notes when to try again.
func (p *Provisioner) buy(ctx context.Context, s *model.Snapshot, launches []model.Launch, next *outcome) {
	if len(launches) == 0 {
		return
	}
	if !p.Clock.Now().Before(next.backoff) {
		switch err := p.launch(ctx, s, launches); {
		case err == nil, loop.Stopping(ctx):
			return
		case errors.Is(err, state.ErrOvertaken):
			next.backoff = s.Now
		default:
			p.Log.Error("creating nodeclaims", "error", err)
			next.backoff = p.Clock.Now().Add(retryAfter)
		}
	}
	next.wake = state.Earliest(next.wake, next.backoff)
}
