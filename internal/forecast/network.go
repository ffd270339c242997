package forecast

import (
	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/model"
)

// interfaces counts the network interfaces that a class's nodes boot with.
type interfaces struct {
	// stated is set if the class lists its interfaces.
	stated                                  bool
	atLaunch, efaOnly, efaOnlyOnDefaultCard int
}

func interfacesOf(class *awsv1.EC2NodeClass) interfaces {
	list := class.Spec.NetworkInterfaces
	counts := interfaces{stated: len(list) > 0, atLaunch: max(1, len(list))}
	for _, n := range list {
		if n.InterfaceType != awsv1.InterfaceTypeEFAOnly {
			continue
		}
		counts.efaOnly++
		if n.NetworkCardIndex == 0 {
			counts.efaOnlyOnDefaultCard++
		}
	}
	return counts
}

// efas is the type's maximum, unless the class fixes the interfaces.
func (n interfaces) efas(t *catalog.InstanceType) int {
	if n.stated {
		return n.efaOnly
	}
	return t.Network.EFAInterfaces
}

func (s *sizer) podInterfaces(t *catalog.InstanceType, reserved int) int {
	return max(0, t.Network.ENIs-reserved-s.interfaces.efaOnlyOnDefaultCard)
}

// addressablePods is the VPC CNI's pod limit: each interface keeps one address for itself.
func (s *sizer) addressablePods(t *catalog.InstanceType, reserved int) int {
	enis := s.podInterfaces(t, reserved)
	if enis == 0 {
		return 0
	}
	return enis*(t.Network.IPv4PerENI-1) + hostNetworkPods
}

func (s *sizer) network(t *catalog.InstanceType) model.NetworkLimits {
	return model.NetworkLimits{
		ENIs:       s.podInterfaces(t, 0),
		IPv4PerENI: t.Network.IPv4PerENI,
		Prefixes:   onNitro(t),
		Trunk:      branchInterfaces(t) > 0,
	}
}

// branchSteps gives the branch interfaces that types of at least so many vCPUs
// usually have, largest first. Where generations differ it takes the lower.
var branchSteps = []struct{ vcpus, usual, flex int }{
	{64, 98, 54},
	{32, 50, 50},
	{16, 54, 34},
	{8, 38, 18},
	{4, 18, 8},
	{2, 9, 3},
	{1, 4, 3},
}

// fewerBranches holds the types for which AWS publishes less than their size suggests.
var fewerBranches = map[string]int{
	"dl1.24xlarge":  62,
	"g4ad.16xlarge": 6, "g4ad.2xlarge": 12, "g4ad.4xlarge": 11, "g4ad.8xlarge": 10, "g4ad.xlarge": 12,
	"g5.2xlarge": 17, "g5.4xlarge": 34, "g5.xlarge": 4,
	"g6e.48xlarge": 82,
	"i3en.2xlarge": 28, "i3en.large": 5, "i3en.xlarge": 12,
	"i4i.2xlarge": 26, "i4i.4xlarge": 52, "i4i.large": 0, "i4i.xlarge": 6,
	"i7ie.2xlarge": 27, "i7ie.3xlarge": 27,
	"i8ge.2xlarge": 27, "i8ge.3xlarge": 25, "i8ge.6xlarge": 52,
	"m8azn.3xlarge": 34, "m8azn.large": 8, "m8azn.medium": 3,
	"p4d.24xlarge": 62, "p4de.24xlarge": 62,
	"trn1.2xlarge": 17, "trn1.32xlarge": 82,
	"u-3tb1.56xlarge": 6, "u-6tb1.112xlarge": 0, "u-6tb1.56xlarge": 0,
	"x2iedn.2xlarge": 27, "x2iedn.xlarge": 11,
}

// branchInterfaces estimates how many pods with security groups of their own a
// node can run. No AWS API gives the number, but it follows the type's size
// closely.
func branchInterfaces(t *catalog.InstanceType) int {
	if !onNitro(t) || t.Burstable {
		return 0
	}
	if published, ok := fewerBranches[t.Name]; ok {
		return published
	}
	for _, step := range branchSteps {
		if t.VCPUs < step.vcpus {
			continue
		}
		if isFlex(t) {
			return step.flex
		}
		return step.usual
	}
	return 0
}
