// Package packing buys the cheapest set of bins that holds a set of items.
//
// It is the planner's optimiser and knows nothing of Kubernetes: items are
// pods, offers are ways to buy a node, and a [Quota] stands for limits and
// addresses. The problem is cutting stock with several dimensions. A small
// linear programme prices each dimension; bins are then filled one at a time
// for the most value per dollar, and the most wasteful are repacked.
//
// [Solve] is deterministic. Its effort is bounded by work done, not by time.
// Every solution is feasible; none is promised to be the cheapest, but
// [LowerBound] says how far off it can be.
package packing

import "github.com/bits-and-blooms/bitset"

// A Vector has one amount per dimension.
type Vector []int64

// Holds reports whether size fits in v.
func (v Vector) Holds(size Vector) bool {
	for d, need := range size {
		if need > v[d] {
			return false
		}
	}
	return true
}

// Add adds n times size to v.
func (v Vector) Add(size Vector, n int) {
	for d, amount := range size {
		v[d] += int64(n) * amount
	}
}

// A Problem is a set of items and the offers that may hold them.
type Problem struct {
	Items []Item
	// Offers is sorted by price. Among equal offers the first is preferred.
	Offers   []Offer
	Quota    Quota
	Evenness Evenness
	// ContentQuota, if set, measures the part of the ledger that charges by contents.
	ContentQuota ContentQuota
	// Quick trades about a percent of cost for far less work.
	Quick bool
	// PriceCutoff, if not zero, is the price above which a solution is of no use.
	// One that is far above it is returned as it is.
	PriceCutoff float64
}

// Evenness is the caller's wish to spread the bins over places afterwards,
// which a few large bins would thwart. The zero value has no such wish.
type Evenness struct {
	// Excess returns the share of the whole that the bins would leave in too
	// full a place.
	Excess func([]Bin) float64
	// Allowance is what may be paid for less of that, beyond [Tolerance].
	Allowance float64
}

// An Item stands for Count interchangeable things to pack.
type Item struct {
	Size  Vector
	Count int
	// Allowed holds the offers that may take the item. Opens is the part of it
	// that may be bought for the item's sake. Items that share these pointers
	// are packed faster.
	Allowed, MayOpen *bitset.BitSet
	// Tags lists the tags that the item carries, once for each time it counts.
	Tags []Tag
	// Caps bound the marks in any bin that holds the item, its own included.
	Caps []Cap
	// Replicas is the same for items that should not all share a bin, and zero
	// for an item that does not care.
	Replicas int
	// Priority decides which items are left out when not all can be packed.
	Priority int32
}

// A Tag is a small number that names something counted per bin.
type Tag int32

// A Cap allows at most Max marks of a tag in a bin.
type Cap struct {
	Tag Tag
	Max int32
}

// An Offer is a kind of bin.
type Offer struct {
	Price float64
	Room  Vector
}

// A Quota keeps the budgets that purchases share.
type Quota interface {
	// Room returns what a bin of the offer could hold if it were bought now,
	// at most the offer's own room, or nil if it cannot be bought. The caller
	// does not change the result.
	Room(offer int) Vector
	// Buy charges for a bin that holds used. Return undoes that.
	Buy(offer int, used Vector)
	Return(offer int, used Vector)
	// Generation changes whenever Room may have changed for some offer.
	Generation() int
	// Share returns the largest share of any remaining budget that one full
	// bin of the offer would take.
	Share(offer int) float64
}

// A Bin is one purchase.
type Bin struct {
	Offer int
	// Items holds an index into the problem's items for each thing in the bin.
	Items []int32
	Used  Vector
}
