package scheduling

import (
	"cmp"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/address"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// An offerTable is the offers as one Scheduler sees them: the parts that it shares with others, and
// those that change from one snapshot to the next.
type offerTable struct {
	*offerList
	*offerRooms
	// priced holds each offer's cost and room, for package packing.
	priced []packing.Offer
	// mostUnbilled is the most by which an offer's cost can exceed [offer.billed].
	mostUnbilled float64
	// daemons holds, for each of the Scheduler's daemons, the offers that would run it.
	daemons []*bitset.BitSet
	// cooldowns holds, by offer, the longest-lasting cool-down that rules it out. available holds the other offers.
	cooldowns map[int]*model.Cooldown
	available *bitset.BitSet

	// lazySubnets is by network group, and lazyDemands by offer.
	lazySubnets  []*address.NodeSubnets
	lazyDemands  map[int]*address.Demand
	lazyCoverage *packing.Commitments
}

func (sch *Scheduler) offerTable() *offerTable {
	if sch.lazyOfferTable == nil {
		sch.buildOfferTable()
	}
	return sch.lazyOfferTable
}

func (sch *Scheduler) buildOfferTable() {
	list, overheads := sch.offerList()
	table := &offerTable{offerList: list, lazyDemands: map[int]*address.Demand{}}
	sch.lazyOfferTable = table // The next steps ask it for sets of offers.
	for _, p := range sch.snapshot.Pools {
		table.mostUnbilled = max(table.mostUnbilled, p.EstimatedOverhead()+list.mostRisk)
	}
	table.applyCooldowns(sch.activeCooldowns())
	for _, d := range sch.daemons {
		table.daemons = append(table.daemons, sch.offersRunning(d))
	}
	table.offerRooms = sch.offerRooms(table)
	table.priced, table.lazySubnets = table.listed, make([]*address.NodeSubnets, len(table.groups))
	if !slices.Equal(overheads, list.sortedFor) {
		table.priced = slices.Clone(table.listed)
		for i := range table.priced {
			table.priced[i].Price = list.offers[i].costWith(overheads)
		}
	}
}

// cost is the price of an offer with its pool's overhead for each node, and its risk.
func (table *offerTable) cost(offer int) float64 { return table.priced[offer].Price }

func (sch *Scheduler) offersRunning(d *model.Daemon) *bitset.BitSet {
	table, runs := sch.offerTable(), sch.feasibleSetOf(d.Spec).offers()
	for _, p := range table.pools {
		if d.Class != "" && p.Class != nil && p.Class.Name != d.Class {
			runs = table.without(runs, p.offers)
		}
	}
	return runs
}

func (sch *Scheduler) activeCooldowns() []*model.Cooldown {
	var active []*model.Cooldown
	for i := range sch.snapshot.Memory.Cooldowns {
		if c := &sch.snapshot.Memory.Cooldowns[i]; c.Until.After(sch.snapshot.Now) {
			active = append(active, c)
		}
	}
	slices.SortFunc(active, func(a, b *model.Cooldown) int { return cmp.Or(b.Until.Compare(a.Until), cmp.Compare(a.Code, b.Code)) })
	return active
}

// applyCooldowns takes cool-downs that are sorted by falling end.
func (table *offerTable) applyCooldowns(active []*model.Cooldown) {
	if table.available = table.all; len(active) == 0 {
		return
	}
	available := table.all.Clone()
	table.cooldowns = map[int]*model.Cooldown{}
	for _, c := range active {
		apply := func(offers []int) {
			for _, i := range offers {
				if o := &table.offers[i]; available.Test(uint(i)) && c.Covers(o.pool.Class.Name, o.subnet, o.choice()) {
					available.Clear(uint(i))
					table.cooldowns[i] = c
				}
			}
		}
		// A capacity shortage leaves hundreds of cool-downs, nearly all for a single type.
		if c.InstanceType != "" {
			apply(table.ofType()[c.InstanceType])
			continue
		}
		for _, target := range table.targets {
			apply(target.members)
		}
	}
	table.available = table.intern(available)
}
