package disruption

import (
	"cmp"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/steering"
)

// steer marks the leaving nodes that consolidation may remove, and their pods.
func (p *pass) steer() {
	var leaving []*model.Node
	for _, l := range p.history.Target.Leaving {
		n := p.byClaim[l.Claim]
		mayGo := n.staying() && !n.pool.frozen(model.NodeUnderutilized) && cmp.Or(forbidden(n), p.protection(n, model.NodeUnderutilized)).Reason == ""
		if mayGo && !p.Options.NoSteering && n.pool.Disruption.Policy != model.WhenEmpty && takesPods(n.Node) {
			leaving = append(leaving, n.Node)
		}
	}
	if len(leaving) > 0 {
		open := filter(p.nodes, func(n *node) bool { return n.staying() && takesPods(n.Node) })
		for _, n := range steering.Nodes(leaving, modelsOf(open)) {
			p.nodeOf[n].steered = true
		}
	}
	p.plan.DeletionCosts = steering.DeletionCosts(p.Snapshot, leaving)
}
