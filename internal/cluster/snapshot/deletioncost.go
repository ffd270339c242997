package snapshot

import (
	"bytes"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// karpenterManager is the name under which the API server records Karpenter's writes.
const karpenterManager = "karpenter"

var deletionCostField = []byte(`"f:` + corev1.PodDeletionCost + `"`)

// hasKarpentersCost reports whether a pod's deletion cost was last written by Karpenter, under its
// gate PodDeletionCostManagement. Karpenter leaves no mark, and its values are ones that users
// choose too, so only the managed fields can tell.
func hasKarpentersCost(pod *corev1.Pod) bool {
	_, set := pod.Annotations[corev1.PodDeletionCost]
	return set && slices.ContainsFunc(pod.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == karpenterManager && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), deletionCostField)
	})
}

// adoptKarpentersCost makes such a cost look like one of Dovetail's own, which steering replaces
// or removes. It is for a copy of the pod that is about to lose its managed fields.
func adoptKarpentersCost(pod *corev1.Pod) {
	if hasKarpentersCost(pod) {
		pod.Annotations[dovetail.AnnotationDeletionCost] = pod.Annotations[corev1.PodDeletionCost]
	}
}

// hasOwnersCost reports whether a pod has a deletion cost that no autoscaler set.
func hasOwnersCost(pod *corev1.Pod) bool {
	cost, set := pod.Annotations[corev1.PodDeletionCost]
	ours, recorded := pod.Annotations[dovetail.AnnotationDeletionCost]
	return set && (!recorded || cost != ours) && !hasKarpentersCost(pod)
}

// readCosts reads a pod's deletion cost and its disruption cost.
func readCosts(p *model.Pod, pod *corev1.Pod) []model.Notice {
	_, p.Steered = pod.Annotations[dovetail.AnnotationDeletionCost]
	p.Steered, p.HasDeletionCost = p.Steered || hasKarpentersCost(pod), hasOwnersCost(pod)
	switch cost, err := strconv.ParseInt(pod.Annotations[corev1.PodDeletionCost], 10, 32); {
	case err != nil: // A ReplicaSet takes that for zero too.
	case p.HasDeletionCost:
		p.DeletionCost = int32(cost)
	default:
		p.SteeringCost = int32(cost)
	}
	text, stated := pod.Annotations[karpv1.AnnotationDisruptionCost]
	if !stated {
		return nil
	}
	cost, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		p.DeletionCost = 0
		return []model.Notice{badSetting("Pod", keyOf(pod).String(), karpv1.AnnotationDisruptionCost, text, "use a whole number from -2147483648 to 2147483647")}
	}
	p.DeletionCost = int32(cost)
	return nil
}

// DeletionCostChanges returns the changes to a pod's annotations that set Dovetail's deletion
// cost, or with zero remove it. A nil value removes an annotation. A cost that the pod's owner
// has set is never changed.
func DeletionCostChanges(pod *corev1.Pod, cost int32) map[string]*string {
	if hasOwnersCost(pod) {
		return map[string]*string{dovetail.AnnotationDeletionCost: nil}
	}
	var value *string
	if cost != 0 {
		value = new(strconv.Itoa(int(cost)))
	}
	return map[string]*string{dovetail.AnnotationDeletionCost: value, corev1.PodDeletionCost: value}
}
