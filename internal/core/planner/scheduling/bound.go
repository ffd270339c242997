package scheduling

import (
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// LowerBound returns a price below which no new nodes, together with the room
// on the hosts, could hold the pods that were placed. It relaxes the problem:
// nodes may be bought in fractions, pods may be split, and of the topology
// rules only anti-affinity among replicas counts.
func (p Placement) LowerBound() float64 {
	r := p.run
	if len(r.nodes) == 0 {
		return 0
	}
	m := r.market()
	placed := map[*cohort]int{}
	for _, s := range r.steps {
		placed[s.cohort] += oneIf(s.placed())
	}
	demand := make(packing.Vector, len(r.dims))
	usable := m.none
	solitary := map[*tally]int{}
	for _, c := range r.cohorts {
		if placed[c] == 0 {
			continue
		}
		demand.Add(c.size, placed[c])
		usable = m.or(usable, m.and(c.must.offers(), m.available))
		if t := c.solitaryBy(); t != nil {
			solitary[t] += placed[c]
		}
	}
	minNodes := 0
	for _, pods := range solitary {
		minNodes = max(minNodes, pods)
	}
	for _, h := range r.hosts {
		if r.leaving[h.index] {
			continue
		}
		minNodes--
		for d, free := range h.free {
			demand[d] = max(0, demand[d]-free)
		}
	}
	var offers []packing.Offer
	for i := range usable.EachSet() {
		if o := m.priced[i]; o.Room.Holds(make(packing.Vector, fixedDims)) {
			offers = append(offers, o)
		}
	}
	// A pod nominated to a full node takes room that preemption will make.
	return min(p.Price(), packing.LowerBound(demand, max(0, minNodes), offers))
}

// solitaryBy returns a tally that allows only one of the cohort's pods on a node.
func (c *cohort) solitaryBy() *tally {
	for _, ru := range c.rules {
		if ru.kind == atMost && ru.weight == 0 && ru.self == 1 && ru.tally.perNode() && ru.tally.eligible == nil {
			return ru.tally
		}
	}
	return nil
}
