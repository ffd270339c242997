// Package catalog holds what is known about an AWS region as plain values:
// instance types, where they are offered, their prices, and subnets.
//
// The values are facts as AWS publishes them, never forecasts. They are
// immutable once shared: a refresh builds a new value, so a reader may compare
// pointers to learn whether anything changed.
package catalog

import (
	"strings"
	"time"
)

// SpotShare estimates a spot price that is not known, as a share of the on-demand price.
const SpotShare = 0.4

// A Catalog lists a region's instance types and prices.
type Catalog struct {
	Region string `json:"region"`
	// Types is sorted by name.
	Types []InstanceType `json:"types"`
	// OnDemand is the Linux list price in dollars an hour, by type name.
	OnDemand map[string]float64 `json:"onDemand"`
	// Spot is the price in dollars an hour, by type name and then zone.
	Spot map[string]map[string]float64 `json:"spot,omitempty"`
}

// An InstanceType is one entry of DescribeInstanceTypes.
type InstanceType struct {
	Name string `json:"name"`
	// Arch is Kubernetes's name for the architecture: amd64 or arm64.
	Arch      string `json:"arch"`
	VCPUs     int    `json:"vcpus"`
	MemoryMiB int64  `json:"memoryMiB"`
	// Zones names the zones that offer the type, sorted.
	Zones           []string `json:"zones"`
	Spot            bool     `json:"spot,omitempty"`
	Hypervisor      string   `json:"hypervisor,omitempty"`
	BareMetal       bool     `json:"bareMetal,omitempty"`
	Burstable       bool     `json:"burstable,omitempty"`
	CPUManufacturer string   `json:"cpuManufacturer,omitempty"`
	ClockGHz        float64  `json:"clockGHz,omitempty"`
	// NestedVirtualization reports that the type can run virtual machines of its own.
	NestedVirtualization bool `json:"nestedVirtualization,omitempty"`
	// Enclaves reports that the type can run Nitro Enclaves.
	Enclaves bool `json:"enclaves,omitempty"`
	// RefusedPlacements names the strategies of placement groups that it cannot join.
	RefusedPlacements []string `json:"refusedPlacements,omitempty"`

	Network     Network     `json:"network"`
	EBS         EBS         `json:"ebs"`
	LocalDiskGB int64       `json:"localDiskGB,omitempty"`
	LocalNVMe   bool        `json:"localNVMe,omitempty"`
	GPU         Accelerator `json:"gpu,omitzero"`
	Neuron      Accelerator `json:"neuron,omitzero"`
}

// Network holds a type's network limits.
type Network struct {
	// ENIs is the interface limit of the default network card.
	ENIs                int  `json:"enis"`
	IPv4PerENI          int  `json:"ipv4PerENI"`
	Cards               int  `json:"cards"`
	BaselineMbps        int  `json:"baselineMbps,omitempty"`
	EncryptionInTransit bool `json:"encryptionInTransit,omitempty"`
	EFAInterfaces       int  `json:"efaInterfaces,omitempty"`
}

// EBS holds a type's block storage limits.
type EBS struct {
	// Optimized is default, supported or unsupported.
	Optimized   string `json:"optimized"`
	MaxMbps     int    `json:"maxMbps,omitempty"`
	Attachments int    `json:"attachments"`
	// SharedLimit reports that network interfaces count against Attachments.
	SharedLimit bool `json:"sharedLimit,omitempty"`
}

// An Accelerator describes a type's GPUs or Neuron devices.
type Accelerator struct {
	Manufacturer string `json:"manufacturer,omitempty"`
	Name         string `json:"name,omitempty"`
	Count        int    `json:"count"`
	// MemoryMiB and Cores are per device.
	MemoryMiB int64 `json:"memoryMiB,omitempty"`
	Cores     int   `json:"cores,omitempty"`
}

// A Subnet is one entry of DescribeSubnets.
type Subnet struct {
	ID     string `json:"id"`
	VPC    string `json:"vpc"`
	Zone   string `json:"zone"`
	ZoneID string `json:"zoneID"`
	// CIDR is the IPv4 range. It is empty for an IPv6-only subnet.
	CIDR string            `json:"cidr,omitempty"`
	Tags map[string]string `json:"tags,omitempty"`
	// Free is EC2's count of available addresses, which lags. That count leaves out
	// the unassigned part of a prefix reservation, which is added where it may be read.
	Free int `json:"free"`
	// FreeBlocks counts the wholly free /28 blocks, where they may be read.
	FreeBlocks *int `json:"freeBlocks,omitempty"`
	// ReadAt is when the call that gave Free was sent.
	ReadAt time.Time `json:"readAt"`
}

// Currency returns the currency of a region's prices.
func Currency(region string) string {
	if strings.HasPrefix(region, "cn-") {
		return "CNY"
	}
	return "USD"
}
