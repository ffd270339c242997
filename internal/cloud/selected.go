package cloud

import (
	"fmt"
	"slices"
	"strings"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
)

// SelectedSubnets turns what a class's terms matched into the answer of [Classes.ResolveSubnets].
func SelectedSubnets(matched []awsv1.Subnet) ([]awsv1.Subnet, error) {
	slices.SortFunc(matched, func(a, b awsv1.Subnet) int { return strings.Compare(a.ID, b.ID) })
	return atLeastOne(slices.Compact(matched), "SubnetsNotFound", "subnetSelectorTerms select no subnet")
}

// SelectedSecurityGroups turns what a class's terms matched into the answer of [Classes.ResolveSecurityGroups].
func SelectedSecurityGroups(matched []awsv1.SecurityGroup) ([]awsv1.SecurityGroup, error) {
	slices.SortFunc(matched, func(a, b awsv1.SecurityGroup) int { return strings.Compare(a.ID, b.ID) })
	return atLeastOne(slices.Compact(matched), "SecurityGroupsNotFound", "securityGroupSelectorTerms select no security group")
}

// SelectedImages turns the images chosen for a class into the answer of [Classes.ResolveImages].
func SelectedImages(class *awsv1.EC2NodeClass, chosen []awsv1.AMI) ([]awsv1.AMI, error) {
	if alias, ok := class.Alias(); ok {
		return atLeastOne(chosen, "AMINotFound", fmt.Sprintf("AWS publishes no image as %s for this version of Kubernetes", alias))
	}
	return atLeastOne(chosen, "AMINotFound", "amiSelectorTerms select no available image")
}

// NoPlacementGroup is the error for a placement group that is not available. empty
// reports that EC2 listed nothing, and did not say that the group is unknown.
func NoPlacementGroup(nameOrID string, empty bool) error {
	return &Unusable{Reason: "PlacementGroupNotFound", Message: fmt.Sprintf("there is no available placement group %q", nameOrID), Empty: empty}
}

func atLeastOne[T any](found []T, reason, message string) ([]T, error) {
	if len(found) == 0 {
		return nil, &Unusable{Reason: reason, Message: message, Empty: true}
	}
	return found, nil
}
