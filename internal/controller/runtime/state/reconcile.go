package state

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
)

// Builder starts the definition of a reconciler. Its retries stay frequent
// enough to keep deadlines, and no call of it can hang for ever.
func Builder(mgr manager.Manager, name string, workers int) *builder.Builder {
	return builder.ControllerManagedBy(mgr).Named(name).WithOptions(controller.Options{
		MaxConcurrentReconciles: workers,
		RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](250*time.Millisecond, 15*time.Second),
		ReconciliationTimeout:   loop.Timeout,
	})
}

// Reconciler adapts a function that gets its own copy of an object and returns
// when it wants to be called again, or zero. It is not called before
// [Cluster.Wait] returns, nor for what [IsForeign]. An object that vanishes meanwhile is no error.
func Reconciler[T any, P interface {
	*T
	client.Object
}](c *Cluster, step func(context.Context, P) (time.Time, error)) reconcile.Reconciler {
	return reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		if !c.Wait(ctx) {
			return reconcile.Result{}, ctx.Err()
		}
		object := P(new(T))
		if err := c.Cached.Get(ctx, request.NamespacedName, object); err != nil || IsForeign(object) {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		var wake time.Time
		var err error
		if !c.loops.Do("reconcile", func() { wake, err = step(ctx, object) }) {
			err = loop.ErrPanicked
		}
		if err != nil || wake.IsZero() {
			return reconcile.Result{}, client.IgnoreNotFound(err)
		}
		return reconcile.Result{RequeueAfter: max(wake.Sub(c.clock.Now()), time.Millisecond)}, nil
	})
}

// Request names a cluster-scoped object to reconcile.
func Request(name string) reconcile.Request {
	return reconcile.Request{NamespacedName: client.ObjectKey{Name: name}}
}

// EnqueueClaim reconciles the claim of a Node that changed.
func (c *Cluster) EnqueueClaim() handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, node client.Object) []reconcile.Request {
		// Reads from a synced cache fail only for lack of the object.
		if claim, _ := c.ClaimOf(ctx, node.(*corev1.Node).Spec.ProviderID); claim != nil {
			return []reconcile.Request{Request(claim.Name)}
		}
		return nil
	})
}
