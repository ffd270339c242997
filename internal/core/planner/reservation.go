package planner

import (
	"cmp"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
)

// Nominations cannot hold pods that must spread to their plan. kube-scheduler
// counts a node's other nominees towards a pod's skew, and takes the nomination
// from a pod that it tries before its turn. So where such pods are planned, the
// gate stays, with the claim's name as its value, and each pod is given a
// toleration for its own node alone. A pod that is tried too early then waits.

// reservedWait bounds how long reserved nodes wait for their pods, once all are there.
const reservedWait = 30 * time.Second

// A reservations decides which gated nodes are reserved, and for which pods.
type reservations struct {
	// assigned holds the pods of each node, and free those that may be pointed at one.
	assigned map[*model.Node][]*model.Pod
	free     map[*model.Pod]bool
	// spreading holds the shapes that must spread and wait for a node that is not open.
	spreading []*model.PodSpec
	// lastReserved is when the last node with pods to wait for was reserved, or
	// the gates' deadline from now if one is still to come.
	lastReserved time.Time
}

func newReservations(s *model.Snapshot, scheduler *scheduling.Scheduler, assignments []model.Assignment) *reservations {
	r := &reservations{assigned: map[*model.Node][]*model.Pod{}, free: unnominated(s.Pending, scheduler.Nominations().Stale)}
	for _, assignment := range assignments {
		n := assignment.Node
		r.assigned[n] = assignment.Pods
		for _, p := range assignment.Pods {
			if n.Phase == model.Initialized && !hasOpeningTaint(n) || !r.free[p] || !p.Spec.MustSpread() {
				continue
			}
			if !slices.Contains(r.spreading, p.Spec) {
				r.spreading = append(r.spreading, p.Spec)
			}
			r.lastReserved = latest(r.lastReserved, cmp.Or(n.ReservedSince, s.Now.Add(openingDeadline)))
		}
	}
	if len(r.spreading) > 0 {
		r.assigned = inQueueOrder(assignments, r.free)
	}
	return r
}

// wanted reports whether a node has pods to come, and room that a spreading pod might take.
func (r *reservations) wanted(n *model.Node) bool {
	return len(r.assigned[n]) > 0 && slices.ContainsFunc(r.spreading, func(spec *model.PodSpec) bool {
		_, barred := spec.Untolerated(n.Taints)
		return !barred
	})
}

// reservedUntil returns when a reserved node opens. One that has its pods waits a
// little for the others, whose pods might otherwise stray into its spare room.
func (r *reservations) reservedUntil(n *model.Node) time.Time {
	switch {
	case slices.ContainsFunc(r.assigned[n], func(p *model.Pod) bool { return r.free[p] }):
		return latest(n.ReservedSince, r.lastReserved).Add(reservedWait)
	case len(r.spreading) > 0:
		return n.ReservedSince.Add(reservedWait)
	default:
		return time.Time{}
	}
}

func (r *reservations) opening(n *model.Node) model.Opening {
	return model.Opening{Node: n, Nominate: nominees(r.assigned[n], r.free)}
}

// reserve adds to the plan what is missing from a node's reservation.
func (r *reservations) reserve(n *model.Node, plan *model.ProvisionPlan) {
	missing := slices.DeleteFunc(slices.Clone(r.assigned[n]), func(p *model.Pod) bool { return !r.free[p] || p.ReservedOn == n.Claim })
	if len(missing) > 0 || n.ReservedSince.IsZero() {
		plan.Reservations = append(plan.Reservations, model.NodeReservation{Opening: r.opening(n), Tolerate: missing})
	}
}

// A slot is a seat for one pod.
type slot struct {
	node *model.Node
	// onNode and inZone count the slots of its shape that come before it there.
	onNode, inZone int
}

// inQueueOrder hands the seats out again among pods of one shape. A pod keeps a
// node that is reserved for it. The others take turns by zone and by node, the
// oldest first, so that few are tried before their spread allows them.
func inQueueOrder(assignments []model.Assignment, free map[*model.Pod]bool) map[*model.Node][]*model.Pod {
	type claimOf struct {
		claim string
		shape *model.PodSpec
	}
	assigned := map[*model.Node][]*model.Pod{}
	var specs []*model.PodSpec
	slots, pods := map[*model.PodSpec][]slot{}, map[*model.PodSpec][]*model.Pod{}
	reserved := map[claimOf][]*model.Pod{}
	for _, assignment := range assignments {
		onNode := map[*model.PodSpec]int{}
		for _, p := range assignment.Pods {
			if !free[p] {
				assigned[assignment.Node] = append(assigned[assignment.Node], p)
				continue
			}
			if slots[p.Spec] == nil {
				specs = append(specs, p.Spec)
			}
			slots[p.Spec] = append(slots[p.Spec], slot{node: assignment.Node, onNode: onNode[p.Spec]})
			onNode[p.Spec]++
			pods[p.Spec] = append(pods[p.Spec], p)
			if p.ReservedOn != "" {
				reserved[claimOf{p.ReservedOn, p.Spec}] = append(reserved[claimOf{p.ReservedOn, p.Spec}], p)
			}
		}
	}
	for _, spec := range specs {
		kept := map[*model.Pod]bool{}
		open := slices.DeleteFunc(inTurns(slots[spec]), func(s slot) bool {
			key := claimOf{s.node.Claim, spec}
			if len(reserved[key]) == 0 {
				return false
			}
			p := reserved[key][0]
			assigned[s.node], reserved[key], kept[p] = append(assigned[s.node], p), reserved[key][1:], true
			return true
		})
		rest := slices.DeleteFunc(pods[spec], func(p *model.Pod) bool { return kept[p] })
		slices.SortFunc(rest, model.ByAge)
		for i, s := range open {
			assigned[s.node] = append(assigned[s.node], rest[i])
		}
	}
	return assigned
}

// inTurns sorts one shape's slots so that zones, and the nodes in each, alternate.
func inTurns(slots []slot) []slot {
	slices.SortStableFunc(slots, func(a, b slot) int { return cmp.Compare(a.onNode, b.onNode) })
	inZone := map[string]int{}
	for i, s := range slots {
		slots[i].inZone = inZone[s.node.Zone()]
		inZone[s.node.Zone()]++
	}
	slices.SortStableFunc(slots, func(a, b slot) int { return cmp.Compare(a.inZone, b.inZone) })
	return slots
}
