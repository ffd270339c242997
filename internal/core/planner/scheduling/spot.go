package scheduling

import (
	"maps"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// EC2 takes spot capacity back by the spot pool: one instance type in one zone. The cheapest
// packing would put most nodes in a few of those, so it is packed again with a limit on each.

const (
	// spotPoolShare is the most of a pool's vCPUs that one spot pool should have. It leaves a
	// margin below a fifth, since the pool's size changes.
	spotPoolShare = 1.0 / 6
	// One placement may pay for spreading at most spreadPremium of its pools' price, and at most
	// launchPremium of its new nodes'.
	spreadPremium, launchPremium = 0.03, 0.10
	// leastListings is how many launches may list a spot pool as a fallback, however small their
	// pool. Otherwise they would have too few types each.
	leastListings = 4
)

// A spotPool is the nodes of one pool that EC2 may take back together.
type spotPool struct{ pool, instanceType, zone string }

func (o *offer) spotPool() spotPool { return spotPool{o.pool.Name, o.instanceType.Name, o.zone} }

// priceReclaims puts a price on the risk of the spot pools that are avoided now. One alone counts as
// twice as dear. The more there are, the less that says of each, and a node that is bought dearer
// stays after the risk has passed, so they share that premium.
func priceReclaims(offers []offer, reclaimed [][2]string) {
	for i := 0; i < len(offers) && len(reclaimed) > 0; i++ {
		o := &offers[i]
		if _, found := slices.BinarySearchFunc(reclaimed, [2]string{o.instanceType.Name, o.zone}, compareNames); found && o.capacityType == model.Spot {
			o.risk = o.offering.Price * max(launchPremium, spotBand/float64(len(reclaimed)))
		}
	}
}

// reclaimedPools returns the type and zone of each spot pool that is avoided now, sorted.
func reclaimedPools(s *model.Snapshot) (reclaimed [][2]string) {
	for _, r := range s.Memory.Reclaims {
		if r.Until.After(s.Now) {
			reclaimed = append(reclaimed, [2]string{r.InstanceType, r.Zone})
		}
	}
	slices.SortFunc(reclaimed, compareNames)
	return slices.Compact(reclaimed)
}

func compareNames(a, b [2]string) int { return slices.Compare(a[:], b[:]) }

// A spotUse sums some nodes.
type spotUse struct {
	// total holds the vCPUs of each pool, and largest those of its largest spot node.
	total, largest map[string]int64
	// nodes counts the nodes of each spot pool.
	nodes map[spotPool]int
}

func (u spotUse) add(of spotPool, capacityType string, vCPUs int64) {
	if u.total[of.pool] += vCPUs; capacityType == model.Spot {
		u.largest[of.pool] = max(u.largest[of.pool], vCPUs)
		u.nodes[of]++
	}
}

// limit returns the most vCPUs that one spot pool should have, if that is a share of its pool.
// Nothing is gained by a limit below what a single node puts at risk.
func (u spotUse) limit(pool string, share float64) int64 {
	return max(int64(share*float64(u.total[pool])), u.largest[pool])
}

// spotUse sums the nodes that stay, and some new ones.
func (r *run) spotUse(bought []*newNode) spotUse {
	u := spotUse{map[string]int64{}, map[string]int64{}, map[spotPool]int{}}
	for _, ni := range r.existing {
		if !r.leaving[ni.index] {
			u.add(spotPool{ni.Pool, ni.InstanceType(), ni.Zone()}, ni.CapacityType(), ni.VCPUs())
		}
	}
	for _, n := range bought {
		o := &r.offerTable().offers[n.offer]
		u.add(o.spotPool(), o.capacityType, o.vCPUs())
	}
	return u
}

func (r *run) buysSpot() bool {
	return slices.ContainsFunc(r.newNodes, func(n *newNode) bool { return n.table.offers[n.offer].capacityType == model.Spot })
}

// crowdsSpotPool reports whether some new node is in a spot pool that exceeds its limit.
func (r *run) crowdsSpotPool(u spotUse, share float64) bool {
	return slices.ContainsFunc(r.newNodes, func(n *newNode) bool {
		o := &n.table.offers[n.offer]
		return o.capacityType == model.Spot && u.nodes[o.spotPool()] > o.mostNodes(u.limit(o.pool.Name, share))
	})
}

// retryOverSpotPools places a request again with a limit on each spot pool, if the cheapest
// placement crowds one. Where that costs too much, it tries twice the limit.
func (sch *Scheduler) retryOverSpotPools(cheapest Placement) Placement {
	r := cheapest.run
	if cutoff := r.request.PriceCutoff; !r.buysSpot() || cutoff > 0 && cheapest.Cost() > cutoff {
		return cheapest
	}
	use, price := r.spotUse(r.newNodes), cheapest.Price()-cheapest.covered()
	for _, p := range r.offerTable().pools {
		if len(r.nodesOf(p, r.newNodes)) > 0 {
			price += r.stayingPrice(p)
		}
	}
	affordable := cheapest.objective() + min(spreadPremium*price, launchPremium*cheapest.Price())
	for _, share := range []float64{spotPoolShare, 2 * spotPoolShare} {
		if !r.crowdsSpotPool(use, share) {
			break
		}
		request := r.request
		request.PriceCutoff, request.spotLimits = 0, map[string]int64{}
		for pool := range use.total {
			request.spotLimits[pool] = use.limit(pool, share)
		}
		if spread := sch.place(request); spread.objective() <= affordable && spread.canReplace(cheapest) {
			return spread
		}
	}
	return cheapest
}

// canReplace reports whether a placement serves the pods as well as another, from pools of the
// same weights, and leaves their zones as even.
func (p Placement) canReplace(other Placement) bool {
	podsByWeight := func(p Placement) map[int32]int {
		pods := map[int32]int{}
		for _, n := range p.run.newNodes {
			pods[n.table.offers[n.offer].pool.Weight] += len(n.assignments)
		}
		return pods
	}
	lessEven := func(pl *pool) bool {
		return len(p.run.nodesOf(pl, p.run.newNodes)) > 0 && p.run.balanced(pl) && p.Zones(pl.Name).ExcessVCPUs() > other.Zones(pl.Name).ExcessVCPUs()
	}
	return !slices.ContainsFunc(p.run.offerTable().pools, lessEven) && p.ServesAsWell(other) && maps.Equal(podsByWeight(p), podsByWeight(other))
}

// A spotQuota keeps new nodes out of the spot pools that have reached their limit. A nil one has no limit.
type spotQuota struct {
	table *offerTable
	spotPoolIndex
	// nodes counts the nodes of each spot pool, and limits is [Request.spotLimits].
	nodes  []int32
	limits map[string]int64
	// suspended lets every spot pool take more nodes for now.
	suspended bool
}

// A spotPoolIndex numbers the spot pools that have offers.
type spotPoolIndex struct {
	numbers map[spotPool]int32
	// of is by offer, and -1 unless that is spot.
	of []int32
}

func (list *offerList) numberSpotPools() spotPoolIndex {
	index := spotPoolIndex{map[spotPool]int32{}, slices.Repeat([]int32{-1}, len(list.offers))}
	for i := range list.offers {
		if o := &list.offers[i]; o.capacityType == model.Spot {
			number, known := index.numbers[o.spotPool()]
			if !known {
				number = int32(len(index.numbers))
				index.numbers[o.spotPool()] = number
			}
			index.of[i] = number
		}
	}
	return index
}

func (r *run) newSpotQuota() *spotQuota {
	if r.request.spotLimits == nil {
		return nil
	}
	q := &spotQuota{table: r.offerTable(), spotPoolIndex: r.offerTable().spotPools(), limits: r.request.spotLimits}
	q.nodes = make([]int32, len(q.numbers))
	for pool, nodes := range r.spotUse(nil).nodes {
		if number, known := q.numbers[pool]; known {
			q.nodes[number] = int32(nodes)
		}
	}
	return q
}

// mostNodes returns how many nodes of the offer's type fit in a limit on vCPUs. One always does.
func (o *offer) mostNodes(limit int64) int { return int(max(1, limit/max(1, o.vCPUs()))) }

// exceeds reports whether an offer's spot pool would pass its limit with more nodes.
func (q *spotQuota) exceeds(offer int, more int32) bool {
	if q.of[offer] < 0 || q.nodes[q.of[offer]]+more <= 1 {
		return false
	}
	o := &q.table.offers[offer]
	limit, limited := q.limits[o.pool.Name]
	return limited && int(q.nodes[q.of[offer]]+more) > o.mostNodes(limit)
}

func (q *spotQuota) full(offer int) bool { return q != nil && !q.suspended && q.exceeds(offer, 1) }

// add counts more nodes of an offer, and reports whether that changes [spotQuota.full].
func (q *spotQuota) add(offer, nodes int) bool {
	if q == nil || q.of[offer] < 0 {
		return false
	}
	was := q.full(offer)
	q.nodes[q.of[offer]] += int32(nodes)
	return was != q.full(offer)
}

// withinSpotLimits lets a step move nodes whatever the limits, since a spot pool that is full when
// one node comes may lose another later. Nodes that end up beyond a limit then change their type,
// if another holds their pods.
func (r *run) withinSpotLimits(move func()) {
	if r.request.spotLimits == nil || len(r.newNodes) == 0 {
		move()
		return
	}
	q := r.quota().spot
	q.suspended = true
	move()
	q.suspended = false
	for _, n := range r.newNodes {
		if q.exceeds(n.offer, 0) {
			r.switchWithinZone(n, n.table.labelled(model.LabelCapacityType, model.Spot))
		}
	}
}

// spotListings rations spot pools among the launches that could fall back to them. EC2 answers
// launches that list the same types alike, and could put them all in one spot pool.
type spotListings struct {
	use    spotUse
	listed map[spotPool]int
}

func (r *run) newSpotListings() spotListings {
	if !r.buysSpot() {
		return spotListings{}
	}
	l := spotListings{r.spotUse(r.newNodes), map[spotPool]int{}}
	for _, ni := range r.existing {
		for _, fallback := range ni.Fallbacks {
			l.listed[spotPool{ni.Pool, fallback, ni.Zone()}] += oneIf(ni.CapacityType() == model.Spot)
		}
	}
	return l
}

// allows reports whether one more launch may list an offer as a fallback.
func (l spotListings) allows(o *offer) bool {
	if o.capacityType != model.Spot {
		return true
	}
	pool := o.spotPool()
	most, nodes := o.mostNodes(l.use.limit(o.pool.Name, spotPoolShare)), l.use.nodes[pool]
	return o.risk == 0 && nodes < most && nodes+l.listed[pool] < max(most, leastListings)
}

func (l spotListings) add(o *offer) {
	if o.capacityType == model.Spot {
		l.listed[o.spotPool()]++
	}
}
