package disruption

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/zonebalance"
)

const (
	// A zone with at most smallZone vCPUs never counts as too full, since a tiny pool cannot be
	// balanced.
	smallZone = 8
	// unevenPrice is what a vCPU beyond a zone's share is taken to cost, as a
	// multiple of what it does cost.
	unevenPrice = 3
)

func vCPUsOf(n *node) int64 { return n.Capacity[corev1.ResourceCPU] / 1000 }

func (p *pass) zones(pl *pool) zonebalance.Zones {
	if pl.lazyZones == nil {
		pl.lazyZones = p.scheduler().Zones(pl.Name)
	}
	return pl.lazyZones
}

func sumOf(zones zonebalance.Zones) (vCPUs float64) {
	for _, n := range zones {
		vCPUs += float64(n)
	}
	return vCPUs
}

// excess returns the vCPUs by which the fullest zone is too full.
func excess(zones zonebalance.Zones) float64 {
	top, _ := zones.Top()
	return min(zones.Excess()*sumOf(zones), float64(max(0, zones[top]-smallZone)))
}

// unevenness puts a price on the change that an operation makes to its pools' zone balance.
func (p *pass) unevenness(m *proposedOperation) float64 {
	total := 0.0
	for _, pl := range p.pools {
		if pl.Balance.Mode != model.BalanceOff && slices.ContainsFunc(m.nodes, func(n *node) bool { return n.pool == pl }) {
			before := p.zones(pl)
			price := unevenPrice * (excess(m.placement.Zones(pl.Name)) - excess(before)) * pl.price / max(1, sumOf(before))
			// Under Preferred, balance may cost at most the tolerance. A saving that comes only
			// from a cheaper zone is still cancelled out.
			if tolerated := pl.Balance.Tolerance * pl.price; pl.Balance.Mode == model.BalancePreferred && price > tolerated {
				price = min(price, tolerated+m.placement.ZonePremiumSaved(pl.Name))
			}
			total += price
		}
	}
	return total
}

// evenly reorders ranked nodes so that any prefix takes from the fullest zones,
// as far as their nodes are nearly as promising as the best.
func (s *search) evenly(ranked []*node) []*node {
	const nearly = 0.7
	type queue struct {
		nodes []*node
		// vCPUs is what the zone has left.
		vCPUs int64
	}
	type place struct {
		pool *pool
		zone string
	}
	var queues []*queue
	queueOf := map[place]*queue{}
	for _, n := range ranked {
		at := place{n.pool, n.Zone()}
		if queueOf[at] == nil {
			queueOf[at] = &queue{vCPUs: s.zones(n.pool)[at.zone]}
			queues = append(queues, queueOf[at])
		}
		queueOf[at].nodes = append(queueOf[at].nodes, n)
	}
	order, taken := make([]*node, 0, len(ranked)), map[*node]bool{}
	for _, best := range ranked {
		for !taken[best] {
			from := queueOf[place{best.pool, best.Zone()}]
			for _, q := range queues {
				rival := len(q.nodes) > 0 && q.nodes[0].pool == best.pool && best.pool.Balance.Mode != model.BalanceOff
				if rival && q.vCPUs > from.vCPUs && s.promise(q.nodes[0]) >= nearly*s.promise(best) {
					from = q
				}
			}
			n := from.nodes[0]
			from.nodes, from.vCPUs = from.nodes[1:], from.vCPUs-vCPUsOf(n)
			order, taken[n] = append(order, n), true
		}
	}
	return order
}

// rebalance starts an operation that removes a node from the fullest zone, in each pool that
// requires balance and has no other operation.
func (p *pass) rebalance() {
	for _, pl := range p.pools {
		idle := p.poolBlocker(pl, model.NodeUnbalanced).Reason == "" && !pl.gathering && pl.disrupted == 0 && pl.allowance(model.NodeUnbalanced) > 0
		if pl.Balance.Mode == model.BalanceRequired && idle && pl.eligible[model.NodeUnderutilized] > 0 && excess(p.zones(pl)) > 0 {
			p.shrinkFullestZone(pl)
		}
	}
}

func (p *pass) shrinkFullestZone(pl *pool) {
	const tries = 5
	fullest, _ := p.zones(pl).Top()
	before := excess(p.zones(pl))
	inZone := filter(pl.nodes, func(n *node) bool { return n.staying() && n.Zone() == fullest })
	candidates := filter(inZone, func(n *node) bool { return !n.empty() && cmp.Or(p.consolidationBlocker(n), p.restless(n)).Reason == "" })
	upheavalPerVCPU := func(n *node) float64 { return n.upheaval / float64(max(1, vCPUsOf(n))) }
	slices.SortStableFunc(candidates, func(a, b *node) int { return cmp.Compare(upheavalPerVCPU(a), upheavalPerVCPU(b)) })
	skip := p.skipping(setOf(inZone))
	for _, n := range candidates[:min(tries, len(candidates))] {
		m := p.try([]*node{n}, skip, anyPrice)
		if m.blocker.Reason == "" {
			p.simulateScheduling(m, skip)
		}
		// The excess must fall by at least half of what removing this node could achieve.
		gain := before - excess(m.placement.Zones(pl.Name))
		if m.blocker.Reason == "" && 2*gain >= min(float64(vCPUsOf(n)), before) && gain >= 1 {
			p.start(model.NodeUnbalanced, m, inZone)
			return
		}
	}
}
