// Package addresses carries out the planner's relief for nodes that have run
// out of pod addresses, and reports how full the subnets are.
//
// It keeps no state: a closed node is one with a taint, so a restart goes on
// where the last process stopped.
package addresses

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/events"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/memory"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/interval"
)

const (
	// Between passes the loop rests for at least restFactor times as
	// long as the last decision took.
	restFactor = 20
	// refreshAfter renews standing warnings in a cluster where nothing changes.
	refreshAfter = 10 * time.Minute
	// recountEvery paces the reads that waiting pods ask for.
	recountEvery = 5 * time.Second
	passTimeout  = time.Minute
)

// A Reliever runs the relief loop.
type Reliever struct {
	Cluster *state.Cluster
	Decide  func(*model.Snapshot) model.AddressPlan
	Stock   cloud.InventoryCache
	Memory  *memory.Store
	Core    corev1client.CoreV1Interface
	Events  *events.Recorder
	Metrics *Metrics
	Loops   *loop.Supervisor
	Clock   clock.Clock
	Log     *slog.Logger

	changed   <-chan struct{}
	recounted time.Time
}

// Setup adds the loop to mgr.
func (r *Reliever) Setup(mgr manager.Manager) error {
	r.changed = r.Cluster.Subscribe()
	return mgr.Add(r)
}

// Start runs the loop until ctx ends.
func (r *Reliever) Start(ctx context.Context) error {
	if !r.Cluster.Wait(ctx) {
		return nil
	}
	var rested, wake time.Time
	r.Loops.Run(ctx, "addresses", func(ctx context.Context) { rested, wake = r.pass(ctx) }, func(ctx context.Context) {
		r.await(ctx, rested, nil)
		r.await(ctx, wake, r.changed)
	})
	return nil
}

// pass returns when a change allows the next pass, and when one is due without a change.
func (r *Reliever) pass(ctx context.Context) (rested, wake time.Time) {
	s, _ := r.Cluster.Snapshot()
	plan := r.Decide(s)
	rested = r.Clock.Now().Add(max(interval.ReliefRest, restFactor*r.Clock.Since(s.Now)))
	wake = state.Earliest(plan.RequeueAt, s.Now.Add(refreshAfter), r.recount(plan.Recount))

	r.Metrics.show(s, plan.Subnets)
	for e := range events.Notices(ctx, r.Cluster.Cached, plan.Notices) {
		r.Events.Send(e)
	}
	if err := r.apply(ctx, plan); err != nil && !loop.Stopping(ctx) {
		r.Log.Error("relieving nodes without addresses", "error", err)
		wake = rested
	}
	return rested, wake
}

func (r *Reliever) await(ctx context.Context, until time.Time, or <-chan struct{}) {
	timer := r.Clock.NewTimer(until.Sub(r.Clock.Now()))
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C():
	case <-or:
	}
}

// recount asks for fresh counts if they are wanted, and returns when to ask again.
func (r *Reliever) recount(wanted bool) time.Time {
	if !wanted {
		return time.Time{}
	}
	if r.Clock.Since(r.recounted) >= recountEvery {
		r.Stock.RefreshSubnets()
		r.recounted = r.Clock.Now()
	}
	return r.recounted.Add(recountEvery)
}

func (r *Reliever) apply(ctx context.Context, relief model.AddressPlan) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	if relief.SuspectSubnets != nil {
		r.Memory.Update(func(m *model.Memory) { m.SuspectSubnets = relief.SuspectSubnets })
	}
	for _, closing := range relief.Taints {
		if err := client.IgnoreNotFound(r.close(ctx, closing)); err != nil {
			return fmt.Errorf("changing the taints of node %s: %w", closing.Node.Name, err)
		}
	}
	var failures []error
	for _, move := range relief.Evictions {
		if err := r.move(ctx, move); err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			failures = append(failures, fmt.Errorf("evicting pod %s/%s: %w", move.Pod.Namespace, move.Pod.Name, err))
		}
	}
	return errors.Join(failures...)
}

func (r *Reliever) close(ctx context.Context, closing model.AddressTaintChange) error {
	node := &corev1.Node{}
	// The plan may have seen a write of ours that the cache has yet to show.
	if err := r.Cluster.Live.Get(ctx, client.ObjectKey{Name: closing.Node.Name}, node); err != nil {
		return err
	}
	if err := r.Cluster.Edit(ctx, node, func() { node.Spec.Taints = closing.To.On(node.Spec.Taints) }); err != nil {
		return err
	}
	reason, message := string(closing.Cause.Reason), closing.Cause.Message()
	r.Events.Send(events.Event{Object: node, Warning: closing.To != model.NoAddressTaint, Reason: reason, Message: message})
	r.Log.Info("changed a node's address taint", "node", node.Name, "reason", reason, "cause", message)
	return nil
}

// move evicts a pod that still has no address.
func (r *Reliever) move(ctx context.Context, move model.StrandedPod) error {
	pod := events.Pod(move.Pod)
	if err := r.Cluster.Refresh(ctx, pod); err != nil || !snapshot.AwaitsAddress(pod) || state.IsDeleting(pod) {
		return err
	}
	if err := state.Evict(ctx, r.Core, move.Pod); err != nil {
		return err
	}
	r.Events.Send(events.Normal(pod, "Evicted", "Evicted before it started, because node "+move.From.Name+" has no address for it"))
	r.Log.Info("evicted pod", "pod", pod.Namespace+"/"+pod.Name, "workload", move.Pod.Spec.Workload, "nodeclaim", move.From.Claim, "node", move.From.Name)
	r.Metrics.moved.WithLabelValues(move.From.Pool).Inc()
	return nil
}
