package packing

import (
	"cmp"
	"math"
	"slices"
)

// Tolerance is how much dearer than the cheapest a solution may be, if it
// loses less when one bin fails.
const Tolerance = 0.01

// smallShare is the share of a solution below which a bin counts as small
// enough: nothing is paid to make it smaller still.
const smallShare = 0.05

// refinable is how many times dearer than its refinement a first draft may be.
const refinable = 1.06

// A style is one way to go about a problem.
type style struct {
	// ceiling is the price of the dearest bin to buy, unless an item needs more.
	ceiling float64
	// apart keeps replicas from all sharing one bin.
	apart bool
	// toll is charged for taking a whole budget of the ledger.
	toll float64
	// byCount packs as many things as possible, whatever their size.
	byCount bool
}

// A draft is a solution that is not bought at present.
type draft struct {
	style     style
	bins      []Bin
	price     float64
	shortfall float64
	// excess is the problem's measure of unevenness.
	excess float64
}

// Solve packs as much as it can, as cheaply as it can, and leaves the bins
// that it returns bought in the ledger. Things in no bin could not be packed.
func Solve(problem *Problem) []Bin {
	if len(problem.Items) == 0 {
		return nil
	}
	s := newSolver(problem)
	drafts := []draft{s.draft(style{ceiling: s.crowdCeiling()})}
	if first := drafts[0]; first.shortfall == 0 && problem.PriceCutoff > 0 && first.price > refinable*problem.PriceCutoff {
		return s.commit(first)
	}
	if drafts[0].shortfall > 0 {
		drafts = append(drafts, s.frugalDrafts()...)
		if problem.ContentQuota != nil && !problem.Quick {
			drafts = s.ration(drafts, problem.ContentQuota)
		}
	} else {
		drafts = append(drafts, s.safeDrafts(drafts[0])...)
		if !problem.Quick {
			drafts = append(drafts, s.patternDrafts(drafts[0])...)
		}
	}
	for i := range drafts {
		if s.promising(drafts[i], drafts) {
			drafts[i] = s.refine(drafts[i], s.budget/2/len(drafts))
		}
	}
	best := s.choose(drafts)
	if better := s.refine(best, s.budget/2); byShortfallThenPrice(better, best) < 0 && better.excess <= best.excess {
		best = better
	}
	return s.commit(best)
}

func (s *solver) commit(d draft) []Bin {
	for _, b := range d.bins {
		s.buy(b)
	}
	return d.bins
}

// A solver tries several styles on one problem.
type solver struct {
	*packer
	things   int
	evenness Evenness
	// worth is the linear programme's estimate of the cheapest price, and prices
	// are the unit prices behind it.
	worth  float64
	prices map[*family][]float64
	// first is the effort for a first draft, and budget the work for refining all.
	first  effort
	budget int
}

func newSolver(problem *Problem) *solver {
	s := &solver{packer: newPacker(problem), evenness: problem.Evenness, prices: map[*family][]float64{}}
	for _, item := range problem.Items {
		s.things += item.Count
	}
	s.style.ceiling = math.Inf(1)
	s.worth = s.repriceAll()
	for _, f := range s.families {
		s.prices[f] = f.prices
	}
	s.first, s.budget = effort{trials: 8, rounds: 30}, min(20_000*s.things, 12_000_000)
	switch {
	case problem.Quick:
		s.first, s.budget = effort{trials: 4, rounds: 10}, s.budget/40
	case s.things > 5000:
		// Refining a few bins at a time hardly moves so large a total.
		s.first, s.budget = effort{trials: 3, rounds: 8}, s.budget/4
	}
	return s
}

// crowdCeiling keeps bins near their mean size where a large crowd sets their
// number. A few huge bins would otherwise take all the other items, and leave
// nothing to fill the crowd's bins with.
func (s *solver) crowdCeiling() float64 {
	ceiling := math.Inf(1)
	for _, f := range s.families {
		if bins := float64(s.binsNeeded(f)); f.perBin() > 0 && bins > 1/smallShare {
			ceiling = min(ceiling, 2*s.worth/bins)
		}
	}
	return ceiling
}

func (s *solver) adopt(st style) {
	if st.toll != s.style.toll {
		s.chargeForStrain(st.toll)
	}
	s.style, s.tally.apart = st, st.apart
}

func (s *solver) draft(st style) draft {
	s.adopt(st)
	s.effort = s.first
	bins := s.mergeSmallest(s.packStock(), 6)
	if s.things <= maxChunks {
		var singles [][]int32
		for _, b := range bins {
			singles = slices.AppendSeq(singles, slices.Chunk(b.Items, 1))
		}
		bins = s.replace(bins, singles)
	}
	return s.shelve(bins)
}

// shelve records bought bins as a draft and gives them back.
func (s *solver) shelve(bins []Bin) draft {
	d := draft{style: s.style, bins: bins, price: s.price(bins), shortfall: s.stock.shortfall()}
	s.giveBack(bins...)
	if s.evenness.Excess != nil {
		d.excess = s.evenness.Excess(bins)
	}
	return d
}

func (s *solver) refine(d draft, work int) draft {
	if s.things <= maxChunks && d.shortfall == 0 {
		return d
	}
	s.adopt(d.style)
	s.effort = effort{trials: 4, rounds: 15, noise: 1}
	for _, b := range d.bins {
		s.buy(b)
	}
	return s.shelve(s.improve(d.bins, s.prices, work, s.worth*1.002))
}

// frugalDrafts spend the ledger's budgets with care, for when they ran out.
func (s *solver) frugalDrafts() []draft {
	strained := false
	for offer := range s.offers {
		strained = strained || s.ledger.Strain(offer) > 0
	}
	if !strained {
		return nil
	}
	scale := max(s.worth, s.offers[0].Price)
	var drafts []draft
	for _, st := range []style{{toll: scale}, {toll: 1000 * scale}, {toll: 1000 * scale, byCount: true}} {
		st.ceiling = math.Inf(1)
		drafts = append(drafts, s.draft(st))
	}
	return drafts
}

// safeDrafts keep replicas apart and halve the dearest bin, again and again,
// until bins are small enough or the price has clearly grown.
func (s *solver) safeDrafts(plain draft) []draft {
	var drafts []draft
	last := plain
	if s.tally.hasReplicas() {
		last = s.draft(style{ceiling: math.Inf(1), apart: true})
		drafts = append(drafts, last)
	}
	for ceiling := s.dearest(last); ceiling > smallShare*plain.price; {
		ceiling = min(ceiling, s.dearest(last)) * 0.7
		next := s.draft(style{ceiling: ceiling, apart: true})
		if next.shortfall > 0 || s.dearest(next) >= s.dearest(last) || !s.withinReach(next, plain) {
			break
		}
		drafts, last = append(drafts, next), next
	}
	return drafts
}

func (s *solver) dearest(d draft) float64 {
	dearest := 0.0
	for _, b := range d.bins {
		dearest = max(dearest, s.offers[b.Offer].Price)
	}
	return dearest
}

// promising reports whether refining d might make it the choice.
func (s *solver) promising(d draft, all []draft) bool {
	return d.shortfall > 0 || s.withinReach(d, slices.MinFunc(all, byShortfallThenPrice))
}

// withinReach reports whether d, once refined, might be worth its extra price.
func (s *solver) withinReach(d, cheapest draft) bool {
	limit := cheapest.price * refinable
	if cheapest.excess > 0 {
		limit += s.evenness.Allowance
	}
	return d.price <= limit
}

func byShortfallThenPrice(a, b draft) int {
	return cmp.Or(cmp.Compare(a.shortfall, b.shortfall), cmp.Compare(a.price, b.price))
}
