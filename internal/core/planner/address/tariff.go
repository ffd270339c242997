package address

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A Demand prices a new node by its pod limit. The scheduler may fill every
// slot, so the price is all that the node could take. Nodes that are priced
// alike share one Tariff.
type Demand struct {
	tariffKey
	id      int
	profile Profile
	// overflowing prices the node with all its pods on further interfaces. It is
	// nil unless the route [NodeSubnets.overflows] and the pod limit can be lowered.
	overflowing *Demand
}

type tariffKey struct {
	route  NodeSubnets
	limits model.NetworkLimits
	// capacity is the type's own pod limit, of which host-network daemons take hostPods.
	capacity, hostPods int
	// branches is the most pods with interfaces of their own to expect.
	branches int
}

// Demand returns the tariff of a type that runs so many host-network daemons.
func (l *Availability) Demand(route NodeSubnets, kind *model.InstanceType, hostPods int) *Demand {
	key := tariffKey{route: route, limits: kind.Network, capacity: int(kind.Capacity[corev1.ResourcePods]), hostPods: hostPods}
	if l.branches {
		key.branches = int(kind.Capacity[podENI])
	}
	t := l.tariffs[key]
	if t == nil {
		t = &Demand{tariffKey: key, id: len(l.tariffs), profile: route.Profile(kind.Network)}
		l.tariffs[key] = t
		if route.overflows() && !route.fixedLimit {
			t.overflowing = l.Demand(route.overflowing(), kind, hostPods)
		}
	}
	return t
}

// MaxAddressablePods returns the highest pod limit at which every pod can get an address.
func (t *Demand) MaxAddressablePods() int { return min(t.capacity, t.profile.Addressable()+t.hostPods) }

// servable is the ceiling, or unbounded if the type's own limit is low enough.
func (t *Demand) servable() int {
	if t.MaxAddressablePods() < t.capacity {
		return t.MaxAddressablePods()
	}
	return unbounded
}

func (t *Demand) load(maxPods int) Load {
	pods := max(0, maxPods-t.hostPods)
	if t.route.fixedLimit {
		maxPods = t.capacity
	}
	return Load{Pods: pods, Branches: min(pods, t.branches), MaxPods: maxPods}
}

func (t *Demand) bill(maxPods int) bill { return t.route.bill(t.profile.Peak(t.load(maxPods))) }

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
