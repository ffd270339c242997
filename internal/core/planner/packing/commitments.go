package packing

import "github.com/bits-and-blooms/bitset"

// Commitments are amounts that have been paid for, which some offers use in place of their price.
// What a set of bins costs is then no longer the sum of its bins. Of two commitments that share an
// offer, the earlier should cover no offer that the later does not. The order of the bins then
// makes no difference.
type Commitments struct {
	// Left holds what is left of each, in the order in which an offer uses them.
	Left []float64
	// Offers holds, for each, the offers that it covers.
	Offers []*bitset.BitSet
	// Rates holds, for each and then by offer, how much of it one whole bin uses.
	Rates [][]float64
	// Prices holds, by offer, the part of [Offer.Price] that a commitment can cover.
	Prices []float64
}

// CoveredWeight is what a covered dollar counts for. It only breaks ties, in favour of leaving
// more of a commitment for later.
const CoveredWeight = 1e-4

// Reach returns, for each commitment, the highest price that one unit of it covers.
func (c *Commitments) Reach() []float64 {
	reach := make([]float64, len(c.Offers))
	for at, offers := range c.Offers {
		for offer := range offers.EachSet() {
			reach[at] = max(reach[at], c.Prices[offer]/c.Rates[at][offer])
		}
	}
	return reach
}

// relevantTo returns the commitments without those that cannot change which bins are best, or nil
// if none remains. That is so if no item may use one, or if it takes the same share off all offers.
func (c *Commitments) relevantTo(items []Item) *Commitments {
	if c == nil {
		return nil
	}
	usable, seen := bitset.New(0), map[*bitset.BitSet]bool{}
	for _, item := range items {
		if !seen[item.MayOpen] {
			seen[item.MayOpen] = true
			usable.InPlaceUnion(item.MayOpen)
		}
	}
	relevant := &Commitments{Prices: c.Prices}
	for at, left := range c.Left {
		if left > 0 && c.Offers[at].IntersectionCardinality(usable) > 0 && !c.isUniform(at, usable) {
			relevant.Left, relevant.Offers, relevant.Rates = append(relevant.Left, left), append(relevant.Offers, c.Offers[at]), append(relevant.Rates, c.Rates[at])
		}
	}
	if len(relevant.Left) == 0 {
		return nil
	}
	return relevant
}

func (c *Commitments) isUniform(at int, offers *bitset.BitSet) bool {
	if !c.Offers[at].IsSuperSet(offers) {
		return false
	}
	first, _ := offers.NextSet(0)
	share := c.Rates[at][first] / c.Prices[first]
	for offer := range offers.EachSet() {
		if other := c.Rates[at][offer] / c.Prices[offer]; cheaper(share, other) || cheaper(other, share) {
			return false
		}
	}
	return true
}
