package scheduling

import (
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// An offerFilter narrows a pool's offers by one kind of rule, and says why if it leaves
// none.
type offerFilter struct {
	rule   string
	narrow func(*equivalenceClass, *pool, *bitset.BitSet) (*bitset.BitSet, model.Cause)
}

func (r *run) offerFilters() []offerFilter {
	return []offerFilter{
		{"node selector, node affinity and volumes", r.filterByLabels},
		{"resource claims", r.filterByDevices},
		{"resources, after daemons", r.filterBySize},
		{"clashes with daemons", r.filterByDaemons},
		{"pod affinity and topology spread", r.filterByTopology},
		{"minValues", r.filterByMinValues},
		{"recent launch failures", r.filterByCooldowns},
		{"limits, reservations and addresses", r.filterByQuota},
	}
}

// A FilterResult tells how a pool's offerings fare against one pod.
type FilterResult struct {
	Pool string
	// Offerings counts those of the pool's class.
	Offerings int
	// RuledOut has the rules in the order applied: each counts only what the earlier ones left.
	RuledOut []RuledOut
	// Cheapest is the cheapest remaining offering, for the pod alone. If none remains it
	// is nil, and Cause describes the nearest miss.
	Cheapest *model.Choice
	Cause    model.Cause
}

// RuledOut counts the offerings that one rule took out.
type RuledOut struct {
	Rule      string
	Offerings int
}

// Filter counts, for each pool that is not static, the offerings that each rule rules out
// for one of the request's pods. If the pod was not placed, limits and topology are taken
// as they stand after the other pods were placed.
func (p Placement) Filter(pod *model.Pod) []FilterResult {
	r := p.run
	if slices.Contains(p.Order(), pod) {
		r = r.newRun(r.request, nil)
		r.explainOnly = true
	}
	var boughtFrom *pool
	for _, n := range p.run.newNodes {
		if slices.ContainsFunc(n.assignments, func(asg *assignment) bool { return asg.pod == pod }) {
			boughtFrom = r.offerTable().offers[n.offer].pool
		}
	}
	c := r.classes[slices.IndexFunc(r.classes, func(c *equivalenceClass) bool { return c.PodSpec == pod.Spec })]
	var results []FilterResult
	for _, pool := range r.offerTable().pools {
		if pool.Replicas == nil {
			results = append(results, r.filterPool(c, pool, pool == boughtFrom))
		}
	}
	return results
}

func (r *run) filterPool(c *equivalenceClass, p *pool, bought bool) FilterResult {
	table, s := r.offerTable(), FilterResult{Pool: p.Name}
	if p.Class != nil {
		for _, t := range p.Class.Types {
			s.Offerings += len(t.Offerings)
		}
	}
	offers, left := p.offers, s.Offerings
	narrow := func(rule string, to *bitset.BitSet) {
		// An offering has an offer for each subnet and each set of custom labels.
		distinct := map[*model.Offering]bool{}
		for i := range to.EachSet() {
			distinct[table.offers[i].offering] = true
		}
		if len(distinct) < left {
			s.RuledOut = append(s.RuledOut, RuledOut{rule, left - len(distinct)})
		}
		offers, left = to, len(distinct)
	}
	if p.NotReady != nil {
		narrow("the pool's not being ready", table.none)
	}
	narrow("the pool's own requirements", offers)
	if _, untolerated := c.Untolerated(p.Taints); untolerated {
		narrow("taints", table.none)
	}
	if c.Blocker != nil {
		narrow("the pod's own claims", table.none)
		s.Cause = *c.Blocker
		return s
	}
	for _, filter := range r.offerFilters() {
		if offers != table.none {
			// If the pod got a node from this pool, then a rule that it cannot meet alone
			// was met with the help of the pods planned with it.
			if to, _ := filter.narrow(c, p, offers); to != table.none || !bought {
				narrow(filter.rule, to)
			}
		}
	}
	if cheapest, ok := offers.NextSet(0); ok {
		s.Cheapest = new(table.offers[cheapest].choice())
	} else {
		s.Cause = r.explainPool(c, p)
		s.Cause.Pool = p.Name
	}
	return s
}
