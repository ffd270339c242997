package place

import (
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/dovetail-autoscaler/dovetail/internal/model"
	"github.com/dovetail-autoscaler/dovetail/internal/planner/pack"
)

// A launch names one zone and capacity type, so minValues is held to the keys
// that vary with the instance type.
func binding(r model.Requirement) bool { return r.MinValues > 1 && followsFromType(r.Key) }

// shortOfValues returns a requirement of the pool whose minValues the offers
// miss, and how many values they have.
func (m *market) shortOfValues(p *pool, offers *bitset.BitSet) (model.Requirement, int, bool) {
	for _, r := range p.Requirements {
		if !binding(r) {
			continue
		}
		if have := len(m.valuesOf(r.Key, offers)); have < r.MinValues {
			return r, have, true
		}
	}
	return model.Requirement{}, 0, false
}

func (m *market) addsValue(key string, o *offer, offers *bitset.BitSet) bool {
	value, ok := o.label(key)
	return ok && !slices.Contains(m.valuesOf(key, offers), value)
}

// flexible keeps the offers that leave a launch for pods of a size as many
// stand-ins as their pool's minValues asks for. Where a pool has offers that do
// so however they are filled, only those count.
func (m *market) flexible(offers *bitset.BitSet, size pack.Vector) *bitset.BitSet {
	if !slices.ContainsFunc(m.pools, func(p *pool) bool { return slices.ContainsFunc(p.Requirements, binding) }) {
		return offers
	}
	if m.flexibles[offers] == nil {
		m.flexibles[offers] = m.where(func(i int) bool { return offers.Test(uint(i)) && m.hasStandIns(i, offers, m.priced[i].Room) })
	}
	kept := m.flexibles[offers]
	for _, p := range m.pools {
		if !slices.ContainsFunc(p.Requirements, binding) {
			continue
		}
		own := m.and(offers, p.offers)
		if m.anyHolds(m.and(kept, own), size) || !m.anyHolds(own, size) {
			continue
		}
		kept = m.or(kept, m.where(func(i int) bool {
			return own.Test(uint(i)) && m.priced[i].Room.Holds(size) && m.hasStandIns(i, own, size)
		}))
	}
	return kept
}

func (m *market) anyHolds(offers *bitset.BitSet, size pack.Vector) bool {
	for i := range offers.EachSet() {
		if m.priced[i].Room.Holds(size) {
			return true
		}
	}
	return false
}

// hasStandIns reports whether enough of an offer's peers hold a load.
func (m *market) hasStandIns(offer int, among *bitset.BitSet, load pack.Vector) bool {
	o := &m.offers[offer]
	peers := m.and(among, m.atSite(o.site))
	for _, r := range o.pool.Requirements {
		if !binding(r) {
			continue
		}
		column := m.column(r.Key)
		var values []int32
		for i, ok := peers.NextSet(0); ok && len(values) < r.MinValues; i, ok = peers.NextSet(i + 1) {
			if at := column.of[i]; at >= 0 && m.priced[i].Room.Holds(load) && !slices.Contains(values, at) {
				values = append(values, at)
			}
		}
		if len(values) < r.MinValues {
			return false
		}
	}
	return true
}
