package planner

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/model"
	"github.com/dovetail-autoscaler/dovetail/internal/planner/place"
)

// kube-scheduler does not know the plan, and left alone it fills the first node
// that turns ready with whichever pods head its queue. So new nodes join behind
// a gate, and each is opened with its own pods nominated to it.

const (
	// gateDeadline bounds how long a gate stays, whatever the node's state.
	gateDeadline = 5 * time.Minute
	// siblingWait bounds how long a ready node waits for its daemons and for the
	// nodes launched with it.
	siblingWait = 10 * time.Second
)

var gateTaint = corev1.Taint{Key: model.TaintGate, Effect: corev1.TaintEffectNoSchedule}

// gate asks for gates where pods could end up on each other's nodes.
func gate(s *model.Snapshot, plan *model.Plan) {
	expected := len(plan.Launches)
	for _, seat := range plan.Seats {
		if seat.Node.Phase != model.Initialized {
			expected++
		}
	}
	for i := range plan.Launches {
		plan.Launches[i].Gated = expected > 1 && !s.Options.NoNomination
	}
}

// open lists the gated nodes whose time has come. Those that are ready open
// together: each opening makes the scheduler retry every pending pod, and a pod
// that it fails to place loses its nomination.
func open(s *model.Snapshot, world *place.World, plan *model.Plan) {
	seated := map[*model.Node][]*model.Pod{}
	siblings := false
	for _, seat := range plan.Seats {
		seated[seat.Node] = seat.Pods
		n := seat.Node
		siblings = siblings || n.Phase == model.Launching || !n.GatedSince.IsZero() && !readyForPods(world, n)
	}

	var ready, overdue []*model.Node
	waitedOut := false
	for _, n := range s.Nodes {
		switch {
		case n.GatedSince.IsZero():
		case s.Options.NoNomination || !n.Deleted.IsZero() || !s.Now.Before(n.GatedSince.Add(gateDeadline)) || gateHoldsUpStart(world, n):
			overdue = append(overdue, n)
		case n.ReadySince.IsZero() || n.Starting:
			wakeAt(plan, s.Now, n.GatedSince.Add(gateDeadline))
		default:
			ready = append(ready, n)
			until := latest(n.ReadySince, n.GatedSince).Add(siblingWait)
			waitedOut = waitedOut || !s.Now.Before(until) || len(seated[n]) == 0
			wakeAt(plan, s.Now, until)
		}
	}

	for _, n := range overdue {
		plan.Openings = append(plan.Openings, model.Opening{Node: n})
	}
	if len(ready) > 0 && (!siblings || waitedOut) {
		free := unnominated(s.Pending)
		for _, n := range ready {
			plan.Openings = append(plan.Openings, model.Opening{Node: n, Nominate: nominees(seated[n], free)})
		}
	}
	slices.SortFunc(plan.Openings, func(a, b model.Opening) int { return cmp.Compare(a.Node.ID(), b.Node.ID()) })
}

// readyForPods reports whether only the gate keeps a node's pods off it.
func readyForPods(world *place.World, n *model.Node) bool {
	passesGate := func(d *model.Shape) bool { return d.Tolerates(gateTaint) }
	return !n.ReadySince.IsZero() && !n.Starting && !slices.ContainsFunc(world.MissingDaemons(n), passesGate)
}

// gateHoldsUpStart reports whether the gate keeps off a daemon that the node
// may need to finish starting, such as the one that lifts a startup taint.
func gateHoldsUpStart(world *place.World, n *model.Node) bool {
	if !n.Starting || n.ReadySince.IsZero() {
		return false
	}
	return slices.ContainsFunc(world.MissingDaemons(n), func(d *model.Shape) bool { return !d.Tolerates(gateTaint) })
}

// nominees returns the seated pods that are pending, not yet nominated, and
// would not stand in each other's way.
func nominees(seated []*model.Pod, free map[*model.Pod]bool) []*model.Pod {
	count := map[*model.Shape]int{}
	return slices.DeleteFunc(slices.Clone(seated), func(p *model.Pod) bool {
		count[p.Shape]++
		return !free[p] || count[p.Shape] > p.Shape.MostNominees()
	})
}

func unnominated(pending []*model.Pod) map[*model.Pod]bool {
	free := make(map[*model.Pod]bool, len(pending))
	for _, p := range pending {
		free[p] = p.Nominated == ""
	}
	return free
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
