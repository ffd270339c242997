package forecast

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/catalog"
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

// A variant is the hardware that an image has drivers for.
type variant string

const (
	anyHardware variant = "any"
	standard    variant = "standard"
	gpu         variant = "gpu"
	neuron      variant = "neuron"
)

func (v variant) requirements(arch string) []corev1.NodeSelectorRequirement {
	list := []corev1.NodeSelectorRequirement{{Key: corev1.LabelArchStable, Operator: corev1.NodeSelectorOpIn, Values: []string{arch}}}
	add := func(key string, operator corev1.NodeSelectorOperator) {
		list = append(list, corev1.NodeSelectorRequirement{Key: key, Operator: operator})
	}
	switch v {
	case standard:
		add(awsv1.LabelInstanceGPUCount, corev1.NodeSelectorOpDoesNotExist)
		add(awsv1.LabelInstanceAcceleratorCount, corev1.NodeSelectorOpDoesNotExist)
	case gpu:
		add(awsv1.LabelInstanceGPUCount, corev1.NodeSelectorOpExists)
	case neuron:
		add(awsv1.LabelInstanceAcceleratorCount, corev1.NodeSelectorOpExists)
	case anyHardware:
	}
	return list
}

// publishedVariants lists the images that an alias stands for. Of images chosen
// in other ways, nothing is known but their architecture.
func publishedVariants(class *awsv1.EC2NodeClass) (amd64, arm64 []variant) {
	alias, ok := class.Alias()
	switch {
	case !ok:
		return []variant{anyHardware}, []variant{anyHardware}
	case alias.Family.IsWindows():
		return []variant{anyHardware}, nil
	case alias.Family == awsv1.FamilyAL2:
		return []variant{standard, gpu, neuron}, []variant{standard}
	default:
		return []variant{standard, gpu, neuron}, []variant{standard, gpu}
	}
}

func placeholderImages(class *awsv1.EC2NodeClass) []awsv1.AMI {
	var list []awsv1.AMI
	add := func(arch string, variants []variant) {
		for _, v := range variants {
			name := strings.Join([]string{"offline", arch, string(v)}, "-")
			list = append(list, awsv1.AMI{ID: "ami-" + name, Name: name, Requirements: v.requirements(arch)})
		}
	}
	amd64, arm64 := publishedVariants(class)
	add(archAMD64, amd64)
	add(archARM64, arm64)
	return list
}
