package scheduling

import (
	"hash/maphash"

	"github.com/bits-and-blooms/bitset"
)

// sets is an algebra of immutable sets of offers. Equal sets are the same
// pointer, and each operation is worked out once.
type sets struct {
	size     int
	none     *bitset.BitSet
	seed     maphash.Seed
	interned map[uint64][]*bitset.BitSet
	results  map[operation]*bitset.BitSet
}

type operation struct {
	kind byte
	a, b *bitset.BitSet
}

func newSets(size int) sets {
	s := sets{size: size, seed: maphash.MakeSeed(), interned: map[uint64][]*bitset.BitSet{}, results: map[operation]*bitset.BitSet{}}
	s.none = s.intern(s.blank())
	return s
}

func (s *sets) blank() *bitset.BitSet { return bitset.New(uint(s.size)) }

func (s *sets) intern(set *bitset.BitSet) *bitset.BitSet {
	var h maphash.Hash
	h.SetSeed(s.seed)
	for _, word := range set.Words() {
		maphash.WriteComparable(&h, word)
	}
	sum := h.Sum64()
	for _, known := range s.interned[sum] {
		if known.Equal(set) {
			return known
		}
	}
	s.interned[sum] = append(s.interned[sum], set)
	return set
}

func (s *sets) where(holds func(offer int) bool) *bitset.BitSet {
	set := s.blank()
	for i := range s.size {
		if holds(i) {
			set.Set(uint(i))
		}
	}
	return s.intern(set)
}

func (s *sets) and(a, b *bitset.BitSet) *bitset.BitSet {
	return s.apply(operation{'&', a, b}, (*bitset.BitSet).Intersection)
}

func (s *sets) or(a, b *bitset.BitSet) *bitset.BitSet {
	return s.apply(operation{'|', a, b}, (*bitset.BitSet).Union)
}

func (s *sets) without(a, b *bitset.BitSet) *bitset.BitSet {
	return s.apply(operation{'-', a, b}, (*bitset.BitSet).Difference)
}

func (s *sets) apply(op operation, compute func(a, b *bitset.BitSet) *bitset.BitSet) *bitset.BitSet {
	result := s.results[op]
	if result == nil {
		result = s.intern(compute(op.a, op.b))
		s.results[op] = result
	}
	return result
}
