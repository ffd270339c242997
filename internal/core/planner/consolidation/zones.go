package consolidation

import (
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// unevenWeight is how many vCPUs each one beyond its zone's share counts for.
const unevenWeight = 3

// unevenness puts a price on the change that a move makes to its pools' zone balance.
func (s *search) unevenness(m *proposal) float64 {
	total := 0.0
	for _, pl := range s.pools {
		if pl.Balance.Mode != model.BalanceOff && slices.ContainsFunc(m.nodes, func(n *Candidate) bool { return n.pool == pl }) {
			before := s.Scheduler().Zones(pl.Name)
			price := unevenWeight * (m.Placement.Zones(pl.Name).ExcessVCPUs() - before.ExcessVCPUs()) * pl.price / max(1, before.Total())
			// Under Preferred, balance may cost at most the tolerance. A saving that comes only
			// from a cheaper zone is still cancelled out.
			if tolerated := pl.Balance.Tolerance * pl.price; pl.Balance.Mode == model.BalancePreferred && price > tolerated {
				price = min(price, tolerated+m.Placement.ZonePremiumSaved(pl.Name))
			}
			total += price
		}
	}
	return total
}

// evenly reorders ranked nodes so that any prefix takes from the fullest zones,
// as far as their nodes are nearly as wasteful as the first.
func (s *search) evenly(ranked []*Candidate) []*Candidate {
	const nearly = 0.7
	type queue struct {
		nodes []*Candidate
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
			queueOf[at] = &queue{vCPUs: s.Scheduler().Zones(n.Pool)[at.zone]}
			queues = append(queues, queueOf[at])
		}
		queueOf[at].nodes = append(queueOf[at].nodes, n)
	}
	order, taken := make([]*Candidate, 0, len(ranked)), map[*Candidate]bool{}
	for _, best := range ranked {
		for !taken[best] {
			from := queueOf[place{best.pool, best.Zone()}]
			for _, q := range queues {
				rival := len(q.nodes) > 0 && q.nodes[0].pool == best.pool && best.pool.Balance.Mode != model.BalanceOff
				if rival && q.vCPUs > from.vCPUs && wastePerEviction(q.nodes[0]) >= nearly*wastePerEviction(best) {
					from = q
				}
			}
			n := from.nodes[0]
			from.nodes, from.vCPUs = from.nodes[1:], from.vCPUs-n.VCPUs()
			order, taken[n] = append(order, n), true
		}
	}
	return order
}
