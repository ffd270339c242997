package scheduling

import (
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// A lot is pods that wait for a new node among the same offers. They are
// interchangeable, or else they form a bundle, which must stay on one node.
type lot struct {
	steps   []*step
	bundle  bool
	allowed *bitset.BitSet
	// hostname stands for a bundle's node, if spread over nodes must count its pods.
	hostname string
	// size, marks and caps are those of one pod, or of the whole bundle.
	size  packing.Vector
	marks []packing.Tag
	caps  []packing.Cap
}

func (c *cohort) marks() []packing.Tag {
	var marks []packing.Tag
	for _, t := range c.countedBy {
		if t.perNode() {
			marks = append(marks, t.tag)
		}
	}
	return marks
}

// caps returns the bounds on what shares a new node with a pod of the cohort.
// Spread over nodes holds for certain only within its skew, since the packer
// may leave another node with none of the pods.
func (c *cohort) caps() []packing.Cap {
	return c.capsWhere(func(ru *rule) bool { return ru.kind != beside })
}

func (c *cohort) capsWhere(binds func(*rule) bool) []packing.Cap {
	var caps []packing.Cap
	for _, ru := range c.rules {
		if binds(ru) && ru.tally.perNode() {
			caps = append(caps, packing.Cap{Tag: ru.tally.tag, Max: int32(ru.most)})
		}
	}
	return caps
}

func (r *run) addToLot(s *step, allowed *bitset.BitSet) {
	c := s.cohort
	for _, l := range c.lots {
		if l.allowed == allowed {
			l.steps = append(l.steps, s)
			return
		}
	}
	l := &lot{steps: []*step{s}, bundle: c.leads, allowed: allowed, size: c.size, marks: c.marks(), caps: c.caps()}
	r.lots = append(r.lots, l)
	if l.bundle {
		r.bundles = append(r.bundles, l)
		l.countOnNode(c)
	} else {
		c.lots = append(c.lots, l)
	}
}

// countOnNode notes that a pod is on some node, which ends any pod's right to
// lead its group. Which node is for the packer to say.
func (l *lot) countOnNode(c *cohort) {
	for _, t := range c.countedBy {
		t.total += oneIf(t.perNode())
	}
}

// joinBundle puts a pod that must share a node into the smallest bundle that
// has the pods it wants, and that some node can still hold.
func (r *run) joinBundle(c *cohort) bool {
	var wanted []packing.Tag
	for _, ru := range c.rules {
		if ru.kind == beside && ru.tally.perNode() {
			wanted = append(wanted, ru.tally.tag)
		}
	}
	if len(wanted) == 0 {
		return false
	}
	candidates := slices.DeleteFunc(slices.Clone(r.bundles), func(l *lot) bool {
		return slices.ContainsFunc(wanted, func(tag packing.Tag) bool { return !slices.Contains(l.marks, tag) })
	})
	slices.SortStableFunc(candidates, func(a, b *lot) int { return len(a.steps) - len(b.steps) })
	return slices.ContainsFunc(candidates, func(l *lot) bool { return r.join(c, l) })
}

func (r *run) join(c *cohort, l *lot) bool {
	marks, caps := slices.Concat(l.marks, c.marks()), slices.Concat(l.caps, c.caps())
	for _, limit := range caps {
		n := int32(0)
		for _, tag := range marks {
			n += int32(oneIf(tag == limit.Tag))
		}
		if n > limit.Max {
			return false
		}
	}
	size := slices.Clone(l.size)
	size.Add(c.size, 1)
	for _, p := range r.prospects(c) {
		p.allowed = r.market().and(p.allowed, l.allowed)
		if _, ok := r.bestOffer(p.allowed, size); ok && c.admittedAt(p.cell, true) {
			l.steps = append(l.steps, r.send(c, p, p.cell))
			l.allowed, l.size, l.marks, l.caps = p.allowed, size, marks, caps
			l.countOnNode(c)
			return true
		}
	}
	return false
}
