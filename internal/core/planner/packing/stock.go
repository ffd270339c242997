package packing

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/bits-and-blooms/bitset"
)

// A class gathers the items that a bin's filler need not tell apart: the same
// size, offers and priority. Work grows with classes, not with items.
type class struct {
	size     Vector
	allowed  *bitset.BitSet
	audience *audience
	capped   bool
	// rank is the class's place among the distinct priorities, lowest first.
	rank int
	// alone is the price of the share of a bin that the class would take if
	// nothing could use what it leaves over.
	alone float64
	// bias makes the filler take large and constrained items while it has room.
	bias float64

	// stocked lists the items with something left; turn rotates through them.
	stocked []int32
	turn    int
	left    int
}

// A crowd is the items that cap a tag which they also carry, as replicas with
// anti-affinity do. However small they are, they need left/perBin bins.
type crowd struct {
	items  []int32
	perBin int
	left   int
}

func (c *crowd) bins() int { return (c.left + c.perBin - 1) / c.perBin }

// stock is what remains to be packed.
type stock struct {
	items   []Item
	classes []*class // hardest first
	crowds  []crowd
	// liveClasses and liveCrowds hold those with something left.
	liveClasses, liveCrowds *bitset.BitSet

	// These are per item.
	left     []int
	classOf  []int32
	crowdsOf [][]int32
	position []int32 // in its class's stocked list
}

func newStock(items []Item, m *market, t *tally) *stock {
	s := &stock{
		items:    items,
		left:     make([]int, len(items)),
		classOf:  make([]int32, len(items)),
		crowdsOf: make([][]int32, len(items)),
		position: make([]int32, len(items)),
	}
	s.classify(m)
	s.findCrowds(t)
	s.liveClasses = bitset.New(uint(len(s.classes)))
	s.liveCrowds = bitset.New(uint(len(s.crowds)))
	for i, item := range items {
		s.restock(int32(i), item.Count)
	}
	return s
}

func (s *stock) classify(m *market) {
	type key struct {
		size           string
		allowed, opens *bitset.BitSet
		priority       int32
		capped         bool
	}
	var priorities []int32
	for _, item := range s.items {
		priorities = append(priorities, item.Priority)
	}
	slices.Sort(priorities)
	priorities = slices.Compact(priorities)

	byKey := map[key]*class{}
	of := make([]*class, len(s.items))
	for i, item := range s.items {
		k := key{string(appendVector(nil, item.Size)), item.Allowed, item.MayOpen, item.Priority, len(item.Caps) > 0}
		c := byKey[k]
		if c == nil {
			c = &class{size: item.Size, allowed: item.Allowed, audience: m.audience(item.MayOpen), capped: k.capped}
			c.rank, _ = slices.BinarySearch(priorities, item.Priority)
			c.audience.admit(c)
			byKey[k] = c
			s.classes = append(s.classes, c)
		}
		of[i] = c
	}
	s.orderClasses()

	index := make(map[*class]int32, len(s.classes))
	for i, c := range s.classes {
		index[c] = int32(i)
	}
	for i, c := range of {
		s.classOf[i] = index[c]
	}
}

// orderClasses puts the hardest classes first: those with the fewest offers,
// then the largest. Easy ones are kept to fill the gaps.
func (s *stock) orderClasses() {
	largest, widest := math.SmallestNonzeroFloat64, uint(0)
	for _, c := range s.classes {
		largest = max(largest, c.alone)
		widest = max(widest, c.audience.width)
	}
	narrowness := func(c *class) int { return bits.Len(widest / max(1, c.audience.width)) }
	for _, c := range s.classes {
		c.bias = 1 + sizeBias*math.Sqrt(c.alone/largest)
		if c.audience.placed = narrowness(c) > 1; c.audience.placed {
			c.bias += constraintBias
		}
		if c.capped {
			c.bias += constraintBias
		}
	}
	slices.SortStableFunc(s.classes, func(a, b *class) int {
		return cmp.Or(cmp.Compare(b.rank, a.rank), cmp.Compare(narrowness(b), narrowness(a)), cmp.Compare(b.alone, a.alone))
	})
}

func (s *stock) findCrowds(t *tally) {
	index := map[int32]int32{}
	for i, item := range s.items {
		for _, id := range t.guards[i] {
			c := t.caps[id]
			if id >= t.firstSoft || c.Max < 1 || !slices.Contains(item.Tags, c.Tag) {
				continue
			}
			at, ok := index[id]
			if !ok {
				at = int32(len(s.crowds))
				index[id] = at
				s.crowds = append(s.crowds, crowd{perBin: int(c.Max)})
			}
			if !slices.Contains(s.crowdsOf[i], at) {
				s.crowds[at].items = append(s.crowds[at].items, int32(i))
				s.crowdsOf[i] = append(s.crowdsOf[i], at)
			}
		}
	}
	for i := range s.crowds {
		slices.SortStableFunc(s.crowds[i].items, func(a, b int32) int { return cmp.Compare(s.classOf[a], s.classOf[b]) })
	}
}

// restock changes what is left of an item by n, which may be negative.
func (s *stock) restock(item int32, n int) {
	c := s.classes[s.classOf[item]]
	was := s.left[item]
	s.left[item] += n
	c.left += n
	switch {
	case was == 0 && n > 0:
		s.position[item] = int32(len(c.stocked))
		c.stocked = append(c.stocked, item)
	case was > 0 && s.left[item] == 0:
		last := c.stocked[len(c.stocked)-1]
		c.stocked[s.position[item]] = last
		s.position[last] = s.position[item]
		c.stocked = c.stocked[:len(c.stocked)-1]
	}
	s.liveClasses.SetTo(uint(s.classOf[item]), c.left > 0)
	c.audience.family.demand.Add(c.size, n)
	for _, at := range s.crowdsOf[item] {
		s.crowds[at].left += n
		s.liveCrowds.SetTo(uint(at), s.crowds[at].left > 0)
	}
}

// shortfall weighs what is left, so that one item outweighs many of a lower priority.
func (s *stock) shortfall() float64 {
	total := 0.0
	for i := range s.liveClasses.EachSet() {
		c := s.classes[i]
		total += math.Ldexp(float64(c.left), 10*min(c.rank, 64))
	}
	return total
}

func appendVector(b []byte, v Vector) []byte {
	for _, amount := range v {
		b = binary.AppendVarint(b, amount)
	}
	return b
}
