package disruption

import (
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/move"
)

// shareTolerance is the part of its on-demand share that a pool may lack before pods are evicted
// to restore it. The next launches make up less than that.
const shareTolerance = 0.1

// restoreOnDemandShare starts an operation that replaces spot nodes of a pool that has too many.
func (p *pass) restoreOnDemandShare(pl *pool) {
	missing, total := p.scheduler().MissingOnDemand(pl.Pool)
	if missing <= shareTolerance*pl.OnDemandShare*float64(total) {
		return
	}
	spot := filter(pl.nodes, func(n *node) bool { return n.staying() && n.CapacityType() == model.Spot })
	candidates := p.cheapestToEmpty(spot)
	count := 0
	for left := missing; count < len(candidates) && left > 0; count++ {
		left -= float64(candidates[count].VCPUs())
	}
	plan := func(nodes []*node) *move.Move {
		m := p.moves.Plan(p.moves.Emptying(modelsOf(nodes)), p.skipping(setOf(spot)))
		if m.Blocker.Reason == "" && m.Placement.MissingOnDemand(pl.Pool) > missing-1 {
			m.Blocker.Reason = model.OnDemandShareUnmet
		}
		return m
	}
	// The first nodes may run pods that only spot can take, so later ones get a turn.
	for try := 0; try < correctionTries && len(candidates) > 0; try++ {
		nodes := p.limitToOneOperation(p.withinBudgets(candidates[:min(count, len(candidates))], model.NodeOnDemandShare))
		candidates = candidates[min(count, len(candidates)):]
		if m := feasiblePrefix(nodes[:move.Fitting(nodes, func(n *node) int { return len(n.movable) })], plan); m != nil {
			p.start(model.Operation{Reason: model.NodeOnDemandShare}, m, nil)
			return
		}
	}
}
