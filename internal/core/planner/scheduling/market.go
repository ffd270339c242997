package scheduling

import (
	"cmp"
	"maps"
	"slices"

	"github.com/bits-and-blooms/bitset"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// market lists every node that could be bought. Sets of offers are bitsets.
type market struct {
	sets
	// pools is sorted by weight, the heaviest first.
	pools []*pool
	// offers is sorted by price; priced holds the same for package packing.
	offers  []offer
	priced  []packing.Offer
	wirings []wiring
	sites   int
	// available leaves out the offers that are cooling down, and plain the
	// special types.
	all, available, plain *bitset.BitSet
	// tiers holds the offers of each distinct pool weight, the heaviest first.
	tiers []*bitset.BitSet
	// daemons holds, for each of the world's daemons, the offers that would run it.
	daemons []*bitset.BitSet

	labels       map[string]*labelColumn
	requirements map[string]*bitset.BitSet
	byLabel      map[[2]string]*bitset.BitSet
	cells        map[cellsKey][]*cell
	// fillables caches fillable.
	fillables map[*bitset.BitSet]*bitset.BitSet
}

// A pool is a pool with its offers.
type pool struct {
	*model.Pool
	offers *bitset.BitSet
	// minValues holds the requirements that ask for a variety of types.
	minValues []model.Requirement
	// barren says why a ready pool has no offers.
	barren string
	// lazyZones lists the zones where it can launch, and lazyLeast each type's least price.
	lazyZones []string
	lazyLeast map[purchase]float64
}

// A site is all that a launch fixes but the type.
type site struct {
	pool *pool
	// order ranks sites at equal prices.
	order              int
	zone, capacityType string
	subnet             string
	reservation        string
	// custom holds the values chosen for the pool's own requirement keys, and
	// labels those with the pool's and the offering's labels.
	custom, labels map[string]string
	lazyOffers     *bitset.BitSet
}

// An offer is a type at a site.
type offer struct {
	*site
	kind     *model.InstanceType
	offering *model.Offering
	// cooldown is the longest-lasting cool-down that rules the offer out.
	cooldown *model.Cooldown
}

// unnamed stands for the name of a node that does not exist yet.
const unnamed = "\x00"

// comesWithStart reports whether every node that is bought gets the label by itself.
func comesWithStart(key string) bool {
	return key == model.LabelRegistered || key == model.LabelInitialized
}

// label returns a label that a node bought from the offer would have.
func (o *offer) label(key string) (string, bool) {
	if value, ok := o.labels[key]; ok {
		return value, true
	}
	if key == corev1.LabelHostname || key == model.NodeNameKey {
		return unnamed, true
	}
	if comesWithStart(key) {
		return "true", true
	}
	value, ok := o.kind.Labels[key]
	return value, ok
}

func (w *Scheduler) market() *market {
	if w.lazyMarket != nil {
		return w.lazyMarket
	}
	m := &market{labels: map[string]*labelColumn{}, requirements: map[string]*bitset.BitSet{}, cells: map[cellsKey][]*cell{}, fillables: map[*bitset.BitSet]*bitset.BitSet{}}
	m.byLabel = map[[2]string]*bitset.BitSet{}
	w.lazyMarket = m
	for _, p := range w.snapshot.Pools {
		m.pools = append(m.pools, &pool{Pool: p, minValues: withMinValues(p)})
	}
	// As in Karpenter, the name that sorts later wins a tie.
	slices.SortFunc(m.pools, func(a, b *pool) int { return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(b.Name, a.Name)) })
	var sites []*site
	for _, p := range m.pools {
		if p.NotReady == nil && p.Replicas == nil {
			l := w.newLister(p)
			m.offers = l.list(m.offers)
			sites = append(sites, l.sortedSites()...)
		}
	}
	for i, s := range sites {
		s.order = i
	}
	m.sites = len(sites)
	slices.SortFunc(m.offers, func(a, b offer) int {
		if a.offering.Price != b.offering.Price {
			return cmp.Compare(a.offering.Price, b.offering.Price)
		}
		return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.kind.Name, b.kind.Name))
	})
	w.classifyOffers(m)
	w.measureOffers(m)
	w.reserveForEFA(m)
	w.wireOffers(m)
	return m
}

func (w *Scheduler) classifyOffers(m *market) {
	m.sets = newSets(len(m.offers))
	// A shortage leaves hundreds of cool-downs, nearly all for one type each.
	active, byType := w.activeCooldowns(), map[string][]*model.Cooldown{}
	for i := 0; i < len(m.offers) && len(active) > 0; i++ {
		o := &m.offers[i]
		cooldowns, known := byType[o.kind.Name]
		if !known {
			for _, c := range active {
				if c.InstanceType == "" || c.InstanceType == o.kind.Name {
					cooldowns = append(cooldowns, c)
				}
			}
			byType[o.kind.Name] = cooldowns
		}
		o.cooldown = coolingDown(o, cooldowns)
	}
	m.all = m.where(func(int) bool { return true })
	m.available = m.where(func(i int) bool { return m.offers[i].cooldown == nil })
	m.plain = m.where(func(i int) bool { return !m.offers[i].kind.Special })
	for i, p := range m.pools {
		p.offers = m.where(func(i int) bool { return m.offers[i].pool == p })
		if i == 0 || p.Weight != m.pools[i-1].Weight {
			m.tiers = append(m.tiers, m.none)
		}
		m.tiers[len(m.tiers)-1] = m.or(m.tiers[len(m.tiers)-1], p.offers)
	}
}

// measureOffers sets each offer's room: its type's, less the daemons it would run.
func (w *Scheduler) measureOffers(m *market) {
	rooms := map[*model.InstanceType]packing.Vector{}
	backing := make(packing.Vector, 0, len(m.offers)*len(w.dims))
	m.priced = make([]packing.Offer, len(m.offers))
	for i, o := range m.offers {
		if rooms[o.kind] == nil {
			rooms[o.kind] = w.roomOf(o.kind.Allocatable)
		}
		backing = append(backing, rooms[o.kind]...)
		m.priced[i] = packing.Offer{Price: o.offering.Price, Room: backing[len(backing)-len(w.dims):]}
	}
	for _, d := range w.daemons {
		runs := w.reachOf(d.Spec).offers()
		if d.Class != "" {
			runs = m.and(runs, m.where(func(i int) bool { return m.offers[i].pool.Class.Name == d.Class }))
		}
		m.daemons = append(m.daemons, runs)
		size := w.info(d.Spec).size
		for i := range runs.EachSet() {
			m.priced[i].Room.Add(size, -1)
		}
	}
	// A daemon that wants a device which the type lacks stays pending, and
	// keeps no other pod off.
	for _, o := range m.priced {
		for d := fixedDims; d < len(o.Room); d++ {
			o.Room[d] = max(0, o.Room[d])
		}
	}
}

func (w *Scheduler) activeCooldowns() []*model.Cooldown {
	var active []*model.Cooldown
	for i := range w.snapshot.Memory.Cooldowns {
		if c := &w.snapshot.Memory.Cooldowns[i]; c.Until.After(w.snapshot.Now) {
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

func (m *market) column(key string) *labelColumn {
	if c := m.labels[key]; c != nil {
		return c
	}
	c := &labelColumn{of: make([]int32, len(m.offers))}
	index := map[string]int32{}
	for i := range m.offers {
		value, ok := m.offers[i].label(key)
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
	m.labels[key] = c
	return c
}

// valuesOf returns the sorted values that a label has among some offers.
func (m *market) valuesOf(key string, offers *bitset.BitSet) []string {
	c, seen := m.column(key), map[string]bool{}
	for i := range offers.EachSet() {
		if at := c.of[i]; at >= 0 {
			seen[c.values[at]] = true
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

// satisfying returns the offers that meet a requirement.
func (m *market) satisfying(r model.Requirement) *bitset.BitSet {
	key := r.String()
	if set := m.requirements[key]; set != nil {
		return set
	}
	c := m.column(r.Key)
	allows := []bool{r.Allows("", false)}
	for _, value := range c.values {
		allows = append(allows, r.Allows(value, true))
	}
	set := m.where(func(i int) bool { return allows[c.of[i]+1] })
	m.requirements[key] = set
	return set
}

// obeying returns the offers that meet a rule.
func (m *market) obeying(rule model.NodeRule) *bitset.BitSet {
	union := m.none
	for _, term := range rule.Terms {
		all := m.all
		for _, r := range term {
			all = m.and(all, m.satisfying(r))
		}
		union = m.or(union, all)
	}
	return union
}
