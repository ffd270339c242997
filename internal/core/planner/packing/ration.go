package packing

import (
	"cmp"
	"math"
	"slices"
)

// A ContentQuota measures a budget that charges a bin by its contents, in steps, as
// subnets do. When that runs out, the way to pack more is often to leave bins
// part empty, which no search for a low price would try.
type ContentQuota interface {
	// Scarce reports whether such a budget is nearly spent.
	Scarce() bool
	// Charge returns the share of it that a bin takes.
	Charge(offer int, used Vector) float64
}

const (
	// rationRounds, and rationRoundsPerBin more for each bin, bound the search.
	rationRounds, rationRoundsPerBin = 1500, 10
	// sampledOffers is how many offers are compared for one bin.
	sampledOffers = 16
)

// A rationer looks for the solution that packs the most things within a meter.
type rationer struct {
	*solver
	meter ContentQuota
	// queue lists the items by priority, and then from the smallest.
	queue []int32
	// usable lists the offers that some item may be bought for.
	usable []int
	picks  []int32
	used   Vector
}

// ration takes a few bins apart at a time and spends what they return on the
// bins that hold the most things for their charge. It keeps every change that
// packs no less, so it also wanders among equals. The result supersedes the
// drafts, unless the meter is not what holds them back.
func (s *solver) ration(drafts []draft, meter ContentQuota) []draft {
	start := slices.MinFunc(drafts, byShortfallThenPrice)
	if start.shortfall == 0 {
		return drafts
	}
	s.adopt(style{ceiling: math.Inf(1)})
	r := newRationer(s, meter)
	bins := slices.Clone(start.bins)
	s.buyAgain(bins)
	if !meter.Scarce() {
		s.giveBack(bins...)
		return drafts
	}
	best, least := slices.Clone(bins), start.shortfall
	for round := 0; least > 0 && len(r.usable) > 0 && round < rationRounds+rationRoundsPerBin*len(best); round++ {
		bins = r.vary(bins)
		if now := s.stock.shortfall(); now < least {
			best, least = slices.Clone(bins), now
		}
	}
	s.giveBack(bins...)
	s.buyAgain(best)
	for i, b := range best {
		s.giveBack(b)
		if cheapest, ok := s.cheapestBin(b.Items, 0); ok && cheapest.Offer < b.Offer {
			best[i] = cheapest
		}
		s.buy(best[i])
	}
	return []draft{s.shelve(best)}
}

func (p *packer) buyAgain(bins []Bin) {
	for _, b := range bins {
		p.buy(b)
	}
}

func newRationer(s *solver, meter ContentQuota) *rationer {
	r := &rationer{solver: s, meter: meter, used: make(Vector, s.dims)}
	opens := s.stock.items[0].MayOpen.Clone()
	for i, item := range s.stock.items {
		r.queue = append(r.queue, int32(i))
		opens.InPlaceUnion(item.MayOpen)
	}
	slices.SortStableFunc(r.queue, func(i, j int32) int {
		a, b := s.stock.classes[s.stock.classOf[i]], s.stock.classes[s.stock.classOf[j]]
		return cmp.Or(cmp.Compare(b.rank, a.rank), cmp.Compare(a.alone, b.alone))
	})
	for offer := range opens.EachSet() {
		if s.ledger.Room(int(offer)) != nil {
			r.usable = append(r.usable, int(offer))
		}
	}
	return r
}

// vary repacks up to four of the bins, and returns the bins that stand afterwards.
func (r *rationer) vary(bins []Bin) []Bin {
	shortfall := r.stock.shortfall()
	r.rng.Shuffle(len(bins), func(i, j int) { bins[i], bins[j] = bins[j], bins[i] })
	kept := max(0, len(bins)-1-r.rng.IntN(4))
	old := slices.Clone(bins[kept:])
	r.giveBack(old...)
	bins = bins[:kept]
	noise := []float64{0, 0.2, 1}[r.rng.IntN(3)]
	for {
		bin, ok := r.thriftiestBin(r.sample(old, bins), noise)
		if !ok {
			break
		}
		r.buy(bin)
		bins = append(bins, bin)
	}
	// Among equals, one that spends more is mostly a step back.
	if now := r.stock.shortfall(); now < shortfall || now == shortfall && (!cheaper(r.charge(old), r.charge(bins[kept:])) || r.rng.IntN(8) == 0) {
		return bins
	}
	r.giveBack(bins[kept:]...)
	r.buyAgain(old)
	return append(bins[:kept], old...)
}

func (r *rationer) charge(bins []Bin) float64 {
	total := 0.0
	for _, b := range bins {
		total += r.meter.Charge(b.Offer, b.Used)
	}
	return total
}

// sample returns some offers to try: those that have served, and others at random.
func (r *rationer) sample(old, standing []Bin) []int {
	if len(r.usable) <= sampledOffers {
		return r.usable
	}
	var offers []int
	for _, b := range slices.Concat(old, standing[max(0, len(standing)-4):]) {
		offers = append(offers, b.Offer)
	}
	for len(offers) < sampledOffers {
		offers = append(offers, r.usable[r.rng.IntN(1+r.rng.IntN(len(r.usable)))])
	}
	return offers
}

// thriftiestBin returns the bin with the most things for its charge.
func (r *rationer) thriftiestBin(offers []int, noise float64) (Bin, bool) {
	bestOffer, bestCount, bestScore := 0, 0, 0.0
	for _, offer := range offers {
		room := r.ledger.Room(offer)
		if room == nil {
			continue
		}
		// Only the last thing before each step in the charge is worth stopping at.
		count, charge := 0, 0.0
		consider := func() {
			if score := float64(count) / max(charge, 1e-12) * (1 + noise*r.rng.Float64()); score > bestScore {
				bestOffer, bestCount, bestScore = offer, count, score
			}
		}
		r.fillSmallest(offer, room, math.MaxInt, func() {
			now := r.meter.Charge(offer, r.used)
			if now > charge {
				consider()
			}
			count, charge = count+1, now
		})
		consider()
		r.unpick()
	}
	if bestCount == 0 {
		return Bin{}, false
	}
	room := r.ledger.Room(bestOffer)
	r.fillSmallest(bestOffer, room, bestCount, func() {})
	r.tradeUp(bestOffer, room)
	bin := Bin{Offer: bestOffer, Items: slices.Clone(r.picks), Used: slices.Clone(r.used)}
	r.unpick()
	return bin, true
}

// fillSmallest picks up to count things in the queue's order, and calls picked after each.
func (r *rationer) fillSmallest(offer int, room Vector, count int, picked func()) {
	for _, item := range r.queue {
		for len(r.picks) < count && r.pick(item, offer, room) {
			r.picks = append(r.picks, item)
			picked()
		}
	}
}

// tradeUp swaps the picks for the largest that fit in their place, which keeps
// small things for later bins.
func (r *rationer) tradeUp(offer int, room Vector) {
	rank := func(item int32) int { return r.stock.classes[r.stock.classOf[item]].rank }
	for at := len(r.picks) - 1; at >= 0; at-- {
		small := r.picks[at]
		r.shift(small, -1)
		for _, item := range slices.Backward(r.queue) {
			if item == small {
				r.shift(small, 1)
				break
			}
			if rank(item) == rank(small) && r.pick(item, offer, room) {
				r.picks[at] = item
				break
			}
		}
	}
}

// pick counts one of an item into the bin, if the bin can take it.
func (r *rationer) pick(item int32, offer int, room Vector) bool {
	it := &r.stock.items[item]
	if r.filler.taken[item] >= r.stock.left[item] || !it.MayOpen.Test(uint(offer)) {
		return false
	}
	r.shift(item, 1)
	if !room.Holds(r.used) || r.tally.broken(item) {
		r.shift(item, -1)
		return false
	}
	return true
}

func (r *rationer) shift(item int32, by int) {
	r.filler.taken[item] += by
	r.used.Add(r.stock.items[item].Size, by)
	r.tally.shift(item, int32(by))
}

func (r *rationer) unpick() {
	for _, item := range r.picks {
		r.shift(item, -1)
	}
	r.picks = r.picks[:0]
}
