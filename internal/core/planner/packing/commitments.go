package packing

import (
	"cmp"
	"slices"

	"github.com/bits-and-blooms/bitset"
)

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

// use takes what some bins of an offer need from left, and returns the price that this covers.
func (c *Commitments) use(left []float64, offer int, bins float64) float64 {
	uncovered := bins
	for at, amount := range left {
		if rate := c.Rates[at][offer]; rate > 0 && amount > 0 {
			covered := min(uncovered, amount/rate)
			if uncovered, left[at] = uncovered-covered, amount-covered*rate; left[at] < 1e-9*rate {
				left[at] = 0
			}
		}
	}
	return (bins - uncovered) * c.Prices[offer]
}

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

// A ledger tracks what the bins that are bought for the commitments leave of them. Other bins count
// at their full price, so they never crowd out one with a higher discount. A nil ledger has none.
type ledger struct {
	*Commitments
	// bought is sorted by offer.
	bought []purchase
	// lazyLeft is nil while it is out of date. It is replaced, never changed.
	lazyLeft []float64
}

type purchase struct{ offer, bins int }

func newLedger(c *Commitments) *ledger {
	if c == nil {
		return nil
	}
	return &ledger{Commitments: c}
}

func (l *ledger) add(b Bin, bins int) {
	if b.Covered == nil {
		return
	}
	offer := b.Offer
	at, known := slices.BinarySearchFunc(l.bought, offer, func(p purchase, offer int) int { return cmp.Compare(p.offer, offer) })
	if !known {
		l.bought = slices.Insert(l.bought, at, purchase{offer: offer})
	}
	if l.bought[at].bins += bins; l.bought[at].bins == 0 {
		l.bought = slices.Delete(l.bought, at, at+1)
	}
	l.lazyLeft = nil
}

// left returns what is left of each commitment now.
func (l *ledger) left() []float64 {
	if l == nil {
		return nil
	}
	if l.lazyLeft == nil {
		l.lazyLeft = slices.Clone(l.Left)
		for _, p := range l.bought {
			l.use(l.lazyLeft, p.offer, float64(p.bins))
		}
	}
	return l.lazyLeft
}

// pay returns what a bin costs, and takes what it uses from left.
func (p *packer) pay(left []float64, b Bin) float64 {
	if left == nil || b.Covered == nil {
		return p.offers[b.Offer].Price
	}
	return p.offers[b.Offer].Price - (1-CoveredWeight)*p.ledger.use(left, b.Offer, 1)
}

// price returns what bins cost when that much is left of the commitments.
func (p *packer) price(left []float64, bins []Bin) float64 {
	left, total := slices.Clone(left), 0.0
	for _, b := range bins {
		total += p.pay(left, b)
	}
	return total
}
