package scheduling

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/bits-and-blooms/bitset"

	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// A cell is one combination of values of some topology keys, such as a zone,
// with the offers that lie in it. With no keys, one cell holds all offers.
type cell struct {
	name    string
	domains map[string]string
	offers  *bitset.BitSet
}

// domain implements [location].
func (c *cell) domain(key string) (string, bool) {
	value, ok := c.domains[key]
	return value, ok
}

type cellsKey string

// cellsOf partitions the market by the values of the keys.
func (m *market) cellsOf(keys []string) []*cell {
	key := cellsKey(strings.Join(keys, " "))
	if cells, ok := m.cells[key]; ok {
		return cells
	}
	cells := []*cell{{domains: map[string]string{}, offers: m.all}}
	for _, key := range keys {
		column := m.column(key)
		var split []*cell
		for _, c := range cells {
			parts := map[int32]*bitset.BitSet{}
			for i := range c.offers.EachSet() {
				if parts[column.of[i]] == nil {
					parts[column.of[i]] = m.blank()
				}
				parts[column.of[i]].Set(i)
			}
			for at, offers := range parts {
				part := &cell{name: c.name + "\x00", domains: maps.Clone(c.domains), offers: m.intern(offers)}
				if at >= 0 {
					part.name += "=" + column.values[at]
					part.domains[key] = column.values[at]
				}
				split = append(split, part)
			}
		}
		cells = split
	}
	slices.SortFunc(cells, func(a, b *cell) int { return cmp.Compare(a.name, b.name) })
	m.cells[key] = cells
	return cells
}

// A prospect is a cell in which a node can be bought for a cohort.
type prospect struct {
	*cell
	// allowed is the cohort's offers in the cell, and best the first choice of them.
	allowed *bitset.BitSet
	best    *offer
}

// prospects returns the cells in which a node can be bought for the cohort.
func (r *run) prospects(c *cohort) []prospect {
	if c.lazyCells != nil {
		return c.lazyCells
	}
	m := r.market()
	c.lazyCells = []prospect{}
	for _, cell := range m.cellsOf(c.domainKeys()) {
		if quota, limited := c.lesson.quotas[cell]; limited && quota == 0 {
			continue
		}
		allowed := m.and(r.offersFor(c), cell.offers)
		if best, ok := r.bestOffer(allowed, c.size); ok {
			c.lazyCells = append(c.lazyCells, prospect{cell: cell, allowed: allowed, best: &m.offers[best]})
		}
	}
	return c.lazyCells
}

// offersFor returns the offers that may be bought for the cohort.
func (r *run) offersFor(c *cohort) *bitset.BitSet {
	if c.lazyOffers == nil {
		m := r.market()
		c.lazyOffers = r.clearOfDaemons(c, m.and(c.like.offers(), m.available), true)
		if r.request.AllowLaunch != nil {
			c.lazyOffers = m.and(c.lazyOffers, r.forSale())
		}
	}
	return c.lazyOffers
}

// bestOffer returns the cheapest offer that holds a size and can be bought,
// from the heaviest pools that have one.
func (r *run) bestOffer(offers *bitset.BitSet, size packing.Vector) (int, bool) {
	m, buyable := r.market(), r.buyableFor(offers, size)
	for _, tier := range m.tiers {
		for i := range m.and(offers, tier).EachSet() {
			if buyable(int(i)) {
				return int(i), true
			}
		}
	}
	return 0, false
}
