package disruption

import (
	"cmp"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/move"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
)

// shareTolerance is the part of its on-demand share that a pool may lack before pods are evicted
// to restore it. The next launches make up less than that.
const shareTolerance = 0.1

// restoreOnDemandShare starts an operation that replaces spot nodes of a pool that has too many.
func (p *pass) restoreOnDemandShare(pl *pool) {
	missing, total := p.scheduler().MissingOnDemand(pl.Pool, nil)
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
		m.Blocker = cmp.Or(m.Blocker, p.missesOnDemandShare(&operation{Operation: model.Operation{Reason: model.NodeOnDemandShare}, nodes: nodes}, m.Placement))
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

// missesOnDemandShare returns a cause if an operation, with its replacements and a placement of its
// pods, would lower an on-demand share to save money, or would not raise the one that it is for.
// That happens when on-demand launches fail and spot takes their place. A consolidation that has
// removed a node is finished, since the share that it began with is no longer known.
func (p *pass) missesOnDemandShare(op *operation, placement scheduling.Placement) model.Cause {
	replacements, pl := modelsOf(op.replacements), op.nodes[0].pool
	switch {
	case op.Reason == model.NodeUnderutilized && len(op.nodes) == len(op.Nodes):
		return p.moves.LowersOnDemandShare(placement, replacements)
	case op.Reason == model.NodeOnDemandShare && p.moves.OnDemandGain(pl.Pool, placement, replacements) < 1:
		return model.Cause{Reason: model.OnDemandShareUnmet, Pool: pl.Name, Figures: model.Figures{Required: pl.OnDemandShare}}
	default:
		return model.Cause{}
	}
}
