package scheduling

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"sync"

	"github.com/bits-and-blooms/bitset"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/memo"
)

// An offerList lists every node that could be bought. Sets of offers are bitsets over its indexes.
// It depends on little that changes, so Schedulers share it through the snapshot's cache.
type offerList struct {
	sets
	source offerSource
	// mentioned holds what the pods to place said of the label keys that the pools define.
	mentioned map[string]mention
	// sortedFor holds the pools' overheads when the offers were sorted.
	sortedFor []float64

	// pools is sorted by falling weight.
	pools []*pool
	// offers is sorted by cost.
	offers  []offer
	targets []*launchTarget
	// mostRisk is the highest risk of an offer.
	mostRisk float64
	// types holds the instance types of each pool in turn.
	types []*model.InstanceType
	// plain leaves out the special types.
	plain *bitset.BitSet
	// tiers holds the offers of each distinct pool weight, the highest first.
	tiers []*bitset.BitSet

	labelIndex
	ofType       func() map[string][]int
	spotPools    func() spotPoolIndex
	atTargets    memo.Map[*launchTarget, *bitset.BitSet]
	domains      memo.Map[string, []*topologyDomain]
	lowestPrices memo.Map[*bitset.BitSet, map[priceKey]float64]
	capacities   memo.Map[poolResource, int64]
	rooms        memo.Recent[offerRooms]
}

// An offerSource is what a snapshot's offers are listed from.
type offerSource struct {
	// pools is sorted by falling weight. They have no estimated overhead, which changes with every node.
	pools []*model.Pool
	// subnets is sorted by ID, and reclaimed by type and zone.
	subnets   []offerSubnet
	reclaimed [][2]string
}

type offerSubnet struct {
	id, zone  string
	discovery model.Discovery
}

// A pool is a pool with its offers.
type pool struct {
	*model.Pool
	index  int
	offers *bitset.BitSet
	limits []model.Limit
	// minValues holds the requirements whose minValues a launch could miss.
	minValues []model.Requirement
	// noOffersReason says why a ready pool has no offers.
	noOffersReason string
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
	// members lists its offers in order.
	members []int
}

// An offer is an instance type at a launch target.
type offer struct {
	*launchTarget
	instanceType *model.InstanceType
	offering     *model.Offering
	// risk is the dollars an hour put on a spot pool that EC2 has lately taken capacity back from.
	risk float64
	// typeIndex is the type's place in offerList.types.
	typeIndex, cpus int32
}

// costWith is the offer's price with its pool's overhead for each node, and its risk.
func (o *offer) costWith(overheads []float64) float64 {
	return o.offering.Price + overheads[o.pool.index] + o.risk
}

// billed is the cost without what is only estimated.
func (o *offer) billed() float64 { return o.offering.Price + o.pool.StatedOverhead() }

// offerList returns the snapshot's offers, and the overhead of each of their pools.
func (sch *Scheduler) offerList() (*offerList, []float64) {
	source, overheads := sourceOf(sch.snapshot)
	suits := func(list *offerList) bool {
		if !list.source.equal(source) || list.overgrown() {
			return false
		}
		for key, m := range list.mentioned {
			if now := sch.mentions(key); now.mentioned != m.mentioned || !slices.Equal(now.asked, m.asked) {
				return false
			}
		}
		return list.isSortedWith(overheads)
	}
	return model.CacheOf[memo.Recent[offerList]](sch.snapshot).Get(suits, func() *offerList { return sch.newOfferList(source, overheads) }), overheads
}

func sourceOf(s *model.Snapshot) (source offerSource, overheads []float64) {
	source = offerSource{pools: slices.Clone(s.Pools), reclaimed: reclaimedPools(s)}
	// As in Karpenter, the name that sorts later wins a tie.
	slices.SortFunc(source.pools, func(a, b *model.Pool) int {
		return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(b.Name, a.Name))
	})
	for i, p := range source.pools {
		overheads = append(overheads, p.NodeOverhead.Amount)
		if p.EstimatedOverhead() != 0 {
			source.pools[i] = new(*p)
			source.pools[i].NodeOverhead.Amount = 0
		}
	}
	for _, subnet := range s.Subnets {
		source.subnets = append(source.subnets, offerSubnet{subnet.ID, subnet.Zone, subnet.Discovery})
	}
	slices.SortFunc(source.subnets, func(a, b offerSubnet) int { return cmp.Compare(a.id, b.id) })
	return source, overheads
}

func (a offerSource) equal(b offerSource) bool {
	samePool := func(p, q *model.Pool) bool { return p == q || p.Class == q.Class && reflect.DeepEqual(p, q) }
	return slices.Equal(a.subnets, b.subnets) && slices.Equal(a.reclaimed, b.reclaimed) && slices.EqualFunc(a.pools, b.pools, samePool)
}

// overgrown reports that the list remembers so many sets, most of them of pods that are long gone,
// that a new one should take its place.
func (list *offerList) overgrown() bool {
	return list.remembered()+list.requirements.Len()+list.byLabel.Len() > 5000+100*len(list.targets)
}

// A sortKey is an offer's place in the list.
type sortKey struct {
	cost             float64
	order, typeIndex int32
	offer            *offer
}

func (o *offer) sortKey(overheads []float64) sortKey {
	return sortKey{o.costWith(overheads), int32(o.order), o.typeIndex, o}
}

func (a sortKey) compare(b sortKey) int {
	switch {
	case a.cost != b.cost:
		return cmp.Compare(a.cost, b.cost)
	case a.order != b.order:
		return int(a.order - b.order)
	default:
		return int(a.typeIndex - b.typeIndex)
	}
}

func (list *offerList) isSortedWith(overheads []float64) bool {
	if slices.Equal(overheads, list.sortedFor) {
		return true
	}
	last := sortKey{cost: math.Inf(-1)}
	for i := range list.offers {
		next := list.offers[i].sortKey(overheads)
		if next.compare(last) < 0 {
			return false
		}
		last = next
	}
	return true
}

func (sch *Scheduler) newOfferList(source offerSource, overheads []float64) *offerList {
	list := &offerList{source: source, sortedFor: overheads, mentioned: map[string]mention{}}
	mentions := func(key string) mention {
		list.mentioned[key] = sch.mentions(key)
		return list.mentioned[key]
	}
	var keys []sortKey
	for i, of := range source.pools {
		p := &pool{Pool: of, index: i, limits: of.OwnLimits(), minValues: withMinValues(of)}
		if list.pools = append(list.pools, p); p.NotReady != nil || p.Replicas != nil {
			continue
		}
		offers := newOfferLister(p, source.subnets, mentions).addTo(list)
		priceReclaims(offers, source.reclaimed)
		keys = slices.Grow(keys, len(offers))
		for i := range offers {
			keys = append(keys, offers[i].sortKey(overheads))
		}
	}
	slices.SortFunc(keys, sortKey.compare)
	list.offers = make([]offer, len(keys))
	for i, k := range keys {
		list.offers[i], k.offer.members = *k.offer, append(k.offer.members, i)
		list.mostRisk = max(list.mostRisk, k.offer.risk)
	}
	list.classify()
	list.ofType, list.spotPools = sync.OnceValue(list.groupByType), sync.OnceValue(list.numberSpotPools)
	return list
}

func (list *offerList) classify() {
	list.init(len(list.offers))
	list.plain = list.where(func(i int) bool { return !list.offers[i].instanceType.Special })
	for _, p := range list.pools {
		p.offers = list.blank()
	}
	for i := range list.offers {
		list.offers[i].pool.offers.Set(uint(i))
	}
	for i, p := range list.pools {
		if i == 0 || p.Weight != list.pools[i-1].Weight {
			list.tiers = append(list.tiers, list.blank())
		}
		list.tiers[len(list.tiers)-1].InPlaceUnion(p.offers)
		p.offers = list.intern(p.offers)
	}
	for i, tier := range list.tiers {
		list.tiers[i] = list.intern(tier)
	}
}

func (list *offerList) groupByType() map[string][]int {
	offers := map[string][]int{}
	for i := range list.offers {
		name := list.offers[i].instanceType.Name
		offers[name] = append(offers[name], i)
	}
	return offers
}

func (list *offerList) atTarget(target *launchTarget) *bitset.BitSet {
	return list.atTargets.Get(target, func() *bitset.BitSet {
		set := list.blank()
		for _, i := range target.members {
			set.Set(uint(i))
		}
		return list.intern(set)
	})
}
