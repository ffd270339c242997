package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"
)

var errPanicked = errors.New("the reconciler panicked")

// A Manager is the [Runner] of a real process. It hands the work to controller-runtime.
type Manager struct {
	mgr        manager.Manager
	supervisor *Supervisor
	holds      []chan struct{}
	err        error
}

// NewManager returns a runner whose work starts with mgr.
func NewManager(mgr manager.Manager, supervisor *Supervisor) *Manager {
	return &Manager{mgr: mgr, supervisor: supervisor}
}

// Err returns why some work could not be added, or nil.
func (m *Manager) Err() error { return m.err }

// Hold implements [Runner].
func (m *Manager) Hold() (release func()) {
	hold := make(chan struct{})
	m.holds = append(m.holds, hold)
	return sync.OnceFunc(func() { close(hold) })
}

// awaitHolds returns false if ctx ends first.
func (m *Manager) awaitHolds(ctx context.Context) bool {
	for _, released := range m.holds {
		select {
		case <-released:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// AddLoop implements [Runner].
func (m *Manager) AddLoop(l Loop) {
	m.err = errors.Join(m.err, m.mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		if l.Early || m.awaitHolds(ctx) {
			m.supervisor.Run(ctx, l)
		}
		return nil
	})))
}

type workQueue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// AddReconciler implements [Runner].
func (m *Manager) AddReconciler(r Reconciler) {
	b := builder.ControllerManagedBy(m.mgr).Named(r.Name).WithOptions(controller.Options{
		MaxConcurrentReconciles: r.Workers, RateLimiter: NewRetryLimiter[reconcile.Request](), ReconciliationTimeout: Timeout,
	})
	for _, w := range r.Watches {
		if _, ok := w.Kind.(*corev1.Pod); ok {
			m.err = errors.Join(m.err, fmt.Errorf("reconciler %s watches pods, which the informer keeps packed; it must use Cluster.OnPod", r.Name))
		}
		b.Watches(w.Kind, handler.Funcs{
			CreateFunc: func(ctx context.Context, e event.CreateEvent, q workQueue) {
				w.Enqueue(ctx, Change{New: e.Object, Initial: e.IsInInitialList}, queueOf(q))
			},
			UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q workQueue) {
				w.Enqueue(ctx, Change{Old: e.ObjectOld, New: e.ObjectNew}, queueOf(q))
			},
			DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q workQueue) {
				w.Enqueue(ctx, Change{Old: e.Object}, queueOf(q))
			},
		})
	}
	if r.Source != nil {
		b.WatchesRawSource(source.Func(func(_ context.Context, q workQueue) error { r.Source(queueOf(q)); return nil }))
	}
	m.err = errors.Join(m.err, b.Complete(reconcile.Func(func(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
		return m.reconcile(ctx, r, request.Name)
	})))
}

func queueOf(q workQueue) Queue {
	return func(name string, delay time.Duration) {
		q.AddAfter(reconcile.Request{NamespacedName: client.ObjectKey{Name: name}}, delay)
	}
}

func (m *Manager) reconcile(ctx context.Context, r Reconciler, name string) (reconcile.Result, error) {
	if !m.awaitHolds(ctx) {
		return reconcile.Result{}, ctx.Err()
	}
	requeueAt, err := time.Time{}, errPanicked
	m.supervisor.Do(cmp.Or(r.PanicLabel, "reconcile"), func() { requeueAt, err = r.Reconcile(ctx, name) })
	if err != nil || requeueAt.IsZero() {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: max(requeueAt.Sub(m.supervisor.clock.Now()), time.Millisecond)}, nil
}
