package scheduling

import (
	"cmp"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// A requirement's minValues asks that a launch's types have so many values of its
// key. Under the Strict policy a node is therefore bought together with its
// alternatives: further types at its site that hold its pods, and that limits
// and subnets can pay for. A node that would have too few takes fewer pods.

// withMinValues returns the requirements whose minValues a launch could miss. A
// key of the pool's own has all its values on every type.
func withMinValues(p *model.Pool) []model.Requirement {
	return slices.DeleteFunc(slices.Clone(p.Requirements), func(r model.Requirement) bool {
		return r.MinValues <= 1 || !followsFromType(r.Key) && !followsFromOffering(r.Key)
	})
}

// strict reports whether launches of a pool must meet some minValues.
func (r *run) strict(p *pool) bool { return len(p.minValues) > 0 && !r.snapshot.Options.RelaxMinValues }

// A variety counts the distinct values that some types have, up to each minValues.
type variety struct {
	wanted []model.Requirement
	values [][]string
}

func newVariety(p *pool) variety { return variety{p.minValues, make([][]string, len(p.minValues))} }

// news returns a type's values that requirement i still lacks. A launch names one
// zone and one capacity type, so as in Karpenter those count wherever the type is offered.
func (v variety) news(i int, kind *model.InstanceType) []string {
	key := v.wanted[i].Key
	if len(v.values[i]) >= v.wanted[i].MinValues {
		return nil
	}
	var news []string
	note := func(labels map[string]string) bool {
		value, ok := labels[key]
		if ok && !slices.Contains(v.values[i], value) && !slices.Contains(news, value) {
			news = append(news, value)
		}
		return ok
	}
	if !note(kind.Labels) {
		for j := range kind.Offerings {
			note(kind.Offerings[j].Labels)
		}
	}
	return news
}

func (v variety) gainsFrom(kind *model.InstanceType) bool {
	for i := range v.wanted {
		if len(v.news(i, kind)) > 0 {
			return true
		}
	}
	return false
}

func (v variety) add(kind *model.InstanceType) {
	for i := range v.wanted {
		v.values[i] = append(v.values[i], v.news(i, kind)...)
	}
}

// shortfall describes the first minValues that is not met, without a reason.
func (v variety) shortfall() (model.Cause, bool) {
	for i, r := range v.wanted {
		if len(v.values[i]) < r.MinValues {
			return model.Cause{Key: r.Key, Need: int64(r.MinValues), Have: int64(len(v.values[i]))}, true
		}
	}
	return model.Cause{}, false
}

func (v variety) enough() bool {
	_, short := v.shortfall()
	return !short
}

// alternatives picks, from the offers at a planned one's site that hold a load and
// are accepted, those that its pool's minValues needs. Cheaper ones, which EC2
// would prefer to the plan, and special ones come last.
func (m *market) alternatives(planned int, among *bitset.BitSet, load packing.Vector, accept func(offer int) bool) ([]int, variety) {
	own := &m.offers[planned]
	v := newVariety(own.pool)
	v.add(own.kind)
	var picked []int
	for _, usual := range []bool{true, false} {
		for i := range m.and(among, m.atSite(own.site)).EachSet() {
			o := &m.offers[i]
			if v.enough() || len(picked)+1 == model.MaxChoices {
				return picked, v
			}
			isUsual := o.offering.Price >= own.offering.Price && (!o.kind.Special || own.kind.Special)
			if isUsual == usual && m.priced[i].Room.Holds(load) && v.gainsFrom(o.kind) && accept(int(i)) {
				v.add(o.kind)
				picked = append(picked, int(i))
			}
		}
	}
	return picked, v
}

func anyOffer(int) bool { return true }

// alternativesFor returns what must be listed with an offer that is not yet bought,
// and whether that can be paid for.
func (r *run) alternativesFor(offer int, among *bitset.BitSet, load packing.Vector) ([]int, bool) {
	m := r.market()
	if !r.strict(m.offers[offer].pool) {
		return nil, true
	}
	picked, v := m.alternatives(offer, among, load, func(i int) bool { return r.ledger().affords(i, load) })
	return picked, v.enough()
}

// buyableFor returns a test for the offers that can be bought for a load now, with
// their alternatives. Those of one site have the same alternatives, so it asks once.
func (r *run) buyableFor(among *bitset.BitSet, load packing.Vector) func(offer int) bool {
	m := r.market()
	var verdicts map[*site]bool
	return func(offer int) bool {
		s := m.offers[offer].site
		if !m.priced[offer].Room.Holds(load) || !r.ledger().affords(offer, load) {
			return false
		}
		if !r.strict(s.pool) {
			return true
		}
		if verdicts == nil {
			verdicts = map[*site]bool{}
		}
		if _, known := verdicts[s]; !known {
			_, verdicts[s] = r.alternativesFor(offer, among, load)
		}
		return verdicts[s]
	}
}

// packable narrows the offers that the packer may use for pods of a size. Where a
// strict pool has offers that keep their alternatives however they are filled,
// only those count, so that few nodes have to shed pods afterwards.
func (r *run) packable(offers *bitset.BitSet, size packing.Vector) *bitset.BitSet {
	m, kept := r.market(), offers
	for _, p := range m.pools {
		own := m.and(offers, p.offers)
		if !r.strict(p) || own == m.none {
			continue
		}
		buyable, sites := r.buyableFor(own, size), map[*site]bool{}
		affordable := m.where(func(i int) bool { return own.Test(uint(i)) && r.ledger().Room(i) != nil })
		for i := range affordable.EachSet() {
			if s := m.offers[i].site; !sites[s] && buyable(int(i)) {
				sites[s] = true
			}
		}
		usable := m.where(func(i int) bool { return affordable.Test(uint(i)) && sites[m.offers[i].site] })
		if fillable := m.fillable(usable); m.anyHolds(fillable, size) {
			usable = fillable
		}
		kept = m.or(m.without(kept, own), usable)
	}
	return kept
}

// fillable returns the offers whose whole room enough of the others have too.
func (m *market) fillable(offers *bitset.BitSet) *bitset.BitSet {
	if m.fillables[offers] == nil {
		m.fillables[offers] = m.where(func(i int) bool {
			if !offers.Test(uint(i)) {
				return false
			}
			_, v := m.alternatives(i, offers, m.priced[i].Room, anyOffer)
			return v.enough()
		})
	}
	return m.fillables[offers]
}

func (m *market) anyHolds(offers *bitset.BitSet, size packing.Vector) bool {
	for i := range offers.EachSet() {
		if m.priced[i].Room.Holds(size) {
			return true
		}
	}
	return false
}

// buyStrictly buys the bins of strict pools again, one by one and the most urgent
// first, now with their alternatives. The things that they shed stay in their lots.
// It reports whether it both bought and shed some, so that packing again may help.
func (r *run) buyStrictly(bins []packing.Bin, items []packing.Item, lotsOf []lotQueue) bool {
	byPriority := func(a, b int32) int { return cmp.Compare(items[b].Priority, items[a].Priority) }
	for _, bin := range bins {
		r.ledger().Return(bin.Offer, bin.Used)
		slices.SortStableFunc(bin.Items, byPriority)
	}
	slices.SortStableFunc(bins, func(a, b packing.Bin) int { return byPriority(a.Items[0], b.Items[0]) })
	before, shed := len(r.nodes), false
	for _, bin := range bins {
		n := r.newNode(bin.Offer, make(packing.Vector, len(r.dims)))
		for _, item := range bin.Items {
			if r.grow(n, lotsOf[item][0]) {
				lotsOf[item].moveOneTo(n)
			} else {
				shed = true
			}
		}
		if len(n.steps) > 0 {
			r.ledger().buyNode(n, n.used)
			r.nodes = append(r.nodes, n)
		}
	}
	return shed && len(r.nodes) > before
}

// grow makes room on a node for one more of a lot, if enough types at its site hold
// that. The node becomes the cheapest of them, and a plain one if it can.
func (r *run) grow(n *newNode, l *lot) bool {
	m, load := r.market(), slices.Clone(n.used)
	load.Add(l.size, 1)
	among := m.and(m.and(n.allowed, l.allowed), m.atSite(m.offers[n.offer].site))
	for _, offers := range []*bitset.BitSet{m.and(among, m.plain), among} {
		for i := range offers.EachSet() {
			if !m.priced[i].Room.Holds(load) || !r.ledger().affords(int(i), load) {
				continue
			}
			alternatives, ok := r.alternativesFor(int(i), among, load)
			if ok {
				n.offer, n.used, n.alternatives = int(i), load, alternatives
			}
			return ok
		}
	}
	return false
}

// move gives a bought node another offer, if that and its alternatives can be paid for.
func (r *run) move(n *newNode, to int) bool {
	l := r.ledger()
	l.releaseAlternatives(n)
	l.Return(n.offer, n.used)
	alternatives, ok := r.alternativesFor(to, n.allowed, n.used)
	if ok = ok && l.affords(to, n.used); ok {
		n.offer, n.alternatives = to, alternatives
	}
	l.buyNode(n, n.used)
	return ok
}
