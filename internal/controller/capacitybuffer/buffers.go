// Package capacitybuffer turns CapacityBuffers into the spare pods that the planner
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
	"sigs.k8s.io/controller-runtime/pkg/manager"

	autoscaling "github.com/dovetail-autoscaler/dovetail/api/autoscaling/v1beta1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const (
	// A pass reads only the cache, unless a buffer is new, edited or rereadAfter old.
	passEvery, rereadAfter = 2 * time.Second, 30 * time.Second
	passTimeout            = time.Minute
)

// A Keeper follows the buffers.
type Keeper struct {
	Cluster *state.Cluster
	Store   *snapshot.Store
	Loops   *loop.Supervisor
	Clock   clock.Clock
	Log     *slog.Logger

	resolved map[types.UID]resolution
	held     atomic.Pointer[map[string]int]
	release  func()
}

// A resolution is the last definite answer about a buffer.
type resolution struct {
	generation int64
	at         time.Time
	source     source
	pods       []*model.Pod
	err        error
}

// Setup adds the loop to mgr. The cluster must serve CapacityBuffers.
func (k *Keeper) Setup(mgr manager.Manager) error {
	k.release = k.Cluster.HoldDecisions()
	return mgr.Add(k)
}

// Note takes a plan's [model.ProvisionPlan.BufferPodsPlaced].
func (k *Keeper) Note(held map[string]int) { k.held.Store(&held) }

// Start runs passes until ctx ends.
func (k *Keeper) Start(ctx context.Context) error {
	k.Loops.Run(ctx, "capacity-buffers", func(ctx context.Context) {
		if !k.Cluster.Synced() { // LimitRanges and the like shape the pods
			return
		}
		defer k.release()
		if err := k.pass(ctx); err != nil && !loop.Stopping(ctx) {
			k.Log.Error("following capacity buffers", "error", err)
		}
	}, func(ctx context.Context) { loop.Sleep(ctx, k.Clock, passEvery) })
	return nil
}

func (k *Keeper) pass(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, passTimeout)
	defer cancel()
	var list autoscaling.CapacityBufferList
	if err := k.Cluster.Cached.List(ctx, &list); err != nil {
		return err
	}
	slices.SortFunc(list.Items, func(a, b autoscaling.CapacityBuffer) int { return cmp.Compare(a.UID, b.UID) })
	resolved := make(map[types.UID]resolution, len(list.Items))
	var spare []*model.Pod
	var errs []error
	for i := range list.Items {
		buffer := &list.Items[i]
		r := k.resolved[buffer.UID]
		if r.generation != buffer.Generation || k.Clock.Since(r.at) >= rereadAfter {
			if fresh := k.resolve(ctx, buffer); isDefinite(fresh.err) {
				r = fresh
			} else {
				errs = append(errs, fresh.err)
			}
		}
		resolved[buffer.UID], spare = r, append(spare, r.pods...)
		if r.generation == buffer.Generation {
			errs = append(errs, client.IgnoreNotFound(k.Cluster.EditStatus(ctx, buffer, func() { k.show(buffer, r) })))
		}
	}
	k.resolved = resolved
	k.Cluster.SetBufferPods(spare)
	return errors.Join(errs...)
}

func (k *Keeper) resolve(ctx context.Context, buffer *autoscaling.CapacityBuffer) resolution {
	r := resolution{generation: buffer.Generation, at: k.Clock.Now()}
	if r.source, r.err = readSource(ctx, k.Cluster.Live, buffer); r.err != nil {
		return r
	}
	shape := k.Store.BufferPodSpec(buffer, r.source.template)
	n, err := count(&buffer.Spec, r.source.replicas, shape.Requests)
	r.pods, r.err = snapshot.BufferPods(shape, n), err
	return r
}

// show writes the status, with Karpenter's reasons.
func (k *Keeper) show(buffer *autoscaling.CapacityBuffer, r resolution) {
	status := &buffer.Status
	set := func(kind string, value metav1.ConditionStatus, reason, message string) {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: kind, Status: value, Reason: reason, Message: message,
			ObservedGeneration: r.generation, LastTransitionTime: metav1.NewTime(k.Clock.Now()),
		})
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
	switch held := k.held.Load(); {
	case len(r.pods) == 0:
		set(autoscaling.ConditionProvisioning, metav1.ConditionFalse, "BufferEmpty", "the buffer asks for no pod")
	case held == nil:
	case (*held)[snapshot.BufferWorkload(buffer)] >= len(r.pods):
		set(autoscaling.ConditionProvisioning, metav1.ConditionTrue, "FitsExistingCapacity", "")
	default:
		set(autoscaling.ConditionProvisioning, metav1.ConditionFalse, "RequiresNewCapacity",
			fmt.Sprintf("running nodes have room for %d of its %d pods", (*held)[snapshot.BufferWorkload(buffer)], len(r.pods)))
	}
}
