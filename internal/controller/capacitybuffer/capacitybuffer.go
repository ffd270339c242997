// Package capacitybuffer turns CapacityBuffers into the buffer pods that the planner
// keeps room for, and writes on each buffer whether that room is held.
//
// Nothing is decided before each buffer has been read once, so that a restart
// does not take their nodes for empty. That wait ends after a minute, so that one
// buffer that cannot be read does not keep every pod pending.
package capacitybuffer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	autoscaling "github.com/dovetail-autoscaler/dovetail/api/autoscaling/v1beta1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/events"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
	"github.com/dovetail-autoscaler/dovetail/internal/core/english"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const (
	// A pass reads only the cache, unless a buffer is new, edited or rereadAfter old.
	passEvery, rereadAfter = 2 * time.Second, 30 * time.Second
	passTimeout            = time.Minute
	// retryAfter replaces rereadAfter for a buffer that holds no room, as when its workload is applied after it.
	retryAfter = 5 * time.Second
	// gracePeriod is how long the first reads may fail, and how long a 403 must last to be believed.
	gracePeriod = time.Minute
)

// A Controller follows the buffers.
type Controller struct {
	Cluster *state.Cluster
	Store   *snapshot.Store
	Events  *events.Recorder
	Clock   clock.PassiveClock
	Log     *slog.Logger

	resolved map[types.UID]resolution
	placed   atomic.Pointer[map[string]int]

	// release ends the hold on the other controllers, and is nil afterwards.
	release   func()
	firstPass time.Time
	// allRead reports that the last pass had an answer about every buffer.
	allRead bool
}

// A resolution is the last definite answer about a buffer.
type resolution struct {
	generation int64
	at         time.Time
	source     source
	pods       []*model.Pod
	err        error
	// unsupported names the fields that are not understood, if the spec has any.
	unsupported string
	// forbidden times the later reads, while they are refused.
	forbidden loop.Forbidden
}

func (r *resolution) isStale(buffer *autoscaling.CapacityBuffer, now time.Time) bool {
	age := now.Sub(r.at)
	return r.generation != buffer.Generation || age >= rereadAfter || r.err != nil && age >= retryAfter
}

// AddTo adds the loop to a runner. The cluster must serve CapacityBuffers.
func (c *Controller) AddTo(runner loop.Runner) {
	c.release = runner.Hold()
	runner.AddLoop(loop.Loop{Name: "capacity-buffers", Early: true, Pass: func(ctx context.Context) loop.Next {
		if c.Cluster.Synced() { // LimitRanges and the like change the pods
			defer c.releaseIfDue(c.Clock.Now())
			if err := c.pass(ctx); err != nil && !loop.Stopping(ctx) {
				c.Log.Error("following capacity buffers", "error", err)
			}
		}
		return loop.Next{At: c.Clock.Now().Add(passEvery)}
	}})
}

// releaseIfDue lets the other controllers start once every buffer has been read, or the grace period is over.
func (c *Controller) releaseIfDue(passBegan time.Time) {
	c.firstPass = loop.Earliest(c.firstPass, passBegan)
	if c.release == nil || !c.allRead && c.Clock.Since(c.firstPass) < gracePeriod {
		return
	}
	if !c.allRead {
		c.Log.Warn("not every capacity buffer could be read; until it is, nodes that only hold its room may be removed")
	}
	c.release()
	c.release = nil
}

// SetPlaced takes a plan's [model.ProvisionPlan.BufferPodsPlaced].
func (c *Controller) SetPlaced(placed map[string]int) { c.placed.Store(&placed) }

func (c *Controller) pass(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	var list autoscaling.CapacityBufferList
	if err := c.Cluster.Cached.List(ctx, &list); err != nil {
		return err
	}
	slices.SortFunc(list.Items, func(a, b autoscaling.CapacityBuffer) int { return cmp.Compare(a.UID, b.UID) })
	resolved := make(map[types.UID]resolution, len(list.Items))
	var pods []*model.Pod
	var errs []error
	allRead := true
	for i := range list.Items {
		buffer := &list.Items[i]
		r := c.resolved[buffer.UID]
		for e := range events.Notices(ctx, c.Cluster.Cached, snapshot.SupportOf(buffer).Notices()) {
			c.Events.Send(e)
		}
		if r.isStale(buffer, c.Clock.Now()) {
			errs = append(errs, c.reread(ctx, buffer, &r))
		}
		allRead = allRead && !r.at.IsZero()
		resolved[buffer.UID], pods = r, append(pods, r.pods...)
		if r.generation == buffer.Generation {
			errs = append(errs, client.IgnoreNotFound(c.Cluster.EditStatus(ctx, buffer, func() { c.show(buffer, r) })))
		}
	}
	c.Cluster.SetBufferPods(pods)
	c.resolved, c.allRead = resolved, allRead
	return errors.Join(errs...)
}

// reread replaces r if it gets a definite answer, and otherwise returns why not. A 403 must last
// before it takes a buffer's room away.
func (c *Controller) reread(ctx context.Context, buffer *autoscaling.CapacityBuffer, r *resolution) error {
	fresh := c.resolve(ctx, buffer, *r)
	var grace time.Duration
	if len(r.pods) > 0 || r.at.IsZero() && ptr.Deref(buffer.Status.Replicas, 0) > 0 {
		grace = gracePeriod
	}
	if r.forbidden.Lasted(fresh.err, c.Clock.Now(), grace) {
		fresh.err = invalid("%v", fresh.err)
	}
	if !isDefinite(fresh.err) {
		return fresh.err
	}
	*r = fresh
	return nil
}

func (c *Controller) resolve(ctx context.Context, buffer *autoscaling.CapacityBuffer, last resolution) resolution {
	r := resolution{generation: buffer.Generation, at: c.Clock.Now()}
	if support := snapshot.SupportOf(buffer); support.Unusable {
		r.unsupported = support.Problem()
		r.pods, r.err = c.lastPods(ctx, buffer, last)
		return r
	}
	if r.source, r.err = readSource(ctx, c.Cluster.Live, buffer); r.err != nil {
		return r
	}
	spec := c.Store.BufferPodSpec(buffer, r.source.template)
	n, err := count(&buffer.Spec, r.source.replicas, spec.Requests)
	r.pods, r.err = snapshot.BufferPods(spec, n), err
	return r
}

// lastPods returns the pods of a buffer whose spec is not understood, so that its nodes do not
// seem empty. After a restart, the status tells how many there were.
func (c *Controller) lastPods(ctx context.Context, buffer *autoscaling.CapacityBuffer, last resolution) ([]*model.Pod, error) {
	if last.generation != 0 || buffer.Status.Replicas == nil {
		return last.pods, nil
	}
	from, err := readSource(ctx, c.Cluster.Live, buffer)
	if err != nil {
		return nil, err
	}
	return snapshot.BufferPods(c.Store.BufferPodSpec(buffer, from.template), min(max(0, int(*buffer.Status.Replicas)), maxPods)), nil
}

// show writes the status, with Karpenter's reasons.
func (c *Controller) show(buffer *autoscaling.CapacityBuffer, r resolution) {
	status := &buffer.Status
	set := func(kind string, value metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: kind, Status: value, Reason: reason, Message: message,
			ObservedGeneration: r.generation, LastTransitionTime: metav1.NewTime(c.Clock.Now()),
		})
	}
	if r.unsupported != "" {
		set(autoscaling.ConditionReadyForProvisioning, metav1.ConditionFalse, string(model.UnsupportedField), r.unsupported)
		return
	}
	if u, ok := errors.AsType[*unusable](r.err); ok {
		*status = autoscaling.CapacityBufferStatus{Conditions: status.Conditions}
		set(autoscaling.ConditionReadyForProvisioning, metav1.ConditionFalse, u.reason, u.message)
		set(autoscaling.ConditionProvisioning, metav1.ConditionFalse, "NotReadyForProvisioning", u.message)
		return
	}
	status.Replicas, status.ProvisioningStrategy = new(int32(len(r.pods))), autoscaling.StrategyActiveCapacity
	status.PodTemplateRef, status.PodTemplateGeneration = buffer.Spec.PodTemplateRef, r.source.generation
	set(autoscaling.ConditionReadyForProvisioning, metav1.ConditionTrue, "Resolved", "")
	switch placed := c.placed.Load(); {
	case len(r.pods) == 0:
		set(autoscaling.ConditionProvisioning, metav1.ConditionFalse, "BufferEmpty", "the buffer asks for no pod")
	case placed == nil:
	case (*placed)[snapshot.BufferWorkload(buffer)] >= len(r.pods):
		set(autoscaling.ConditionProvisioning, metav1.ConditionTrue, "FitsExistingCapacity", "")
	default:
		set(autoscaling.ConditionProvisioning, metav1.ConditionFalse, "RequiresNewCapacity",
			fmt.Sprintf("running nodes have room for %d of its %s", (*placed)[snapshot.BufferWorkload(buffer)], english.Count(len(r.pods), "pod")))
	}
}
