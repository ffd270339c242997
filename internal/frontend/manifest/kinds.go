package manifest

import (
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	karpv1alpha1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1alpha1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/capacityquota"
)

// A kind is a kind of object that affects a plan.
type kind struct {
	schema.GroupVersionKind
	goType     reflect.Type
	namespaced bool
}

func kindOf[T any](version schema.GroupVersion, namespaced bool) kind {
	goType := reflect.TypeFor[T]()
	return kind{version.WithKind(goType.Name()), goType, namespaced}
}

// newObject returns an empty value to decode an object of the kind into.
func (k kind) newObject() Object {
	if k.GroupVersionKind == eniConfigKind {
		return &eniConfig{}
	}
	return reflect.New(k.goType).Interface().(Object)
}

const namespaced, clusterWide = true, false

var kinds = []kind{
	kindOf[karpv1.NodePool](karpv1.GroupVersion, clusterWide),
	kindOf[karpv1.NodeClaim](karpv1.GroupVersion, clusterWide),
	kindOf[karpv1alpha1.NodeOverlay](karpv1alpha1.GroupVersion, clusterWide),
	kindOf[awsv1.EC2NodeClass](awsv1.GroupVersion, clusterWide),
	kindOf[capacityquota.CapacityQuota](capacityquota.Versions[0], clusterWide),
	kindOf[corev1.Pod](corev1.SchemeGroupVersion, namespaced),
	kindOf[PodMetrics](MetricsVersion, namespaced),
	kindOf[corev1.Node](corev1.SchemeGroupVersion, clusterWide),
	kindOf[corev1.Namespace](corev1.SchemeGroupVersion, clusterWide),
	kindOf[corev1.ConfigMap](corev1.SchemeGroupVersion, namespaced),
	{eniConfigKind, reflect.TypeFor[unstructured.Unstructured](), clusterWide},
	kindOf[corev1.LimitRange](corev1.SchemeGroupVersion, namespaced),
	kindOf[corev1.ResourceQuota](corev1.SchemeGroupVersion, namespaced),
	kindOf[corev1.Service](corev1.SchemeGroupVersion, namespaced),
	kindOf[corev1.PersistentVolume](corev1.SchemeGroupVersion, clusterWide),
	kindOf[corev1.PersistentVolumeClaim](corev1.SchemeGroupVersion, namespaced),
	kindOf[corev1.ReplicationController](corev1.SchemeGroupVersion, namespaced),
	kindOf[appsv1.Deployment](appsv1.SchemeGroupVersion, namespaced),
	kindOf[appsv1.ReplicaSet](appsv1.SchemeGroupVersion, namespaced),
	kindOf[appsv1.StatefulSet](appsv1.SchemeGroupVersion, namespaced),
	kindOf[appsv1.DaemonSet](appsv1.SchemeGroupVersion, namespaced),
	kindOf[batchv1.Job](batchv1.SchemeGroupVersion, namespaced),
	kindOf[batchv1.CronJob](batchv1.SchemeGroupVersion, namespaced),
	kindOf[autoscalingv2.HorizontalPodAutoscaler](autoscalingv2.SchemeGroupVersion, namespaced),
	kindOf[policyv1.PodDisruptionBudget](policyv1.SchemeGroupVersion, namespaced),
	kindOf[storagev1.StorageClass](storagev1.SchemeGroupVersion, clusterWide),
	kindOf[storagev1.CSINode](storagev1.SchemeGroupVersion, clusterWide),
	kindOf[resourcev1.DeviceClass](resourcev1.SchemeGroupVersion, clusterWide),
	kindOf[resourcev1.ResourceSlice](resourcev1.SchemeGroupVersion, clusterWide),
	kindOf[resourcev1.ResourceClaim](resourcev1.SchemeGroupVersion, namespaced),
	kindOf[resourcev1.ResourceClaimTemplate](resourcev1.SchemeGroupVersion, namespaced),
	kindOf[nodev1.RuntimeClass](nodev1.SchemeGroupVersion, clusterWide),
	kindOf[schedulingv1.PriorityClass](schedulingv1.SchemeGroupVersion, clusterWide),
}

// lookUp finds a kind at any version. Other projects reuse the names of kinds,
// so the group has to be the kind's own or one of Kubernetes's that has no dot.
func lookUp(gvk schema.GroupVersionKind) (kind, bool) {
	at := slices.IndexFunc(kinds, func(k kind) bool {
		return k.Kind == gvk.Kind && (k.Group == gvk.Group || slices.Contains([]string{"", "apps", "batch", "extensions"}, gvk.Group))
	})
	if at < 0 {
		return kind{}, false
	}
	return kinds[at], true
}

// SetKind gives an object of a kind that this package reads its apiVersion and kind.
func SetKind(object Object) {
	goType := reflect.TypeOf(object).Elem()
	if at := slices.IndexFunc(kinds, func(k kind) bool { return k.goType == goType }); at >= 0 {
		object.GetObjectKind().SetGroupVersionKind(kinds[at].GroupVersionKind)
	}
}
