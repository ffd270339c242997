package scheduling

import (
	"maps"
	"math"
	"slices"
	"sort"

	"github.com/bits-and-blooms/bitset"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/zonebalance"
)

// The packer buys each node wherever it is cheapest. The node then moves, with its pods,
// to the zone in which its pool has the fewest vCPUs, if the pods' rules and the quota
// allow.

// Zones returns a pool's vCPUs in each zone where it can launch, as they stand.
func (sch *Scheduler) Zones(pool string) zonebalance.Zones {
	return sch.zonesWithout(pool, func(ni *nodeInfo) bool { return !ni.Deleted.IsZero() })
}

// Zones returns a pool's vCPUs in each zone where it can launch, after the placement.
func (p Placement) Zones(pool string) zonebalance.Zones {
	r := p.run
	zones := r.zonesWithout(pool, func(ni *nodeInfo) bool { return r.leaving[ni.index] })
	for _, n := range r.newNodes {
		if o := &r.offerTable().offers[n.offer]; o.pool.Name == pool {
			zones[o.zone] += o.vCPUs()
		}
	}
	return zones
}

// zonesWithout sums a pool's vCPUs by zone, without the nodes that are gone. It leaves out
// the zones in which the pool cannot launch, so that balancing ignores them.
func (sch *Scheduler) zonesWithout(name string, gone func(*nodeInfo) bool) zonebalance.Zones {
	table, zones := sch.offerTable(), zonebalance.Zones{}
	for _, p := range table.pools {
		if p.Name == name {
			for _, zone := range table.zonesOf(p) {
				zones[zone] = 0
			}
		}
	}
	for _, ni := range sch.existingIn(name) {
		if _, usable := zones[ni.Zone()]; usable && !gone(ni) {
			zones[ni.Zone()] += ni.VCPUs()
		}
	}
	return zones
}

func (table *offerTable) zonesOf(p *pool) []string {
	return table.valuesOf(corev1.LabelTopologyZone, table.and(p.offers, table.available))
}

func (o *offer) vCPUs() int64 { return int64(o.cpus) }

// balanced reports whether the run balances a pool's nodes over zones.
func (r *run) balanced(p *pool) bool {
	mode := p.Balance.Mode
	return !r.request.skipZoneBalance && (mode == model.BalancePreferred || mode == model.BalanceRequired) && len(r.offerTable().zonesOf(p)) > 1
}

// spreadOverZones moves each pool's new nodes to balance its zones.
func (r *run) spreadOverZones() {
	if len(r.newNodes) == 0 {
		return
	}
	for _, p := range r.offerTable().pools {
		nodes := r.nodesOf(p, r.newNodes)
		if len(nodes) == 0 || !r.balanced(p) {
			continue
		}
		problem, result := r.spreadPool(p, nodes, r.offersPerZone)
		if p.Balance.Mode == model.BalanceRequired && result.Zones.Excess() > 0 && slices.ContainsFunc(nodes, (*newNode).usesCommitment) {
			problem, result = r.spreadPool(p, nodes, r.uncoveredOffersPerZone)
		}
		if result.Wanted > max(0, problem.Budget) && result.Zones.Excess() > 0 {
			r.notices = append(r.notices, unevenNotice(p, result))
		}
	}
}

func (r *run) spreadPool(p *pool, nodes []*newNode, offersOf func(*newNode) []int) (zonebalance.Problem, zonebalance.Result) {
	problem, offers := r.zoneProblem(p, nodes, offersOf)
	return problem, problem.Spread(func(node, option int) bool {
		moved := r.switchOffer(nodes[node], offers[node][option])
		r.rebalanced = r.rebalanced || moved
		return moved
	})
}

func (r *run) nodesOf(p *pool, nodes []*newNode) []*newNode {
	var own []*newNode
	for _, n := range nodes {
		if p.offers.Test(uint(n.offer)) {
			own = append(own, n)
		}
	}
	return own
}

// zoneProblem returns the nodes' options, and the offer behind each option.
func (r *run) zoneProblem(p *pool, nodes []*newNode, offersOf func(*newNode) []int) (zonebalance.Problem, [][]int) {
	table := r.offerTable()
	problem := zonebalance.Problem{Running: r.stayingZones(p), Nodes: make([][]zonebalance.Option, 0, len(nodes))}
	offers := make([][]int, len(nodes))
	price, hasPremium := r.stayingPrice(p), false
	for i, n := range nodes {
		offers[i] = offersOf(n)
		options := make([]zonebalance.Option, 0, len(offers[i]))
		for _, at := range offers[i] {
			premium := table.priced[at].Price - table.priced[n.offer].Price
			options = append(options, zonebalance.Option{Zone: table.offers[at].zone, VCPUs: table.offers[at].vCPUs(), Premium: premium})
			hasPremium = hasPremium || premium > 0
		}
		problem.Nodes = append(problem.Nodes, options)
		price += table.priced[n.offer].Price
	}
	problem.Budget = math.Inf(1)
	if hasPremium && p.Balance.Mode == model.BalancePreferred {
		paid := r.premiumPaid(p, staying)
		problem.Budget = p.Balance.Tolerance*(price-paid) - paid
	}
	return problem, offers
}

// stayingZones returns the vCPUs of a pool's nodes that are not leaving. The caller must not change them.
func (r *run) stayingZones(p *pool) zonebalance.Zones {
	if r.lazyZones[p] == nil {
		if r.lazyZones == nil {
			r.lazyZones = map[*pool]zonebalance.Zones{}
		}
		r.lazyZones[p] = r.zonesWithout(p.Name, func(ni *nodeInfo) bool { return r.leaving[ni.index] })
	}
	return r.lazyZones[p]
}

// stayingPrice returns the price of those nodes.
func (r *run) stayingPrice(p *pool) (price float64) {
	for _, ni := range r.existingIn(p.Name) {
		if !r.leaving[ni.index] {
			price += ni.Price
		}
	}
	return price
}

// ZonePremiumSaved returns what a pool's leaving nodes cost beyond the same types in their
// cheapest zones.
func (p Placement) ZonePremiumSaved(name string) float64 {
	for _, of := range p.run.offerTable().pools {
		if of.Name == name {
			return p.run.premiumPaid(of, departing)
		}
	}
	return 0
}

const staying, departing = false, true

// premiumPaid returns what the pool's nodes that stay, or those that leave, cost
// beyond the same types in their cheapest zones.
func (r *run) premiumPaid(p *pool, leaving bool) float64 {
	table := r.offerTable()
	offers := table.and(p.offers, table.available)
	lowest := table.lowestPrices.Get(offers, func() map[priceKey]float64 {
		prices := map[priceKey]float64{}
		for _, i := range slices.Backward(slices.Collect(offers.EachSet())) {
			prices[priceKey{table.offers[i].instanceType.Name, table.offers[i].capacityType}] = table.offers[i].offering.Price
		}
		return prices
	})
	paid := 0.0
	for _, ni := range r.existingIn(p.Name) {
		if r.leaving[ni.index] != leaving {
			continue
		}
		if least, ok := lowest[priceKey{ni.InstanceType(), ni.CapacityType()}]; ok {
			paid += max(0, ni.Price-least)
		}
	}
	return paid
}

type priceKey struct{ instanceType, capacityType string }

// offersPerZone returns a node's own offer, and the cheapest offer that could replace it in each
// other zone and use the same commitment. None is cheaper than its own, because the packer passed
// over the cheaper ones on purpose.
func (r *run) offersPerZone(n *newNode) []int {
	table := r.offerTable()
	own := &table.offers[n.offer]
	if own.reservation != "" {
		return []int{n.offer}
	}
	candidates := table.and(r.likeOffers(n), n.covered)
	if own.pool.Balance.Mode != model.BalanceRequired {
		candidates = table.and(candidates, table.labelled(model.LabelCapacityType, own.capacityType))
	}
	return r.firstPerZone(n, candidates, sort.Search(len(table.priced), func(i int) bool { return table.priced[i].Price >= table.cost(n.offer) }))
}

// uncoveredOffersPerZone lets a node give up its commitment, and keeps the other nodes where they are.
func (r *run) uncoveredOffersPerZone(n *newNode) []int {
	if !n.usesCommitment() {
		return []int{n.offer}
	}
	return r.firstPerZone(n, r.likeOffers(n), 0)
}

// firstPerZone returns a node's own offer, and in each other zone the first candidate, from the
// given offer on, that could replace it.
func (r *run) firstPerZone(n *newNode, candidates *bitset.BitSet, from int) []int {
	table, q := r.offerTable(), r.quota()
	own := &table.offers[n.offer]
	zones := table.zonesOf(own.pool)
	offers := append(make([]int, 0, len(zones)), n.offer)
	for _, zone := range zones {
		if zone == own.zone {
			continue
		}
		there := table.and(candidates, table.labelled(corev1.LabelTopologyZone, zone))
		for i, ok := there.NextSet(uint(from)); ok; i, ok = there.NextSet(i + 1) {
			if table.priced[i].Room.Holds(n.used) && q.affordsInstead(int(i), n) && maps.Equal(table.offers[i].custom, own.custom) {
				offers = append(offers, int(i))
				break
			}
		}
	}
	return offers
}

// affordsInstead reports whether an offer in another zone could be bought in
// place of a node's own. The two share their pool's limits, which are checked
// when the node moves, but no subnet.
func (q *launchQuota) affordsInstead(offer int, n *newNode) bool {
	room := q.addressedRoom(offer)
	return room != nil && room.Holds(n.used)
}

// evenness tells the packer how unbalanced some bins would leave the zones of a tier's
// pools, since a few large nodes cannot be balanced. It also says how much more the packer
// may pay for smaller nodes.
func (r *run) evenness(tier *bitset.BitSet, items []packing.Item) packing.Evenness {
	table := r.offerTable()
	pools := slices.DeleteFunc(slices.Clone(table.pools), func(p *pool) bool { return table.and(p.offers, tier) == table.none || !r.balanced(p) })
	if len(pools) == 0 {
		return packing.Evenness{}
	}
	evenness := packing.Evenness{Excess: func(bins []packing.Bin) float64 {
		nodes := make([]*newNode, len(bins))
		for i, b := range bins {
			nodes[i] = &newNode{offer: b.Offer, used: b.Used, allowed: table.all, covered: table.all}
			for _, item := range b.Items {
				nodes[i].allowed = table.and(nodes[i].allowed, items[item].Allowed)
			}
		}
		excess := 0.0
		for _, p := range pools {
			if own := r.nodesOf(p, nodes); len(own) > 0 {
				problem, _ := r.zoneProblem(p, own, r.offersPerZone)
				excess = max(excess, problem.Spread(nil).Zones.Excess())
			}
		}
		return excess
	}}
	for _, p := range pools {
		evenness.Allowance += packing.Tolerance * r.stayingPrice(p)
		if p.Balance.Mode == model.BalanceRequired {
			evenness.Allowance = math.Inf(1)
		}
	}
	return evenness
}

func unevenNotice(p *pool, result zonebalance.Result) model.Notice {
	zone, share := result.Zones.Top()
	return model.PoolWarning(p.Name, model.Cause{
		Reason: model.ZonesUneven, Pool: p.Name, Key: zone,
		Figures: model.Figures{Use: share, Price: result.Wanted - result.Premium, Required: p.Balance.Tolerance},
	})
}

// Notices returns the placement's findings about pools.
func (p Placement) Notices() []model.Notice {
	p.Launches() // Building the launches finds where minValues is relaxed.
	return p.run.notices
}
