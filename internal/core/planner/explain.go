package planner

import (
	"cmp"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/disruption"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/health"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
)

// A FilterResult counts the offerings of one pool that each rule rules out for a pod.
type FilterResult = scheduling.FilterResult

// Filter tells which of each pool's offerings could run a pod, and what rules out the
// others. For a running pod, home is its node, which is taken to be gone.
func Filter(s *model.Snapshot, pod *model.Pod, home *model.Node) []FilterResult {
	s = health.Examine(s).Corrected()
	request := scheduling.Request{Pods: s.Pending}
	if home != nil {
		request.Pods = []*model.Pod{pod}
		request.Leaving = slices.DeleteFunc(slices.Clone(s.Nodes), func(n *model.Node) bool { return n.ID() != home.ID() })
		request.Replaces = request.Leaving
	}
	return scheduling.NewScheduler(s, request.Pods).Place(request).Filter(pod)
}

// Blockers lists all that keeps a node or, if it goes, all that its drain waits for. The list
// begins with first, unless that is the zero Cause. It takes as long as a plan does.
func (p *Preview) Blockers(n *model.Node, first model.Cause) []model.Cause {
	if n.Claim == "" {
		return nil
	}
	s := *cmp.Or(p.planned, p.Snapshot)
	s.Memory.Disruption.Target.NextSearch = time.Time{} // as for the preview's own plan
	return disruption.Blockers(forDisruption(&s), n.Claim, first)
}

// A BudgetWindow is a stretch of time in which a pool's budgets allow the same.
type BudgetWindow = disruption.Window

// BudgetCalendar returns what a pool's budgets allow over the next week, at the pool's present size.
func BudgetCalendar(s *model.Snapshot, pool *model.Pool) []BudgetWindow {
	return disruption.Calendar(s, pool)
}

// UnknownCNIs returns a notice for each pool whose network plugin is not recognised.
func UnknownCNIs(s *model.Snapshot) []model.Notice {
	return scheduling.NewScheduler(s, nil).Addresses().UnknownCNIs()
}
