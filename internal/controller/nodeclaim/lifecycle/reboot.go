package lifecycle

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
)

// abandonReboot removes the marks of a reboot that Karpenter began, since nothing else would.
// The node is then like any other: it is initialised again when it is Ready, and repaired if its
// fault lasts. The condition goes last, so that a crash leaves the rest to be done again.
func (r *Reconciler) abandonReboot(ctx context.Context, claim *karpv1.NodeClaim) error {
	node, err := r.Cluster.NodeOf(ctx, claim)
	if err == nil && node != nil {
		err = r.Cluster.Edit(ctx, node, func() {
			node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == karpv1.TaintKeyRebooting })
		})
	}
	if err != nil {
		return err
	}
	err = r.Cluster.Edit(ctx, claim, func() {
		delete(claim.Annotations, karpv1.AnnotationRebootPreBootID)
		delete(claim.Annotations, karpv1.AnnotationRebootGracePeriod)
	})
	if err != nil {
		return err
	}
	r.Log.Info("abandoning Karpenter's reboot", "nodeclaim", claim.Name, "node", claim.Status.NodeName)
	return r.Cluster.EditStatus(ctx, claim, func() {
		claim.RemoveCondition(karpv1.ConditionDisruptionReason)
		claim.SetCondition(karpv1.ConditionRebooting, metav1.ConditionFalse, "RebootAbandoned", "Dovetail reboots no node; it replaces this one if its fault lasts", r.Clock.Now())
	})
}
