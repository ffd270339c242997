package forecast

import (
	"fmt"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/ami"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
)

// offlineZoneIDs gives zones a to f of the built-in region an ID each. The
// pairing differs between accounts, so any one-to-one choice is as good.
var offlineZoneIDs = []string{"use1-az1", "use1-az2", "use1-az4", "use1-az6", "use1-az3", "use1-az5"}

// OfflineSubnets returns the subnets that [Offline] selects: an empty /16 in
// each zone of the built-in catalogue.
func OfflineSubnets() []catalog.Subnet {
	const usable = 1<<16 - 5 // AWS keeps five addresses of each subnet
	subnets := make([]catalog.Subnet, len(offlineZoneIDs))
	for i, zoneID := range offlineZoneIDs {
		letter := string(rune('a' + i))
		subnets[i] = catalog.Subnet{
			ID: "subnet-offline" + letter, VPC: "vpc-offline", Zone: catalog.BuiltinRegion + letter, ZoneID: zoneID,
			CIDR: fmt.Sprintf("10.%d.0.0/16", i), Free: usable,
		}
	}
	return subnets
}

// Offline returns a copy of the class with a status fit for planning against
// the built-in catalogue with no AWS account. Where the status lists no subnets
// it gets [OfflineSubnets], and where it lists no images it gets placeholders
// for those that its selectors could be expected to find.
func Offline(class *awsv1.EC2NodeClass) *awsv1.EC2NodeClass {
	class = class.DeepCopy()
	if len(class.Status.Subnets) == 0 {
		for _, s := range OfflineSubnets() {
			class.Status.Subnets = append(class.Status.Subnets, awsv1.Subnet{ID: s.ID, Zone: s.Zone, ZoneID: s.ZoneID})
		}
	}
	if len(class.Status.AMIs) == 0 {
		class.Status.AMIs = placeholderImages(class)
	}
	return class
}

// placeholderImages stands in for what an alias names. Of images chosen in other
// ways, nothing is known but their architecture.
func placeholderImages(class *awsv1.EC2NodeClass) []awsv1.AMI {
	kinds := []ami.Kind{{Arch: archAMD64}, {Arch: archARM64}}
	if alias, ok := class.Alias(); ok {
		kinds = nil
		for _, published := range ami.Published(alias, "") {
			kinds = append(kinds, published.Kinds...)
		}
	}
	list := make([]awsv1.AMI, len(kinds))
	for i, kind := range kinds {
		name := "offline-" + kind.String()
		list[i] = awsv1.AMI{ID: "ami-" + name, Name: name, Requirements: kind.Requirements()}
	}
	return list
}
