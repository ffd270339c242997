// Package interruption acts on what AWS says is about to happen to instances:
// messages on the interruption queue, status checks, the end of reservations and
// zonal shifts.
//
// It only records the news, as a cool-down, a reclaimed spot pool, a mark on a claim or a
// deleted claim. The planner then buys a replacement at once, while the node drains.
// Every step may be repeated, and a message is acknowledged only after it has been acted on.
package interruption

import (
	"context"
	"errors"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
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
	// emptyQueuePeriod paces reads of a queue that answers at once that it is empty.
	emptyQueuePeriod = time.Second
)

// A Controller runs the loops.
type Controller struct {
	Cluster   *state.Cluster
	Source    cloud.Interruptions
	Inventory cloud.InventoryCache
	Memory    *memory.Store
	// Queue, Reservations and ZonalShift switch the optional loops on.
	Queue, Reservations, ZonalShift bool

	Events   *events.Recorder
	Metrics  *metrics.Metrics
	Counters *Counters
	Clock    clock.PassiveClock
	Log      *slog.Logger

	// shifts is the last good answer about zonal shifts.
	shifts []cloud.Shift
}

// AddTo adds the loops to a runner.
func (c *Controller) AddTo(runner loop.Runner) {
	runner.AddLoop(c.poll("instance status checks", every(pollPeriod, c.checkHealth)))
	if c.Queue {
		runner.AddLoop(c.poll("the interruption queue", c.readQueue))
	}
	if c.Reservations {
		runner.AddLoop(c.poll("capacity reservations", every(pollPeriod, c.checkReservations)))
	}
	if c.ZonalShift {
		runner.AddLoop(c.poll("zonal shifts", every(shiftPeriod, c.followShifts)))
	}
}

// A check returns how long after its start to make the next.
type check func(context.Context) (period time.Duration, err error)

func every(period time.Duration, pass func(context.Context) error) check {
	return func(ctx context.Context) (time.Duration, error) { return period, pass(ctx) }
}

// poll logs a failure once, until its text changes or a check works.
func (c *Controller) poll(what string, check check) loop.Loop {
	var failure string
	var backoff wait.Backoff
	return loop.Loop{Name: "interruption", Pass: func(ctx context.Context) loop.Next {
		began := c.Clock.Now()
		period, err := check(ctx)
		if err == nil || loop.Stopping(ctx) {
			failure = ""
			return loop.Next{At: began.Add(period)}
		}
		if err.Error() != failure {
			failure, backoff = err.Error(), loop.Backoff(firstRetry, max(period, shiftPeriod))
			c.Log.Error("cannot follow "+what, "error", err)
		}
		return loop.Next{At: c.Clock.Now().Add(backoff.Step())}
	}}
}

// claims returns the launched claims by instance ID. They are the cache's own.
func (c *Controller) claims(ctx context.Context) (map[string]*karpv1.NodeClaim, error) {
	var list karpv1.NodeClaimList
	if err := c.Cluster.Cached.List(ctx, &list, client.UnsafeDisableDeepCopy); err != nil {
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
func (c *Controller) act(ctx context.Context, n cloud.Notice, shared *karpv1.NodeClaim, outbreak bool) error {
	claim := shared.DeepCopy()
	response := notice.Respond(n, claim.Labels, c.Clock.Now())
	c.Memory.Cool(response.Cooldowns)
	if response.Reclaimed {
		c.Memory.RecordReclaim(claim.Labels[corev1.LabelInstanceTypeStable], claim.Labels[corev1.LabelTopologyZone])
	}
	if n.Kind == cloud.InstanceTerminated && !claim.IsTrue(karpv1.ConditionRegistered) && !state.IsDeleting(claim) {
		return client.IgnoreNotFound(c.Cluster.MarkEnded(ctx, claim, c.Clock.Now()))
	}
	if response.Force && outbreak {
		// As replacements join and drains end, the rest soon look like isolated faults.
		mark := func() { metav1.SetMetaDataAnnotation(&claim.ObjectMeta, dovetail.AnnotationFailedWithMany, "true") }
		if err := c.Cluster.Edit(ctx, claim, mark); err != nil {
			return client.IgnoreNotFound(err)
		}
	}
	err := errors.Join(client.IgnoreNotFound(c.recordTimes(ctx, claim, response)), c.drain(ctx, n, claim, response))
	if err != nil || !response.Force || metav1.HasAnnotation(claim.ObjectMeta, dovetail.AnnotationFailedWithMany) {
		return err
	}
	return client.IgnoreNotFound(c.Cluster.CutGrace(ctx, claim, c.Clock.Now()))
}

// recordTimes tells a claim's drain how long its pods can wait for their successors, and the
// planner that its instance is at risk. The first notice of each kind counts.
func (c *Controller) recordTimes(ctx context.Context, claim *karpv1.NodeClaim, response notice.Response) error {
	record := func(key string, at time.Time) {
		if !at.IsZero() && !claim.IsTrue(karpv1.ConditionInstanceTerminating) && !metav1.HasAnnotation(claim.ObjectMeta, key) {
			metav1.SetMetaDataAnnotation(&claim.ObjectMeta, key, at.UTC().Format(time.RFC3339))
		}
	}
	return c.Cluster.Edit(ctx, claim, func() {
		record(dovetail.AnnotationInstanceEnds, response.Ends)
		record(dovetail.AnnotationRebalanceRecommended, response.AtRisk)
	})
}

func (c *Controller) drain(ctx context.Context, n cloud.Notice, claim *karpv1.NodeClaim, response notice.Response) error {
	if state.IsDeleting(claim) {
		return nil // as when EC2 reports a termination of ours
	}
	c.sendEvent(ctx, claim, events.Event{Warning: response.Drain, Reason: response.Reason, Message: response.Message})
	if !response.Drain {
		return nil
	}
	if err := c.Cluster.Delete(ctx, claim); err != nil {
		return err
	}
	c.sendEvent(ctx, claim, events.Event{Warning: true, Reason: "TerminatingOnInterruption", Message: "Draining the node: " + response.Message})
	c.Metrics.ClaimDisrupted(claim, string(n.Kind))
	c.Log.Info("removing node", "nodeclaim", claim.Name, "node", claim.Status.NodeName, "reason", n.Kind, "why", response.Message)
	return nil
}

// sendEvent sends an event about a claim and its Node.
func (c *Controller) sendEvent(ctx context.Context, claim *karpv1.NodeClaim, e events.Event) {
	e.Object = claim
	c.Events.Send(e)
	nodes, _ := c.Cluster.NodesOf(ctx, claim.Status.ProviderID) // a synced cache does not fail
	for i := range nodes {
		e.Object = &nodes[i]
		c.Events.Send(e)
	}
}
