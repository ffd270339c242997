package state

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
)

// MarkEnded records that a claim's instance is gone or going, and has nothing to
// drain. If its node never joined, the caller leaves the claim for the planner to
// remove, which then counts the launch as failed and does not repeat it for ever.
func (c *Cluster) MarkEnded(ctx context.Context, claim *karpv1.NodeClaim, now time.Time) error {
	return c.EditStatus(ctx, claim, func() {
		claim.SetCondition(karpv1.ConditionInstanceTerminating, metav1.ConditionTrue, "", "", now)
	})
}
