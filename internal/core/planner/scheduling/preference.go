package scheduling

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// Preferences are planned as if they were required, and relaxed one at a time when they
// leave a pod nowhere to go.

// softSpreadNodes is how many nodes are bought to satisfy a preference for keeping
// replicas apart. Most replicas then survive the loss of any one node.
const softSpreadNodes = 3

func (c *equivalenceClass) hasPreferences() bool {
	return len(c.preferredTerms) > 0 || c.avoidSoftTaints || len(c.rules) > 0 && c.rules[len(c.rules)-1].weight > 0
}

// loosenSoftAntiAffinity lets replicas that prefer to be apart share [softSpreadNodes]
// nodes, instead of taking one node each. A move may also put as many on one node as a
// leaving node has: it must not make the spread worse, but need not pay to improve it.
func (r *run) loosenSoftAntiAffinity() {
	shares := map[*domainCounter]int{}
	for _, c := range r.classes {
		for _, ru := range c.rules {
			if !ru.keepsReplicasApart() {
				continue
			}
			dc := ru.counter
			if _, known := shares[dc]; !known {
				shares[dc] = max((dc.total+dc.toPlace+softSpreadNodes-1)/softSpreadNodes, r.mostOnLeavingNode(dc))
			}
			ru.limit = max(ru.limit, shares[dc])
		}
	}
}

func (r *topologyRule) keepsReplicasApart() bool {
	return r.kind == maxCountRule && r.weight > 0 && r.self == 1 && r.counter.perNode()
}

func (r *topologyRule) keepsReplicasTogether() bool {
	return r.kind == affinityRule && r.weight == 0 && r.self == 1 && r.counter.perNode()
}

func (r *run) mostOnLeavingNode(dc *domainCounter) int {
	counts, most := map[*nodeInfo]int{}, 0
	for _, info := range r.members(dc.selector) {
		for ni := range r.boundPodsOf(info) {
			if r.leaving[ni.index] {
				counts[ni]++
				most = max(most, counts[ni])
			}
		}
	}
	return most
}

// keepFeasiblePreferredTerms goes through the preferred node terms by falling weight, and
// keeps each term that some node can meet together with those already kept.
func (r *run) keepFeasiblePreferredTerms(c *equivalenceClass) {
	terms := c.preferredTerms
	c.preferredTerms = nil
	for _, term := range terms {
		with := r.feasibleSet(slices.Concat(r.nodeRules(c, false), c.preferredTerms, []model.NodeRule{term}), c.PodSpec, false)
		_, buyable := r.bestOffer(r.servingPod(r.offerTable().and(with.offers(), r.offerTable().available), c.specInfo), c.size)
		if buyable || slices.ContainsFunc(r.nodesWithRoom(), func(ni *nodeInfo) bool { return r.fits(c, ni) && with.includes(ni) }) {
			c.preferredTerms = append(c.preferredTerms, term)
		}
	}
	r.applyPreferences(c)
}

// applyPreferences recomputes everything that is derived from the class's remaining
// preferences.
func (r *run) applyPreferences(c *equivalenceClass) {
	if c.hasPreferences() {
		c.preferred = r.feasibleSet(r.nodeRules(c, true), c.PodSpec, c.avoidSoftTaints)
	} else {
		c.preferred = c.required
	}
	c.lazyOffers, c.lazyCandidates, c.podSets, c.searchStarted = nil, nil, nil, false
}

// relax drops the class's weakest preference, and reports whether it had one.
func (r *run) relax(c *equivalenceClass) bool {
	switch last := len(c.rules) - 1; {
	case c.avoidSoftTaints && !r.buyable(c):
		c.avoidSoftTaints = false
	case last >= 0 && c.rules[last].weight > 0:
		c.rules = c.rules[:last]
	case len(c.preferredTerms) > 0:
		c.preferredTerms = c.preferredTerms[:len(c.preferredTerms)-1]
	case c.avoidSoftTaints:
		c.avoidSoftTaints = false
	default:
		return false
	}
	r.applyPreferences(c)
	r.relaxed += len(c.unassigned)
	return true
}

func (r *run) buyable(c *equivalenceClass) bool {
	_, ok := r.bestOffer(r.offersFor(c), c.size)
	return ok
}

// hasSoftTaints reports whether any pool or node has a PreferNoSchedule taint.
func (sch *Scheduler) hasSoftTaints() bool {
	soft := func(t corev1.Taint) bool { return t.Effect == corev1.TaintEffectPreferNoSchedule }
	return slices.ContainsFunc(sch.snapshot.Pools, func(p *model.Pool) bool { return slices.ContainsFunc(p.Taints, soft) }) ||
		slices.ContainsFunc(sch.existing, func(ni *nodeInfo) bool { return slices.ContainsFunc(ni.Taints, soft) })
}
