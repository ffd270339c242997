package autoscaler

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/disruption"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/drain"
	"github.com/dovetail-autoscaler/dovetail/internal/interval"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
)

func (a *Autoscaler) disrupt(_ *model.Snapshot, plan model.DisruptionPlan) time.Duration {
	d := plan
	if d.History != nil {
		a.remember(func(m *model.Memory) { m.Disruption = *d.History })
	}
	for _, drift := range d.Drifts {
		c := a.claimOf(drift.Node)
		if c.RemoveCondition(karpv1.ConditionDrifted); drift.Reason != "" {
			c.SetCondition(karpv1.ConditionDrifted, metav1.ConditionTrue, drift.Reason, "", a.Clock.Now())
		}
		a.Cluster.Changed(c.NodeClaim)
	}
	a.setTaint(drain.Taint, false, d.RemoveTaint...)
	a.setTaint(drain.SoftTaint, false, d.RemoveSoftTaint...)
	for _, removal := range d.Taint {
		a.setTaint(drain.Taint, true, removal.Node)
	}
	a.setTaint(drain.SoftTaint, true, d.SoftTaint...)
	a.buy(plan.Launches)
	var evicted []model.Eviction
	for _, eviction := range d.Evictions {
		if a.Cluster.Evict(a.podObject(eviction.Pod), scenario.Evicted) == nil {
			evicted = append(evicted, eviction)
		}
	}
	if len(evicted) > 0 {
		a.remember(func(m *model.Memory) { m.Disruption = disruption.Record(m.Disruption, evicted) })
	}
	a.remove(plan.Removals)
	a.tell("disrupt", disruptionNotices(&plan))
	if len(a.memory.Disruption.Operations) > 0 {
		return interval.BusyDisruptionRest
	}
	return interval.IdleDisruptionRest
}

func disruptionNotices(plan *model.DisruptionPlan) []notice {
	notices := noticesOf(plan.Notices)
	add := func(reason, prefix string, cause model.Cause) {
		notices = append(notices, notice{karpv1.KindNodeClaim, reason, prefix, cause}, notice{"Node", reason, prefix, cause})
	}
	for _, hold := range plan.Kept {
		add(hold.EventReason(), "", hold.Cause)
	}
	for _, report := range plan.Reports {
		if report.Event == model.OperationCancelled {
			add("DisruptionBlocked", "Removal called off: ", report.Cause)
		}
	}
	for _, removal := range plan.Outlook.Removals {
		if removal.Operation != "" {
			add("DisruptionStarted", string(removal.Cause.Reason)+": ", removal.Cause)
		}
	}
	for _, removal := range plan.Removals {
		add("DisruptionTerminating", string(removal.Cause.Reason)+": ", removal.Cause)
	}
	return notices
}

func (a *Autoscaler) setTaint(taint corev1.Taint, present bool, nodes ...*model.Node) {
	for _, n := range nodes {
		if node := a.nodeObject(n); node != nil && kube.SetTaint(node, taint, present) {
			a.Cluster.Changed(node)
		}
	}
}

func (a *Autoscaler) remove(removals []model.Removal) {
	for _, removal := range removals {
		c := a.claimOf(removal.Node)
		if !removal.Deadline.IsZero() {
			metav1.SetMetaDataAnnotation(&c.ObjectMeta, karpv1.AnnotationTerminationTimestamp, removal.Deadline.UTC().Format(time.RFC3339))
			a.Cluster.Changed(c.NodeClaim)
		}
		c.delete(string(removal.Cause.Reason))
	}
}

func (a *Autoscaler) relieve(_ *model.Snapshot, plan model.AddressPlan) time.Duration {
	relief, notices := &plan, noticesOf(plan.Notices)
	if relief.SuspectSubnets != nil {
		a.remember(func(m *model.Memory) { m.SuspectSubnets = relief.SuspectSubnets })
	}
	for _, closing := range relief.Taints {
		if node := a.nodeObject(closing.Node); node != nil {
			node.Spec.Taints = closing.To.On(node.Spec.Taints)
			a.Cluster.Changed(node)
		}
		notices = append(notices, notice{"Node", string(closing.Cause.Reason), "", closing.Cause})
	}
	for _, move := range relief.Evictions {
		_ = a.Cluster.Evict(a.podObject(move.Pod), scenario.Evicted) // No budget covers a pod that never started.
	}
	if relief.Recount {
		a.recount()
	}
	a.tell("addresses", notices)
	return interval.ReliefRest
}
