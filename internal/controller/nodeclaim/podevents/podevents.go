// Package podevents keeps each NodeClaim's status.lastPodEventTime, from which
// consolidateAfter counts.
//
// The first event on a quiet node is written at once. Later ones are gathered,
// so that a busy node costs one write in ten seconds and the last is not lost.
package podevents

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const debounce = 10 * time.Second

// A Reconciler records pod events.
type Reconciler struct {
	Cluster *state.Cluster
	Clock   clock.Clock

	// unwritten maps a node's name to the time of its last event.
	unwritten sync.Map
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Setup adds the reconciler to mgr.
func (r *Reconciler) Setup(mgr manager.Manager) error {
	return state.Builder(mgr, "nodeclaim.podevents", 10).
		Watches(&corev1.Pod{}, handler.Funcs{
			CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) {
				r.note(e.Object, !e.IsInInitialList && occupies(e.Object), q)
			},
			UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
				r.note(e.ObjectNew, occupies(e.ObjectOld) != occupies(e.ObjectNew), q)
			},
			DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { r.note(e.Object, occupies(e.Object), q) },
		}).
		Complete(r)
}

// occupies reports whether a pod is on a node and not on its way out.
func occupies(object client.Object) bool {
	pod := object.(*corev1.Pod)
	return pod.Spec.NodeName != "" && !state.IsDeleting(pod) && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

func (r *Reconciler) note(object client.Object, cameOrWent bool, q queue) {
	if !cameOrWent {
		return
	}
	pod := object.(*corev1.Pod)
	if _, owner := snapshot.Workload(pod); owner != model.OwnerDaemonSet {
		r.unwritten.Store(pod.Spec.NodeName, r.Clock.Now())
		q.Add(state.Request(pod.Spec.NodeName))
	}
}

// Reconcile writes a node's last event, if it is time to.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	last, ok := r.unwritten.Load(request.Name)
	if !ok {
		return reconcile.Result{}, nil
	}
	claim, err := r.claimOf(ctx, request.Name)
	if err == nil && claim != nil && !state.IsDeleting(claim) && !state.IsForeign(claim) {
		if wait := debounce - r.Clock.Since(claim.Status.LastPodEventTime.Time); wait > 0 {
			return reconcile.Result{RequeueAfter: wait}, nil
		}
		err = r.Cluster.EditStatus(ctx, claim, func() { claim.Status.LastPodEventTime = metav1.NewTime(last.(time.Time)).Rfc3339Copy() })
	}
	if err = client.IgnoreNotFound(err); err == nil {
		r.unwritten.CompareAndDelete(request.Name, last)
	}
	return reconcile.Result{}, err
}

func (r *Reconciler) claimOf(ctx context.Context, nodeName string) (*karpv1.NodeClaim, error) {
	var node corev1.Node
	if err := r.Cluster.Cached.Get(ctx, client.ObjectKey{Name: nodeName}, &node, client.UnsafeDisableDeepCopy); err != nil {
		return nil, err
	}
	return r.Cluster.ClaimOf(ctx, node.Spec.ProviderID)
}
