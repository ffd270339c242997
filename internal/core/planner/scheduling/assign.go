package scheduling

import (
	"cmp"
	"math"
	"slices"

	"github.com/bits-and-blooms/bitset"
)

// assign gives every pod that can have one a seat or a lot. A pod that is
// blocked may be let in by others, so cohorts take turns until none can move,
// and only then give up a preference.
func (r *run) assign() {
	blocked := slices.DeleteFunc(slices.Clone(r.cohorts), func(c *cohort) bool { return c.Blocker != nil })
	for len(blocked) > 0 {
		before := len(r.steps)
		blocked = slices.DeleteFunc(blocked, func(c *cohort) bool {
			for len(c.waiting) > 0 && r.assignOne(c) {
			}
			return len(c.waiting) == 0
		})
		if len(r.steps) > before {
			continue
		}
		relaxed := false
		for _, c := range blocked {
			relaxed = r.relax(c) || relaxed
		}
		if !relaxed {
			return
		}
	}
}

func (r *run) assignOne(c *cohort) bool {
	for _, ru := range c.rules {
		if ru.kind == even {
			r.listDomains(c, ru)
		}
	}
	if r.seatOnHost(c) {
		return true
	}
	if bundles := r.spreadBundlesOf(c); bundles != nil {
		return r.joinEmptiest(c, bundles)
	}
	if c.lesson.limited && c.boughtTotal() >= c.lesson.total {
		return false
	}
	return r.joinBundle(c) || r.sendToCell(c)
}

func (c *cohort) boughtTotal() int {
	total := 0
	for _, n := range c.bought {
		total += n
	}
	return total
}

// sendToCell holds one pod to the best cell that its rules admit.
func (r *run) sendToCell(c *cohort) bool {
	m := r.market()
	var best prospect
	anyOf := m.none
	free := r.lastOfItsKind(c)
	for _, p := range r.prospects(c) {
		if quota, limited := c.lesson.quotas[p.cell]; limited && c.bought[p.cell] >= quota {
			continue
		}
		if p.allowed = r.admittedIn(c, p); p.allowed == m.none {
			continue
		}
		if free {
			anyOf = m.or(anyOf, p.allowed)
		}
		if best.cell == nil || r.compareProspects(c, p, best) < 0 {
			best = p
		}
	}
	if best.cell == nil {
		return false
	}
	if free {
		best.allowed = anyOf
	}
	r.addToLot(r.send(c, best, best.cell), best.allowed)
	return true
}

// send records a pod of the cohort as going to a new node, at a location within a cell.
func (r *run) send(c *cohort, p prospect, at location) *step {
	m := r.market()
	c.record(at, func(eligible *reach) bool { return m.and(eligible.offers(), p.allowed) != m.none })
	if c.bought == nil {
		c.bought = map[*cell]int{}
	}
	c.bought[p.cell]++
	r.load[p.cell] += 1 + c.bulk()
	return r.next(c, step{cell: p.cell})
}

// lastOfItsKind reports whether no pod still to be placed depends on where this
// one goes, so that the packer may choose among all the cells that admit it.
func (r *run) lastOfItsKind(c *cohort) bool {
	shared := func(t *tally) bool { return !t.perNode() && t.readers > 1 }
	return len(c.waiting) == 1 && !c.leads && !slices.ContainsFunc(c.countedBy, shared) &&
		!slices.ContainsFunc(c.rules, func(ru *rule) bool { return shared(ru.tally) })
}

// admittedIn returns the prospect's offers on which a pod of the cohort may be
// the first, or the empty set. It notes what kept the pod out.
func (r *run) admittedIn(c *cohort, p prospect) *bitset.BitSet {
	m := r.market()
	allowed := p.allowed
	refuse := func(t *tally, ru *rule) *bitset.BitSet {
		c.blockedBy = blame{t, ru}
		return m.none
	}
	for _, ru := range c.rules {
		if ru.tally.perNode() && (ru.kind != beside || ru.mayLead()) || !ru.tally.perNode() && ru.holdsAt(p.cell) {
			continue
		}
		if ru.kind != beside {
			return refuse(ru.tally, ru)
		}
		allowed = m.and(allowed, r.besideDaemons(ru))
		if _, ok := r.bestOffer(allowed, c.size); !ok {
			return refuse(ru.tally, ru)
		}
	}
	for _, t := range c.countedBy {
		if !t.hasRoom(p.cell) {
			return refuse(t, nil)
		}
	}
	return allowed
}

// compareProspects orders the cells that admit a pod. Spread stays most even,
// and so most likely to hold in any order, if each pod takes the emptiest.
// Beyond that, a cell that gets a node anyway saves buying one.
func (r *run) compareProspects(c *cohort, a, b prospect) int {
	if order := cmp.Compare(b.best.pool.Weight, a.best.pool.Weight); order != 0 {
		return order
	}
	crowding := func(p prospect) int {
		n := 0
		for _, t := range c.countedBy {
			if domain, ok := p.domain(t.key); ok && t.eligible != nil {
				n += t.counts[domain]
			}
		}
		return n
	}
	load := func(p prospect) int64 { return cmp.Or(r.load[p.cell], math.MaxInt64) }
	return cmp.Or(
		cmp.Compare(crowding(a), crowding(b)),
		cmp.Compare(oneIf(r.load[a.cell] == 0), oneIf(r.load[b.cell] == 0)),
		cmp.Compare(a.best.offering.Price, b.best.offering.Price),
		cmp.Compare(load(a), load(b)),
	)
}
