package forecast

import (
	"slices"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
)

// SelectsSubnet applies a class's selector where there is no EC2 to ask.
func SelectsSubnet(class *awsv1.EC2NodeClass, subnet catalog.Subnet) bool {
	return slices.ContainsFunc(class.Spec.SubnetSelectorTerms, func(term awsv1.SubnetSelectorTerm) bool {
		if term.ID != "" {
			return term.ID == subnet.ID
		}
		for key, want := range term.Tags {
			if have, ok := subnet.Tags[key]; !ok || want != "*" && want != have {
				return false
			}
		}
		return true
	})
}
