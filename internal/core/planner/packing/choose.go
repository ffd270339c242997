package packing

import "slices"

// choose returns the most even of the drafts that cost little more than the
// cheapest, and of those the least exposed. The allowance buys only evenness.
func (s *solver) choose(drafts []draft) draft {
	slices.SortStableFunc(drafts, byShortfallThenPrice)
	band := drafts[0].price * (1 + Tolerance)
	best, least := drafts[0], s.exposure(drafts[0])
	for _, d := range drafts[1:] {
		if d.shortfall > drafts[0].shortfall || d.price > band+s.evenness.Allowance {
			break
		}
		e := s.exposure(d)
		if cheaper(d.excess, best.excess) || d.price <= band && !cheaper(best.excess, d.excess) && cheaper(e, least) {
			best, least = d, e
		}
	}
	return best
}

// exposure measures what one failed bin can cost: the dearest bin's share of
// the price, plus the share of replica sets that sit wholly in one bin.
func (s *solver) exposure(d draft) float64 {
	type spread struct{ things, bins, lastBin int }
	sets := map[int]spread{}
	for at, b := range d.bins {
		for _, item := range b.Items {
			id := s.stock.items[item].Replicas
			set := sets[id]
			if set.things++; set.things == 1 || set.lastBin != at {
				set.bins, set.lastBin = set.bins+1, at
			}
			sets[id] = set
		}
	}
	delete(sets, 0)
	whole := 0
	for _, set := range sets {
		if set.things > 1 && set.bins == 1 {
			whole++
		}
	}
	return max(smallShare, s.dearest(d)/max(d.price, 1e-9)) + float64(whole)/float64(max(1, len(sets)))
}
