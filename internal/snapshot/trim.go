package snapshot

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TrimPod is an informer transform that cuts a pod down, in place, to what
// Dovetail reads. Other values pass through. Write to a trimmed object only by
// patch: an update would erase the rest.
func TrimPod(obj any) (any, error) {
	pod, ok := obj.(*corev1.Pod)
	if !ok {
		return obj, nil
	}
	pod.ManagedFields = nil
	maps.DeleteFunc(pod.Annotations, func(name, _ string) bool { return !readsAnnotation(name) })
	if len(pod.Annotations) == 0 {
		pod.Annotations = nil
	}
	trimSpec(&pod.Spec)
	status := &pod.Status
	*status = corev1.PodStatus{
		Phase:                 status.Phase,
		PodIP:                 status.PodIP,
		StartTime:             status.StartTime,
		NominatedNodeName:     status.NominatedNodeName,
		Conditions:            trimConditions(status.Conditions),
		InitContainerStatuses: trimStatuses(status.InitContainerStatuses),
		ContainerStatuses:     trimStatuses(status.ContainerStatuses),
		AllocatedResources:    status.AllocatedResources,
		Resources:             status.Resources,
	}
	return pod, nil
}

func readsAnnotation(name string) bool {
	return name == corev1.PodDeletionCost || name == corev1.MirrorPodAnnotationKey ||
		strings.HasPrefix(name, "karpenter.sh/") || strings.HasPrefix(name, annotationPrefix)
}

func trimSpec(spec *corev1.PodSpec) {
	var volumes []corev1.Volume
	for _, v := range spec.Volumes {
		if v.PersistentVolumeClaim != nil || v.Ephemeral != nil || v.AWSElasticBlockStore != nil {
			volumes = append(volumes, v)
		}
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			c := &containers[i]
			ports := slices.DeleteFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.HostPort == 0 && !spec.HostNetwork })
			*c = corev1.Container{
				Name:          c.Name,
				Ports:         append([]corev1.ContainerPort(nil), ports...),
				Resources:     corev1.ResourceRequirements{Requests: c.Resources.Requests, Limits: c.Resources.Limits},
				RestartPolicy: c.RestartPolicy,
			}
		}
	}
	spec.Volumes = volumes
	spec.EphemeralContainers, spec.SecurityContext, spec.ImagePullSecrets = nil, nil, nil
	spec.HostAliases, spec.DNSConfig, spec.ReadinessGates = nil, nil, nil
}

func trimConditions(conditions []corev1.PodCondition) []corev1.PodCondition {
	var kept []corev1.PodCondition
	for _, c := range conditions {
		if c.Type == corev1.PodReady || c.Type == corev1.PodScheduled || c.Type == corev1.PodResizePending {
			c.Message = ""
			kept = append(kept, c)
		}
	}
	return kept
}

// trimStatuses keeps what tells of a resize.
func trimStatuses(statuses []corev1.ContainerStatus) []corev1.ContainerStatus {
	var kept []corev1.ContainerStatus
	for i := range statuses {
		s := &statuses[i]
		if s.Resources != nil {
			s.Resources = &corev1.ResourceRequirements{Requests: s.Resources.Requests}
		}
		if s.Resources != nil || s.AllocatedResources != nil {
			kept = append(kept, corev1.ContainerStatus{Name: s.Name, Resources: s.Resources, AllocatedResources: s.AllocatedResources})
		}
	}
	return kept
}

// TrimNode is [TrimPod] for nodes. It keeps their metadata and spec whole, so
// that patches to labels, finalizers and taints can be made from them.
func TrimNode(obj any) (any, error) {
	node, ok := obj.(*corev1.Node)
	if !ok {
		return obj, nil
	}
	node.ManagedFields = nil
	status := &node.Status
	for i := range status.Conditions {
		status.Conditions[i].LastHeartbeatTime = metav1.Time{}
	}
	*status = corev1.NodeStatus{
		Capacity:        status.Capacity,
		Allocatable:     status.Allocatable,
		Conditions:      status.Conditions,
		NodeInfo:        corev1.NodeSystemInfo{KubeletVersion: status.NodeInfo.KubeletVersion},
		VolumesAttached: status.VolumesAttached,
	}
	return node, nil
}
