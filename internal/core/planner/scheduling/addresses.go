package scheduling

import (
	"math"
	"slices"

	"github.com/bits-and-blooms/bitset"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/address"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// Addresses shape a placement through pod slots: an offer has only as many as
// its subnets can pay for, and the launch lowers the kubelet's limit to match.

// Addresses returns the snapshot's subnet ledger.
func (w *Scheduler) Addresses() *address.Availability {
	if w.lazyAddresses == nil {
		w.lazyAddresses = address.NewAvailability(w.snapshot, w.MissingDaemons)
		for _, h := range w.hosts {
			h.standing = w.lazyAddresses.AddressLimited(h.Node)
		}
	}
	return w.lazyAddresses
}

// Addresses returns the subnets' accounts after the placement.
func (p Placement) Addresses() *address.Allocator {
	p.Launches() // Fallbacks and pod limits are paid for as they are chosen.
	return p.run.book
}

// A wiring is how an offer's node would get addresses.
type wiring struct {
	route *address.NodeSubnets
	// daemons counts its daemons, and hostPods those on the host's network.
	daemons, hostPods int
	lazyTariff        *address.Demand
}

// wireOffers finds each offer's route, and takes away the pod slots that its
// interfaces could never serve.
func (w *Scheduler) wireOffers(m *market) {
	m.wirings = make([]wiring, len(m.offers))
	for d, daemon := range w.daemons {
		for i := range m.daemons[d].EachSet() {
			m.wirings[i].daemons++
			m.wirings[i].hostPods += oneIf(daemon.Spec.HostNetwork)
		}
	}
	unwired := m.all
	for _, cni := range w.Addresses().CNIs() {
		runs := unwired
		for _, rule := range cni.NodeRules {
			runs = m.and(runs, m.obeying(rule))
		}
		unwired = m.without(unwired, runs)
		routes := make([]*address.NodeSubnets, m.sites)
		for i := range runs.EachSet() {
			o, wi := &m.offers[i], &m.wirings[i]
			if routes[o.order] == nil {
				routes[o.order] = new(w.Addresses().SubnetsFor(cni, o.subnet, o.pool.Pool, o.label))
			}
			wi.route = routes[o.order]
			served := wi.route.Profile(o.kind.Network).Addressable() + wi.hostPods - wi.daemons
			m.priced[i].Room[dimPods] = min(m.priced[i].Room[dimPods], int64(served))
		}
	}
}

func (w *Scheduler) tariff(offer int) *address.Demand {
	m := w.market()
	wi := &m.wirings[offer]
	if wi.lazyTariff == nil {
		wi.lazyTariff = w.Addresses().Demand(*wi.route, m.offers[offer].kind, wi.hostPods)
	}
	return wi.lazyTariff
}

// podLimit returns the pod limit that a node of the offer needs for so many pods.
func (m *market) podLimit(offer int, pods int64) int { return m.wirings[offer].daemons + int(pods) }

// addressedRoom returns an offer's room with only the pod slots that can be
// paid for, or nil if there are none.
func (l *ledger) addressedRoom(offer int) packing.Vector {
	room, wi := l.market.priced[offer].Room, &l.market.wirings[offer]
	if l.run.book.Plentiful(wi.route) {
		return room
	}
	pods := int64(l.run.book.MaxPods(l.run.tariff(offer)) - wi.daemons)
	switch {
	case pods >= room[dimPods]:
		return room
	case pods <= 0:
		return nil
	}
	if l.lowered == nil {
		l.lowered = make([]packing.Vector, len(l.market.offers))
	}
	// The packer keeps the rooms that it was given, so a changed one is new.
	if l.lowered[offer] == nil || l.lowered[offer][dimPods] != pods {
		l.lowered[offer] = slices.Clone(room)
		l.lowered[offer][dimPods] = pods
	}
	return l.lowered[offer]
}

// Scarce implements [packing.ContentQuota].
func (l *ledger) Scarce() bool { return l.run.book.Scarce() }

// Charge implements [packing.ContentQuota].
func (l *ledger) Charge(offer int, used packing.Vector) float64 {
	return l.run.book.Share(l.run.tariff(offer), l.market.podLimit(offer, used[dimPods]))
}

// addressStrain returns the share of the spare addresses that a node of the
// offer takes when it is full of the request's average pod.
func (l *ledger) addressStrain(offer int) float64 {
	room := l.addressedRoom(offer)
	if room == nil {
		return 0
	}
	return l.run.book.Share(l.run.tariff(offer), l.market.podLimit(offer, l.run.averagePodsIn(room)))
}

// averagePodsIn returns how many of the request's average pod a room holds.
func (r *run) averagePodsIn(room packing.Vector) int64 {
	if r.lazyDemand == nil {
		r.lazyDemand = make(packing.Vector, len(r.dims))
		for _, p := range r.request.Pods {
			r.lazyDemand.Add(r.info(p.Spec).size, 1)
		}
	}
	return max(1, podsIn(room, r.lazyDemand))
}

// podsIn returns how many pods a room holds, if they are like those that sum to used.
func podsIn(room, used packing.Vector) int64 {
	pods := float64(room[dimPods])
	for _, d := range []int{dimCPU, dimMemory} {
		if used[d] > 0 {
			pods = min(pods, float64(used[dimPods])*float64(room[d])/float64(used[d]))
		}
	}
	return int64(math.Floor(pods + 1e-9))
}

// usefulLimit returns the pod limit at which a node's other resources run out,
// with a quarter over for smaller pods, and the spare slots.
func (r *run) usefulLimit(n *newNode) int {
	m := r.market()
	room := slices.Clone(m.priced[n.offer].Room)
	room[dimPods] = m.offers[n.offer].kind.Allocatable[corev1.ResourcePods]
	pods := podsIn(room, n.used)
	return m.podLimit(n.offer, pods+pods/4+address.SpareSlots)
}

// A fitting is a new node's types and pod limit.
type fitting struct {
	offers *bitset.BitSet
	order  *address.Launch
	hold   hold
}

// fit chooses the new nodes' fallbacks and pod limits, which compete for the
// addresses that the planned pods leave. Fallbacks that minValues may need come
// first, then every node's spare slots, then the other fallbacks.
func (r *run) fit(nodes []*newNode) []fitting {
	m := r.market()
	fittings, orders := make([]fitting, len(nodes)), make([]*address.Launch, len(nodes))
	for i, n := range nodes {
		r.ledger().releaseAlternatives(n) // The order pays for them instead.
		orders[i] = r.book.NewLaunch(r.tariff(n.offer), m.podLimit(n.offer, n.used[dimPods]), r.usefulLimit(n))
	}
	for i, n := range nodes {
		fittings[i] = r.meetMinValues(n, orders[i])
	}
	r.book.KeepSpareSlots(orders)
	for i, n := range nodes {
		r.addFallbacks(n, fittings[i])
	}
	r.book.FinalizeMaxPods(orders)
	return fittings
}

// bolder places the request again, spending what is kept back in the subnets,
// for as long as that is what leaves pods without a node.
func (w *Scheduler) bolder(best Placement) Placement {
	for last := best; !best.Complete(); {
		stance, more := last.run.book.NextPolicy()
		// Running pods are not moved onto addresses that may not exist.
		if !more || stance == address.UseUncertain && last.run.request.WhatIf || !last.run.wantsAddresses() {
			break
		}
		request := last.run.request
		request.stance = stance
		last = w.place(request)
		// Where nothing is bought either way, the boldest attempt has the truest reasons.
		if gain := last.run.placedCount() - best.run.placedCount(); gain > 0 || gain == 0 && len(last.run.nodes) == 0 {
			best = last
		}
	}
	return best
}

// wantsAddresses reports whether addresses rule out a node for a pod that has none.
func (r *run) wantsAddresses() bool {
	short := map[*cohort]bool{}
	for _, s := range r.steps {
		short[s.cohort] = short[s.cohort] || !s.placed()
	}
	return slices.ContainsFunc(r.cohorts, func(c *cohort) bool {
		if c.Blocker != nil || len(c.waiting) == 0 && !short[c] {
			return false
		}
		l := r.ledger()
		for i := range r.offersFor(c).EachSet() {
			if l.market.priced[i].Room.Holds(c.size) && l.short(int(i)) == nil && l.addressedRoom(int(i)) == nil {
				return true
			}
		}
		return false
	})
}
