package scheduling

import (
	"cmp"
	"maps"
	"slices"

	"github.com/bits-and-blooms/bitset"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/device"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// An offerTable lists every node that could be bought. Sets of offers are bitsets over its
// indexes.
type offerTable struct {
	sets
	// pools is sorted by falling weight.
	pools []*pool
	// offers is sorted by cost; priced holds the same for package packing.
	offers   []offer
	priced   []packing.Offer
	networks []offerNetwork
	targets  int
	// available leaves out the offers that are cooling down, and plain the
	// special types.
	all, available, plain *bitset.BitSet
	// tiers holds the offers of each distinct pool weight, the highest first.
	tiers []*bitset.BitSet
	// daemons holds, for each of the Scheduler's daemons, the offers that would run it.
	daemons []*bitset.BitSet
	// devices holds each offer's devices, and withDevices the offers that have each set of them.
	// Both are set only if some pod to place has resource claims.
	devices     []*device.State
	withDevices map[*device.State]*bitset.BitSet

	labels       map[string]*labelColumn
	requirements map[string]*bitset.BitSet
	byLabel      map[[2]string]*bitset.BitSet
	domains      map[domainsKey][]*topologyDomain
	lazyCoverage *packing.Commitments
	// fillables caches fillable.
	fillables map[*bitset.BitSet]*bitset.BitSet
}

// A pool is a pool with its offers.
type pool struct {
	*model.Pool
	offers *bitset.BitSet
	// minValues holds the requirements whose minValues a launch could miss.
	minValues []model.Requirement
	// noOffersReason says why a ready pool has no offers.
	noOffersReason string
	// lazyZones lists the zones where the pool can launch, and lazyLowestPrice each type's
	// lowest price in them.
	lazyZones       []string
	lazyLowestPrice map[priceKey]float64
}

// A launchTarget is everything that a launch specifies except the instance type.
type launchTarget struct {
	pool *pool
	// order is the target's index, and breaks ties between equal prices.
	order              int
	zone, capacityType string
	subnet             string
	reservation        string
	// custom holds the values chosen for the pool's custom requirement keys. labels holds
	// those, and the pool's and the offering's labels.
	custom, labels map[string]string
	lazyOffers     *bitset.BitSet
}

// An offer is an instance type at a launch target.
type offer struct {
	*launchTarget
	instanceType *model.InstanceType
	offering     *model.Offering
	// cooldown is the longest-lasting cool-down that rules the offer out.
	cooldown *model.Cooldown
	// risk is the dollars an hour put on a spot pool that EC2 has lately taken capacity back from.
	risk float64
}

// cost is the offer's price with its pool's overhead for each node, and its risk.
func (o *offer) cost() float64 { return o.offering.Price + o.pool.NodeOverhead.Amount + o.risk }

// billed is cost without what is only estimated.
func (o *offer) billed() float64 { return o.offering.Price + o.pool.StatedOverhead() }

// placeholderName stands for the name of a node that does not exist yet.
const placeholderName = "\x00"

// isLifecycleLabel reports whether every launched node gets the label as it registers and
// initialises.
func isLifecycleLabel(key string) bool {
	return key == model.LabelRegistered || key == model.LabelInitialized
}

// label returns a label that a node bought from the offer would have.
func (o *offer) label(key string) (string, bool) {
	if value, ok := o.labels[key]; ok {
		return value, true
	}
	if key == corev1.LabelHostname || key == model.NodeNameKey {
		return placeholderName, true
	}
	if isLifecycleLabel(key) {
		return "true", true
	}
	value, ok := o.instanceType.Labels[key]
	return value, ok
}

func (sch *Scheduler) offerTable() *offerTable {
	if sch.lazyOfferTable != nil {
		return sch.lazyOfferTable
	}
	table := &offerTable{labels: map[string]*labelColumn{}, requirements: map[string]*bitset.BitSet{}, domains: map[domainsKey][]*topologyDomain{}, fillables: map[*bitset.BitSet]*bitset.BitSet{}}
	table.byLabel = map[[2]string]*bitset.BitSet{}
	sch.lazyOfferTable = table
	for _, p := range sch.snapshot.Pools {
		table.pools = append(table.pools, &pool{Pool: p, minValues: withMinValues(p)})
	}
	// As in Karpenter, the name that sorts later wins a tie.
	slices.SortFunc(table.pools, func(a, b *pool) int { return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(b.Name, a.Name)) })
	var targets []*launchTarget
	for _, p := range table.pools {
		if p.NotReady == nil && p.Replicas == nil {
			l := sch.newOfferLister(p)
			table.offers = l.list(table.offers)
			targets = append(targets, l.sortedTargets()...)
		}
	}
	for i, target := range targets {
		target.order = i
	}
	table.targets = len(targets)
	sch.priceReclaims(table.offers)
	slices.SortFunc(table.offers, func(a, b offer) int {
		if a.cost() != b.cost() {
			return cmp.Compare(a.cost(), b.cost())
		}
		return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.instanceType.Name, b.instanceType.Name))
	})
	sch.classifyOffers(table)
	sch.computeOfferRooms(table)
	sch.computeOfferDevices(table)
	sch.reserveForEFA(table)
	sch.resolveOfferNetworks(table)
	return table
}

func (sch *Scheduler) classifyOffers(table *offerTable) {
	table.sets = newSets(len(table.offers))
	// A capacity shortage leaves hundreds of cool-downs, nearly all for a single type, so
	// look them up by type.
	active, byType := sch.activeCooldowns(), map[string][]*model.Cooldown{}
	for i := 0; i < len(table.offers) && len(active) > 0; i++ {
		o := &table.offers[i]
		cooldowns, known := byType[o.instanceType.Name]
		if !known {
			for _, c := range active {
				if c.InstanceType == "" || c.InstanceType == o.instanceType.Name {
					cooldowns = append(cooldowns, c)
				}
			}
			byType[o.instanceType.Name] = cooldowns
		}
		o.cooldown = coolingDown(o, cooldowns)
	}
	table.all = table.where(func(int) bool { return true })
	table.available = table.where(func(i int) bool { return table.offers[i].cooldown == nil })
	table.plain = table.where(func(i int) bool { return !table.offers[i].instanceType.Special })
	for i, p := range table.pools {
		p.offers = table.where(func(i int) bool { return table.offers[i].pool == p })
		if i == 0 || p.Weight != table.pools[i-1].Weight {
			table.tiers = append(table.tiers, table.none)
		}
		table.tiers[len(table.tiers)-1] = table.or(table.tiers[len(table.tiers)-1], p.offers)
	}
}

// computeOfferRooms sets each offer's room: its type's, less the daemons it would run and
// the room that its pool keeps spare.
func (sch *Scheduler) computeOfferRooms(table *offerTable) {
	rooms := map[*model.InstanceType]packing.Vector{}
	backing := make(packing.Vector, 0, len(table.offers)*len(sch.dims))
	table.priced = make([]packing.Offer, len(table.offers))
	for i, o := range table.offers {
		if rooms[o.instanceType] == nil {
			rooms[o.instanceType] = sch.roomOf(o.instanceType.Allocatable)
		}
		backing = append(backing, rooms[o.instanceType]...)
		table.priced[i] = packing.Offer{Price: o.cost(), Room: backing[len(backing)-len(sch.dims):]}
	}
	for _, d := range sch.daemons {
		runs := sch.feasibleSetOf(d.Spec).offers()
		if d.Class != "" {
			runs = table.and(runs, table.where(func(i int) bool { return table.offers[i].pool.Class.Name == d.Class }))
		}
		table.daemons = append(table.daemons, runs)
		size := sch.info(d.Spec).size
		for i := range runs.EachSet() {
			table.priced[i].Room.Add(size, -1)
		}
	}
	for _, p := range table.pools {
		if spare := sch.spare[p.Name]; spare != nil {
			size := sch.info(&model.PodSpec{Requests: spare}).size
			for i := range p.offers.EachSet() {
				table.priced[i].Room.Add(size, -1)
			}
		}
	}
	// A daemon that wants a device which the type lacks stays pending, and
	// keeps no other pod off.
	for _, o := range table.priced {
		for d := fixedDims; d < len(o.Room); d++ {
			o.Room[d] = max(0, o.Room[d])
		}
	}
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

func coolingDown(o *offer, cooldowns []*model.Cooldown) *model.Cooldown {
	for _, c := range cooldowns {
		if c.Covers(o.pool.Class.Name, o.subnet, o.choice()) {
			return c
		}
	}
	return nil
}

// A labelColumn holds one label's value for every offer.
type labelColumn struct {
	values []string
	// of indexes values, by offer; it is -1 where the label is absent.
	of []int32
}

func (table *offerTable) column(key string) *labelColumn {
	if c := table.labels[key]; c != nil {
		return c
	}
	c := &labelColumn{of: make([]int32, len(table.offers))}
	index := map[string]int32{}
	for i := range table.offers {
		value, ok := table.offers[i].label(key)
		at, known := index[value]
		switch {
		case !ok:
			at = -1
		case !known:
			at = int32(len(c.values))
			index[value] = at
			c.values = append(c.values, value)
		}
		c.of[i] = at
	}
	table.labels[key] = c
	return c
}

// valuesOf returns the sorted values that a label has among some offers.
func (table *offerTable) valuesOf(key string, offers *bitset.BitSet) []string {
	c, seen := table.column(key), map[string]bool{}
	for i := range offers.EachSet() {
		if at := c.of[i]; at >= 0 {
			seen[c.values[at]] = true
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

// matchingRequirement returns the offers that meet a requirement.
func (table *offerTable) matchingRequirement(r model.Requirement) *bitset.BitSet {
	key := r.String()
	if set := table.requirements[key]; set != nil {
		return set
	}
	c := table.column(r.Key)
	allows := []bool{r.Allows("", false)}
	for _, value := range c.values {
		allows = append(allows, r.Allows(value, true))
	}
	set := table.where(func(i int) bool { return allows[c.of[i]+1] })
	table.requirements[key] = set
	return set
}

// matchingRule returns the offers that meet a rule.
func (table *offerTable) matchingRule(rule model.NodeRule) *bitset.BitSet {
	union := table.none
	for _, term := range rule.Terms {
		all := table.all
		for _, r := range term {
			all = table.and(all, table.matchingRequirement(r))
		}
		union = table.or(union, all)
	}
	return union
}
