package disruption

import (
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
)

// The pods that a cap holds take each replacement as soon as it is ready, and the cap allows no
// other. An operation that insisted on room for its own pods would never end.

// lostRoomAtCap reports whether an operation lacks room only because other pods take its
// replacements, and a cap allows no more.
func lostRoomAtCap(op *operation, placement scheduling.Placement) bool {
	return slices.ContainsFunc(op.replacements, func(n *node) bool { return !n.empty() || n.assigned > 0 }) && !placement.Complete() &&
		!slices.ContainsFunc(placement.Unschedulable(), func(u model.Unschedulable) bool { _, held := u.HeldBy(); return !held })
}

// goesDespiteCap reports whether an operation that has lost its room removes its nodes all the same.
// PDBs must allow all their pods to be pending at once. Outdated nodes then go, and others only if
// no workload is left worse off.
func (p *pass) goesDespiteCap(op *operation, placement scheduling.Placement) bool {
	if !lostRoomAtCap(op, placement) {
		return false
	}
	pods, down := podsOf(op.nodes), map[*model.PDB]int{}
	for _, pod := range pods {
		for _, pdb := range p.pdbsOf(pod) {
			if down[pdb]++; down[pdb]+p.evictedByPDB[pdb] > pdb.Allowed {
				return false
			}
		}
	}
	return budgetReason(op.Reason) == model.NodeDrifted || regainRoom(pods, podsOf(op.replacements))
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
