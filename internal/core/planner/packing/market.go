package packing

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/bits-and-blooms/bitset"
)

// market knows which offers are worth buying, for whom, and what a unit of
// each dimension is worth.
type market struct {
	offers []Offer
	ledger Quota
	dims   int
	// cost is what the search minimises: the price, or under scarcity mostly
	// the strain on budgets. order lists the offers by it.
	cost  []float64
	order []int32

	audiences map[*bitset.BitSet]*audience
	families  map[string]*family
}

// An audience is the classes that may buy the same offers.
type audience struct {
	market *market
	opens  *bitset.BitSet
	width  uint
	family *family
	// frontier holds the undominated offers as of the ledger's epoch.
	frontier []column
	epoch    int
	// favourite is the offer that it bought last.
	favourite int
	// placed reports that it has at most half the offers of the widest audience.
	placed bool
	// spent is the price of the bins begun with its classes in this pass.
	spent float64
}

// A family is the audiences whose offers differ only in place, as for pods
// held to different zones. Their items are priced together.
type family struct {
	demand Vector
	// entry is the least that an offer must be allowed to cost for every class
	// to have one.
	entry float64
	// prices has one entry per dimension, and then the worth of a bin as such.
	prices []float64
}

func newMarket(p *Problem) *market {
	m := &market{
		offers:    p.Offers,
		ledger:    p.Quota,
		dims:      len(p.Items[0].Size),
		cost:      make([]float64, len(p.Offers)),
		order:     make([]int32, len(p.Offers)),
		audiences: map[*bitset.BitSet]*audience{},
		families:  map[string]*family{},
	}
	m.chargeForStrain(0)
	return m
}

// chargeForStrain adds to each offer's cost a toll for taking a whole budget.
func (m *market) chargeForStrain(toll float64) {
	for i, o := range m.offers {
		// A free offer would make every ratio infinite.
		m.cost[i], m.order[i] = max(o.Price, 1e-9), int32(i)
		if toll > 0 {
			m.cost[i] += toll * m.ledger.Strain(i)
		}
	}
	if toll > 0 {
		slices.SortStableFunc(m.order, func(a, b int32) int { return cmp.Compare(m.cost[a], m.cost[b]) })
	}
	for _, a := range m.audiences {
		a.frontier = nil
	}
}

func (m *market) audience(opens *bitset.BitSet) *audience {
	if a := m.audiences[opens]; a != nil {
		return a
	}
	a := &audience{market: m, opens: opens, width: opens.Count(), favourite: -1}
	var signature []byte
	for _, c := range a.columns() {
		signature = appendVector(binary.AppendUvarint(signature, math.Float64bits(c.cost)), c.room)
	}
	a.family = m.families[string(signature)]
	if a.family == nil {
		a.family = &family{demand: make(Vector, m.dims), prices: make([]float64, m.dims+1)}
		m.families[string(signature)] = a.family
	}
	m.audiences[opens] = a
	return a
}

// columns returns the offers that can be bought now and that no cheaper one
// can stand in for, cheapest first.
func (a *audience) columns() []column {
	m := a.market
	if a.frontier != nil && a.epoch == m.ledger.Epoch() {
		return a.frontier
	}
	a.frontier, a.epoch = []column{}, m.ledger.Epoch()
	for _, offer := range m.order {
		if !a.opens.Test(uint(offer)) {
			continue
		}
		if room := m.ledger.Room(int(offer)); room != nil {
			a.frontier = appendUndominated(a.frontier, column{offer: int(offer), cost: m.cost[offer], room: room})
		}
	}
	return a.frontier
}

// admit works out what a class of this audience costs alone.
func (a *audience) admit(c *class) {
	found := false
	for _, col := range a.columns() {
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
			a.family.entry = max(a.family.entry, col.cost)
			c.alone, found = col.cost*share, true
		}
		c.alone = min(c.alone, col.cost*share)
	}
}

// reprice solves the family's linear programme over the columns, with at least
// minBins bins.
func (f *family) reprice(columns []column, minBins int) cover {
	dims := len(f.demand)
	need := make([]float64, dims+1)
	for d, amount := range f.demand {
		need[d] = float64(amount)
	}
	need[dims] = float64(minBins)
	c := solveCover(need, costsOf(columns), func(column, row int) float64 {
		if row == dims {
			return 1
		}
		return float64(columns[column].room[row])
	})
	f.prices = c.prices
	return c
}

// worth prices a size.
func (f *family) worth(size Vector) float64 {
	total := 0.0
	for d, amount := range size {
		total += f.prices[d] * float64(amount)
	}
	return total
}

// perBin is what one more bin is worth to crowds, whatever its size.
func (f *family) perBin() float64 { return f.prices[len(f.demand)] }
