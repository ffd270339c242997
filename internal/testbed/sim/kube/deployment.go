package kube

import (
	"cmp"
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// syncDeployment sets the sizes of a Deployment's revisions, which stand for its ReplicaSets.
// As in the real controller, a change of replicas is shared out before the rollout goes on.
func (c *Cluster) syncDeployment(w *workload, d *appsv1.Deployment) {
	surge, unavailable := rolloutLimits(d.Spec.Strategy, w.replicas)
	recreates := d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType
	switch {
	case w.replicas != w.scaledTo:
		w.scaleProportionally(surge)
		w.sync.In(0)
	case d.Spec.Paused:
	case len(w.old()) == 0:
		w.current().size = w.replicas
	case recreates:
		// An old revision is listed until its last pod is gone.
		for _, r := range w.old() {
			r.size = 0
		}
	default:
		w.rollingUpdate(surge, unavailable, c.isAvailable(w, d.Spec.MinReadySeconds))
	}
	w.scaledTo, w.scaledToMax = w.replicas, w.replicas+surge
	for _, r := range w.revisions {
		c.resize(r)
	}
	c.updateDeploymentStatus(w, d)
}

// updateDeploymentStatus tells watchers only when a rollout starts or ends, which keeps long runs fast.
//
//nolint:gosec // Its figures are counts of pods.
func (c *Cluster) updateDeploymentStatus(w *workload, d *appsv1.Deployment) {
	rolling := func() bool { return d.Status.UpdatedReplicas < d.Status.Replicas }
	before := rolling()
	d.Status.Replicas, d.Status.UpdatedReplicas = int32(w.countPods((*pod).live)), int32(w.current().count((*pod).live))
	if rolling() != before {
		c.notify(d, false)
	}
}

// rolloutLimits resolves maxSurge, which rounds up, and maxUnavailable, which rounds down.
func rolloutLimits(strategy appsv1.DeploymentStrategy, replicas int) (surge, unavailable int) {
	if strategy.Type == appsv1.RecreateDeploymentStrategyType || replicas == 0 {
		return 0, 0
	}
	limits := cmp.Or(strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{})
	quarter := new(intstr.FromString("25%"))
	surge, unavailable = scaled(cmp.Or(limits.MaxSurge, quarter), replicas, true), scaled(cmp.Or(limits.MaxUnavailable, quarter), replicas, false)
	if surge+unavailable == 0 {
		unavailable = 1
	}
	return surge, min(unavailable, replicas)
}

// scaled resolves a number or a percentage. What is neither counts as zero.
func scaled(value *intstr.IntOrString, total int, roundUp bool) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(value, total, roundUp)
	return n
}

func totalSize(revisions []*revision) int {
	total := 0
	for _, r := range revisions {
		total += r.size
	}
	return total
}

// rollingUpdate shrinks the old revisions, the oldest first, and grows the current one.
func (w *workload) rollingUpdate(surge, unavailable int, isAvailable func(*pod) bool) {
	current, minAvailable := w.current(), w.replicas-unavailable
	// Unavailable old pods go first, but the old pods and the available new ones
	// must still add up to minAvailable, so a rollout of pods that never start stalls.
	removable := max(0, totalSize(w.old())+current.count(isAvailable)-minAvailable)
	for _, r := range w.old() {
		cut := min(removable, max(0, r.size-r.count(isAvailable)))
		r.size, removable = r.size-cut, removable-cut
	}
	removable = max(0, w.countPods(isAvailable)-minAvailable)
	for _, r := range w.old() {
		cut := min(removable, r.size)
		r.size, removable = r.size-cut, removable-cut
	}
	current.size = min(w.replicas, max(current.size, w.replicas+surge-totalSize(w.old())))
}

// scaleProportionally follows a change of replicas. During a rollout, revisions of
// 8 and 5 pods, under replicas 10 and maxSurge 3, become 11 and 7 under replicas 15.
func (w *workload) scaleProportionally(surge int) {
	active := slices.DeleteFunc(slices.Clone(w.revisions), func(r *revision) bool { return r.size == 0 })
	switch current := w.current(); {
	case len(active) == 0:
		current.size = w.replicas
		return
	case len(active) == 1:
		active[0].size = w.replicas
		return
	}
	allowed := w.replicas + surge
	left := allowed - totalSize(active)
	// The largest revision comes first. Among equals, the newer grows first and the older shrinks first.
	grows := left > 0
	if grows {
		slices.Reverse(active)
	}
	slices.SortStableFunc(active, func(a, b *revision) int { return b.size - a.size })
	for _, r := range active {
		if left == 0 {
			return
		}
		change := int(math.Round(float64(r.size)*float64(allowed)/float64(w.scaledToMax))) - r.size
		if grows {
			change = min(change, left)
		} else {
			change = max(change, left)
		}
		r.size, left = r.size+change, left-change
	}
	active[0].size = max(0, active[0].size+left)
}
