// Package forecast predicts the node that each instance type would make under
// an EC2NodeClass: its labels, capacity, allocatable resources and image, and
// the ways to buy it.
//
// It is pure: it does no I/O and changes none of its arguments. Labels are
// spelled, and resources reckoned, as Karpenter v1.15 does, since drift is
// judged on labels that either controller may have written.
package forecast

import (
	"slices"
	"strings"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// DefaultVMMemoryOverhead is the usual value of [Options.VMMemoryOverhead].
const DefaultVMMemoryOverhead = 0.075

// Options holds what a forecast needs beside the catalogue and the class.
type Options struct {
	// VMMemoryOverhead is the share of an instance's memory that its kubelet
	// never sees. Zero means none; see [DefaultOptions].
	VMMemoryOverhead float64
	// ReservedENIs is how many of a node's interfaces serve no pods.
	ReservedENIs int
	// ReservedCapacity is the feature gate that adds reserved offerings.
	ReservedCapacity bool
	// SpotShare, if above zero, prices spot at that share of on-demand wherever
	// the catalogue has no spot price.
	SpotShare float64

	// Reservations holds the free count of each of the class's reservations, by ID.
	Reservations map[string]int
	// PlacementGroup is the ID of the class's placement group, if it has one.
	PlacementGroup string
	// Partitions is how many partitions that group has. Each offering is
	// repeated for each of them.
	Partitions int
	// PlacementStrategy is that group's strategy, which not every type supports.
	PlacementStrategy string
}

// DefaultOptions returns the options of a controller run with no flags.
func DefaultOptions() Options {
	return Options{VMMemoryOverhead: DefaultVMMemoryOverhead, ReservedCapacity: true}
}

// Class forecasts every type that the class can boot, from the subnets, images
// and reservations in its status. A type that cannot be bought in any of the
// class's zones is listed with no offerings, since a node of it may be running.
// So is one for which an expression of the class fails, or that has less than the class reserves.
func Class(cat *catalog.Catalog, class *awsv1.EC2NodeClass, opts Options) *model.Class {
	var (
		labels  = newLabeller(cat.Region, class, opts)
		sizes   = newSizer(class, opts)
		images  = imagesOf(class)
		offered = newOfferingSource(cat, class, opts)
		family  = class.Family()
		results = &model.Class{Name: class.Name, Types: make([]*model.InstanceType, 0, len(cat.Types))}
	)
	results.FixedPodLimit = family == awsv1.FamilyCustom
	for _, subnet := range class.Status.Subnets {
		results.Subnets = append(results.Subnets, subnet.ID)
	}
	slices.Sort(results.Subnets)

	for i := range cat.Types {
		t := &cat.Types[i]
		if !supports(t, family, &class.Spec) || slices.Contains(t.RefusedPlacements, opts.PlacementStrategy) || !sizes.hasReservedCPUs(t) {
			continue
		}
		node := &model.InstanceType{Name: t.Name, Labels: labels.of(t)}
		if node.ImageID = images.firstFor(node.Labels); node.ImageID == "" {
			continue
		}
		kubelet, fault := sizes.evaluate(t)
		node.KubeReserved, node.SystemReserved = kubelet.KubeReserved, kubelet.SystemReserved
		node.Capacity, node.Allocatable, node.OverReserved = sizes.of(t, kubelet)
		node.LocalStorage = sizes.disks.local(t)
		sizes.addEFA(node, t)
		node.Special = t.BareMetal || t.GPU.Name != "" || t.Neuron.Count > 0
		node.Network, node.Devices = sizes.network(t), devicesOf(t, node.Capacity)
		if fault == nil && node.OverReserved == "" {
			node.Offerings, node.Unpriced = offered.offerings(t)
		}
		results.Types = append(results.Types, node)
	}
	return results
}

// supports reports whether a type can run the family with the class's settings.
func supports(t *catalog.InstanceType, family awsv1.Family, spec *awsv1.EC2NodeClassSpec) bool {
	switch {
	case family.IsWindows() && t.Arch != archAMD64:
		return false
	case family == awsv1.FamilyAL2023 && strings.HasPrefix(t.Name, "a1."):
		return false // AL2023 needs Armv8.2, and the first Graviton is Armv8.0
	case spec.ConnectionTracking != nil && t.Hypervisor != nitro:
		return false
	case nestsVMs(spec) && !t.NestedVirtualization:
		return false
	case spec.EnclaveOptions.IsEnabled() && !t.Enclaves:
		return false
	}
	efas := 0
	for _, n := range spec.NetworkInterfaces {
		if int(n.NetworkCardIndex) >= t.Network.Cards || int(n.DeviceIndex) >= t.Network.ENIs {
			return false
		}
		if n.InterfaceType == awsv1.InterfaceTypeEFAOnly {
			efas++
		}
	}
	return efas <= t.Network.EFAInterfaces
}

func nestsVMs(spec *awsv1.EC2NodeClassSpec) bool {
	o := spec.CPUOptions
	return o != nil && o.NestedVirtualization != nil && *o.NestedVirtualization == "enabled"
}

const (
	archAMD64 = "amd64"
	archARM64 = "arm64"
	nitro     = "nitro"
)

// onNitro includes bare metal, which has Nitro cards but no hypervisor.
func onNitro(t *catalog.InstanceType) bool {
	return t.Hypervisor == nitro || t.BareMetal
}
