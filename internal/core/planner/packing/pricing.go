package packing

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/bits-and-blooms/bitset"
)

// pricing holds the offers that are worth buying for each class, and the dual price of
// each dimension.
type pricing struct {
	offers []Offer
	quota  Quota
	dims   int
	// cost is what the search minimises for each offer: its price, plus a penalty for its
	// share of the quota when that is scarce. order lists the offers by cost.
	cost  []float64
	order []int32

	offerSets map[*bitset.BitSet]*offerSet
	groups    map[string]*pricingGroup
}

// An offerSet is a set of offers that may be bought for some classes. Classes with the
// same [Item.MayOpen] share one.
type offerSet struct {
	pricing *pricing
	mayOpen *bitset.BitSet
	count   uint
	group   *pricingGroup
	// frontier holds the undominated offers as of the quota's generation.
	frontier   []column
	generation int
	// covered holds the same for each commitment.
	covered []coveredFrontier
	// lastOffer is the offer that was last bought from the set.
	lastOffer int
	// restricted reports that the set has at most half as many offers as the largest.
	restricted bool
	// spent is the price of the bins begun with its classes in this pass.
	spent float64
}

// A pricingGroup is the offer sets whose offers have the same costs and rooms, as for pods
// confined to different zones. Their items share one linear programme.
type pricingGroup struct {
	demand Vector
	// minPriceCap is the lowest cap on a bin's price under which every class still has an
	// offer.
	minPriceCap float64
	// duals has one entry per dimension, and a last one for the minimum number of bins.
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

// setQuotaPenalty sets each offer's cost to its price, plus penalty times its share of the
// quota.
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

// columns returns the offers that can be bought now and that no cheaper offer can replace,
// cheapest first.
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

// setStandaloneCost sets the standalone cost of a class that uses this offer set, and
// raises the group's minPriceCap to cover the class.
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

// reprice solves the group's linear programme over the columns, with at least minBins
// bins.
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

// value returns a size's value at the dual prices.
func (g *pricingGroup) value(size Vector) float64 { return valueAt(g.duals, size) }

func valueAt(duals []float64, size Vector) float64 {
	total := 0.0
	for d, amount := range size {
		total += duals[d] * float64(amount)
	}
	return total
}

// maxValue returns the value of a perfect fill of a room.
func (g *pricingGroup) maxValue(room Vector) float64 {
	total := g.perBin()
	for d, amount := range room {
		total += g.duals[d] * float64(min(amount, g.demand[d]))
	}
	return total
}

// perBin is the dual price of one more bin of any size, which conflict groups need.
func (g *pricingGroup) perBin() float64 { return g.duals[len(g.demand)] }
