package forecast

import (
	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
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
		// A type that is newer than the table of branch interfaces may get a trunk all the same.
		Trunk: onNitro(t) && !t.Burstable,
	}
}

// branchInterfaces returns how many pods with security groups of their own a node can run.
func (s *sizer) branchInterfaces(t *catalog.InstanceType) int {
	if s.family.IsWindows() {
		return 0
	}
	return t.BranchInterfaces()
}

// efaHugePages returns the memory that a Linux image turns into huge pages when
// it finds an EFA: 110 pages of 2 MiB for each vCPU, and one more.
func (s *sizer) efaHugePages(t *catalog.InstanceType) int64 {
	if s.family.IsWindows() || s.interfaces.efas(t) == 0 {
		return 0
	}
	return int64(110*t.VCPUs+1) * 2 * mebibyte
}

// efaOverhead is the most that the hypervisor and kernel take of the memory of
// a type with EFA. Those types are all large, and lose less than small ones do.
const efaOverhead = 0.05

// addEFA allows for the huge pages, which the kubelet takes off allocatable
// memory. The general overhead overstates what such a type loses, and so covers
// a part of them.
func (s *sizer) addEFA(node *model.InstanceType, t *catalog.InstanceType) {
	pages := s.efaHugePages(t)
	if pages == 0 {
		return
	}
	covered := int64(max(0, s.opts.VMMemoryOverhead-efaOverhead)*float64(t.MemoryMiB)) * mebibyte
	lost := min(max(0, pages-covered), node.Allocatable[corev1.ResourceMemory])
	if !s.interfaces.stated {
		node.OptionalEFA, node.EFAMemory = true, lost
		return
	}
	node.Capacity[model.HugePages2Mi], node.Allocatable[model.HugePages2Mi] = pages, pages
	node.Allocatable[corev1.ResourceMemory] -= lost
}
