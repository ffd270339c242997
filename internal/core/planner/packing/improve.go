package packing

import (
	"cmp"
	"slices"
)

// improve repacks a few bins at a time, the wasteful ones most often, and
// keeps every change that is no worse. It stops after the given work, once the
// price reaches enough, or when changes have stopped paying.
func (p *packer) improve(start solution, duals map[*pricingGroup][]float64, work int, enough float64) []Bin {
	bins := start.bins
	maxIdle := 0
	for _, b := range bins {
		maxIdle = min(150, maxIdle+len(b.Items))
	}
	ranked := make([]*rankedBin, len(bins))
	for i, b := range bins {
		ranked[i] = p.rank(b, duals)
	}
	slices.SortStableFunc(ranked, byWaste)
	price, until := start.price, p.knapsack.work+work
	for idle := 0; len(ranked) > 0 && p.knapsack.work < until && idle < maxIdle+4*len(ranked); idle++ {
		if price <= enough && p.remaining.shortfall() == 0 {
			break
		}
		p.knapsack.work += len(ranked) / 4
		var old []Bin
		for n := 2 + p.rng.IntN(4); n > 0 && len(ranked) > 0; n-- {
			at := p.rng.IntN(len(ranked))
			if len(old)%2 == 0 {
				at = p.rng.IntN(1 + p.rng.IntN(1+at/2))
			}
			old = append(old, ranked[at].Bin)
			ranked = slices.Delete(ranked, at, at+1)
		}
		repacked, saving := p.repack(old)
		for _, b := range repacked {
			r := p.rank(b, duals)
			at, _ := slices.BinarySearchFunc(ranked, r, byWaste)
			ranked = slices.Insert(ranked, at, r)
		}
		if cheaper(price-saving, price) || saving < -1e-9 {
			price, idle = price-saving, 0
		}
	}
	bins = make([]Bin, 0, len(ranked))
	for _, r := range ranked {
		bins = append(bins, r.Bin)
	}
	return bins
}

type rankedBin struct {
	Bin
	// waste is the bin's price less the value of its contents at the dual prices.
	waste float64
}

func byWaste(a, b *rankedBin) int { return cmp.Compare(b.waste, a.waste) }

func (p *packer) rank(b Bin, duals map[*pricingGroup][]float64) *rankedBin {
	r := &rankedBin{Bin: b, waste: p.offers[b.Offer].Price}
	if b.Covered != nil {
		// A covered bin wastes only what its room would have been worth.
		r.waste = min(r.waste, valueAt(duals[p.groupOf(b.Items[0])], p.offers[b.Offer].Room))
	}
	for _, item := range b.Items {
		unit := duals[p.groupOf(item)]
		for d, amount := range p.remaining.items[item].Size {
			r.waste -= unit[d] * float64(amount)
		}
	}
	return r
}

// repack packs the contents of some bins again, together with any remaining items. It
// returns the new bins and what they save, or the old ones if those were better.
func (p *packer) repack(old []Bin) ([]Bin, float64) {
	shortfall := p.remaining.shortfall()
	p.release(old...)
	left := p.ledger.left()
	fresh := p.mergeSmallest(p.packRemaining(), 4)
	before, after := p.price(left, old), p.price(left, fresh)
	if now := p.remaining.shortfall(); now < shortfall || now == shortfall && !cheaper(before, after) {
		return fresh, before - after
	}
	p.release(fresh...)
	p.buyAgain(old)
	return old, 0
}

// mergeSmallest regroups the n cheapest bins. Filling for value per dollar
// ends in a tail of ever smaller bins, which one larger bin often beats.
func (p *packer) mergeSmallest(bins []Bin, n int) []Bin {
	slices.SortStableFunc(bins, func(a, b Bin) int { return cmp.Compare(b.Offer, a.Offer) })
	head := max(0, len(bins)-n)
	tail := bins[head:]
	chunks := make([][]int32, len(tail))
	for i, b := range tail {
		chunks[i] = b.Items
	}
	return append(bins[:head:head], p.replace(tail, chunks)...)
}

// replace swaps bins for the best regrouping of their chunks, if that is cheaper.
func (p *packer) replace(old []Bin, chunks [][]int32) []Bin {
	p.release(old...)
	left := p.ledger.left()
	if fresh, ok := p.regroup(chunks, p.price(left, old)); ok && p.buyAll(fresh) {
		return fresh
	}
	p.buyAgain(old)
	return old
}
