package packing

import "slices"

// choose returns the most even of the solutions that cost little more than the cheapest,
// and of those the one with the least failureImpact. [Evenness.Allowance] may be spent
// only on evenness.
func (s *solver) choose(solutions []solution) solution {
	slices.SortStableFunc(solutions, byShortfallThenPrice)
	band := solutions[0].price * (1 + Tolerance)
	best, least := solutions[0], s.failureImpact(solutions[0])
	for _, sol := range solutions[1:] {
		if sol.shortfall > solutions[0].shortfall || sol.price > band+s.evenness.Allowance {
			break
		}
		e := s.failureImpact(sol)
		if cheaper(sol.excess, best.excess) || sol.price <= band && !cheaper(best.excess, sol.excess) && cheaper(e, least) {
			best, least = sol, e
		}
	}
	return best
}

// failureImpact measures what one failed bin can cost: the costliest bin's share of
// the price, plus the share of replica sets that sit wholly in one bin.
func (s *solver) failureImpact(sol solution) float64 {
	type spread struct{ units, bins, lastBin int }
	sets := map[int]spread{}
	for at, b := range sol.bins {
		for _, item := range b.Items {
			id := s.remaining.items[item].Replicas
			set := sets[id]
			if set.units++; set.units == 1 || set.lastBin != at {
				set.bins, set.lastBin = set.bins+1, at
			}
			sets[id] = set
		}
	}
	delete(sets, 0)
	whole := 0
	for _, set := range sets {
		if set.units > 1 && set.bins == 1 {
			whole++
		}
	}
	return max(smallBinShare, s.highestBinPrice(sol)/max(sol.list, 1e-9)) + float64(whole)/float64(max(1, len(sets)))
}
