package nodeclass

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
)

// Hashes of different versions cannot be compared, so the claims that another controller or an
// earlier release has launched are restamped. One that has drifted from its class gets
// only the new version. Its hash then matches no other, and it stays drifted.

func hashOf(object client.Object) (hash, version string) {
	annotations := object.GetAnnotations()
	return annotations[awsv1.AnnotationEC2NodeClassHash], annotations[awsv1.AnnotationEC2NodeClassHashVersion]
}

func currentVersion(object client.Object) bool {
	_, version := hashOf(object)
	return version == awsv1.EC2NodeClassHashVersion
}

func (r *Reconciler) restampClaims(ctx context.Context, class *awsv1.EC2NodeClass, caBundle string) error {
	claims, err := claimsOf(ctx, r.Cluster.Cached, class)
	if err != nil {
		return err
	}
	hash, hashV5 := class.Hash(caBundle), class.HashV5(caBundle)
	for i := range claims {
		claim := &claims[i]
		err := r.Cluster.Edit(ctx, claim, func() {
			if have, version := hashOf(claim); have == "" && version == "" && claim.Status.ProviderID == "" {
				return // its launch will stamp it
			}
			if launchedFrom(claim, class, hashV5) {
				metav1.SetMetaDataAnnotation(&claim.ObjectMeta, awsv1.AnnotationEC2NodeClassHash, hash)
			}
			metav1.SetMetaDataAnnotation(&claim.ObjectMeta, awsv1.AnnotationEC2NodeClassHashVersion, awsv1.EC2NodeClassHashVersion)
		})
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	return nil
}

// launchedFrom reports whether a claim's hash of another version stands for the class's present settings.
func launchedFrom(claim *karpv1.NodeClaim, class *awsv1.EC2NodeClass, hashV5 string) bool {
	classHash, classVersion := hashOf(class)
	switch hash, version := hashOf(claim); {
	case version == awsv1.EC2NodeClassHashVersion:
		// It had drifted when it was restamped, and the edit has since been undone.
		return hash == hashV5 && len(class.FieldsBeyondV5()) == 0
	case version == awsv1.EC2NodeClassHashVersionV5:
		return hash == hashV5
	case version != "" && version == classVersion:
		return hash == classHash
	default:
		return claim.Condition(karpv1.ConditionDrifted) == nil
	}
}
