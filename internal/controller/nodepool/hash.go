package nodepool

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
)

// stamp records a pool's hash. Hashes of different versions cannot be compared,
// so a pool of another version has its claims restamped, and they go first: a
// crash in between then repeats the work instead of hiding it.
func (r *Reconciler) stamp(ctx context.Context, pool *karpv1.NodePool) error {
	if snapshot.SupportOf(pool).Unusable {
		return nil // a hash of part of the template would have its nodes drift
	}
	if pool.Annotations[karpv1.AnnotationNodePoolHashVersion] != karpv1.NodePoolHashVersion {
		var claims karpv1.NodeClaimList
		if err := r.Cluster.Cached.List(ctx, &claims, client.MatchingLabels{karpv1.LabelNodePool: pool.Name}); err != nil {
			return err
		}
		hash := pool.Hash()
		for i := range claims.Items {
			claim := &claims.Items[i]
			if err := r.Cluster.Edit(ctx, claim, func() { restamp(claim, hash) }); client.IgnoreNotFound(err) != nil {
				return err
			}
		}
	}
	return r.Cluster.Edit(ctx, pool, func() {
		if snapshot.SupportOf(pool).Unusable {
			return
		}
		metav1.SetMetaDataAnnotation(&pool.ObjectMeta, karpv1.AnnotationNodePoolHash, pool.Hash())
		metav1.SetMetaDataAnnotation(&pool.ObjectMeta, karpv1.AnnotationNodePoolHashVersion, karpv1.NodePoolHashVersion)
	})
}

// restamp leaves a drifted claim its old hash, so that it stays drifted.
func restamp(claim *karpv1.NodeClaim, hash string) {
	if claim.Annotations[karpv1.AnnotationNodePoolHashVersion] == karpv1.NodePoolHashVersion {
		return
	}
	metav1.SetMetaDataAnnotation(&claim.ObjectMeta, karpv1.AnnotationNodePoolHashVersion, karpv1.NodePoolHashVersion)
	if claim.Condition(karpv1.ConditionDrifted) == nil {
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, karpv1.AnnotationNodePoolHash, hash)
	}
}
