package planner

import (
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/model"
	"github.com/dovetail-autoscaler/dovetail/internal/planner/place"
)

// provision finds nodes for the pending pods, and for those about to be.
func provision(s *model.Snapshot) model.Plan {
	pods := slices.Concat(s.Pending, stranded(s), displaced(s))
	world := place.NewWorld(s, pods)
	placement := world.Place(place.Request{Pods: pods})

	fleet := fleetPrice(s.Nodes)
	plan := model.Plan{
		Launches:      placement.Launches(),
		Seats:         placement.Seats(),
		Unschedulable: placement.Unschedulable(),
		Notices:       placement.Notices(),
		Cost:          fleet + placement.Price(),
		LowerBound:    fleet + placement.LowerBound(),
	}
	showAddresses(s, world, placement, &plan)
	gate(s, &plan)
	open(s, world, &plan)
	if len(plan.Unschedulable) > 0 {
		for _, c := range s.Memory.Cooldowns {
			wakeAt(&plan, s.Now, c.Until)
		}
	}
	return plan
}

// displaced returns the pods on nodes that are being deleted whose successors
// will need room. They are planned together, before the first is evicted.
func displaced(s *model.Snapshot) []*model.Pod {
	var pods []*model.Pod
	for _, n := range s.Nodes {
		if n.Deleted.IsZero() {
			continue
		}
		for _, p := range n.Pods {
			if p.Movable() && p.Shape.Owner != model.OwnerNone {
				pods = append(pods, p)
			}
		}
	}
	return pods
}
