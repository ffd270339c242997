package disruption

import (
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/move"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
)

// The pods that a cap holds take each replacement as soon as it is ready, and the cap allows no
// other. An operation that insisted on room for its own pods would never end.

// shedDivisor bounds the pods that an outdated node may leave without room: one in so many, rounded up.
const shedDivisor = 4

// capHoldsPods reports whether a cap keeps some pending pod from getting a node.
func (p *pass) capHoldsPods() bool {
	if p.lazyCapHoldsPods == nil {
		p.lazyCapHoldsPods = new(len(p.Pending) > 0 && len(p.Caps()) > 0 &&
			slices.ContainsFunc(p.scheduler().Place(scheduling.Request{Pods: p.Pending, Quick: true}).Unschedulable(), heldByCap))
	}
	return *p.lazyCapHoldsPods
}

func heldByCap(u model.Unschedulable) bool {
	_, held := u.HeldBy()
	return held
}

// leftByCap returns the pods that a placement leaves without a node, if only caps are to blame.
func (p *pass) leftByCap(placement scheduling.Placement) (pods []*model.Pod) {
	if len(p.Caps()) == 0 || placement.Complete() {
		return nil
	}
	for _, u := range placement.Unschedulable() {
		if !heldByCap(u) {
			return nil
		}
		pods = append(pods, u.Pods...)
	}
	return pods
}

// lostRoomAtCap reports whether an operation lacks room because held pods take its replacements.
// Further launches are then not allowed, or would only use up a consolidation's saving.
func (p *pass) lostRoomAtCap(op *operation, placement scheduling.Placement) bool {
	if len(op.replacements) == 0 {
		return false
	}
	taken := slices.ContainsFunc(op.replacements, func(n *node) bool { return !n.empty() || n.assigned > 0 })
	if placement.Complete() {
		return taken && op.Reason == model.NodeUnderutilized && p.capHoldsPods() && len(placement.Launches()) > 0
	}
	return len(p.leftByCap(placement)) > 0 && (taken || p.capHoldsPods())
}

// goesDespiteCap reports whether an operation that has lost its room removes its nodes all the same.
// Outdated nodes do, and others only if no workload is left worse off.
func (p *pass) goesDespiteCap(op *operation, placement scheduling.Placement) bool {
	pods := podsOf(op.nodes)
	return p.lostRoomAtCap(op, placement) && p.mayAllBePending(pods) &&
		(mustGo(op.Reason) || regainRoom(pods, podsOf(op.replacements)))
}

// shedAtCap plans a blocked move of one outdated node again, without the few pods that a cap leaves no
// room for. A full node's pods may not quite fit the forecast of its like, which is cautious. Unless the
// cap holds other pods already, the node waits instead.
func (p *pass) shedAtCap(planner *move.Planner, m *move.Move, skip func(*model.Node) bool) {
	for rest := *m; len(m.Nodes) == 1 && rest.Blocker.Reason != ""; {
		left := p.leftByCap(rest.Placement)
		shed := len(m.Pods) - len(rest.Pods) + len(left)
		if len(left) == 0 || shed == len(m.Pods) || (shed-1)*shedDivisor >= len(m.Pods) || !p.mayAllBePending(m.Pods) || !p.capHoldsPods() {
			return
		}
		rest.Blocker, rest.Pods = model.Cause{}, slices.DeleteFunc(slices.Clone(rest.Pods), func(pod *model.Pod) bool { return slices.Contains(left, pod) })
		if planner.Plan(&rest, skip); rest.Blocker.Reason == "" {
			rest.Pods = m.Pods
			*m = rest
		}
	}
}

// mayAllBePending reports whether PDBs allow the pods to be down at once.
func (p *pass) mayAllBePending(pods []*model.Pod) bool {
	down := map[*model.PDB]int{}
	for _, pod := range pods {
		for _, pdb := range p.pdbsOf(pod) {
			if down[pdb]++; down[pdb]+p.evictedByPDB[pdb] > pdb.Allowed {
				return false
			}
		}
	}
	return true
}

// regainRoom reports whether the pods that took a replacement are, for each of the pods that it was
// for, of the same workload or of a priority that it preempts.
func regainRoom(pods, takers []*model.Pod) bool {
	specs := map[*model.PodSpec]bool{}
	for _, taker := range takers {
		specs[taker.Spec] = true
	}
	for taker := range specs {
		if slices.ContainsFunc(pods, func(pod *model.Pod) bool {
			return pod.Spec.WorkloadID() != taker.WorkloadID() && pod.Spec.Priority <= taker.Priority
		}) {
			return false
		}
	}
	return len(takers) > 0
}

// staticReplacements returns the nodes that an operation's static pool has got since it started.
func (op *operation) staticReplacements() []*node {
	if pl := op.nodes[0].pool; pl != nil && pl.Replicas != nil && movesPods(op.Reason) {
		return filter(pl.nodes, func(n *node) bool { return op.Predates(n.Node) })
	}
	return nil
}

// yetToReplace returns how much more of a cap the operations' old nodes take than their replacements
// do, other than those in less. That much may still be launched, or may stay.
func (p *pass) yetToReplace(l *model.Limit, less map[*node]bool) (total int64) {
	byOperation := map[string]int64{}
	for _, n := range p.nodes {
		switch {
		case n.deleted, less[n]:
		case n.removedBy != "":
			byOperation[n.removedBy] += p.Share(l, n.Node)
		case n.Operation != "":
			byOperation[n.Operation] -= p.Share(l, n.Node)
		}
	}
	for _, share := range byOperation {
		total += max(0, share)
	}
	return total
}
