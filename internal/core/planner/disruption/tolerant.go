package disruption

import (
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/drain"
)

// No taint keeps a pod that tolerates them all off a node, and the emptier its
// node becomes the likelier its successor is to be bound there again. So a wave
// evicts such pods while that works, and then deletes the node with the last of
// them on it, at a moment when their workloads can spare them all.

// returned reports whether a pod of the same workload has been bound to the pod's node in spite of the wave's taint.
func (op *operation) returned(pod *model.Pod) bool {
	return drain.MayReturn(pod.Spec) && slices.ContainsFunc(op.nodeOf(pod).movable, func(other *model.Pod) bool {
		return other.Spec.WorkloadID() == pod.Spec.WorkloadID() && !other.Created.Before(op.Started.Truncate(time.Second))
	})
}

// toleratesBothTaints reports whether none of our taints has any effect on a pod.
func (p *pass) toleratesBothTaints(pod *model.Pod) bool {
	return p.specOf(pod).mayReturn && pod.Spec.Owner != model.OwnerNone && pod.Spec.Tolerates(drain.SoftTaint)
}

// leaveToDrain deletes the nodes that evictions would not empty, as far as the pace of their pods allows.
func (p *pass) leaveToDrain(op *operation) {
	pace := p.newPacer()
	var nodes []*node
	var going []*model.Pod
	for _, n := range filter(op.nodes, func(n *node) bool { return n.hasTolerantPods }) {
		pods := slices.DeleteFunc(slices.Clone(n.movable), func(pod *model.Pod) bool { return !p.evictable(pod) })
		trial := pace.clone()
		keepsNode := func(pod *model.Pod) bool {
			returned := op.returned(pod)
			if !returned && !p.toleratesBothTaints(pod) {
				return true
			}
			// Only a PDB can keep the node for good. Without one, the most that can be done is one node at a time.
			alone := returned && len(nodes) == 0 && len(p.pdbsOf(pod)) == 0 && !pod.Protected(p.Now) && !p.recovering(p.specOf(pod).workload)
			return !trial.admits(pod) && !alone
		}
		if len(pods) > 0 && !slices.ContainsFunc(pods, keepsNode) {
			pace, nodes, going = trial, append(nodes, n), append(going, pods...)
		}
	}
	p.remove(op, nodes)
	for _, pod := range going {
		if move := p.countEviction(op, pod); move.Kind != model.OwnerNone {
			p.relocate(move)
		}
	}
}

// onlyReturnedLeft reports whether waiting cannot help a wave: all that it has
// left has come back and is ready, and is more than a PDB lets go at once.
func (p *pass) onlyReturnedLeft(op *operation) bool {
	if !slices.ContainsFunc(op.nodes, func(n *node) bool { return n.hasTolerantPods }) {
		return false
	}
	mayYetGo := func(pod *model.Pod) bool {
		of := p.specOf(pod).workload
		return !op.returned(pod) || len(p.pdbsOf(pod)) == 0 || of.ready < of.replicas || p.recovering(of) || p.pdbBlocker(pod).Reason != ""
	}
	return !slices.ContainsFunc(op.nodes, func(n *node) bool {
		return outlastsProtection(n, op.Reason) || p.tooManyTolerate(n).Reason == "" || slices.ContainsFunc(n.movable, mayYetGo)
	})
}

// needsEmptyReplacements reports whether a wave has failed on a node with too many such
// pods. Only an empty new node then draws the scheduler more than it does.
func (p *pass) needsEmptyReplacements(n *node, reason model.Reason) bool {
	return n.hasTolerantPods && p.lastFailure(n, reason) > 0 && p.tooManyTolerate(n).Reason != ""
}

// tooManyTolerate returns the workload, if any, that could lose more pods with the node than it can spare.
func (p *pass) tooManyTolerate(n *node) model.Cause {
	if !n.hasTolerantPods {
		return model.Cause{}
	}
	counts := map[*workload]int{}
	pods := slices.DeleteFunc(slices.Clone(n.movable), func(pod *model.Pod) bool { return !p.toleratesBothTaints(pod) })
	for _, pod := range pods {
		counts[p.specOf(pod).workload]++
	}
	for _, pod := range pods {
		of := p.specOf(pod).workload
		most := of.pace()
		if pdbs := p.pdbsOf(pod); len(pdbs) > 0 {
			most = pdbs[0].Allowed
		}
		if counts[of] > max(1, most) {
			return model.Cause{Reason: model.ToleratesDisruption, Subject: pod.Spec.Workload, Have: int64(counts[of]), Limit: int64(most)}
		}
	}
	return model.Cause{}
}
