package disruption

import (
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/drain"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/health"
)

// An unhealthy node is replaced by an operation, as a drifted one is. But its kubelet may be dead,
// so the operation evicts nothing itself: once the replacements are ready it deletes the node,
// whose drain respects PDBs and do-not-disrupt until the fault's grace has run out.

// findUnhealthy finds the nodes that are due for repair, and deals with those that get no operation.
func (p *pass) findUnhealthy() {
	if !p.Options.NodeRepair {
		return
	}
	for _, pl := range p.pools {
		p.checkHealth(pl.nodes, len(pl.nodes))
	}
	if p.Options.LegacyRepair {
		p.checkHealth(filter(p.nodes, func(n *node) bool { return n.pool == nil }), len(p.Nodes))
	}
}

func (p *pass) checkHealth(nodes []*node, among int) {
	unhealthy, most := filter(nodes, p.findFault), health.MostFailing(among)
	for _, n := range unhealthy {
		switch {
		case n.fault == nil:
		case len(unhealthy) > most:
			// The node may still go for another reason: drift may be what ends the fault.
			n.replaceBlocker = model.Cause{Reason: model.RepairPaused, Have: int64(len(unhealthy)), Limit: int64(most)}
		case p.Options.LegacyRepair:
			p.removeBy(n, p.Now)
		case n.deleted && p.annotation(n, model.NodeUnhealthy).Reason == "" && !n.pool.frozen(model.NodeUnhealthy):
			// Its drain might never end. This also makes up for a crash between an operation's
			// deleting the node and setting the deadline.
			p.removeBy(n, p.Now.Add(n.fault.grace))
		}
	}
}

// removeBy deletes an unhealthy node, or cuts its drain short.
func (p *pass) removeBy(n *node, deadline time.Time) {
	switch {
	case n.deleted && !n.Deadline.IsZero() && !n.Deadline.After(deadline):
	case n.deleted && n.Deleted.IsZero(): // it expired in this step; the next step gives its drain a deadline
	default:
		removal := model.Removal{Deadline: deadline}
		n.fault.describe(&removal.Cause)
		p.forceRemoval(n, removal)
	}
}

// repair starts to replace each pool's unhealthy nodes.
func (p *pass) repair() {
	if !p.Options.RepairsByChoice() {
		return
	}
	unhealthy := filter(p.nodes, func(n *node) bool { return n.fault != nil && n.staying() })
	slices.SortStableFunc(unhealthy, func(a, b *node) int { return a.fault.due.Compare(b.fault.due) })
	for _, pl := range p.pools {
		wanted := filter(unhealthy, func(n *node) bool { return n.pool == pl && n.selectable() && n.replaceBlocker.Reason == "" })
		p.replace(pl, wanted, model.NodeUnhealthy, unhealthy)
	}
}

// awaitsOrphans reports whether a repair keeps an empty replacement for pods that no snapshot shows.
// The pods of a dead kubelet outlive their Node, and a StatefulSet makes no successor until they are gone.
func (p *pass) awaitsOrphans(op *operation) bool {
	return op.Reason == model.NodeUnhealthy && slices.ContainsFunc(op.replacements, (*node).empty) && !p.goneFor(op, drain.OrphanLife+controllerLag)
}

// needsRepair reports whether an operation should replace a node for its health.
func (p *pass) needsRepair(n *node) bool { return n.fault != nil && p.Options.RepairsByChoice() }

// holdsUpRepair reports whether what keeps a node busy also delays its repair. A node that is
// broken may never finish starting, and should get no more pods.
func holdsUpRepair(busy model.Cause) bool {
	return busy.Reason == model.Surging || busy.Reason == model.WaitingTurn
}
