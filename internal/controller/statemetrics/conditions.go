package statemetrics

import (
	"context"
	"errors"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
)

// A kind has the operator_ metrics of one kind of object.
type kind struct {
	object client.Object
	list   client.ObjectList
	// keys lists the labels of an object that its series carry.
	keys []string

	count, age, terminating *prometheus.Desc
	transitions             *prometheus.CounterVec
	held, termination       *prometheus.HistogramVec
}

func newKinds() []*kind {
	return []*kind{
		newKind("nodepool", &karpv1.NodePool{}, &karpv1.NodePoolList{}),
		newKind("ec2nodeclass", &awsv1.EC2NodeClass{}, &awsv1.EC2NodeClassList{}),
		newKind("nodeclaim", &karpv1.NodeClaim{}, &karpv1.NodeClaimList{}, karpv1.LabelNodePool, awsv1.LabelNodeClass),
		newKind("node", &corev1.Node{}, &corev1.NodeList{}, karpv1.LabelNodePool, awsv1.LabelNodeClass, karpv1.LabelInitialized),
	}
}

func newKind(name string, object client.Object, list client.ObjectList, keys ...string) *kind {
	prefix, buckets := "operator_"+name+"_", prometheus.ExponentialBuckets(0.5, 2, 15)
	labels := func(names ...string) []string {
		for _, key := range keys {
			names = append(names, underscored(key))
		}
		return names
	}
	ofCondition := labels("namespace", "name", "type", "status", "reason")
	return &kind{
		object: object, list: list, keys: keys,
		count:       describe(prefix+"status_condition_count", "Always 1; the labels describe a condition.", ofCondition...),
		age:         describe(prefix+"status_condition_current_status_seconds", "Time for which a condition has had its status.", ofCondition...),
		terminating: describe(prefix+"termination_current_time_seconds", "Time since an object was deleted.", labels("namespace", "name")...),
		transitions: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: prefix + "status_condition_transitions_total", Help: "Changes of a condition's status, by the new one.",
		}, labels("type", "status", "reason")),
		held: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: prefix + "status_condition_transition_seconds", Help: "Time for which a condition had a status before it changed.", Buckets: buckets,
		}, labels("type", "status")),
		termination: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: prefix + "termination_duration_seconds", Help: "Time from deleting an object until it is gone.", Buckets: buckets,
		}, labels()),
	}
}

func (k *kind) values(object client.Object, first ...string) []string {
	for _, key := range k.keys {
		first = append(first, object.GetLabels()[key])
	}
	return first
}

func conditionsOf(object client.Object) []metav1.Condition {
	switch o := object.(type) {
	case *karpv1.NodePool:
		return o.Status.Conditions
	case *karpv1.NodeClaim:
		return o.Status.Conditions
	case *awsv1.EC2NodeClass:
		return o.Status.Conditions
	}
	var conditions []metav1.Condition
	for _, c := range object.(*corev1.Node).Status.Conditions {
		// A Node may repeat a type, and a series must not.
		if !slices.ContainsFunc(conditions, func(other metav1.Condition) bool { return other.Type == string(c.Type) }) {
			conditions = append(conditions, metav1.Condition{
				Type: string(c.Type), Status: metav1.ConditionStatus(c.Status), Reason: c.Reason, LastTransitionTime: c.LastTransitionTime,
			})
		}
	}
	return conditions
}

func (k *kind) collect(ctx context.Context, c *Collector, to sink) {
	list := k.list.DeepCopyObject().(client.ObjectList)
	if c.Cluster.Cached.List(ctx, list, client.UnsafeDisableDeepCopy) != nil {
		return
	}
	_ = meta.EachListItem(list, func(item runtime.Object) error { // fails only if the callback does
		object := item.(client.Object)
		for _, condition := range conditionsOf(object) {
			labels := k.values(object, "", object.GetName(), condition.Type, string(condition.Status), condition.Reason)
			to.gauge(k.count, 1, labels...)
			to.gauge(k.age, c.Clock.Since(condition.LastTransitionTime.Time).Seconds(), labels...)
		}
		if state.IsDeleting(object) {
			to.gauge(k.terminating, c.Clock.Since(object.GetDeletionTimestamp().Time).Seconds(), k.values(object, "", object.GetName())...)
		}
		return nil
	})
}

func (k *kind) follow(ctx context.Context, c *Collector) error {
	informer, err := c.Informers.GetInformer(ctx, k.object)
	if err != nil {
		return err
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		UpdateFunc: func(old, current any) { k.noteTransitions(old.(client.Object), current.(client.Object)) },
		DeleteFunc: state.OnDelete(func(object client.Object) {
			if state.IsDeleting(object) {
				k.termination.WithLabelValues(k.values(object)...).Observe(c.Clock.Since(object.GetDeletionTimestamp().Time).Seconds())
			}
		}),
	})
	return errors.Join(err, c.Registry.Register(k.transitions), c.Registry.Register(k.held), c.Registry.Register(k.termination))
}

func (k *kind) noteTransitions(old, object client.Object) {
	before := conditionsOf(old)
	for _, now := range conditionsOf(object) {
		was := meta.FindStatusCondition(before, now.Type)
		if was != nil && was.Status == now.Status {
			continue
		}
		k.transitions.WithLabelValues(k.values(object, now.Type, string(now.Status), now.Reason)...).Inc()
		if was != nil {
			k.held.WithLabelValues(k.values(object, was.Type, string(was.Status))...).Observe(now.LastTransitionTime.Sub(was.LastTransitionTime.Time).Seconds())
		}
	}
}
