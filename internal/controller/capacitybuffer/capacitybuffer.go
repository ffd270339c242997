// Package capacitybuffer turns CapacityBuffers into the buffer pods that the planner
// keeps room for, and writes on each buffer whether that room is held.
//
// Nothing is decided before each buffer has been read once, so that a restart
// does not take their nodes for empty.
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
}

// AddTo adds the loop to a runner. The cluster must serve CapacityBuffers.
func (k *Controller) AddTo(runner loop.Runner) {
	release := runner.Hold()
	runner.AddLoop(loop.Loop{Name: "capacity-buffers", Early: true, Pass: func(ctx context.Context) loop.Next {
		if k.Cluster.Synced() { // LimitRanges and the like change the pods
			defer release()
			if err := k.pass(ctx); err != nil && !loop.Stopping(ctx) {
				k.Log.Error("following capacity buffers", "error", err)
			}
		}
		return loop.Next{At: k.Clock.Now().Add(passEvery)}
	}})
}

// SetPlaced takes a plan's [model.ProvisionPlan.BufferPodsPlaced].
func (k *Controller) SetPlaced(placed map[string]int) { k.placed.Store(&placed) }

func (k *Controller) pass(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	var list autoscaling.CapacityBufferList
	if err := k.Cluster.Cached.List(ctx, &list); err != nil {
		return err
	}
	slices.SortFunc(list.Items, func(a, b autoscaling.CapacityBuffer) int { return cmp.Compare(a.UID, b.UID) })
	resolved := make(map[types.UID]resolution, len(list.Items))
	var pods []*model.Pod
	var errs []error
	for i := range list.Items {
		buffer := &list.Items[i]
		r := k.resolved[buffer.UID]
		for e := range events.Notices(ctx, k.Cluster.Cached, snapshot.SupportOf(buffer).Notices()) {
			k.Events.Send(e)
		}
		if r.generation != buffer.Generation || k.Clock.Since(r.at) >= rereadAfter {
			if fresh := k.resolve(ctx, buffer, r); isDefinite(fresh.err) {
				r = fresh
			} else {
				errs = append(errs, fresh.err)
			}
		}
		resolved[buffer.UID], pods = r, append(pods, r.pods...)
		if r.generation == buffer.Generation {
			errs = append(errs, client.IgnoreNotFound(k.Cluster.EditStatus(ctx, buffer, func() { k.show(buffer, r) })))
		}
	}
	k.resolved = resolved
	k.Cluster.SetBufferPods(pods)
	return errors.Join(errs...)
}

func (k *Controller) resolve(ctx context.Context, buffer *autoscaling.CapacityBuffer, last resolution) resolution {
	r := resolution{generation: buffer.Generation, at: k.Clock.Now()}
	if support := snapshot.SupportOf(buffer); support.Unusable {
		r.unsupported = support.Problem()
		r.pods, r.err = k.lastPods(ctx, buffer, last)
		return r
	}
	if r.source, r.err = readSource(ctx, k.Cluster.Live, buffer); r.err != nil {
		return r
	}
	spec := k.Store.BufferPodSpec(buffer, r.source.template)
	n, err := count(&buffer.Spec, r.source.replicas, spec.Requests)
	r.pods, r.err = snapshot.BufferPods(spec, n), err
	return r
}

// lastPods returns the pods of a buffer whose spec is not understood, so that its nodes do not
// seem empty. After a restart, the status tells how many there were.
func (k *Controller) lastPods(ctx context.Context, buffer *autoscaling.CapacityBuffer, last resolution) ([]*model.Pod, error) {
	if last.generation != 0 || buffer.Status.Replicas == nil {
		return last.pods, nil
	}
	from, err := readSource(ctx, k.Cluster.Live, buffer)
	if err != nil {
		return nil, err
	}
	return snapshot.BufferPods(k.Store.BufferPodSpec(buffer, from.template), min(max(0, int(*buffer.Status.Replicas)), maxPods)), nil
}

// show writes the status, with Karpenter's reasons.
func (k *Controller) show(buffer *autoscaling.CapacityBuffer, r resolution) {
	status := &buffer.Status
	set := func(kind string, value metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: kind, Status: value, Reason: reason, Message: message,
			ObservedGeneration: r.generation, LastTransitionTime: metav1.NewTime(k.Clock.Now()),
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
	switch placed := k.placed.Load(); {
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
