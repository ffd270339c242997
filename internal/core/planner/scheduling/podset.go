package scheduling

import (
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// A podSet is pods that need a new node from the same set of offers. Either the pods are
// interchangeable, or they form a bundle, which must go on one node.
type podSet struct {
	assignments []*assignment
	bundle      bool
	allowed     *bitset.BitSet
	// hostname is a placeholder for a bundle's node. It is set if a spread over nodes must
	// count the bundle's pods.
	hostname string
	// The load, tags and caps are those of one pod, or of the whole bundle.
	podLoad
	tags []packing.Tag
	caps []packing.Cap
}

func (c *equivalenceClass) tags() []packing.Tag {
	var tags []packing.Tag
	for _, dc := range c.countedBy {
		if dc.perNode() {
			tags = append(tags, dc.tag)
		}
	}
	return tags
}

// caps returns the bounds on which pods share a new node with a pod of the class. A spread
// over nodes is capped at its maxSkew, because the packer may leave another node with none
// of the pods.
func (c *equivalenceClass) caps() []packing.Cap {
	return c.capsWhere(func(ru *topologyRule) bool { return ru.kind != affinityRule })
}

func (c *equivalenceClass) capsWhere(binds func(*topologyRule) bool) []packing.Cap {
	var caps []packing.Cap
	for _, ru := range c.rules {
		if binds(ru) && ru.counter.perNode() {
			caps = append(caps, packing.Cap{Tag: ru.counter.tag, Max: int32(ru.limit)})
		}
	}
	return caps
}

func (r *run) addToPodSet(asg *assignment, allowed *bitset.BitSet) {
	c := asg.class
	for _, set := range c.podSets {
		if set.allowed == allowed {
			set.assignments = append(set.assignments, asg)
			return
		}
	}
	set := &podSet{assignments: []*assignment{asg}, bundle: c.affinityTarget, allowed: allowed, podLoad: r.plusPod(podLoad{}, c.specInfo), tags: c.tags(), caps: c.caps()}
	r.podSets = append(r.podSets, set)
	if set.bundle {
		r.bundles = append(r.bundles, set)
		set.countOnNode(c)
	} else {
		c.podSets = append(c.podSets, set)
	}
}

// countOnNode records that a pod of the class is on some node, which the packer will
// choose. After that, no pod counts as the first of its affinity group.
func (set *podSet) countOnNode(c *equivalenceClass) {
	for _, dc := range c.countedBy {
		dc.total += oneIf(dc.perNode())
	}
}

// joinBundle handles a pod with affinity over hostnames. It adds the pod to the smallest
// bundle that has the pods it selects, and that some offer can still hold.
func (r *run) joinBundle(c *equivalenceClass) bool {
	var wanted []packing.Tag
	for _, ru := range c.rules {
		if ru.kind == affinityRule && ru.counter.perNode() {
			wanted = append(wanted, ru.counter.tag)
		}
	}
	if len(wanted) == 0 {
		return false
	}
	candidates := slices.DeleteFunc(slices.Clone(r.bundles), func(set *podSet) bool {
		return slices.ContainsFunc(wanted, func(tag packing.Tag) bool { return !slices.Contains(set.tags, tag) })
	})
	slices.SortStableFunc(candidates, func(a, b *podSet) int { return len(a.assignments) - len(b.assignments) })
	return slices.ContainsFunc(candidates, func(set *podSet) bool { return r.join(c, set) })
}

func (r *run) join(c *equivalenceClass, set *podSet) bool {
	tags, caps := slices.Concat(set.tags, c.tags()), slices.Concat(set.caps, c.caps())
	for _, limit := range caps {
		n := int32(0)
		for _, tag := range tags {
			n += int32(oneIf(tag == limit.Tag))
		}
		if n > limit.Max {
			return false
		}
	}
	load := r.plusPod(set.podLoad, c.specInfo)
	for _, cand := range r.candidateDomains(c) {
		cand.allowed = r.offerTable().serving(r.offerTable().and(cand.allowed, set.allowed), load.mix)
		if _, ok := r.bestOffer(cand.allowed, load.size); ok && c.admittedAt(cand.topologyDomain, true) {
			set.assignments = append(set.assignments, r.assignToDomain(c, cand, cand.topologyDomain))
			set.allowed, set.podLoad, set.tags, set.caps = cand.allowed, load, tags, caps
			set.countOnNode(c)
			return true
		}
	}
	return false
}
