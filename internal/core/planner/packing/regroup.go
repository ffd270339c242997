package packing

import (
	"math"
	"math/bits"
	"slices"

	"github.com/bits-and-blooms/bitset"
)

// maxChunks bounds the exact search, whose work triples with each chunk.
const maxChunks = 8

// regroup finds the cheapest way to put chunks of items into bins without splitting a
// chunk. With single units as chunks that is the optimum; with bins as chunks it merges
// and downsizes them. It buys nothing, and checks each bin against the quota on its own,
// not all of them together.
//
// It assumes that if some chunks fit no bin, no superset of them does. So it can miss a
// bin that only one of the chunks may open ([Item.MayOpen]).
func (p *packer) regroup(chunks [][]int32) ([]Bin, bool) {
	subsets := 1 << len(chunks)
	alone := make([]Bin, subsets)
	price := make([]float64, subsets)
	for set := 1; set < subsets; set++ {
		price[set] = math.Inf(1)
		first := bits.TrailingZeros(uint(set))
		rest := set &^ (1 << first)
		if math.IsInf(price[rest], 1) {
			continue
		}
		// More items never get a cheaper offer, so the search resumes from rest's.
		if bin, ok := p.cheapestBin(slices.Concat(chunks[first], alone[rest].Items), alone[rest].Offer); ok {
			alone[set], price[set] = bin, p.offers[bin.Offer].Price
		}
	}

	best, part := make([]float64, subsets), make([]int, subsets)
	for set := 1; set < subsets; set++ {
		best[set] = math.Inf(1)
		lowest := set & -set
		for sub := set; sub > 0; sub = (sub - 1) & set {
			if total := price[sub] + best[set&^sub]; sub&lowest != 0 && cheaper(total, best[set]) {
				best[set], part[set] = total, sub
			}
		}
	}
	if math.IsInf(best[subsets-1], 1) {
		return nil, false
	}
	var bins []Bin
	for set := subsets - 1; set > 0; set &^= part[set] {
		bins = append(bins, alone[part[set]])
	}
	return bins, true
}

// cheapestBin returns the first offer, from the given one on, that holds the items.
func (p *packer) cheapestBin(items []int32, from int) (Bin, bool) {
	bin := Bin{Items: items, Used: make(Vector, p.dims)}
	var allowed, mayOpen []*bitset.BitSet
	maxPrice := 0.0
	for _, i := range items {
		item := &p.remaining.items[i]
		bin.Used.Add(item.Size, 1)
		if !slices.Contains(allowed, item.Allowed) {
			allowed = append(allowed, item.Allowed)
		}
		if !slices.Contains(mayOpen, item.MayOpen) {
			mayOpen = append(mayOpen, item.MayOpen)
			maxPrice = max(maxPrice, p.maxPriceFor(p.groupOf(i)))
		}
	}
	p.knapsack.work += len(items)
	if !p.caps.admits(items) {
		return Bin{}, false
	}
	for offer, ok := allowed[0].NextSet(uint(from)); ok && p.offers[offer].Price <= maxPrice; offer, ok = allowed[0].NextSet(offer + 1) {
		p.knapsack.work++
		if !p.offers[offer].Room.Holds(bin.Used) ||
			slices.ContainsFunc(allowed, func(s *bitset.BitSet) bool { return !s.Test(offer) }) ||
			!slices.ContainsFunc(mayOpen, func(s *bitset.BitSet) bool { return s.Test(offer) }) {
			continue
		}
		if room := p.quota.Room(int(offer)); room != nil && room.Holds(bin.Used) {
			bin.Offer = int(offer)
			return bin, true
		}
	}
	return Bin{}, false
}

// buyAll buys all the bins, or none if the quota does not allow them together.
func (p *packer) buyAll(bins []Bin) bool {
	for i, b := range bins {
		if room := p.quota.Room(b.Offer); room == nil || !room.Holds(b.Used) {
			p.release(bins[:i]...)
			return false
		}
		p.buy(b)
	}
	return true
}

// cheaper compares prices, ignoring the error of summing them.
func cheaper(a, b float64) bool { return a < b*(1-1e-9) }
