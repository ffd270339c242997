package state

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
)

// CutGrace brings the deadline of a claim's drain forward. The claim must have
// been deleted: a deadline left on a live one would void a later drain's PDBs.
func (c *Cluster) CutGrace(ctx context.Context, claim *karpv1.NodeClaim, deadline time.Time) error {
	return c.Edit(ctx, claim, func() {
		if old, err := time.Parse(time.RFC3339, claim.Annotations[karpv1.AnnotationTerminationTimestamp]); err != nil || old.After(deadline) {
			metav1.SetMetaDataAnnotation(&claim.ObjectMeta, karpv1.AnnotationTerminationTimestamp, deadline.UTC().Format(time.RFC3339))
		}
	})
}
