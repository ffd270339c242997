package autoscaler

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclaim/openingtaint"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/interval"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
)

// A batch is the window in which pending pods gather. The zero value is closed.
type batch struct{ opened, last time.Time }

func (a *Autoscaler) notePod(pod *corev1.Pod, gone bool) {
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == "DaemonSet" {
		a.notePodOnClaim(pod, false)
		return
	}
	occupies := !gone && pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil
	a.notePodOnClaim(pod, track(a.occupying, pod, occupies))

	waits := !gone && pod.Spec.NodeName == ""
	tried := waits && len(pod.Status.Conditions) > 0
	if track(a.unplaced, pod, tried) && tried && a.batch.opened.IsZero() {
		a.batch = batch{a.Clock.Now(), a.Clock.Now()}
	} else if waits && !tried && snapshot.IsForDefaultScheduler(pod) {
		a.batch.last = a.Clock.Now()
	}
}

// track keeps a pod in a set or out of it, and reports whether that is news.
func track(set map[*corev1.Pod]bool, pod *corev1.Pod, in bool) bool {
	was := set[pod]
	if set[pod] = in; !in {
		delete(set, pod)
	}
	return was != in
}

// gathering reports whether a batch is open, and has the loop woken when it ends.
func (a *Autoscaler) gathering() bool {
	if a.batch.opened.IsZero() {
		return false
	}
	end := slices.MinFunc([]time.Time{a.batch.last.Add(a.Settings.BatchIdle), a.batch.opened.Add(a.Settings.BatchMax)}, time.Time.Compare)
	if !end.After(a.Clock.Now()) {
		a.batch = batch{}
		return false
	}
	if l := a.loops[0]; l.wake.IsZero() || end.Before(l.wake) {
		l.wake = end
	}
	return true
}

func (a *Autoscaler) provision(s *model.Snapshot, plan model.ProvisionPlan) time.Duration {
	if plan.Observations != nil {
		a.remember(func(m *model.Memory) { m.Observations = *plan.Observations })
	}
	for _, pod := range plan.StaleNominations {
		a.Cluster.Nominate(a.podObject(pod), "")
	}
	for _, n := range plan.Cordons {
		a.editGate(n, openingtaint.Cordon)
	}
	a.reserve(plan.Reservations)
	a.open(plan.Openings)
	for _, removal := range plan.Removals {
		a.Cluster.Record(a.claimOf(removal.Node), karpv1.KindNodeClaim, string(removal.Cause.Reason), removal.Cause.Message())
	}
	a.remove(plan.Removals)
	if a.gathering() {
		return interval.ProvisionRest
	}
	a.buy(plan.Launches)
	notices := noticesOf(slices.Concat(plan.Notices, s.Notices))
	for _, u := range plan.Unschedulable {
		notices = append(notices, notice{"Pod", "FailedScheduling", "", u.Cause})
	}
	a.tell("provision", notices)
	return interval.ProvisionRest
}

func (a *Autoscaler) open(openings []model.Opening) {
	for _, opening := range openings {
		for _, pod := range opening.Nominate {
			a.Cluster.Nominate(a.podObject(pod), opening.Node.Name)
		}
		a.editGate(opening.Node, openingtaint.Open)
	}
}

func (a *Autoscaler) reserve(reservations []model.NodeReservation) {
	for _, r := range reservations {
		for _, pod := range r.Tolerate {
			a.Cluster.Tolerate(a.podObject(pod), openingtaint.Toleration(r.Node.Claim))
		}
		if r.Node.ReservedSince.IsZero() {
			a.editGate(r.Node, func(node *corev1.Node) { openingtaint.Reserve(node, r.Node.Claim, a.Cluster.Stamp().Time) })
		}
	}
}

func (a *Autoscaler) editGate(n *model.Node, change func(*corev1.Node)) {
	node := a.nodeObject(n)
	change(node)
	a.Cluster.Changed(node)
}

func (a *Autoscaler) buy(launches []model.Launch) {
	for _, launch := range launches {
		object := snapshot.NewClaim(kube.Get[*karpv1.NodePool](a.Cluster, karpv1.KindNodePool, "", launch.Pool), launch)
		object.Kind, object.APIVersion = karpv1.KindNodeClaim, karpv1.GroupVersion.String()
		a.Cluster.Create(object)
	}
}

// A plan is applied in the instant of its snapshot, so the objects in it exist
// unless applying it has removed them.

func (a *Autoscaler) podObject(pod *model.Pod) *corev1.Pod {
	return kube.Get[*corev1.Pod](a.Cluster, "Pod", pod.Namespace, pod.Name)
}

func (a *Autoscaler) nodeObject(node *model.Node) *corev1.Node {
	return kube.Get[*corev1.Node](a.Cluster, "Node", "", node.Name)
}

func (a *Autoscaler) claimOf(node *model.Node) *claim {
	return a.claims[kube.Get[*karpv1.NodeClaim](a.Cluster, karpv1.KindNodeClaim, "", node.Claim)]
}
