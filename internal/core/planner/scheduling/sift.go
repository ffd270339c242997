package scheduling

import (
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A sieve narrows a pool's offers by one kind of rule, and says why if it leaves none.
type sieve struct {
	rule   string
	narrow func(*cohort, *pool, *bitset.BitSet) (*bitset.BitSet, model.Cause)
}

func (r *run) sieves() []sieve {
	return []sieve{
		{"node selector, node affinity and volumes", r.sieveLabels},
		{"resources, after daemons", r.sieveSize},
		{"clashes with daemons", r.sieveDaemons},
		{"pod affinity and topology spread", r.sieveDomains},
		{"minValues", r.sieveMinValues},
		{"recent launch failures", r.sieveCooldowns},
		{"limits, reservations and addresses", r.sieveBudgets},
	}
}

// A FilterResult tells how a pool's offerings fare against one pod.
type FilterResult struct {
	Pool string
	// Offerings counts those of the pool's class.
	Offerings int
	// RuledOut has the rules in the order applied: each counts only what the earlier ones left.
	RuledOut []RuledOut
	// Cheapest is the best of those left, for the pod alone. If none is left it
	// is nil, and Cause tells of the nearest miss.
	Cheapest *model.Choice
	Cause    model.Cause
}

// RuledOut counts the offerings that one rule took out.
type RuledOut struct {
	Rule      string
	Offerings int
}

// Filter counts, for each pool that grows for pods, what each rule rules out for
// one of the request's pods. If the pod got no place, limits and topology are
// taken as they stand after the others have theirs.
func (p Placement) Filter(pod *model.Pod) []FilterResult {
	r := p.run
	if slices.Contains(p.Order(), pod) {
		r = r.newRun(r.request, nil)
		r.hindsight = true
	}
	var boughtFrom *pool
	for _, n := range p.run.nodes {
		if slices.ContainsFunc(n.steps, func(s *step) bool { return s.pod == pod }) {
			boughtFrom = r.market().offers[n.offer].pool
		}
	}
	c := r.cohorts[slices.IndexFunc(r.cohorts, func(c *cohort) bool { return c.PodSpec == pod.Spec })]
	var siftings []FilterResult
	for _, pool := range r.market().pools {
		if pool.Replicas == nil {
			siftings = append(siftings, r.sift(c, pool, pool == boughtFrom))
		}
	}
	return siftings
}

func (r *run) sift(c *cohort, p *pool, bought bool) FilterResult {
	m, s := r.market(), FilterResult{Pool: p.Name}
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
			distinct[m.offers[i].offering] = true
		}
		if len(distinct) < left {
			s.RuledOut = append(s.RuledOut, RuledOut{rule, left - len(distinct)})
		}
		offers, left = to, len(distinct)
	}
	if p.NotReady != nil {
		narrow("the pool's not being ready", m.none)
	}
	narrow("the pool's own requirements", offers)
	if _, barred := c.Untolerated(p.Taints); barred {
		narrow("taints", m.none)
	}
	if c.Blocker != nil {
		narrow("the pod's own claims", m.none)
		s.Cause = *c.Blocker
		return s
	}
	for _, sieve := range r.sieves() {
		if offers != m.none {
			// A rule that the pod cannot meet alone was met by those planned with it.
			if to, _ := sieve.narrow(c, p, offers); to != m.none || !bought {
				narrow(sieve.rule, to)
			}
		}
	}
	if cheapest, ok := offers.NextSet(0); ok {
		s.Cheapest = new(m.offers[cheapest].choice())
	} else {
		s.Cause = r.explainPool(c, p)
		s.Cause.Pool = p.Name
	}
	return s
}
