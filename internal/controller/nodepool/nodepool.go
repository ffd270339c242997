// Package nodepool keeps each NodePool's status, hash annotations and metrics.
package nodepool

import (
	"context"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/metrics"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const (
	// gather lets a burst of changes to a pool's nodes cost one write.
	gather = time.Second
	resync = time.Minute
)

// A Reconciler maintains pools.
type Reconciler struct {
	Cluster *state.Cluster
	Health  *Health
	Metrics *metrics.Metrics
	// NoMetrics leaves out the metrics that describe single pools.
	NoMetrics bool
	Clock     clock.Clock
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Setup adds the reconciler to mgr.
func (r *Reconciler) Setup(mgr manager.Manager) error {
	later := func(o client.Object, q queue) {
		if pool := o.GetLabels()[karpv1.LabelNodePool]; pool != "" {
			q.AddAfter(state.Request(pool), gather)
		}
	}
	members := handler.Funcs{
		CreateFunc: func(_ context.Context, e event.CreateEvent, q queue) { later(e.Object, q) },
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, q queue) { later(e.Object, q) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
			old, isNode := e.ObjectOld.(*corev1.Node)
			if !isNode || !equality.Semantic.DeepEqual(old.Status.Capacity, e.ObjectNew.(*corev1.Node).Status.Capacity) {
				later(e.ObjectNew, q)
			}
		},
	}
	gone := handler.Funcs{DeleteFunc: func(_ context.Context, e event.DeleteEvent, _ queue) {
		r.dropMetrics(e.Object.GetName())
		r.Health.forget(e.Object.GetName())
	}}
	return state.Builder(mgr, "nodepool", 4).
		For(&karpv1.NodePool{}).
		Watches(&karpv1.NodePool{}, gone).
		Watches(&karpv1.NodeClaim{}, members).
		Watches(&corev1.Node{}, members).
		Watches(&awsv1.EC2NodeClass{}, handler.EnqueueRequestsFromMapFunc(r.poolsOf)).
		Complete(state.Reconciler(r.Cluster, r.reconcile))
}

func (r *Reconciler) poolsOf(ctx context.Context, class client.Object) []reconcile.Request {
	var pools karpv1.NodePoolList
	if err := r.Cluster.Cached.List(ctx, &pools, client.UnsafeDisableDeepCopy); err != nil {
		return nil
	}
	var requests []reconcile.Request
	for i := range pools.Items {
		if pool := &pools.Items[i]; pool.Spec.Template.Spec.NodeClassRef.Name == class.GetName() {
			requests = append(requests, state.Request(pool.Name))
		}
	}
	return requests
}

func (r *Reconciler) reconcile(ctx context.Context, pool *karpv1.NodePool) (time.Time, error) {
	if err := r.stamp(ctx, pool); err != nil {
		return time.Time{}, err
	}
	class := &awsv1.EC2NodeClass{}
	if err := r.Cluster.Cached.Get(ctx, client.ObjectKey{Name: pool.Spec.Template.Spec.NodeClassRef.Name}, class); apierrors.IsNotFound(err) {
		class = nil
	} else if err != nil {
		return time.Time{}, err
	}
	snapshot, _ := r.Cluster.Snapshot()
	now, used := snapshot.Now, usage(snapshot, pool.Name)
	r.setMetrics(pool, used.List())
	return now.Add(resync), r.Cluster.EditStatus(ctx, pool, func() {
		pool.Status.Resources, pool.Status.Nodes = used.List(), used[model.ResourceNodes]
		setValidation(pool, now)
		setClassReady(pool, class, now)
		r.Health.setCondition(pool, class, now)
	})
}

// usage sums the capacity of a pool's nodes, launching ones included.
func usage(snapshot *model.Snapshot, pool string) model.Resources {
	used := model.Resources{
		corev1.ResourceCPU: 0, corev1.ResourceMemory: 0, corev1.ResourcePods: 0, corev1.ResourceEphemeralStorage: 0, model.ResourceNodes: 0,
	}
	for _, node := range snapshot.Nodes {
		if node.Pool != pool || !node.Deleted.IsZero() {
			continue
		}
		used[model.ResourceNodes]++
		for name, amount := range node.Capacity {
			if name != model.ResourceNodes && !strings.HasPrefix(string(name), corev1.ResourceAttachableVolumesPrefix) {
				used[name] += amount
			}
		}
	}
	return used
}

func setValidation(pool *karpv1.NodePool, now time.Time) {
	if err := pool.Validate(); err != nil {
		pool.SetCondition(karpv1.ConditionValidationSucceeded, metav1.ConditionFalse, "NodePoolValidationFailed", err.Error(), now)
	} else {
		pool.SetCondition(karpv1.ConditionValidationSucceeded, metav1.ConditionTrue, "", "", now)
	}
}

func setClassReady(pool *karpv1.NodePool, class *awsv1.EC2NodeClass, now time.Time) {
	ref := pool.Spec.Template.Spec.NodeClassRef
	name := ref.Kind + " " + ref.Name
	status, reason, message := metav1.ConditionFalse, "", ""
	switch {
	case ref.Group != awsv1.Group || ref.Kind != awsv1.KindEC2NodeClass:
		reason, message = "NodeClassNotSupported", "nodeClassRef must have group "+awsv1.Group+" and kind "+awsv1.KindEC2NodeClass
	case class == nil:
		reason, message = "NodeClassNotFound", name+" does not exist"
	case state.IsDeleting(class):
		reason, message = "NodeClassTerminating", name+" is being deleted"
	case class.IsTrue(awsv1.ConditionReady):
		status = metav1.ConditionTrue
	case class.Condition(awsv1.ConditionReady) == nil:
		reason, message = "NodeClassReadinessUnknown", name+" has not been resolved yet"
	default:
		ready := class.Condition(awsv1.ConditionReady)
		reason, message = ready.Reason, name+" is not ready: "+ready.Message
	}
	pool.SetCondition(karpv1.ConditionNodeClassReady, status, reason, message, now)
}

func (r *Reconciler) setMetrics(pool *karpv1.NodePool, used corev1.ResourceList) {
	if r.NoMetrics {
		return
	}
	r.dropMetrics(pool.Name)
	set := func(gauge *prometheus.GaugeVec, amounts corev1.ResourceList) {
		for name, amount := range amounts {
			gauge.WithLabelValues(pool.Name, metrics.ResourceType(name)).Set(amount.AsApproximateFloat64())
		}
	}
	set(r.Metrics.PoolUsage, used)
	set(r.Metrics.PoolLimit, pool.Spec.Limits)
}

func (r *Reconciler) dropMetrics(pool string) {
	r.Metrics.PoolUsage.DeletePartialMatch(prometheus.Labels{"nodepool": pool})
	r.Metrics.PoolLimit.DeletePartialMatch(prometheus.Labels{"nodepool": pool})
}
