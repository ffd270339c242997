package planner

import (
	"cmp"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/model"
)

// removeEmpty removes the nodes that have run only daemons for their pool's
// quiet time, and that no pending pod is about to take.
func removeEmpty(s *model.Snapshot) model.Plan {
	var plan model.Plan
	awaited := map[*model.Node]bool{}
	for _, seat := range provision(s).Seats {
		awaited[seat.Node] = true
	}
	quiet := map[string]model.DisruptionPolicy{}
	for _, p := range s.Pools {
		quiet[p.Name] = p.Disruption
	}
	for _, n := range s.Nodes {
		policy, owned := quiet[n.Pool]
		if !owned || n.Claim == "" || n.Phase != model.Initialized || !n.Deleted.IsZero() || n.DoNotDisrupt || awaited[n] ||
			policy.ConsolidateAfter == model.Never || slices.ContainsFunc(n.Pods, (*model.Pod).Movable) {
			continue
		}
		if due := n.QuietSince.Add(policy.ConsolidateAfter); due.After(s.Now) {
			wakeAt(&plan, s.Now, due)
			continue
		}
		plan.Removals = append(plan.Removals, model.Removal{Node: n, Cause: model.Cause{Reason: model.NodeEmpty, Pool: n.Pool}})
	}
	slices.SortFunc(plan.Removals, func(a, b model.Removal) int { return cmp.Compare(a.Node.ID(), b.Node.ID()) })
	return plan
}
