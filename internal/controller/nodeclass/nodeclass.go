// Package nodeclass keeps each EC2NodeClass's status, hash and finalizer.
//
// The status is the last good answer to each selector, and everything else reads
// it in place of AWS. While a read fails the status stays as it is, and so does
// the class's readiness, unless the selector was edited meanwhile. The condition
// [ConditionDataStale] then says which call fails, since when, and what is used.
package nodeclass

import (
	"cmp"
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/memory"
)

// Options configures the reconciler. A zero interval means a minute.
type Options struct {
	Classes cloud.Classes
	Stock   cloud.InventoryCache
	// Memory holds the cool-downs that refused launches leave.
	Memory   *memory.Store
	Recorder Recorder
	Loops    *loop.Supervisor
	Clock    clock.Clock
	// ReservedCapacity is the feature gate of that name.
	ReservedCapacity          bool
	AMIRefresh, SubnetRefresh time.Duration
}

// A Recorder takes events, as client-go's EventRecorder does.
type Recorder interface {
	Event(object runtime.Object, eventType, reason, message string)
}

// A Reconciler reconciles EC2NodeClasses.
type Reconciler struct {
	Options
	// cached also writes; live reads from the API server.
	cached client.Client
	live   client.Reader
	checks []check

	mu      sync.Mutex
	records map[string]*record
}

// New returns a reconciler. [Setup] is the usual way to run one.
func New(cached client.Client, live client.Reader, opts Options) *Reconciler {
	opts.AMIRefresh, opts.SubnetRefresh = cmp.Or(opts.AMIRefresh, time.Minute), cmp.Or(opts.SubnetRefresh, time.Minute)
	return &Reconciler{Options: opts, cached: cached, live: live, checks: selectorChecks(opts), records: map[string]*record{}}
}

// Setup adds the reconciler, and the sweep of unused instance profiles, to mgr.
func Setup(mgr manager.Manager, opts Options) error {
	r := New(mgr.GetClient(), mgr.GetAPIReader(), opts)
	if err := mgr.Add(manager.RunnableFunc(r.sweepProfiles)); err != nil {
		return err
	}
	return builder.ControllerManagedBy(mgr).Named("nodeclass").
		WithOptions(controller.Options{
			MaxConcurrentReconciles: 10,
			RateLimiter:             workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](250*time.Millisecond, maxRetry),
			ReconciliationTimeout:   5 * time.Minute,
		}).
		For(&awsv1.EC2NodeClass{}).
		Watches(&karpv1.NodePool{}, handler.EnqueueRequestsFromMapFunc(classOfPool), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(&karpv1.NodeClaim{}, handler.EnqueueRequestsFromMapFunc(classOfRefusedClaim)).
		WatchesRawSource(source.Func(r.watchInventory)).Complete(r)
}

// Reconcile brings one class up to date. It calls AWS only for what is due.
func (r *Reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	// Refused launches are in the memory, and a change to it would pass for its loading.
	if err := r.Memory.Wait(ctx); err != nil {
		return reconcile.Result{}, err
	}
	class := &awsv1.EC2NodeClass{}
	err := r.cached.Get(ctx, request.NamespacedName, class)
	if apierrors.IsNotFound(err) {
		r.forget(request.Name)
		return reconcile.Result{}, nil
	}
	var wait time.Duration
	if err == nil && !r.Loops.Do("nodeclass", func() { wait, err = r.reconcile(ctx, class) }) {
		err = loop.ErrPanicked
	}
	// The change that caused a conflict brings the class back.
	if apierrors.IsConflict(err) {
		return reconcile.Result{RequeueAfter: firstRetry}, nil
	}
	if err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return reconcile.Result{RequeueAfter: wait}, nil
}

func (r *Reconciler) reconcile(ctx context.Context, class *awsv1.EC2NodeClass) (time.Duration, error) {
	if !class.DeletionTimestamp.IsZero() {
		return r.finalize(ctx, class)
	}
	if err := r.stamp(ctx, class); err != nil {
		return 0, err
	}
	before, record := class.DeepCopy(), r.recordOf(class)
	r.resolve(ctx, class, record)
	if err := cmp.Or(r.validate(ctx, class, record), ctx.Err()); err != nil {
		return 0, err
	}
	r.reportStaleness(class, record)
	if !equality.Semantic.DeepEqual(before.Status, class.Status) {
		if err := r.cached.Status().Patch(ctx, class, since(before)); err != nil {
			return 0, err
		}
		r.announce(before, class)
	}
	return max(record.next().Sub(r.Clock.Now()), time.Millisecond), nil
}

// since makes a patch that fails if the object has changed meanwhile.
func since(before client.Object) client.Patch {
	return client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
}

func (r *Reconciler) recordOf(class *awsv1.EC2NodeClass) *record {
	r.mu.Lock()
	defer r.mu.Unlock()
	if known := r.records[class.Name]; known == nil || known.uid != class.UID {
		r.records[class.Name] = &record{uid: class.UID, attempts: map[string]*attempt{}}
	}
	return r.records[class.Name]
}

func (r *Reconciler) forget(name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.records, name)
	r.Classes.Forget(name)
}
