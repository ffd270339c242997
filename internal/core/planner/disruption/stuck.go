package disruption

import (
	"cmp"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A wave that is stuck must not hold up other reasons. They may start beside it,
// and if it has the last of a budget, it is called off once one has a move to make.

// stuckAfter is how long an operation that makes no progress keeps other reasons waiting.
const stuckAfter = 2 * time.Minute

func (p *pass) stuck(op *model.Operation) bool { return p.reached(op.Since.Add(stuckAfter)) }

// urgency ranks the reasons for removing nodes.
func urgency(reason model.Reason) int {
	switch {
	case reason == model.NodeExpiring:
		return 2
	case budgetReason(reason) == model.NodeDrifted:
		return 1
	default:
		return 0
	}
}

// givesWay reports whether a wave would leave its place in the budgets to another reason.
func (p *pass) givesWay(op *operation, to model.Reason) bool {
	switch {
	case op.ended, op.Reason == to, !movesPods(op.Reason), !p.stuck(&op.Operation), p.acts(op):
		return false
	case op.Stage != model.StageEvicting:
		// Replacements that must be had may be slow to boot.
		return urgency(op.Reason) == 0 && urgency(to) > 0
	case slices.ContainsFunc(op.replacements, func(n *node) bool { return n.pool != nil && n.pool.exceedsWithAll() }):
		// Its replacements would be drained again.
		return to == model.NodeExpiring
	default:
		// Until successorWait has passed, it may only be keeping its pace.
		return urgency(to) > urgency(op.Reason) || p.reached(op.Since.Add(successorWait+controllerLag))
	}
}

// acts reports whether this step carries a wave further.
func (p *pass) acts(op *operation) bool {
	return slices.ContainsFunc(p.plan.Launches, func(l model.Launch) bool { return l.Operation == op.ID }) ||
		slices.ContainsFunc(p.plan.Removals, func(r model.Removal) bool { return r.Operation == op.ID }) ||
		slices.ContainsFunc(p.plan.Evictions, func(e model.Eviction) bool { return e.Move.Operation == op.ID })
}

// available returns the allowance for a reason or, if that is used up, what stuck waves would leave.
func (p *pass) available(pl *pool, reason model.Reason) int {
	if allowed := pl.allowance(reason); allowed > 0 {
		return allowed
	}
	free := pl.limits[budgetReason(reason)].nodes - pl.disrupted
	for _, op := range p.inTheWay(pl, reason) {
		free += len(filter(op.nodes, func(n *node) bool { return n.pool == pl && !n.ReadySince.IsZero() }))
	}
	return max(0, free)
}

func (p *pass) inTheWay(pl *pool, reason model.Reason) []*operation {
	return slices.DeleteFunc(slices.Clone(p.active), func(op *operation) bool { return !slices.Contains(op.Pools, pl.Name) || !p.givesWay(op, reason) })
}

// makeWay calls off the stuck waves whose place in the budgets an operation needs.
func (p *pass) makeWay(id string, reason model.Reason, nodes []*node) {
	var operations []*operation
	for _, pl := range p.pools {
		if slices.ContainsFunc(nodes, pl.owns) && pl.allowance(reason) == 0 {
			operations = append(operations, p.inTheWay(pl, reason)...)
		}
	}
	for _, op := range operations {
		if !op.ended {
			p.cancel(op, waitingFor(id))
			p.history.Operations = slices.DeleteFunc(p.history.Operations, func(stored model.Operation) bool { return stored.ID == op.ID })
			p.openBudgets()
		}
	}
}

// outdatedMeanwhile reports whether a stuck consolidation has a node that has since come to need replacing.
func (p *pass) outdatedMeanwhile(op *operation, n *node) bool {
	drifted := n.drift != "" && cmp.Or(n.DriftedSince, p.Now).After(op.Started)
	expiring := p.expiring(n) && n.Expires.Add(-n.lead()).After(op.Started)
	return (drifted || expiring) && p.givesWay(op, model.NodeDrifted) && urgency(op.Reason) == 0
}
