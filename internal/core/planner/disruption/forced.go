package disruption

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/health"
)

// A fault is a node condition that calls for repair once it has lasted.
type fault struct {
	kind   corev1.NodeConditionType
	status corev1.ConditionStatus
	after  time.Duration
}

// faults are Karpenter's: the kubelet's, and those of EKS's node monitoring agent.
var faults = []fault{
	{corev1.NodeReady, corev1.ConditionFalse, 30 * time.Minute},
	{corev1.NodeReady, corev1.ConditionUnknown, 30 * time.Minute},
	{"AcceleratedHardwareReady", corev1.ConditionFalse, 10 * time.Minute},
	{"StorageReady", corev1.ConditionFalse, 30 * time.Minute},
	{"NetworkingReady", corev1.ConditionFalse, 30 * time.Minute},
	{"KernelReady", corev1.ConditionFalse, 30 * time.Minute},
	{"ContainerRuntimeReady", corev1.ConditionFalse, 30 * time.Minute},
}

// removeByForce removes the nodes that no budget or annotation protects.
func (p *pass) removeByForce() {
	for _, n := range p.nodes {
		if !n.deleted && !n.Expires.IsZero() && p.reached(n.Expires) {
			p.forceRemoval(n, model.Removal{Cause: model.Cause{Reason: model.NodeExpired}})
		}
	}
	if !p.Options.NodeRepair {
		return
	}
	for _, pl := range p.pools {
		p.repair(pl.nodes, len(pl.nodes))
	}
	p.repair(filter(p.nodes, func(n *node) bool { return n.pool == nil }), len(p.Nodes))
}

func (p *pass) repair(nodes []*node, among int) {
	unhealthy := filter(nodes, func(n *node) bool { f, _ := firstFault(n); return f != nil })
	most := health.MostFailing(among)
	for _, n := range unhealthy {
		f, due := firstFault(n)
		switch {
		case !p.reached(due), n.deleted && !n.Deadline.IsZero() && !n.Deadline.After(p.Now):
		case len(unhealthy) > most:
			n.keep(model.Cause{Reason: model.RepairPaused, Have: int64(len(unhealthy)), Limit: int64(most)})
		case n.deleted && n.Deleted.IsZero(): // it expired in this step; the next step gives its drain a deadline
		default:
			cause := model.Cause{Reason: model.NodeUnhealthy, Key: string(f.kind), Subject: string(f.status), Have: int64(f.after / time.Minute)}
			p.forceRemoval(n, model.Removal{Cause: cause, Deadline: p.Now})
		}
	}
}

// firstFault returns the fault of an initialised node that falls due first, and when.
func firstFault(n *node) (first *fault, due time.Time) {
	if n.Phase != model.Initialized {
		return nil, due
	}
	for _, c := range n.Conditions {
		i := slices.IndexFunc(faults, func(f fault) bool { return f.kind == c.Type && f.status == c.Status })
		if i < 0 {
			continue
		}
		if at := c.LastTransitionTime.Add(faults[i].after); first == nil || at.Before(due) {
			first, due = &faults[i], at
		}
	}
	return first, due
}

func (p *pass) forceRemoval(n *node, removal model.Removal) {
	n.deleted = true
	removal.Node, removal.Cause.Pool, removal.Cause.Figures.Use = n.Node, n.Pool, n.use
	p.plan.Removals = append(p.plan.Removals, removal)
	p.plan.Outlook.Removals = append(p.plan.Outlook.Removals, removal)
}
