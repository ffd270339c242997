package planner

import (
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
)

// LowerBound returns a lower bound, in dollars an hour, on the whole fleet if the
// pools' nodes were bought afresh for the pods on them and those pending,
// whatever forbids moving them. Static pools and others' nodes stay as they are.
func LowerBound(s *model.Snapshot) float64 {
	elastic := map[string]bool{}
	for _, pool := range s.Pools {
		elastic[pool.Name] = pool.NotReady == nil && pool.Replicas == nil
	}
	request := scheduling.Request{Pods: slices.Clone(s.Pending)}
	var staying []*model.Node
	for _, n := range s.Nodes {
		if n.Claim == "" || !elastic[n.Pool] {
			staying = append(staying, n)
			continue
		}
		request.Leaving = append(request.Leaving, n)
		for _, pod := range n.Pods {
			if pod.Movable() {
				request.Pods = append(request.Pods, pod)
			}
		}
	}
	return fleetPrice(staying) + scheduling.NewScheduler(s, request.Pods).Place(request).LowerBound()
}
