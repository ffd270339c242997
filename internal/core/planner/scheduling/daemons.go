package scheduling

import (
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A new node's daemons are pods like any other, and share all its domains.

// clearOfDaemons leaves out the offers that would run a daemon which a pod of
// the cohort cannot share a node with.
func (r *run) clearOfDaemons(c *cohort, offers *bitset.BitSet, withPreferences bool) *bitset.BitSet {
	m := r.market()
	for i, d := range r.daemons {
		if _, clash := r.clash(c, d.Spec, withPreferences); clash {
			offers = m.without(offers, m.daemons[i])
		}
	}
	return offers
}

// clash names the rule that keeps a pod of the cohort from a daemon's node.
func (r *run) clash(c *cohort, daemon *model.PodSpec, withPreferences bool) (string, bool) {
	for _, ru := range c.rules {
		// Spread is no clash: a daemon adds the same to every node.
		if ru.kind == atMost && ru.tally.eligible == nil && (ru.weight == 0 || withPreferences) && ru.tally.selector.matches(daemon) {
			return ru.name, true
		}
	}
	repels := func(t model.PodTerm) bool { return t.Weight == 0 && r.index().picks(t.Selector, c.PodSpec) }
	return "anti-affinity", slices.ContainsFunc(daemon.AntiAffinity, repels)
}

// besideDaemons returns the offers on which daemons satisfy an affinity rule.
func (r *run) besideDaemons(ru *rule) *bitset.BitSet {
	m := r.market()
	offers := m.none
	for i, d := range r.daemons {
		if ru.tally.selector.matches(d.Spec) {
			offers = m.or(offers, m.daemons[i])
		}
	}
	return offers
}
