package snapshot

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// hasOwnersCost reports whether a pod has a deletion cost that Dovetail did not set.
func hasOwnersCost(annotations map[string]string) bool {
	cost, set := annotations[corev1.PodDeletionCost]
	ours, recorded := annotations[dovetail.AnnotationDeletionCost]
	return set && (!recorded || cost != ours)
}

func readDeletionCost(p *model.Pod, annotations map[string]string) {
	_, p.Steered = annotations[dovetail.AnnotationDeletionCost]
	p.HasDeletionCost = hasOwnersCost(annotations)
	switch cost, err := strconv.ParseInt(annotations[corev1.PodDeletionCost], 10, 32); {
	case err != nil: // A ReplicaSet takes that for zero too.
	case p.HasDeletionCost:
		p.DeletionCost = int32(cost)
	default:
		p.SteeringCost = int32(cost)
	}
}

// DeletionCostChanges returns the changes to a pod's annotations that set Dovetail's deletion
// cost, or with zero remove it. A nil value removes an annotation. A cost that the pod's owner
// has set is never changed.
func DeletionCostChanges(pod *corev1.Pod, cost int32) map[string]*string {
	if hasOwnersCost(pod.Annotations) {
		return map[string]*string{dovetail.AnnotationDeletionCost: nil}
	}
	var value *string
	if cost != 0 {
		value = new(strconv.Itoa(int(cost)))
	}
	return map[string]*string{dovetail.AnnotationDeletionCost: value, corev1.PodDeletionCost: value}
}
