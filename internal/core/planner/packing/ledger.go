package packing

import (
	"cmp"
	"slices"
)

// A ledger tracks what the bins that are bought for the commitments leave of them. Other bins count
// at their full price, so they never crowd out one with a higher discount. A nil ledger has none.
type ledger struct {
	*Commitments
	// covering caches, by offer, the commitments that cover it.
	covering map[int][]int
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
	return &ledger{Commitments: c, covering: map[int][]int{}}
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

// use takes what some bins of an offer need from left, and returns the price that this covers.
func (l *ledger) use(left []float64, offer int, bins float64) float64 {
	covering, known := l.covering[offer]
	for at := 0; !known && at < len(left); at++ {
		if l.Rates[at][offer] > 0 {
			covering = append(covering, at)
			l.covering[offer] = covering
		}
	}
	uncovered := bins
	for _, at := range covering {
		rate := l.Rates[at][offer]
		covered := min(uncovered, left[at]/rate)
		if uncovered, left[at] = uncovered-covered, left[at]-covered*rate; left[at] < 1e-9*rate {
			left[at] = 0
		}
	}
	return (bins - uncovered) * l.Prices[offer]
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

// unused lists the commitments of which something is left.
func (l *ledger) unused() (commitments []int) {
	for at, amount := range l.left() {
		if amount > 0 {
			commitments = append(commitments, at)
		}
	}
	return commitments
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
