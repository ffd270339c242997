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
// Ready yet is safe, since the same process has to lift not-ready. On one that is, the
// unregistered taint first turns into NoSchedule.

// noScheduleFor leaves at least a second, since a taint's time is stored in whole seconds.
const noScheduleFor = 2 * time.Second

// Prepare returns the time before which a Node must not get [Register], or zero. It may change the Node.
func Prepare(node *corev1.Node, now time.Time) (notBefore time.Time) {
	if IsReady(node) && slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&karpv1.UnregisteredTaint) }) {
		setUnregistered(node, corev1.Taint{
			Key: karpv1.TaintKeyUnregistered, Effect: corev1.TaintEffectNoSchedule, TimeAdded: &metav1.Time{Time: now.Truncate(time.Second)},
		})
	}
	if at := slices.IndexFunc(node.Spec.Taints, isPrepared); at >= 0 {
		if until := node.Spec.Taints[at].TimeAdded.Add(noScheduleFor); until.After(now) {
			return until
		}
	}
	return time.Time{}
}

// UndoPrepare gives the taint back the form in which Karpenter removes it.
func UndoPrepare(node *corev1.Node) {
	if slices.ContainsFunc(node.Spec.Taints, isPrepared) {
		setUnregistered(node, karpv1.UnregisteredTaint)
	}
}

func setUnregistered(node *corev1.Node, taint corev1.Taint) {
	node.Spec.Taints = append(slices.DeleteFunc(node.Spec.Taints, isUnregistered), taint)
}

func isUnregistered(t corev1.Taint) bool { return t.Key == karpv1.TaintKeyUnregistered }

func isPrepared(t corev1.Taint) bool {
	return isUnregistered(t) && t.Effect == corev1.TaintEffectNoSchedule && t.TimeAdded != nil
}
