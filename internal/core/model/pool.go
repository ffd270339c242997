package model

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// A Pool is a NodePool joined with its node class.
type Pool struct {
	Name   string
	Weight int32
	// NotReady is set while the pool may launch nothing.
	NotReady *Cause
	// Class is nil only while NotReady is set.
	Class *Class
	// Labels are fixed for all its nodes: the template's, and the pool's and
	// class's names.
	Labels map[string]string
	// Annotations are the template's.
	Annotations           map[string]string
	Requirements          []Requirement
	Taints, StartupTaints []corev1.Taint
	// Limits caps the summed capacity of its nodes, and [ResourceNodes] their number.
	Limits Resources
	// Replicas is set for a static pool, which never grows for pods.
	Replicas *int64
	// Hash is the template's, to compare with [Origin.PoolHash].
	Hash       string
	Disruption DisruptionPolicy
	Balance    ZoneBalance
	// OnDemandShare is the least share of its vCPUs, from 0 to 1, that is not to be spot.
	OnDemandShare float64
	// NodeOverhead is what each node costs beyond its instance, in dollars an hour. An amount
	// that is not Set is an estimate, and is not on the bill.
	NodeOverhead Dollars

	StartTimeouts StartTimeouts
}

// StatedOverhead returns the overhead for each node that is on the users' bill.
func (p *Pool) StatedOverhead() float64 {
	if p.NodeOverhead.Set {
		return p.NodeOverhead.Amount
	}
	return 0
}

// EstimatedOverhead returns the overhead for each node that is not.
func (p *Pool) EstimatedOverhead() float64 { return p.NodeOverhead.Amount - p.StatedOverhead() }

// HasFreshData reports whether the pool's AWS data is whole and fresh.
func (p *Pool) HasFreshData() bool {
	return p.NotReady == nil && p.Class != nil && !p.Class.Stale && len(p.Class.Types) > 0
}

// A Class is what an EC2NodeClass can launch.
type Class struct {
	Name string
	// Types holds the types that have an image, sorted by name.
	Types []*InstanceType
	// Subnets holds the IDs of the selected subnets.
	Subnets []string
	// FixedPodLimit reports that Dovetail does not write the class's user data, so that
	// [Launch.MaxPods] would have no effect.
	FixedPodLimit bool
	// Stale reports that the latest refresh of the data from AWS has failed. Stale data may be
	// used to launch nodes, but never justifies removing one.
	Stale       bool
	DriftFields DriftFields
}

// Type returns the type of that name, or nil. A nil class has none.
func (c *Class) Type(name string) *InstanceType {
	if c == nil {
		return nil
	}
	i, ok := slices.BinarySearchFunc(c.Types, name, func(t *InstanceType, name string) int { return cmp.Compare(t.Name, name) })
	if !ok {
		return nil
	}
	return c.Types[i]
}

// An InstanceType is the forecast of a node of one type under one class.
type InstanceType struct {
	Name string
	// Labels holds the node labels that follow from the type and class.
	Labels                map[string]string
	Capacity, Allocatable Resources
	// KubeReserved and SystemReserved hold, by resource, the quantities that the class's
	// expressions give for this type. They go into its user data.
	KubeReserved, SystemReserved map[string]string
	// OverReserved names a resource of which the class reserves more than the type has. No
	// kubelet starts then, so the type has no offerings.
	OverReserved corev1.ResourceName
	ImageID      string
	// Special marks bare metal and types with accelerators, which are bought
	// only for pods that no plain type can run.
	Special bool
	// LocalStorage reports that ephemeral storage is on the type's own disks.
	LocalStorage bool
	// OptionalEFA reports that a node gets EFA interfaces only if its pods ask for
	// them. It then has EFAMemory less to allocate, which goes to huge pages.
	OptionalEFA bool
	EFAMemory   int64
	Network     NetworkLimits
	// Devices is what DRA drivers would publish, if all of them ran.
	Devices Devices
	// Offerings lists only zones in which the class has a subnet.
	Offerings []Offering
	// Unpriced lists the offerings that are not for sale unless a NodeOverlay prices them.
	Unpriced []Offering
	// Overlaid reports that a NodeOverlay adds to Capacity.
	Overlaid bool
}

// HugePages2Mi is the size of the huge pages that an image sets aside for EFA.
const HugePages2Mi corev1.ResourceName = corev1.ResourceHugePagesPrefix + "2Mi"

// WithEFA returns the forecast of a node that is launched with EFA interfaces for its pods.
func (t *InstanceType) WithEFA() *InstanceType {
	if t == nil || t.EFAMemory == 0 {
		return t
	}
	with := *t
	with.Allocatable, with.EFAMemory = maps.Clone(t.Allocatable), 0
	with.Allocatable[corev1.ResourceMemory] = max(0, t.Allocatable[corev1.ResourceMemory]-t.EFAMemory)
	return &with
}

// NetworkLimits bounds the addresses that an instance can hold.
type NetworkLimits struct {
	// ENIs is the default card's limit less the class's EFA-only interfaces.
	ENIs, IPv4PerENI int
	// Prefixes and Trunk report support for /28 prefixes and for a trunk ENI.
	Prefixes, Trunk bool
}

// An Offering is one way to buy an instance type.
type Offering struct {
	Zone, CapacityType string
	// Price is in dollars an hour.
	Price float64
	// ListPrice is what commitments are charged from, where that is not Price: the price before
	// any NodeOverlay, or in a capacity reservation the on-demand price.
	ListPrice float64
	// Labels holds the node labels that follow from the offering: zone, zone
	// ID, capacity type, and a reservation's labels. Offerings may share it.
	Labels map[string]string
	// Reservation is a capacity reservation's ID, and Available its free count.
	Reservation string
	Available   int
	// Overlaid reports that a NodeOverlay has changed Price.
	Overlaid bool
}

// Consolidation policies.
const (
	WhenEmpty                = "WhenEmpty"
	WhenEmptyOrUnderutilized = "WhenEmptyOrUnderutilized"
	Balanced                 = "Balanced"
)

// Never is the duration that a pool spells "Never".
const Never time.Duration = -1

// DisruptionPolicy says when a pool's nodes may be removed.
type DisruptionPolicy struct {
	Policy string
	// ConsolidateAfter may be [Never].
	ConsolidateAfter time.Duration
	Budgets          []Budget
	// MinSavings is the least that a replacement must save.
	MinSavings Savings
	// EvictionCost is what evicting an ordinary pod costs.
	EvictionCost Dollars
	// ConsolidateBelow is the utilisation, from 0 to 1, at or above which a node's pods are
	// never spread over other nodes. Zero means no such threshold.
	ConsolidateBelow float64
	// ConsolidateInherited ends the wait that follows a take-over.
	ConsolidateInherited bool
	// NoSurge has the pool's pods evicted without starting their successors first.
	NoSurge bool
}

// Savings is a share of the price replaced or an amount; one of them is zero.
type Savings struct {
	Share   float64
	PerHour float64
}

// DefaultMinSavings applies to a pool that states none.
var DefaultMinSavings = Savings{Share: 0.05}

// A Budget bounds how many of a pool's nodes are disrupted at once.
type Budget struct {
	// Nodes is a count or a percentage, as written.
	Nodes string
	// Reasons is empty for all reasons.
	Reasons []string
	// Schedule is a cron expression in UTC; with none the budget always holds.
	Schedule string
	Duration time.Duration
}

// A BalanceMode says how hard a pool keeps its zones even.
type BalanceMode string

// Balance modes.
const (
	BalancePreferred BalanceMode = "Preferred"
	BalanceRequired  BalanceMode = "Required"
	BalanceOff       BalanceMode = "Off"
)

// ZoneBalance is a pool's policy for spreading vCPUs over zones.
type ZoneBalance struct {
	Mode BalanceMode
	// Tolerance is the share of the pool's cost that Preferred may spend on
	// price differences between zones.
	Tolerance float64
}

// DefaultZoneBalance applies to a pool that states none.
var DefaultZoneBalance = ZoneBalance{Mode: BalancePreferred, Tolerance: 0.05}
