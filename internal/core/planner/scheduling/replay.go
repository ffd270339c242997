package scheduling

import (
	"slices"
)

// replay takes the steps again, on the fleet that will really exist, and voids
// those that the scheduler would refuse. Assignment assumed that every pod
// gets its node, and could not know which domains other pods' nodes would add.
func (r *run) replay() {
	if !slices.ContainsFunc(r.cohorts, (*cohort).dependsOnOthers) {
		return
	}
	for {
		r.replayOnce()
		before := len(r.nodes)
		r.nodes = slices.DeleteFunc(r.nodes, r.dropVoid)
		// A node that is no longer bought may have made a domain.
		if len(r.nodes) == before {
			return
		}
	}
}

// dependsOnOthers reports whether a hard rule of the cohort can be broken by
// what happens to other pods after its own were assigned.
func (c *cohort) dependsOnOthers() bool {
	return slices.ContainsFunc(c.rules, func(ru *rule) bool { return ru.weight == 0 && ru.kind != atMost })
}

func (r *run) replayOnce() {
	r.resetTallies()
	var done []*step
	waiting := slices.DeleteFunc(slices.Clone(r.steps), func(s *step) bool { return !s.placed() })
	for progress := true; progress; {
		before := len(waiting)
		waiting = slices.DeleteFunc(waiting, func(s *step) bool {
			taken := r.retake(s)
			if taken {
				done = append(done, s)
			}
			return taken
		})
		progress = len(waiting) < before
	}
	for _, s := range waiting {
		s.void = true
	}
	r.steps = slices.Concat(done, slices.DeleteFunc(r.steps, (*step).placed))
}

// resetTallies counts the pods on hosts and the new nodes' daemons, and gives
// spread rules the domains that nodes make.
func (r *run) resetTallies() {
	for _, t := range r.tallies {
		r.recount(t)
		for i, d := range r.daemons {
			if len(r.nodes) == 0 || t.eligible != nil || !t.selector.matches(d.Spec) {
				continue
			}
			for _, n := range r.nodes {
				if r.market().daemons[i].Test(uint(n.offer)) {
					t.count(n)
				}
			}
		}
	}
	known := map[tallyKey][]string{}
	for _, c := range r.cohorts {
		for _, ru := range c.rules {
			if ru.kind != even {
				continue
			}
			key := tallyKey{key: ru.tally.key, eligible: ru.tally.eligible}
			if known[key] == nil {
				known[key] = r.domainsOfFleet(ru.tally)
			}
			ru.setDomains(known[key])
		}
	}
}

func (r *run) retake(s *step) bool {
	var at location = s.host
	counts := func(eligible *reach) bool { return eligible.includes(s.host) }
	if s.node != nil {
		at, counts = s.node, func(eligible *reach) bool { return eligible.offers().Test(uint(s.node.offer)) }
	}
	if t, ru := s.cohort.broken(at, false); t != nil && !s.promised {
		s.cohort.blockedBy = blame{t, ru}
		return false
	}
	s.cohort.record(at, counts)
	return true
}

// dropVoid takes void steps off a node, and gives the node back if none is left.
func (r *run) dropVoid(n *newNode) bool {
	if !slices.ContainsFunc(n.steps, func(s *step) bool { return s.void }) {
		return false
	}
	r.ledger().Return(n.offer, n.used)
	n.steps = slices.DeleteFunc(n.steps, func(s *step) bool {
		if s.void {
			n.used.Add(s.cohort.size, -1)
		}
		return s.void
	})
	if len(n.steps) > 0 {
		r.ledger().Buy(n.offer, n.used)
	}
	return len(n.steps) == 0
}
