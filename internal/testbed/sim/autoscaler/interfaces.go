package autoscaler

import (
	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// interfacesOf returns the kinds of interface that a launch template would
// list: the class's, or else an EFA for each card if the claim asks for any.
func interfacesOf(order cloud.LaunchSpec, choice model.Choice) []ec2.InterfaceSpec {
	var specs []ec2.InterfaceSpec
	for _, n := range order.Class.Spec.NetworkInterfaces {
		specs = append(specs, ec2.InterfaceSpec{Kind: string(n.InterfaceType)})
	}
	if len(specs) == 0 && !order.Claim.Spec.Resources.Requests.Name(awsv1.ResourceEFA, "").IsZero() {
		for range choice.Type.Capacity[awsv1.ResourceEFA] {
			specs = append(specs, ec2.InterfaceSpec{Kind: ec2.KindEFA})
		}
	}
	return specs
}
