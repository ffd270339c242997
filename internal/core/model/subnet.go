package model

// A Subnet is a source of addresses for nodes and pods.
type Subnet struct {
	ID, Zone, VPC string
	// Size is the number of addresses that the subnet offers when empty.
	Size int
	// Free is EC2's count of available addresses, less those that [Network.Allocations] shows
	// as taken and the count does not reflect yet.
	Free int
	// FreeBlocks counts the wholly free /28 blocks. It is nil where they cannot be read.
	FreeBlocks *int
	Discovery  Discovery
}

// Discovery is what a subnet's tags tell the VPC CNI's subnet discovery.
type Discovery int

const (
	// ForOwnNodes subnets serve the pods of the nodes that are in them.
	ForOwnNodes Discovery = iota
	// ForWholeZone subnets serve the pods of any node in their VPC and zone.
	ForWholeZone
	// ForNoPods subnets serve no pods.
	ForNoPods
)

// PrefixSize is the number of addresses in a /28 prefix.
const PrefixSize = 16

// An AddressAllocation is the addresses that one instance holds in one subnet.
type AddressAllocation struct {
	Subnet string `json:"subnet"`
	// Interfaces each have an address of their own, which no pod gets.
	Interfaces int `json:"interfaces"`
	// Secondary addresses and /28 Prefixes are for pods.
	Secondary int `json:"secondary,omitempty"`
	Prefixes  int `json:"prefixes,omitempty"`
}

// ForPods returns how many of the addresses pods can get.
func (h AddressAllocation) ForPods() int { return h.Secondary + PrefixSize*h.Prefixes }

// Addresses returns how many addresses the allocation takes from its subnet.
func (h AddressAllocation) Addresses() int { return h.Interfaces + h.ForPods() }

// SubnetUse breaks down the use of a subnet. All amounts are addresses, unless stated.
type SubnetUse struct {
	ID, Zone   string
	Size, Free int
	// Promised is the part of Free that launching and growing nodes will take,
	// and Planned the part that the plan's launches will.
	Promised, Planned int
	// Held is what the cluster's instances hold, and Idle the part of it that is
	// meant for pods and that no pod uses.
	Held, Idle int
	// Reclaimable is the part of Held that [SuggestedWarmIPTarget] would free.
	Reclaimable int
	// FreeBlocks is the number of free /28 blocks, set only where pods take
	// prefixes. BlocksEstimated reports that it could not be read.
	FreeBlocks      *int
	BlocksEstimated bool
}

// Spare returns what is left for further nodes.
func (u SubnetUse) Spare() int { return max(0, u.Free-u.Promised-u.Planned) }

// SuggestedWarmIPTarget is the WARM_IP_TARGET behind [SubnetUse.Reclaimable].
const SuggestedWarmIPTarget = 5
