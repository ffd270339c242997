package planner

import (
	"slices"
	"strings"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
)

// A CapacityBuffer's spare pods exist only in snapshots. They take the room
// that real pods leave, anew in each decision, so a real pod never waits for one.

// holdSpareRoom adds to a plan for real pods the nodes that the buffers lack.
func holdSpareRoom(s *model.Snapshot, plan *model.ProvisionPlan) {
	if len(s.BufferPods) == 0 {
		return
	}
	request := scheduling.Request{Pods: s.BufferPods, SkipNode: isLeaving}
	// Nodes that are about to be asked for may leave room enough.
	waiting := len(plan.Launches) > 0 || slices.ContainsFunc(s.Memory.Disruption.Operations, func(op model.Operation) bool {
		return op.Stage != model.StageEvicting
	})
	if waiting {
		request.AllowLaunch = buyNothing
	}
	placement := scheduling.NewScheduler(occupied(s, plan.Assignments), s.BufferPods).Place(request)
	plan.BufferPodsPlaced = map[string]int{}
	for _, seat := range placement.Assignments() {
		for _, pod := range seat.Pods {
			if seat.Node.Phase == model.Initialized {
				plan.BufferPodsPlaced[pod.Spec.Workload]++
			}
		}
	}
	if !waiting {
		plan.Launches = placement.Launches()
		plan.Unschedulable = append(plan.Unschedulable, placement.Unschedulable()...)
		plan.Cost += placement.Price()
		plan.LowerBound += placement.LowerBound()
	}
}

// tellBuffers turns the spare pods that got no node into notices on their buffers.
func tellBuffers(s *model.Snapshot, plan *model.ProvisionPlan) {
	plan.Unschedulable = slices.DeleteFunc(plan.Unschedulable, func(u model.Unschedulable) bool {
		shape := u.Pods[0].Spec
		if shape.Owner != model.OwnerBuffer {
			return false
		}
		name := strings.Replace(shape.Workload, model.BufferPrefix, "", 1)
		plan.Notices = append(plan.Notices, model.Notice{Kind: string(model.OwnerBuffer), Name: name, Warning: true, Cause: u.Cause})
		requeueBy(&plan.RequeueAt, s.Now, u.Cause.Until)
		return true
	})
}

// withSpareSeated shows the spare pods as running, so that disruption leaves them
// room. None sits on a node that is tainted to go, so none is ever evicted.
func withSpareSeated(s *model.Snapshot) *model.Snapshot {
	if len(s.BufferPods) == 0 {
		return s
	}
	return occupied(s, scheduling.NewScheduler(s, s.BufferPods).Place(scheduling.Request{Pods: s.BufferPods, SkipNode: isLeaving, AllowLaunch: buyNothing}).Assignments())
}

// occupied returns the snapshot with the seats taken.
func occupied(s *model.Snapshot, seats []model.Assignment) *model.Snapshot {
	guests := make(map[string][]*model.Pod, len(seats))
	for _, seat := range seats {
		guests[seat.Node.ID()] = seat.Pods
	}
	next := *s
	next.Nodes = slices.Clone(s.Nodes)
	for i, n := range next.Nodes {
		if pods := guests[n.ID()]; len(pods) > 0 {
			taken := *n
			taken.Pods = slices.Concat(n.Pods, pods)
			next.Nodes[i] = &taken
		}
	}
	return &next
}

func isLeaving(n *model.Node) bool { return n.HasTaint(model.TaintDisrupted) }

func buyNothing(*model.Pool, model.Choice) bool { return false }
