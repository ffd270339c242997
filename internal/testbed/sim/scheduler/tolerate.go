package scheduler

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// UpdateTolerations takes in an unbound pod's new tolerations, and tries the pod again.
func (s *Scheduler) UpdateTolerations(object *corev1.Pod) {
	if p := s.pods[object]; p != nil && p.node == nil {
		info := *p.PodInfo
		info.tolerations, info.groups = object.Spec.Tolerations, slices.Clone(info.groups)
		p.PodInfo, p.unschedulable = &info, false
	}
}
