// Package interruption acts on what AWS says is about to happen to instances:
// messages on the interruption queue, status checks, the end of reservations and
// zonal shifts.
//
// It only records the news, as a cool-down, a label or a deleted claim. The
// planner then buys a replacement at once, while the node drains. Every step may
// be repeated, and a message is acknowledged only after it has been acted on.
package interruption

import (
	"context"
	"log/slog"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/notice"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/events"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/memory"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/metrics"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
)

const (
	pollPeriod = time.Minute
	// A failing pass is tried again after firstRetry, and then half as often each time.
	firstRetry = time.Second
	// passTimeout exceeds the queue's long poll.
	passTimeout = 2 * time.Minute
)

// A Watcher runs the loops.
type Watcher struct {
	Cluster *state.Cluster
	Source  cloud.Interruptions
	Stock   cloud.InventoryCache
	Memory  *memory.Store
	// Queue, Reservations and ZonalShift switch the optional loops on.
	Queue, Reservations, ZonalShift bool

	Events   *events.Recorder
	Metrics  *metrics.Metrics
	Counters *Counters
	Loops    *loop.Supervisor
	Clock    clock.Clock
	Log      *slog.Logger

	// shifts is the last good answer about zonal shifts.
	shifts []cloud.Shift
}

// Start runs until ctx ends.
func (w *Watcher) Start(ctx context.Context) error {
	if !w.Cluster.Wait(ctx) {
		return nil
	}
	var loops sync.WaitGroup
	loops.Go(func() { w.repeat(ctx, "instance status checks", pollPeriod, w.checkHealth) })
	if w.Queue {
		loops.Go(func() { w.repeat(ctx, "the interruption queue", 0, w.readQueue) })
	}
	if w.Reservations {
		loops.Go(func() { w.repeat(ctx, "capacity reservations", pollPeriod, w.checkReservations) })
	}
	if w.ZonalShift {
		loops.Go(func() { w.repeat(ctx, "zonal shifts", shiftPeriod, w.followShifts) })
	}
	loops.Wait()
	return nil
}

// repeat logs a failure once, until its text changes or a pass works.
func (w *Watcher) repeat(ctx context.Context, what string, period time.Duration, pass func(context.Context) error) {
	var failure string
	wait := period
	w.Loops.Run(ctx, "interruption", func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, passTimeout)
		defer cancel()
		switch err := pass(ctx); {
		case err == nil, loop.Stopping(ctx):
			failure, wait = "", period
		case err.Error() != failure:
			failure, wait = err.Error(), firstRetry
			w.Log.Error("cannot follow "+what, "error", err)
		default:
			wait = min(2*wait, max(period, shiftPeriod))
		}
	}, func(ctx context.Context) { loop.Sleep(ctx, w.Clock, wait) })
}

// claims returns the launched claims by instance ID. They are the cache's own.
func (w *Watcher) claims(ctx context.Context) (map[string]*karpv1.NodeClaim, error) {
	var list karpv1.NodeClaimList
	if err := w.Cluster.Cached.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	claims := make(map[string]*karpv1.NodeClaim, len(list.Items))
	for i := range list.Items {
		if claim := &list.Items[i]; claim.Status.ProviderID != "" && !state.IsForeign(claim) {
			claims[snapshot.InstanceID(claim.Status.ProviderID)] = claim
		}
	}
	return claims, nil
}

// act does what a notice calls for. It leaves shared, which is the cache's, unchanged.
// In an outbreak, pods keep their grace and their budgets.
func (w *Watcher) act(ctx context.Context, n cloud.Notice, shared *karpv1.NodeClaim, outbreak bool) error {
	claim := shared.DeepCopy()
	response := notice.Respond(n, claim.Labels, w.Clock.Now())
	w.Memory.Cool(response.Cooldowns)
	if n.Kind == cloud.InstanceTerminated && !claim.IsTrue(karpv1.ConditionRegistered) && !state.IsDeleting(claim) {
		return client.IgnoreNotFound(w.Cluster.MarkEnded(ctx, claim, w.Clock.Now()))
	}
	if response.Force && outbreak {
		// As replacements join and drains end, the rest soon look like isolated faults.
		spare := func() { metav1.SetMetaDataAnnotation(&claim.ObjectMeta, dovetail.AnnotationFailedWithMany, "true") }
		if err := w.Cluster.Edit(ctx, claim, spare); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	err := w.drain(ctx, n, claim, response)
	if err != nil || !response.Force || metav1.HasAnnotation(claim.ObjectMeta, dovetail.AnnotationFailedWithMany) {
		return err
	}
	return client.IgnoreNotFound(w.Cluster.CutGrace(ctx, claim, w.Clock.Now()))
}

func (w *Watcher) drain(ctx context.Context, n cloud.Notice, claim *karpv1.NodeClaim, response notice.Response) error {
	if state.IsDeleting(claim) {
		return nil // as when EC2 reports a termination of ours
	}
	w.tell(ctx, claim, events.Event{Warning: response.Drain, Reason: response.Reason, Message: response.Message})
	if !response.Drain {
		return nil
	}
	if err := w.Cluster.Delete(ctx, claim); err != nil {
		return err
	}
	w.tell(ctx, claim, events.Event{Warning: true, Reason: "TerminatingOnInterruption", Message: "Draining the node: " + response.Message})
	w.Metrics.ClaimDisrupted(claim.Labels, string(n.Kind))
	w.Log.Info("removing node", "nodeclaim", claim.Name, "node", claim.Status.NodeName, "reason", n.Kind, "why", response.Message)
	return nil
}

// tell sends an event about a claim and its Node.
func (w *Watcher) tell(ctx context.Context, claim *karpv1.NodeClaim, e events.Event) {
	e.Object = claim
	w.Events.Send(e)
	nodes, _ := w.Cluster.NodesOf(ctx, claim.Status.ProviderID) // a synced cache does not fail
	for i := range nodes {
		e.Object = &nodes[i]
		w.Events.Send(e)
	}
}
