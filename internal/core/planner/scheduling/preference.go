package scheduling

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// Preferences are planned as if they were rules, and given up one at a time
// when they leave a pod nowhere to go.

// fewNodes is how many nodes a wish to keep replicas apart is worth. Most of
// them then survive the loss of any one node.
const fewNodes = 3

func (c *cohort) hasPreferences() bool {
	return len(c.wishes) > 0 || c.fussy || len(c.rules) > 0 && c.rules[len(c.rules)-1].weight > 0
}

// shareOutReplicas lets a node hold a share of the replicas that would rather be
// apart, in place of one each. A move may also keep together as many as a
// leaving node has: it must not undo a spread, but need not buy one.
func (r *run) shareOutReplicas() {
	shares := map[*tally]int{}
	for _, c := range r.cohorts {
		for _, ru := range c.rules {
			if !ru.keepsReplicasApart() {
				continue
			}
			t := ru.tally
			if _, known := shares[t]; !known {
				shares[t] = max((t.total+t.waiting+fewNodes-1)/fewNodes, r.mostOnLeavingNode(t))
			}
			ru.most = max(ru.most, shares[t])
		}
	}
}

func (r *rule) keepsReplicasApart() bool {
	return r.kind == atMost && r.weight > 0 && r.self == 1 && r.tally.perNode()
}

func (r *rule) keepsReplicasTogether() bool {
	return r.kind == beside && r.weight == 0 && r.self == 1 && r.tally.perNode()
}

func (r *run) mostOnLeavingNode(t *tally) int {
	counts, most := map[*host]int{}, 0
	for _, info := range r.index().members(t.selector) {
		for h := range r.residentsOf(info) {
			if r.leaving[h.index] {
				counts[h]++
				most = max(most, counts[h])
			}
		}
	}
	return most
}

// keepPossibleWishes takes the preferred node terms from the strongest down,
// and keeps each that some node can meet along with those before it.
func (r *run) keepPossibleWishes(c *cohort) {
	wishes := c.wishes
	c.wishes = nil
	for _, wish := range wishes {
		with := r.reach(slices.Concat(c.nodeRules(false), c.wishes, []model.NodeRule{wish}), c.PodSpec, false)
		_, buyable := r.bestOffer(r.market().and(with.offers(), r.market().available), c.size)
		if buyable || slices.ContainsFunc(r.hosts, func(h *host) bool { return r.fits(c, h) && with.includes(h) }) {
			c.wishes = append(c.wishes, wish)
		}
	}
	r.aim(c)
}

// aim recomputes all that follows from the preferences kept.
func (r *run) aim(c *cohort) {
	if c.hasPreferences() {
		c.like = r.reach(c.nodeRules(true), c.PodSpec, c.fussy)
	} else {
		c.like = c.must
	}
	c.lazyOffers, c.lazyCells, c.lots, c.scouted = nil, nil, nil, false
}

// relax gives up the cohort's weakest preference, and reports whether it had one.
func (r *run) relax(c *cohort) bool {
	switch last := len(c.rules) - 1; {
	case c.fussy && !r.buyable(c):
		c.fussy = false
	case last >= 0 && c.rules[last].weight > 0:
		c.rules = c.rules[:last]
	case len(c.wishes) > 0:
		c.wishes = c.wishes[:len(c.wishes)-1]
	case c.fussy:
		c.fussy = false
	default:
		return false
	}
	r.aim(c)
	r.relaxed += len(c.waiting)
	return true
}

func (r *run) buyable(c *cohort) bool {
	_, ok := r.bestOffer(r.offersFor(c), c.size)
	return ok
}

// hasSoftTaints reports whether any pool or node has a PreferNoSchedule taint.
func (w *Scheduler) hasSoftTaints() bool {
	soft := func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectPreferNoSchedule }
	return slices.ContainsFunc(w.snapshot.Pools, func(p *model.Pool) bool { return slices.ContainsFunc(p.Taints, soft) }) ||
		slices.ContainsFunc(w.hosts, func(h *host) bool { return slices.ContainsFunc(h.Taints, soft) })
}
