// Package address treats a subnet's IP addresses as a resource.
//
// A [Profile] forecasts what one node takes. An [Availability] computes from a snapshot
// what each subnet has left once the running and launching nodes have taken theirs. It
// stores nothing between snapshots, so it is the same after a refresh or a restart. An
// [Allocator] hands out those addresses for one placement, and [Availability.PlanTaints]
// decides what to do about nodes whose pods are stuck without an address all the same.
//
// The forecast is a closed formula. It shares no code with the step-by-step model of ipamd
// in the simulator and the sandbox, so that each can check the other.
package address

import (
	"math"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// unbounded is a number of pods that no node reaches.
const unbounded = math.MaxInt32

// ciliumOwn is how many of a node's addresses Cilium keeps for its router and
// its health checks.
const ciliumOwn = 2

// A Profile is a CNI on an instance type.
type Profile struct {
	cni *model.CNI
	// interfaces is how many interfaces can serve pods, and slots how many units each can
	// hold. unit is the addresses in one unit: 1, or 16 with prefix delegation.
	interfaces, slots, unit int
	// primaryIdle reports that the first interface serves no pods.
	primaryIdle bool
	trunk       bool
}

// NewProfile returns the profile of a node in a subnet with the given subnet discovery
// tag.
func NewProfile(cni *model.CNI, limits model.NetworkLimits, subnet model.Discovery) Profile {
	p := Profile{
		cni: cni, interfaces: limits.ENIs, slots: limits.IPv4PerENI - 1, unit: 1,
		primaryIdle: cni.Custom != nil || cni.Discovery && subnet == model.ForNoPods,
		trunk:       cni.Trunk && limits.Trunk,
	}
	if cni.Prefixes && limits.Prefixes {
		p.unit = model.PrefixSize
	}
	if cni.MaxENIs > 0 {
		p.interfaces = min(p.interfaces, cni.MaxENIs)
	}
	p.interfaces = max(0, p.interfaces-oneIf(p.primaryIdle)-oneIf(p.trunk))
	return p
}

// A Load is what a node runs.
type Load struct {
	// Pods counts the pods that take an address from the node's warm pool, and Branches
	// those with a branch interface. Host-network pods are in neither.
	Pods, Branches int
	// MaxPods is the kubelet's limit, at which the VPC CNI stops growing.
	MaxPods int
}

// An Amount is addresses in the forms that EC2 hands them out in.
type Amount struct{ Singles, Prefixes int }

// Addresses returns what the amount takes off a subnet's count.
func (a Amount) Addresses() int { return a.Singles + model.PrefixSize*a.Prefixes }

func (a Amount) plus(b Amount) Amount { return Amount{a.Singles + b.Singles, a.Prefixes + b.Prefixes} }

// beyond returns the part of a that b does not cover.
func (a Amount) beyond(b Amount) Amount {
	return Amount{max(0, a.Singles-b.Singles), max(0, a.Prefixes-b.Prefixes)}
}

// A Usage is all the addresses that a node takes.
type Usage struct {
	// Primary is on the primary interface, and comes from the node's subnet. Secondary is
	// on the other interfaces. It comes from that subnet too, unless custom networking or
	// subnet discovery picks another.
	Primary, Secondary Amount
}

// Settled returns what a node holds once it has grown, a pod at a time, to a load.
func (p Profile) Settled(load Load) Usage { return p.usage(p.units(load, false), load.Branches) }

// Peak returns the most that a node holds on the way to a load, in whatever
// bursts its pods come.
func (p Profile) Peak(load Load) Usage { return p.usage(p.units(load, true), load.Branches) }

// pooled reports whether pods take addresses from a subnet, as far as is known.
func (p Profile) pooled() bool {
	return p.slots > 0 && p.cni.Kind != model.CNIOverlay && (p.cni.Kind != model.CNIUnknown || p.byTargets())
}

func (p Profile) byTargets() bool { return p.cni.WarmIPs > 0 || p.cni.MinimumIPs > 0 }

// kept is how many pod addresses the CNI uses itself.
func (p Profile) kept() int { return ciliumOwn * oneIf(p.cni.Kind == model.CNICilium) }

// units returns how many secondary addresses or prefixes the node's warm pool grows to.
func (p Profile) units(load Load, peak bool) int {
	if !p.pooled() {
		return 0
	}
	cni, most := p.cni, p.interfaces*p.slots
	if cni.Kind == model.CNIWindows {
		most = p.slots
	}
	switch {
	case p.byTargets():
		return min(most, p.unitsByTargets(load, peak))
	case p.unit > 1:
		prefixes := min(ceilDiv(load.MaxPods, p.unit), ceilDiv(load.Pods, p.unit)+cni.WarmPrefixes)
		if peak {
			// Scattered pods leave no prefix unused, and a step then asks for all the warm ones.
			prefixes += max(0, cni.WarmPrefixes-1)
		}
		return min(most, prefixes)
	case cni.WarmENIs == 0:
		return min(most, p.slots*min(ceilDiv(load.MaxPods, p.slots), load.Pods/p.slots+1))
	default:
		return min(most, p.slots*min(ceilDiv(load.MaxPods, p.slots), ceilDiv(load.Pods, p.slots)+cni.WarmENIs))
	}
}

func (p Profile) unitsByTargets(load Load, peak bool) int {
	cni := p.cni
	least := ceilDiv(cni.MinimumIPs, p.unit)
	if cni.WarmIPs == 0 {
		return least
	}
	units := ceilDiv(load.Pods+p.kept()+cni.WarmIPs, p.unit)
	if cni.Kind == model.CNIVPC {
		stop := ceilDiv(load.MaxPods, p.unit)
		if peak {
			// The limit is tested between steps, so the last one may cross it.
			stop += ceilDiv(cni.WarmIPs, p.unit) - 1
		}
		units = min(units, stop)
	}
	return max(least, units)
}

// usage lays units out over interfaces, each of which has an address of its own.
func (p Profile) usage(units, branches int) Usage {
	u := Usage{Primary: Amount{Singles: 1}}
	if units > 0 {
		first := min(units, p.slots) * oneIf(!p.primaryIdle)
		u.Primary = u.Primary.plus(p.amount(first))
		u.Secondary = p.amount(units - first).plus(Amount{Singles: ceilDiv(units-first, p.slots)})
	}
	if p.trunk {
		side := &u.Primary
		if p.cni.Custom != nil {
			side = &u.Secondary
		}
		side.Singles += 1 + branches
	}
	return u
}

func (p Profile) amount(units int) Amount {
	if p.unit > 1 {
		return Amount{Prefixes: units}
	}
	return Amount{Singles: units}
}

// Addressable returns how many pods the node can ever give an address. Windows nodes count
// as unbounded, since they tell the scheduler their own limit.
func (p Profile) Addressable() int {
	if !p.pooled() || p.cni.Kind == model.CNIWindows || p.cni.Kind == model.CNIUnknown {
		return unbounded
	}
	units := p.interfaces * p.slots
	if p.byTargets() && p.cni.WarmIPs == 0 {
		// With a minimum and no warm target, the pool never grows.
		units = min(units, ceilDiv(p.cni.MinimumIPs, p.unit))
	}
	return max(0, units*p.unit-p.kept())
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}
