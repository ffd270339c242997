package lowerbound

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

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

// A podSum is what a problem's pods need together.
type podSum struct {
	total      model.Resources
	leastNodes int
	// choices is sorted. The order of the offers decides how the solver rounds, and a run must be repeatable.
	choices []*choice
}

func (p *problem) sum() *podSum {
	s, choices := &podSum{total: model.Resources{}}, map[*choice]bool{}
	for _, pods := range p.pods {
		for name, amount := range pods.requests {
			s.total[name] += int64(pods.count) * amount
		}
		if choices[pods.choice] = true; pods.ownNode {
			s.leastNodes = max(s.leastNodes, pods.count)
		}
	}
	s.choices = slices.SortedFunc(maps.Keys(choices), func(a, b *choice) int { return cmp.Compare(a.key, b.key) })
	return s
}

// solve returns the price of the cheapest fractions of nodes that hold the pods' summed requests.
func (p *problem) solve() float64 {
	if len(p.pods) == 0 {
		return 0
	}
	s := p.sum()
	names := slices.Sorted(maps.Keys(s.total))
	var offers []packing.Offer
	for _, c := range s.choices {
		for _, n := range c.nodes {
			offers = append(offers, packing.Offer{Price: n.price, Room: vectorOf(n.room, names)})
		}
	}
	return packing.LowerBound(packing.Demand{Total: vectorOf(s.total, names), MinBins: s.leastNodes}, offers, nil)
}

func vectorOf(amounts model.Resources, names []corev1.ResourceName) packing.Vector {
	v := make(packing.Vector, len(names))
	for i, name := range names {
		v[i] = amounts[name]
	}
	return v
}
