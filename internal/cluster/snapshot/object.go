package snapshot

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	karpv1alpha1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1alpha1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/capacityquota"
)

// Set adds or updates an object of any kind that snapshots depend on, and
// ignores all others.
func (s *Store) Set(object runtime.Object) {
	switch o := object.(type) {
	case *karpv1.NodePool:
		s.SetNodePool(o)
	case *karpv1.NodeClaim:
		s.SetNodeClaim(o)
	case *awsv1.EC2NodeClass:
		s.SetNodeClass(o)
	case *karpv1alpha1.NodeOverlay:
		s.SetNodeOverlay(o)
	case *corev1.Pod:
		s.SetPod(o)
	case *corev1.Node:
		s.SetNode(o)
	case *corev1.Namespace:
		s.SetNamespace(o)
	case *corev1.PersistentVolumeClaim:
		s.SetPVC(o)
	case *corev1.PersistentVolume:
		s.SetPV(o)
	case *corev1.LimitRange:
		s.SetLimitRange(o)
	case *appsv1.DaemonSet:
		s.SetDaemonSet(o)
	case *appsv1.Deployment:
		s.SetDeployment(o)
	case *batchv1.Job:
		s.SetJob(o)
	case *corev1.Service:
		s.SetService(o)
	case *corev1.ResourceQuota:
		s.SetQuota(o)
	case *capacityquota.CapacityQuota:
		s.SetCapacityQuota(o)
	case *policyv1.PodDisruptionBudget:
		s.SetPDB(o)
	case *storagev1.StorageClass:
		s.SetStorageClass(o)
	case *storagev1.CSINode:
		s.SetCSINode(o)
	case *nodev1.RuntimeClass:
		s.SetRuntimeClass(o)
	case *schedulingv1.PriorityClass:
		s.SetPriorityClass(o)
	case *resourcev1.ResourceClaim:
		s.SetResourceClaim(o)
	case *resourcev1.ResourceClaimTemplate:
		s.SetResourceClaimTemplate(o)
	case *resourcev1.ResourceSlice:
		s.SetResourceSlice(o)
	case *resourcev1.DeviceClass:
		s.SetDeviceClass(o)
	case *corev1.ConfigMap:
		s.SetConfigMap(o)
	case *unstructured.Unstructured:
		s.SetENIConfig(o)
	}
}

// Delete is the reverse of [Store.Set].
func (s *Store) Delete(object runtime.Object) {
	switch o := object.(type) {
	case *karpv1.NodePool:
		s.DeleteNodePool(o)
	case *karpv1.NodeClaim:
		s.DeleteNodeClaim(o)
	case *awsv1.EC2NodeClass:
		s.DeleteNodeClass(o)
	case *karpv1alpha1.NodeOverlay:
		s.DeleteNodeOverlay(o)
	case *corev1.Pod:
		s.DeletePod(o)
	case *corev1.Node:
		s.DeleteNode(o)
	case *corev1.Namespace:
		s.DeleteNamespace(o)
	case *corev1.PersistentVolumeClaim:
		s.DeletePVC(o)
	case *corev1.PersistentVolume:
		s.DeletePV(o)
	case *corev1.LimitRange:
		s.DeleteLimitRange(o)
	case *appsv1.DaemonSet:
		s.DeleteDaemonSet(o)
	case *appsv1.Deployment:
		s.DeleteDeployment(o)
	case *batchv1.Job:
		s.DeleteJob(o)
	case *corev1.Service:
		s.DeleteService(o)
	case *corev1.ResourceQuota:
		s.DeleteQuota(o)
	case *capacityquota.CapacityQuota:
		s.DeleteCapacityQuota(o)
	case *policyv1.PodDisruptionBudget:
		s.DeletePDB(o)
	case *storagev1.StorageClass:
		s.DeleteStorageClass(o)
	case *storagev1.CSINode:
		s.DeleteCSINode(o)
	case *nodev1.RuntimeClass:
		s.DeleteRuntimeClass(o)
	case *schedulingv1.PriorityClass:
		s.DeletePriorityClass(o)
	case *resourcev1.ResourceClaim:
		s.DeleteResourceClaim(o)
	case *resourcev1.ResourceClaimTemplate:
		s.DeleteResourceClaimTemplate(o)
	case *resourcev1.ResourceSlice:
		s.DeleteResourceSlice(o)
	case *resourcev1.DeviceClass:
		s.DeleteDeviceClass(o)
	case *corev1.ConfigMap:
		s.DeleteConfigMap(o)
	case *unstructured.Unstructured:
		s.DeleteENIConfig(o)
	}
}
