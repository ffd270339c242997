package scheduling

import (
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// LowerBound returns a price below which no new nodes, together with the free room on
// existing nodes, could hold the pods that were placed. It relaxes the problem: nodes may
// be bought in fractions, pods may be split, and of the topology rules only anti-affinity
// among replicas counts.
func (p Placement) LowerBound() float64 {
	r := p.run
	if len(r.newNodes) == 0 {
		return 0
	}
	table := r.offerTable()
	placed := map[*equivalenceClass]int{}
	for _, asg := range r.assignments {
		placed[asg.class] += oneIf(asg.placed())
	}
	demand := make(packing.Vector, len(r.dims))
	usable := table.none
	exclusive := map[*domainCounter]int{}
	for _, c := range r.classes {
		if placed[c] == 0 {
			continue
		}
		demand.Add(c.size, placed[c])
		usable = table.or(usable, table.and(c.required.offers(), table.available))
		if dc := c.onePerNodeCounter(); dc != nil {
			exclusive[dc] += placed[c]
		}
	}
	minNodes := 0
	for _, pods := range exclusive {
		minNodes = max(minNodes, pods)
	}
	for _, ni := range r.existing {
		if r.leaving[ni.index] {
			continue
		}
		minNodes--
		for d, free := range ni.free {
			demand[d] = max(0, demand[d]-free)
		}
	}
	var offers []packing.Offer
	for i := range usable.EachSet() {
		if o := table.priced[i]; o.Room.Holds(make(packing.Vector, fixedDims)) {
			offers = append(offers, packing.Offer{Price: table.offers[i].offering.Price, Room: o.Room})
		}
	}
	// A pod nominated to a full node uses room that preemption has yet to free, so the
	// bound could otherwise exceed the price.
	return min(p.Price(), packing.LowerBound(demand, max(0, minNodes), offers))
}

// onePerNodeCounter returns the counter of a rule that allows only one of the class's pods
// on a node, or nil.
func (c *equivalenceClass) onePerNodeCounter() *domainCounter {
	for _, ru := range c.rules {
		if ru.kind == maxCountRule && ru.weight == 0 && ru.self == 1 && ru.counter.perNode() && ru.counter.eligible == nil {
			return ru.counter
		}
	}
	return nil
}
