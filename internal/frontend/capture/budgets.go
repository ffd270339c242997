package capture

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest"
)

// completeBudgets gives each PDB that has no status the allowance that it
// would have with all its bound pods healthy.
func (c *completion) completeBudgets() {
	running := map[string][]*corev1.Pod{}
	for _, pod := range manifest.All[*corev1.Pod](c.Objects) {
		if pod.Spec.NodeName == "" || finished(pod) {
			continue
		}
		running[pod.Namespace] = append(running[pod.Namespace], pod)
		if len(pod.Status.Conditions) == 0 && !c.recorded[pod] {
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		}
	}
	for _, pdb := range written[*policyv1.PodDisruptionBudget](c) {
		selector, err := metav1.LabelSelectorAsSelector(pdb.Spec.Selector)
		if status := pdb.Status; err != nil || status.ObservedGeneration != 0 || status.ExpectedPods != 0 || status.DisruptionsAllowed != 0 {
			continue
		}
		healthy := 0
		for _, pod := range running[pdb.Namespace] {
			if selector.Matches(labels.Set(pod.Labels)) {
				healthy++
			}
		}
		allowed, err := allowance(&pdb.Spec, healthy)
		if err != nil {
			c.warn("%s: %v, so it allows no eviction", manifest.Describe(pdb), err)
			continue
		}
		pdb.Status.DisruptionsAllowed = int32(max(0, min(healthy, allowed)))
		pdb.Status.ExpectedPods, pdb.Status.DesiredHealthy = int32(healthy), int32(healthy)-pdb.Status.DisruptionsAllowed
	}
}

func allowance(spec *policyv1.PodDisruptionBudgetSpec, healthy int) (int, error) {
	const roundUp = true
	switch {
	case spec.MaxUnavailable != nil:
		return intstr.GetScaledValueFromIntOrPercent(spec.MaxUnavailable, healthy, roundUp)
	case spec.MinAvailable != nil:
		needed, err := intstr.GetScaledValueFromIntOrPercent(spec.MinAvailable, healthy, roundUp)
		return healthy - needed, err
	default:
		return 0, nil
	}
}
