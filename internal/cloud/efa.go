package cloud

import (
	"slices"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// WantsEFA reports whether a NodeClaim's pods request or claim EFA interfaces. Its instance then
// gets all that its type can have.
func WantsEFA(claim *karpv1.NodeClaim) bool {
	return !claim.Spec.Resources.Requests.Name(awsv1.ResourceEFA, "").IsZero() || slices.Contains(claim.RequestedDRADrivers(), model.DriverEFA)
}
