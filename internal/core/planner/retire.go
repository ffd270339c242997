package planner

import (
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/disruption"
)

// retire takes one step of disruption, and prices the fleet that the waves under way will leave.
func retire(s *model.Snapshot) model.DisruptionPlan {
	plan := disruption.Step(s)
	held := map[*model.Node]bool{}
	for _, hold := range plan.Kept {
		held[hold.Node] = true
	}
	pools := map[string]bool{}
	for _, pool := range s.Pools {
		pools[pool.Name] = true
	}
	plan.Cost = fleetPrice(slices.DeleteFunc(slices.Clone(s.Nodes), func(n *model.Node) bool { return pools[n.Pool] && !held[n] }))
	for _, l := range plan.Outlook.Launches {
		plan.Cost += l.Price()
	}
	return plan
}
