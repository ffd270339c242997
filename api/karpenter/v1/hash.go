package v1

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/api/internal/spechash"
)

// NodePoolHashVersion names the rules of [NodePool.Hash]. Only hashes of the
// same version can be compared.
const NodePoolHashVersion = "v3"

// Hash digests the parts of the template whose change makes nodes drift. It
// equals Karpenter's hash of the same pool, defaulted or not.
func (p *NodePool) Hash() string {
	// The names and order below are part of the hash, as are those of
	// ObjectMeta and NodeClassReference.
	type NillableDuration struct{ Duration *time.Duration }
	type NodeClaimTemplateSpec struct {
		Taints, StartupTaints  []corev1.Taint
		NodeClassRef           NodeClassReference
		TerminationGracePeriod *metav1.Duration
		ExpireAfter            NillableDuration
	}
	type NodeClaimTemplate struct {
		ObjectMeta ObjectMeta
		Spec       NodeClaimTemplateSpec
	}

	from := &p.Spec.Template.Spec
	spec := NodeClaimTemplateSpec{Taints: from.Taints, StartupTaints: from.StartupTaints, NodeClassRef: from.NodeClassRef}
	if grace, ok := from.TerminationGracePeriod.Value(); ok {
		spec.TerminationGracePeriod = &metav1.Duration{Duration: grace}
	}
	if lifetime, ok := cmp.Or(from.ExpireAfter, defaultExpireAfter).Value(); ok {
		spec.ExpireAfter.Duration = &lifetime
	}
	return spechash.Of(NodeClaimTemplate{ObjectMeta: p.Spec.Template.ObjectMeta, Spec: spec})
}
