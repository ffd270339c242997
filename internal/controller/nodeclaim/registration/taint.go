package registration

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
)

// The controller that enforces NoExecute taints watches pods and nodes apart. If a pod is bound
// the moment that such a taint goes, it may see the pod first, and delete it. A Node that is not
// Ready yet is safe, since the same process has to lift not-ready. On one that is, a NoSchedule
// taint of the same key stands in for a moment.

// standInFor leaves at least a second, since a taint's time is stored in whole seconds.
const standInFor = 2 * time.Second

func removeUnregistered(node *corev1.Node, now time.Time) {
	hadNoExecute := slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&karpv1.UnregisteredTaint) })
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == karpv1.TaintKeyUnregistered })
	if hadNoExecute && IsReady(node) {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{
			Key: karpv1.TaintKeyUnregistered, Effect: corev1.TaintEffectNoSchedule, TimeAdded: &metav1.Time{Time: now.Truncate(time.Second)},
		})
	}
}

// RemoveStandIn removes that taint if its time has come, and otherwise returns the time. It
// returns zero if the Node is left without one.
func RemoveStandIn(node *corev1.Node, now time.Time) (due time.Time) {
	at := slices.IndexFunc(node.Spec.Taints, IsStandIn)
	if at < 0 {
		return time.Time{}
	}
	if due = node.Spec.Taints[at].TimeAdded.Add(standInFor); due.After(now) {
		return due
	}
	node.Spec.Taints = slices.Delete(node.Spec.Taints, at, at+1)
	return time.Time{}
}

// IsStandIn reports whether a taint is the one that [Register] leaves on a Ready Node.
func IsStandIn(t corev1.Taint) bool {
	return t.Key == karpv1.TaintKeyUnregistered && t.Effect == corev1.TaintEffectNoSchedule && t.TimeAdded != nil
}

func isUnregistered(t corev1.Taint) bool {
	return t.Key == karpv1.TaintKeyUnregistered && !IsStandIn(t)
}
