package autoscaler

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
)

// Adopt adds the claim of a node that is running already. Classes here have
// other hashes and images than in its own cluster, so the claim gets those too,
// unless it had drifted from them.
func (a *Autoscaler) Adopt(object *karpv1.NodeClaim, node *corev1.Node) {
	drift := cmp.Or(object.Condition(karpv1.ConditionDrifted), &metav1.Condition{}).Reason
	if class := a.Store.Class(object.Spec.NodeClassRef.Name); class != nil {
		if drift != "NodeClassDrift" {
			stampHash(&object.ObjectMeta, class.DriftFields.Hash)
		}
		if kind := class.Type(node.Labels[corev1.LabelInstanceTypeStable]); kind != nil && drift != "AMIDrift" {
			object.Status.ImageID = kind.ImageID
		}
		delete(object.Labels, awsv1.LabelCapacityReservationID)
	}
	object.Status.ProviderID, object.Finalizers = node.Spec.ProviderID, []string{karpv1.TerminationFinalizer}
	a.Cluster.Restore(object)
	c := a.claims[object]
	c.instanceID, c.node, c.podEvent = kube.InstanceID(node.Spec.ProviderID), node, object.Status.LastPodEventTime
	a.byInstance[c.instanceID] = c
}

// Recall replaces the memory by another controller's, less its operations, whose replacements are not here.
func (a *Autoscaler) Recall(memory model.Memory) {
	memory.Disruption.Operations = nil
	a.remember(func(m *model.Memory) { *m = memory })
}
