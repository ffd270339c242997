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
		Trunk:      supportsTrunk(t),
	}
}

func supportsTrunk(t *catalog.InstanceType) bool {
	return onNitro(t) && !t.Burstable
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

// branchInterfaces estimates how many pods with security groups of their own a
// node can run. No AWS API gives the number, but it follows the type's size
// closely. Types with accelerators stray from it the most.
func branchInterfaces(t *catalog.InstanceType) int {
	if !supportsTrunk(t) {
		return 0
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
