package disruption

import (
	"context"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const (
	// Every write to a pod goes to all that watch pods, so steering makes at most
	// podWritesPerSecond, after a first podWriteBurst.
	podWritesPerSecond, podWriteBurst = 5, 100
	// refusalPause is how long a namespace's pods are left alone after a write there was refused.
	refusalPause = 10 * time.Minute
)

// A podWriteLimiter says which deletion costs may be written now.
type podWriteLimiter struct {
	tokens *rate.Limiter
	// paused holds when the pause ends, by namespace.
	paused map[string]time.Time
}

func newPodWriteLimiter() podWriteLimiter {
	return podWriteLimiter{tokens: rate.NewLimiter(podWritesPerSecond, podWriteBurst), paused: map[string]time.Time{}}
}

// setDeletionCosts writes the costs in order, as far as the limits allow. It returns when to
// write the rest, or zero if none is left. Steering is a hint, so a failure stops nothing else.
func (d *Controller) setDeletionCosts(ctx context.Context, costs []model.DeletionCost) (again time.Time) {
	now := d.Clock.Now()
	// A workload's costs keep its spread only if the earlier ones are in place.
	interrupted := map[model.WorkloadID]bool{}
	for _, c := range costs {
		if until := d.podWrites.paused[c.Pod.Namespace]; now.Before(until) {
			again = loop.Earliest(again, until)
			continue
		}
		delete(d.podWrites.paused, c.Pod.Namespace)
		if interrupted[c.Pod.Spec.WorkloadID()] {
			continue
		}
		if !d.podWrites.tokens.AllowN(now, 1) {
			return now.Add(idleInterval)
		}
		err := d.setDeletionCost(ctx, c)
		if err == nil {
			continue
		}
		interrupted[c.Pod.Spec.WorkloadID()], again = true, loop.Earliest(again, now.Add(idleInterval))
		switch {
		case state.IsGone(err):
		case apierrors.IsForbidden(err), apierrors.IsInvalid(err), apierrors.IsBadRequest(err):
			d.podWrites.paused[c.Pod.Namespace] = now.Add(refusalPause)
			d.Log.Warn("pods cannot be given a deletion cost, so scale-downs will not empty the nodes that should go, and more pods will be evicted; "+
				"grant patch on pods, or set --steer-pods=false", "namespace", c.Pod.Namespace, "error", err)
		default:
			if !loop.Stopping(ctx) {
				d.Log.Error("setting a pod's deletion cost", "namespace", c.Pod.Namespace, "pod", c.Pod.Name, "error", err)
			}
			return again
		}
	}
	return again
}

func (d *Controller) setDeletionCost(ctx context.Context, c model.DeletionCost) error {
	pod := &corev1.Pod{}
	if err := d.Cluster.Cached.Get(ctx, client.ObjectKey{Namespace: c.Pod.Namespace, Name: c.Pod.Name}, pod); err != nil || string(pod.UID) != c.Pod.UID {
		return err
	}
	return d.Cluster.Annotate(ctx, pod, snapshot.DeletionCostChanges(pod, c.Cost))
}
