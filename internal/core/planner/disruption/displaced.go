package disruption

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/drain"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/surge"
)

// drainPause is how long a drain may go without a pod leaving and still be
// taken to be under way.
const drainPause = 2 * time.Minute

// Displaced returns the pods whose successors will need room although no operation has planned
// for them, and the nodes that someone else is draining. A node's pods are planned together, not
// in the batches in which they leave.
//
// A cordon alone launches nothing: someone else's drain counts only while a pod is pending.
func Displaced(s *model.Snapshot) (pods []*model.Pod, draining []*model.Node) {
	return displaced(s, len(s.Pending) > 0)
}

// BeingReplaced returns the deleted nodes whose share of a cap new nodes may take already: those
// with a displaced pod, or with one that waits for its successor. Their drain might otherwise never end.
func BeingReplaced(s *model.Snapshot, displaced []*model.Pod) []*model.Node {
	if len(s.Caps()) == 0 {
		return nil
	}
	moving := map[*model.Pod]bool{}
	for _, pod := range displaced {
		moving[pod] = true
	}
	return slices.DeleteFunc(slices.Clone(s.Nodes), func(n *model.Node) bool {
		return n.Deleted.IsZero() || !slices.ContainsFunc(n.Pods, func(pod *model.Pod) bool { return moving[pod] || pod.Released != nil })
	})
}

func displaced(s *model.Snapshot, withDrains bool) (pods []*model.Pod, draining []*model.Node) {
	surging := surge.NewPlanner(s)
	for _, n := range s.Nodes {
		drained := withDrains && beingDrained(n, s.Now)
		if drained {
			draining = append(draining, n)
		}
		if !drained && n.Deleted.IsZero() {
			continue
		}
		for _, pod := range n.Pods {
			if pod.Movable() && pod.Spec.Owner != model.OwnerNone && permanentBlocker(surging, n, pod).Reason == "" && !plannedLater(surging, n, pod) {
				pods = append(pods, pod)
			}
		}
	}
	return pods, draining
}

// DrainBlocker returns what keeps an expired node from ever being emptied, if anything does.
func DrainBlocker(s *model.Snapshot, n *model.Node) (cause model.Cause) {
	surging := surge.NewPlanner(s)
	for _, pod := range slices.SortedFunc(slices.Values(n.Pods), model.ByAge) {
		if cause.Reason == "" && pod.Released == nil && drain.Drainable(pod, s.Now) {
			cause = permanentBlocker(surging, n, pod)
		}
	}
	return cause
}

// permanentBlocker returns what keeps a pod on an expired node for ever. Nothing is launched for
// such a pod, since it will have no successor. A node that was deleted for another reason, or
// whose capacity block ends, may lose its instance anyway, so its pods have no such blocker.
func permanentBlocker(surging *surge.Planner, n *model.Node, pod *model.Pod) model.Cause {
	expired := n.DeletedAtExpiry() && !isPrepaid(n)
	if !expired || !n.Deadline.IsZero() || !pod.Deleted.IsZero() || n.ReadySince.IsZero() {
		return model.Cause{}
	}
	if pod.DoNotDisrupt.Set && pod.DoNotDisrupt.For == 0 {
		return model.Cause{Reason: model.DoNotDisrupt, Subject: pod.NamespacedName()}
	}
	for _, pdb := range surging.PDBsOf(pod) {
		if pdb.NeverAllows && pod.Ready && !surging.Decide(pod, n, true).Holds() {
			return model.Cause{Reason: model.PDBBlocks, Key: pdb.Namespace + "/" + pdb.Name, Subject: pod.NamespacedName(), Have: 1}
		}
	}
	return model.Cause{}
}

// plannedLater reports whether a pod's successor is planned for only once it is pending: the pod
// is about to be released and will then keep it out of its zone, or waits after a failed surge.
func plannedLater(surging *surge.Planner, n *model.Node, pod *model.Pod) bool {
	constrains := surge.ConstrainsSuccessor(pod.Spec)
	if n.Deleted.IsZero() || !constrains && pod.FailedSurges.Last.IsZero() {
		return false
	}
	d := surging.Decide(pod, n, true)
	return constrains && d.Excluded == "" && d.Holds() || d.Cause.Reason == model.SuccessorNotReady
}

// beingDrained reports whether a node is cordoned and someone else is moving its pods.
func beingDrained(n *model.Node, now time.Time) bool {
	if !n.Deleted.IsZero() || n.HasTaint(model.TaintDisrupted) || !n.HasTaint(corev1.TaintNodeUnschedulable) {
		return false
	}
	return now.Before(n.QuietSince.Add(drainPause)) || slices.ContainsFunc(n.Pods, func(pod *model.Pod) bool {
		return pod.Spec.Owner != model.OwnerDaemonSet && !pod.Deleted.IsZero() && now.Before(pod.Deleted.Add(drainPause))
	})
}
