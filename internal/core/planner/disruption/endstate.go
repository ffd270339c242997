package disruption

import (
	"cmp"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// The end state is the set of nodes whose removal gains the most, once what is
// bought and what the evictions cost are counted. Removing the most wasteful
// nodes first fills the gaps in the others, so the gain rises and then falls
// along that ranking: a ladder of prefixes finds the peak, and single nodes are
// then taken in or out.

// rank sorts the candidates by their waste per eviction, the highest first.
func (s *search) rank() {
	slices.SortStableFunc(s.candidates, func(a, b *node) int {
		return cmp.Or(lastIf(s.failing(a), s.failing(b)), cmp.Compare(s.promise(b), s.promise(a)), cmp.Compare(a.use, b.use))
	})
	s.candidates = s.evenly(s.candidates)
}

func (p *pass) waste(n *node) float64 { return n.Price - p.worth(n) }

func (s *search) promise(n *node) float64 { return s.waste(n) / (1 + n.toil) }

// endState returns the nodes that should go, the most wasteful first, and
// whether their pods may need new nodes.
func (s *search) endState() (nodes []*node, buys bool) {
	ranked := filter(s.candidates, func(n *node) bool { return !s.swapOnly(n) })
	within := withinHorizon(ranked)
	c := &climb{search: s, skip: setOf(s.emptyNodes), tried: map[int]bool{}}
	c.ladder(within)
	if len(within) < len(ranked) && len(c.nodes) == len(within) {
		return s.extrapolate(ranked, len(within)), true
	}
	c.polish(within)
	return c.nodes, c.buys
}

// A climb keeps the best set of nodes found so far.
type climb struct {
	*search
	skip  map[*node]bool
	tried map[int]bool
	nodes []*node
	gain  float64
	buys  bool
}

// consider reports whether removing the nodes is the best so far. It stops at half of workLimit,
// which leaves the other half for planning the operation.
func (c *climb) consider(nodes []*node) bool {
	if len(nodes) == 0 || c.work >= workLimit/2 || c.hopeless(nodes, c.skip, c.gain).Reason != "" {
		return false
	}
	m := c.best(nodes, c.skip, c.gain)
	if m.blocker.Reason != "" || m.gain() <= c.gain+epsilon && c.nodes != nil {
		return false
	}
	c.nodes, c.gain, c.buys = nodes, max(0, m.gain()), len(m.launches) > 0
	return true
}

func (c *climb) prefix(ranked []*node, length int) bool {
	if length < 1 || length > len(ranked) || c.tried[length] {
		return false
	}
	c.tried[length] = true
	return c.consider(ranked[:length])
}

// ladder tries prefixes that halve in length, and then closes in on the best.
// Long ones come first, since a high gain lets a rough price rule out the rest.
func (c *climb) ladder(ranked []*node) {
	for length := len(ranked); length > 1; length = (length + 1) / 2 {
		c.prefix(ranked, length)
	}
	c.prefix(ranked, 1)
	for stride := (len(c.nodes) + 1) / 2; stride > 0; {
		if at := len(c.nodes); !c.prefix(ranked, at+stride) && !c.prefix(ranked, at-stride) {
			stride /= 2
		}
	}
}

// polish tries dropping each of the last nodes of the best prefix, and adding each of the nodes
// that follow it.
func (c *climb) polish(ranked []*node) {
	const neighbours = 12
	if len(c.nodes) == 0 {
		return
	}
	length := len(c.nodes)
	for _, n := range slices.Backward(ranked[max(0, length-neighbours):length]) {
		c.consider(filter(c.nodes, func(other *node) bool { return other != n }))
	}
	for _, n := range ranked[length:min(len(ranked), length+neighbours)] {
		c.consider(append(slices.Clip(c.nodes), n))
	}
}

// extrapolate extends an end state past the nodes that one what-if can hold. It adds nodes for
// as long as the waste on the remaining nodes could take their pods. An estimate is enough,
// since the added nodes only get the soft taint.
func (s *search) extrapolate(ranked []*node, length int) []*node {
	room := 0.0
	for _, n := range ranked {
		room += s.waste(n)
	}
	// The waste on nodes that earlier operations moved pods to counts as room too.
	for _, n := range s.nodes {
		if n.keepCause.Reason == model.RecentlyMoved {
			room += s.waste(n)
		}
	}
	for i, n := range ranked {
		if room -= n.Price; room < 0 {
			return ranked[:max(i, length)]
		}
	}
	return ranked
}
