package scheduling

import (
	"math"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// LowerBound returns the least that any new nodes add to the bill if they hold, together with
// the free room on existing nodes, the pods that were placed. It relaxes the problem: nodes may
// be bought in fractions, pods may be split, and of the topology rules only anti-affinity
// among replicas counts, and the rules that keep pods from the zone of Reserved Instances.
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
	var parts []packing.Part
	commitments := r.commitmentsLeft(nil)
	exclusive := map[*domainCounter]int{}
	for _, c := range r.classes {
		if placed[c] == 0 {
			continue
		}
		demand.Add(c.size, placed[c])
		usable = table.or(usable, table.and(c.required.offers(), table.available))
		if commitments != nil {
			parts = append(parts, r.partOf(c, placed[c], commitments))
		}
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
	offers, fleet := make([]packing.Offer, len(table.offers)), r.staying()
	leastPrice, empty := fleet.LeastPrice(), make(packing.Vector, fixedDims)
	for i := range usable.EachSet() {
		if room := table.priced[i].Room; room.Holds(empty) {
			offers[i] = packing.Offer{Price: leastPrice(table.offers[i].instance()), Room: room}
		}
	}
	// A pod nominated to a full node uses room that preemption has yet to free, so the
	// bound could otherwise exceed the price.
	return min(p.Price()-p.covered(), packing.LowerBound(packing.Demand{Total: demand, MinBins: max(0, minNodes), Parts: parts}, offers, commitments))
}

// partOf says how many of a class's pods could run on what each commitment covers.
func (r *run) partOf(c *equivalenceClass, pods int, commitments *packing.Commitments) packing.Part {
	table, part := r.offerTable(), packing.Part{Size: c.size, Count: pods}
	for at, commitment := range r.fleet().Commitments() {
		most := pods * oneIf(table.and(c.required.offers(), commitments.Offers[at]) != table.none)
		if commitment.Zone != "" {
			most = min(most, c.mostPerZone())
		}
		part.Most = append(part.Most, most)
	}
	return part
}

// mostPerZone returns how many of the class's pods its hard rules allow in one zone, once all are assigned.
func (c *equivalenceClass) mostPerZone() int {
	most := math.MaxInt
	for _, ru := range c.rules {
		switch zones := len(ru.domains); {
		case ru.weight > 0 || ru.self == 0 || ru.counter.key != corev1.LabelTopologyZone:
		case ru.kind == maxCountRule:
			most = min(most, ru.limit)
		case ru.kind == spreadRule && zones > 0:
			most = min(most, (ru.counter.total+ru.limit*(zones-1))/zones)
		}
	}
	return most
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
