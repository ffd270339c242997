package planner

import (
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/health"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
)

// Filter tells how each pool's offerings fare against a pod. One that runs is
// judged as if its node, given as home, were gone.
func Filter(s *model.Snapshot, pod *model.Pod, home *model.Node) []scheduling.FilterResult {
	s = health.Examine(s).Corrected()
	request := scheduling.Request{Pods: s.Pending}
	if home != nil {
		request.Pods = []*model.Pod{pod}
		request.Leaving = slices.DeleteFunc(slices.Clone(s.Nodes), func(n *model.Node) bool { return n.ID() != home.ID() })
	}
	return scheduling.NewScheduler(s, request.Pods).Place(request).Filter(pod)
}
