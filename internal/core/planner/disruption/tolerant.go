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
func (w *wave) returned(pod *model.Pod) bool {
	return drain.MayReturn(pod.Spec) && slices.ContainsFunc(w.nodeOf(pod).movable, func(other *model.Pod) bool {
		return other.Spec.WorkloadID() == pod.Spec.WorkloadID() && !other.Created.Before(w.Started.Truncate(time.Second))
	})
}

// unsteerable reports whether none of our taints has any effect on a pod.
func (p *pass) unsteerable(pod *model.Pod) bool {
	return p.shapeOf(pod).mayReturn && pod.Spec.Owner != model.OwnerNone && pod.Spec.Tolerates(drain.SoftTaint)
}

// leaveToDrain deletes the nodes that evictions would not empty, as far as the pace of their pods allows.
func (p *pass) leaveToDrain(w *wave) {
	pace := p.newPacer()
	var nodes []*node
	var going []*model.Pod
	for _, n := range filter(w.nodes, func(n *node) bool { return n.tolerated }) {
		pods := slices.DeleteFunc(slices.Clone(n.movable), func(pod *model.Pod) bool { return !p.evictable(pod) })
		trial := pace.clone()
		holds := func(pod *model.Pod) bool {
			returned := w.returned(pod)
			if !returned && !p.unsteerable(pod) {
				return true
			}
			// Only a PDB can keep the node for good. Without one, the most that can be done is one node at a time.
			alone := returned && len(nodes) == 0 && len(p.pdbsOf(pod)) == 0 && !pod.Protected(p.Now) && !p.recovering(p.shapeOf(pod).workload)
			return !trial.admits(pod) && !alone
		}
		if len(pods) > 0 && !slices.ContainsFunc(pods, holds) {
			pace, nodes, going = trial, append(nodes, n), append(going, pods...)
		}
	}
	p.remove(w, nodes)
	for _, pod := range going {
		if move := p.takeDown(w, pod); move.Kind != model.OwnerNone {
			p.relocate(move)
		}
	}
}

// onlyReturnedLeft reports whether waiting cannot help a wave: all that it has
// left has come back and is ready, and is more than a PDB lets go at once.
func (p *pass) onlyReturnedLeft(w *wave) bool {
	if !slices.ContainsFunc(w.nodes, func(n *node) bool { return n.tolerated }) {
		return false
	}
	mayYetGo := func(pod *model.Pod) bool {
		of := p.shapeOf(pod).workload
		return !w.returned(pod) || len(p.pdbsOf(pod)) == 0 || of.ready < of.replicas || p.recovering(of) || p.refusal(pod).Reason != ""
	}
	return !slices.ContainsFunc(w.nodes, func(n *node) bool {
		return outlastsProtection(n, w.Reason) || p.tooManyTolerate(n).Reason == "" || slices.ContainsFunc(n.movable, mayYetGo)
	})
}

// drawsPodsBack reports whether a wave has failed on a node with too many such
// pods. Only an empty new node then draws the scheduler more than it does.
func (p *pass) drawsPodsBack(n *node, reason model.Reason) bool {
	return n.tolerated && p.lastFailure(n, reason) > 0 && p.tooManyTolerate(n).Reason != ""
}

// tooManyTolerate returns the workload, if any, that could lose more pods with the node than it can spare.
func (p *pass) tooManyTolerate(n *node) model.Cause {
	if !n.tolerated {
		return model.Cause{}
	}
	counts := map[*workload]int{}
	pods := slices.DeleteFunc(slices.Clone(n.movable), func(pod *model.Pod) bool { return !p.unsteerable(pod) })
	for _, pod := range pods {
		counts[p.shapeOf(pod).workload]++
	}
	for _, pod := range pods {
		of := p.shapeOf(pod).workload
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
