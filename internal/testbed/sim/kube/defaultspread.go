package kube

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/profile"
)

// SetProfile configures the scheduler. Call it before any pod is made.
func (c *Cluster) SetProfile(p profile.Profile) { c.scheduler.SetProfile(p) }

// defaultSelector selects the pods that the scheduler's default constraints count for a pod: those
// that its controller and all its Services select. It is nil if the pod has neither.
func (c *Cluster) defaultSelector(p *corev1.Pod, ownerSelector *metav1.LabelSelector) *metav1.LabelSelector {
	selector := ownerSelector.DeepCopy()
	for _, object := range c.objects["Service"] {
		service := object.(*corev1.Service)
		if service.Namespace != p.Namespace || !labels.ValidatedSetSelector(service.Spec.Selector).Matches(labels.Set(p.Labels)) {
			continue
		}
		for key, value := range service.Spec.Selector {
			selector = metav1.AddLabelToSelector(cmp.Or(selector, &metav1.LabelSelector{}), key, value)
		}
	}
	return selector
}
