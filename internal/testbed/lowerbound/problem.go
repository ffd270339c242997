package lowerbound

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// A problem is the pods of one moment. It refers to nothing that changes.
type problem struct{ pods []podCount }

type podCount struct {
	*demand
	count int
}

func (p *problem) add(d *demand, count int) {
	if d.choice != nil {
		p.pods = append(p.pods, podCount{d, count})
	}
}

// solve returns the price of the cheapest fractions of nodes that hold the pods' summed requests.
func (p *problem) solve() float64 {
	if len(p.pods) == 0 {
		return 0
	}
	total, choices, leastNodes := model.Resources{}, map[*choice]bool{}, 0
	for _, pods := range p.pods {
		for name, amount := range pods.requests {
			total[name] += int64(pods.count) * amount
		}
		if choices[pods.choice] = true; pods.ownNode {
			leastNodes = max(leastNodes, pods.count)
		}
	}
	names := slices.Sorted(maps.Keys(total))
	vector := func(amounts model.Resources) packing.Vector {
		v := make(packing.Vector, len(names))
		for i, name := range names {
			v[i] = amounts[name]
		}
		return v
	}
	var offers []packing.Offer
	// The order of the offers decides how the solver rounds, and a run must be repeatable.
	for _, c := range slices.SortedFunc(maps.Keys(choices), func(a, b *choice) int { return cmp.Compare(a.key, b.key) }) {
		for _, n := range c.nodes {
			offers = append(offers, packing.Offer{Price: n.price, Room: vector(n.room)})
		}
	}
	return packing.LowerBound(packing.Demand{Total: vector(total), MinBins: leastNodes}, offers, nil)
}
