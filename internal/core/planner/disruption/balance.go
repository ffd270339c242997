package disruption

import (
	"cmp"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/zonebalance"
)

func (p *pass) zones(pl *pool) zonebalance.Zones {
	if pl.lazyZones == nil {
		pl.lazyZones = p.scheduler().Zones(pl.Name)
	}
	return pl.lazyZones
}

// rebalance starts an operation that removes a node from the fullest zone, in each pool that
// requires balance and has no other operation.
func (p *pass) rebalance() {
	for _, pl := range p.pools {
		idle := p.poolBlocker(pl, model.NodeUnbalanced).Reason == "" && pl.disrupted == 0 && pl.allowance(model.NodeUnbalanced) > 0
		if pl.Balance.Mode == model.BalanceRequired && idle && pl.eligible[model.NodeUnderutilized] > 0 && p.zones(pl).ExcessVCPUs() > 0 {
			p.shrinkFullestZone(pl)
		}
	}
}

func (p *pass) shrinkFullestZone(pl *pool) {
	const tries = 5
	fullest, _ := p.zones(pl).Top()
	before := p.zones(pl).ExcessVCPUs()
	inZone := filter(pl.nodes, func(n *node) bool { return n.staying() && n.Zone() == fullest })
	candidates := filter(inZone, func(n *node) bool {
		return !n.empty() && cmp.Or(p.consolidationBlocker(n), p.jobs.Fatal(n.movable...), p.restless(n)).Reason == ""
	})
	weightPerVCPU := func(n *node) float64 { return n.weight / float64(max(1, n.VCPUs())) }
	// The pool requires balance, so downtime and lost work only put a node last.
	harmful := setOf(filter(candidates, func(n *node) bool {
		return len(p.lastReady(n)) > 0 || slices.ContainsFunc(n.movable, func(pod *model.Pod) bool { return pod.Spec.RunsToCompletion() })
	}))
	slices.SortStableFunc(candidates, func(a, b *node) int {
		return cmp.Or(lastIf(harmful[a], harmful[b]), cmp.Compare(weightPerVCPU(a), weightPerVCPU(b)))
	})
	skip := p.skipping(setOf(inZone))
	for _, n := range candidates[:min(tries, len(candidates))] {
		m := p.moves.Plan(p.moves.Emptying([]*model.Node{n.Node}), skip)
		// The excess must fall by at least half of what removing this node could achieve.
		gain := before - m.Placement.Zones(pl.Name).ExcessVCPUs()
		if m.Blocker.Reason == "" && 2*gain >= min(float64(n.VCPUs()), before) && gain >= 1 {
			p.start(model.Operation{Reason: model.NodeUnbalanced}, m, inZone)
			return
		}
	}
}
