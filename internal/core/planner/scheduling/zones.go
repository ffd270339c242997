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

// The packer buys wherever it is cheapest. Each node then moves, with its pods,
// to the zone that its pool has least of, if their rules and the ledger allow.

// Zones returns a pool's vCPUs in each zone where it can launch, as they stand.
func (w *Scheduler) Zones(pool string) zonebalance.Zones {
	return w.zonesWithout(pool, func(h *host) bool { return !h.Deleted.IsZero() })
}

// Zones returns a pool's vCPUs in each zone where it can launch, after the placement.
func (p Placement) Zones(pool string) zonebalance.Zones {
	r := p.run
	zones := r.zonesWithout(pool, func(h *host) bool { return r.leaving[h.index] })
	for _, n := range r.nodes {
		if o := &r.market().offers[n.offer]; o.pool.Name == pool {
			zones[o.zone] += o.vCPUs()
		}
	}
	return zones
}

// zonesWithout leaves out the zones that cannot launch, so they are passed over.
func (w *Scheduler) zonesWithout(name string, gone func(*host) bool) zonebalance.Zones {
	m, zones := w.market(), zonebalance.Zones{}
	for _, p := range m.pools {
		if p.Name == name {
			for _, zone := range m.zonesOf(p) {
				zones[zone] = 0
			}
		}
	}
	for _, h := range w.hosts {
		if h.Pool != name || gone(h) {
			continue
		}
		if _, usable := zones[h.zone]; usable {
			zones[h.zone] += h.vCPUs
		}
	}
	return zones
}

func (m *market) zonesOf(p *pool) []string {
	if p.lazyZones == nil {
		p.lazyZones = m.valuesOf(corev1.LabelTopologyZone, m.and(p.offers, m.available))
	}
	return p.lazyZones
}

func (o *offer) vCPUs() int64 { return o.kind.Capacity[corev1.ResourceCPU] / 1000 }

// balanced reports whether the run spreads a pool's nodes.
func (r *run) balanced(p *pool) bool {
	mode := p.Balance.Mode
	return !r.request.unbalanced && (mode == model.BalancePreferred || mode == model.BalanceRequired) && len(r.market().zonesOf(p)) > 1
}

// spreadOverZones moves the new nodes of each pool.
func (r *run) spreadOverZones() {
	if len(r.nodes) == 0 {
		return
	}
	for _, p := range r.market().pools {
		nodes := r.nodesOf(p, r.nodes)
		if len(nodes) == 0 || !r.balanced(p) {
			continue
		}
		problem, offers := r.zoneProblem(p, nodes)
		result := problem.Spread(func(node, option int) bool {
			moved := r.move(nodes[node], offers[node][option])
			r.moved = r.moved || moved
			return moved
		})
		if result.Wanted > max(0, problem.Budget) && result.Zones.Excess() > 0 {
			r.notices = append(r.notices, unevenNotice(p, result))
		}
	}
}

func (r *run) nodesOf(p *pool, nodes []*newNode) []*newNode {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *newNode) bool { return r.market().offers[n.offer].pool != p })
}

// zoneProblem returns the nodes' options, and the offer behind each option.
func (r *run) zoneProblem(p *pool, nodes []*newNode) (zonebalance.Problem, [][]int) {
	m := r.market()
	running := r.standingOf(p)
	problem := zonebalance.Problem{Running: running.zones}
	offers := make([][]int, len(nodes))
	price, dearer := running.price, false
	for i, n := range nodes {
		offers[i] = r.twins(n)
		var options []zonebalance.Option
		for _, at := range offers[i] {
			premium := m.priced[at].Price - m.priced[n.offer].Price
			options = append(options, zonebalance.Option{Zone: m.offers[at].zone, VCPUs: m.offers[at].vCPUs(), Premium: premium})
			dearer = dearer || premium > 0
		}
		problem.Nodes = append(problem.Nodes, options)
		price += m.priced[n.offer].Price
	}
	problem.Budget = math.Inf(1)
	if dearer && p.Balance.Mode == model.BalancePreferred {
		paid := r.premiumPaid(p, staying)
		problem.Budget = p.Balance.Tolerance*(price-paid) - paid
	}
	return problem, offers
}

// A poolStanding is the nodes of a pool that stay.
type poolStanding struct {
	zones zonebalance.Zones
	price float64
}

func (r *run) standingOf(p *pool) poolStanding {
	standing, known := r.standings[p]
	if known {
		return standing
	}
	standing.zones = r.zonesWithout(p.Name, func(h *host) bool { return r.leaving[h.index] })
	for _, h := range r.hosts {
		if h.Pool == p.Name && !r.leaving[h.index] {
			standing.price += h.Price
		}
	}
	if r.standings == nil {
		r.standings = map[*pool]poolStanding{}
	}
	r.standings[p] = standing
	return standing
}

// ZonePremiumSaved returns the part of the price of a pool's leaving nodes that only their zones account for.
func (p Placement) ZonePremiumSaved(name string) float64 {
	for _, of := range p.run.market().pools {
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
	m := r.market()
	if p.lazyLeast == nil {
		p.lazyLeast = map[purchase]float64{}
		for _, i := range slices.Backward(slices.Collect(m.and(p.offers, m.available).EachSet())) {
			p.lazyLeast[purchase{m.offers[i].kind.Name, m.offers[i].capacityType}] = m.priced[i].Price
		}
	}
	paid := 0.0
	for _, h := range r.hosts {
		if h.Pool != p.Name || r.leaving[h.index] != leaving {
			continue
		}
		if least, ok := p.lazyLeast[purchase{h.InstanceType(), h.CapacityType()}]; ok {
			paid += max(0, h.Price-least)
		}
	}
	return paid
}

type purchase struct{ instanceType, capacityType string }

// twins returns a node's own offer and the cheapest that could stand in for it
// in each other zone. None is cheaper than its own, which was chosen for a reason.
func (r *run) twins(n *newNode) []int {
	m, l := r.market(), r.ledger()
	own := &m.offers[n.offer]
	twins := []int{n.offer}
	if own.reservation != "" {
		return twins
	}
	candidates := m.and(n.allowed, own.pool.offers)
	if !own.kind.Special {
		candidates = m.and(candidates, m.plain)
	}
	if own.pool.Balance.Mode != model.BalanceRequired {
		candidates = m.and(candidates, m.labelled(model.LabelCapacityType, own.capacityType))
	}
	from := uint(sort.Search(len(m.priced), func(i int) bool { return m.priced[i].Price >= own.offering.Price }))
	for _, zone := range m.zonesOf(own.pool) {
		if zone == own.zone {
			continue
		}
		there := m.and(candidates, m.labelled(corev1.LabelTopologyZone, zone))
		for i, ok := there.NextSet(from); ok; i, ok = there.NextSet(i + 1) {
			if m.priced[i].Room.Holds(n.used) && l.affordsInstead(int(i), n) && maps.Equal(m.offers[i].custom, own.custom) {
				twins = append(twins, int(i))
				break
			}
		}
	}
	return twins
}

// affordsInstead reports whether an offer in another zone could be bought in
// place of a node's own. The two share their pool's limits, which are checked
// when the node moves, but no subnet.
func (l *ledger) affordsInstead(offer int, n *newNode) bool {
	room := l.addressedRoom(offer)
	return room != nil && room.Holds(n.used)
}

func (m *market) labelled(key, value string) *bitset.BitSet {
	label := [2]string{key, value}
	if m.byLabel[label] == nil {
		m.byLabel[label] = m.satisfying(model.Requirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}})
	}
	return m.byLabel[label]
}

// evenness tells the packer how lopsided a tier's pools would be left by some
// bins, since a few large nodes cannot be spread, and what smaller ones may cost.
func (r *run) evenness(tier *bitset.BitSet, items []packing.Item) packing.Evenness {
	m := r.market()
	pools := slices.DeleteFunc(slices.Clone(m.pools), func(p *pool) bool { return m.and(p.offers, tier) == m.none || !r.balanced(p) })
	if len(pools) == 0 {
		return packing.Evenness{}
	}
	evenness := packing.Evenness{Excess: func(bins []packing.Bin) float64 {
		nodes := make([]*newNode, len(bins))
		for i, b := range bins {
			nodes[i] = &newNode{offer: b.Offer, used: b.Used, allowed: m.all}
			for _, item := range b.Items {
				nodes[i].allowed = m.and(nodes[i].allowed, items[item].Allowed)
			}
		}
		excess := 0.0
		for _, p := range pools {
			if own := r.nodesOf(p, nodes); len(own) > 0 {
				problem, _ := r.zoneProblem(p, own)
				excess = max(excess, problem.Spread(nil).Zones.Excess())
			}
		}
		return excess
	}}
	for _, p := range pools {
		evenness.Allowance += packing.Tolerance * r.standingOf(p).price
		if p.Balance.Mode == model.BalanceRequired {
			evenness.Allowance = math.Inf(1)
		}
	}
	return evenness
}

func unevenNotice(p *pool, result zonebalance.Result) model.Notice {
	zone, share := result.Zones.Top()
	return model.Notice{Kind: "NodePool", Name: p.Name, Warning: true, Cause: model.Cause{
		Reason: model.ZonesUneven, Pool: p.Name, Key: zone,
		Figures: model.Figures{Use: share, Price: result.Wanted - result.Premium, Required: p.Balance.Tolerance},
	}}
}

// Notices returns the findings about pools that came of the placement.
func (p Placement) Notices() []model.Notice {
	p.Launches() // They show where minValues is relaxed.
	return p.run.notices
}
