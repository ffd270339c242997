package address

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A Demand prices a new node by its pod limit. The scheduler may fill every
// slot, so the price is all that the node could take. Nodes that are priced
// alike share one Tariff.
type Demand struct {
	demandKey
	id      int
	profile Profile
	// overflowing prices the node with all its pods on further interfaces. It is
	// nil unless the route [NodeSubnets.overflows] and the pod limit can be lowered.
	overflowing *Demand
}

type demandKey struct {
	subnets NodeSubnets
	limits  model.NetworkLimits
	// capacity is the type's own pod limit, of which host-network daemons take hostPods.
	capacity, hostNetworkPods int
	// branches is the most pods with interfaces of their own to expect.
	branches int
}

// Demand returns the tariff of a type that runs so many host-network daemons.
func (av *Availability) Demand(subnets NodeSubnets, instanceType *model.InstanceType, hostNetworkPods int) *Demand {
	key := demandKey{subnets: subnets, limits: instanceType.Network, capacity: int(instanceType.Capacity[corev1.ResourcePods]), hostNetworkPods: hostNetworkPods}
	if av.branches {
		key.branches = int(instanceType.Capacity[podENI])
	}
	d := av.demands[key]
	if d == nil {
		d = &Demand{demandKey: key, id: len(av.demands), profile: subnets.Profile(instanceType.Network)}
		av.demands[key] = d
		if subnets.overflows() && !subnets.fixedLimit {
			d.overflowing = av.Demand(subnets.overflowing(), instanceType, hostNetworkPods)
		}
	}
	return d
}

// MaxAddressablePods returns the highest pod limit at which every pod can get an address.
func (d *Demand) MaxAddressablePods() int {
	return min(d.capacity, d.profile.Addressable()+d.hostNetworkPods)
}

// servable is the ceiling, or unbounded if the type's own limit is low enough.
func (d *Demand) servable() int {
	if d.MaxAddressablePods() < d.capacity {
		return d.MaxAddressablePods()
	}
	return unbounded
}

func (d *Demand) load(maxPods int) Load {
	pods := max(0, maxPods-d.hostNetworkPods)
	if d.subnets.fixedLimit {
		maxPods = d.capacity
	}
	return Load{Pods: pods, Branches: min(pods, d.branches), MaxPods: maxPods}
}

func (d *Demand) nodeCost(maxPods int) nodeCost {
	return d.subnets.nodeCost(d.profile.Peak(d.load(maxPods)))
}

// largest returns the highest pod limit above low and up to high that is
// acceptable, or low. Bills never fall as the limit rises.
func largest(low, high int, acceptable func(maxPods int) bool) int {
	if high > low && acceptable(high) {
		return high
	}
	for high-low > 1 {
		if middle := (low + high) / 2; acceptable(middle) {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}
