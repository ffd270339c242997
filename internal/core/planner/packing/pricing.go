package packing

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/bits-and-blooms/bitset"
)

// pricing knows which offers are worth buying, for whom, and what a unit of
// each dimension is worth.
type pricing struct {
	offers []Offer
	quota  Quota
	dims   int
	// cost is what the search minimises: the price, or under scarcity mostly
	// the strain on budgets. order lists the offers by it.
	cost  []float64
	order []int32

	offerSets map[*bitset.BitSet]*offerSet
	groups    map[string]*pricingGroup
}

// An offerSet is the classes that may buy the same offers.
type offerSet struct {
	pricing *pricing
	mayOpen *bitset.BitSet
	count   uint
	group   *pricingGroup
	// frontier holds the undominated offers as of the ledger's epoch.
	frontier   []column
	generation int
	// lastOffer is the offer that it bought last.
	lastOffer int
	// restricted reports that it has at most half the offers of the widest audience.
	restricted bool
	// spent is the price of the bins begun with its classes in this pass.
	spent float64
}

// A pricingGroup is the audiences whose offers differ only in place, as for pods
// held to different zones. Their items are priced together.
type pricingGroup struct {
	demand Vector
	// minPriceCap is the least that an offer must be allowed to cost for every class
	// to have one.
	minPriceCap float64
	// duals has one entry per dimension, and then the worth of a bin as such.
	duals []float64
}

func newPricing(p *Problem) *pricing {
	pr := &pricing{
		offers:    p.Offers,
		quota:     p.Quota,
		dims:      len(p.Items[0].Size),
		cost:      make([]float64, len(p.Offers)),
		order:     make([]int32, len(p.Offers)),
		offerSets: map[*bitset.BitSet]*offerSet{},
		groups:    map[string]*pricingGroup{},
	}
	pr.setQuotaPenalty(0)
	return pr
}

// setQuotaPenalty adds to each offer's cost a toll for taking a whole budget.
func (pr *pricing) setQuotaPenalty(penalty float64) {
	for i, o := range pr.offers {
		// A free offer would make every ratio infinite.
		pr.cost[i], pr.order[i] = max(o.Price, 1e-9), int32(i)
		if penalty > 0 {
			pr.cost[i] += penalty * pr.quota.Share(i)
		}
	}
	if penalty > 0 {
		slices.SortStableFunc(pr.order, func(a, b int32) int { return cmp.Compare(pr.cost[a], pr.cost[b]) })
	}
	for _, set := range pr.offerSets {
		set.frontier = nil
	}
}

func (pr *pricing) offerSetFor(mayOpen *bitset.BitSet) *offerSet {
	if set := pr.offerSets[mayOpen]; set != nil {
		return set
	}
	set := &offerSet{pricing: pr, mayOpen: mayOpen, count: mayOpen.Count(), lastOffer: -1}
	var signature []byte
	for _, c := range set.columns() {
		signature = appendVector(binary.AppendUvarint(signature, math.Float64bits(c.cost)), c.room)
	}
	set.group = pr.groups[string(signature)]
	if set.group == nil {
		set.group = &pricingGroup{demand: make(Vector, pr.dims), duals: make([]float64, pr.dims+1)}
		pr.groups[string(signature)] = set.group
	}
	pr.offerSets[mayOpen] = set
	return set
}

// columns returns the offers that can be bought now and that no cheaper one
// can stand in for, cheapest first.
func (set *offerSet) columns() []column {
	pr := set.pricing
	if set.frontier != nil && set.generation == pr.quota.Generation() {
		return set.frontier
	}
	set.frontier, set.generation = []column{}, pr.quota.Generation()
	for _, offer := range pr.order {
		if !set.mayOpen.Test(uint(offer)) {
			continue
		}
		if room := pr.quota.Room(int(offer)); room != nil {
			set.frontier = appendUndominated(set.frontier, column{offer: int(offer), cost: pr.cost[offer], room: room})
		}
	}
	return set.frontier
}

// setStandaloneCost works out what a class of this audience costs alone.
func (set *offerSet) setStandaloneCost(c *class) {
	found := false
	for _, col := range set.columns() {
		if !col.room.Holds(c.size) {
			continue
		}
		share := 0.0
		for d, need := range c.size {
			if need > 0 {
				share = max(share, float64(need)/float64(col.room[d]))
			}
		}
		if !found {
			set.group.minPriceCap = max(set.group.minPriceCap, col.cost)
			c.standaloneCost, found = col.cost*share, true
		}
		c.standaloneCost = min(c.standaloneCost, col.cost*share)
	}
}

// reprice solves the family's linear programme over the columns, with at least
// minBins bins.
func (g *pricingGroup) reprice(columns []column, minBins int) lpSolution {
	dims := len(g.demand)
	need := make([]float64, dims+1)
	for d, amount := range g.demand {
		need[d] = float64(amount)
	}
	need[dims] = float64(minBins)
	lp := solveLP(need, costsOf(columns), func(column, row int) float64 {
		if row == dims {
			return 1
		}
		return float64(columns[column].room[row])
	})
	g.duals = lp.duals
	return lp
}

// value prices a size.
func (g *pricingGroup) value(size Vector) float64 {
	total := 0.0
	for d, amount := range size {
		total += g.duals[d] * float64(amount)
	}
	return total
}

// perBin is what one more bin is worth to crowds, whatever its size.
func (g *pricingGroup) perBin() float64 { return g.duals[len(g.demand)] }
