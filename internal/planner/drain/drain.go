// Package drain decides how the pods of a departing node leave it.
//
// [Next] is pure: it does no I/O and reads no clock, so the controller and the
// simulator drain alike. Callers taint the node with [Taint], apply the step,
// and ask again when a pod changes or [Step.Wake] comes.
//
// Disruption budgets are not consulted here: the Eviction API is the judge of
// those. A pod whose eviction was refused is simply listed again.
package drain

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/model"
)

const (
	// MinDuration lets bindings that were under way when the taint landed
	// arrive, and load balancers take the node out.
	MinDuration = 5 * time.Second
	// stuckAfter is how long past its deletion time a pod is awaited. Beyond
	// that its kubelet is taken for dead.
	stuckAfter = time.Minute
	// minGrace avoids a grace of zero, which would drop the pod from the API
	// while its containers still run.
	minGrace = time.Second
)

// Taint keeps new pods off a node that is being drained.
var Taint = corev1.Taint{Key: model.TaintDisrupted, Effect: corev1.TaintEffectNoSchedule}

// Steer keeps evicted pods off a node that is drained later, unless nothing else has room.
var Steer = corev1.Taint{Key: model.TaintLeaving, Effect: corev1.TaintEffectPreferNoSchedule}

// A Drain is the state of one node's drain.
type Drain struct {
	// Pods holds the node's pods that have not finished.
	Pods []*model.Pod
	// Since is when the node was tainted.
	Since time.Time
	// Deadline is when the node goes whatever is left on it, or zero.
	Deadline time.Time
}

// A Step is what to do now. Its lists are sorted by namespace and name.
type Step struct {
	// Evict lists the pods to offer to the Eviction API.
	Evict []*model.Pod
	// Delete lists the pods that the deadline forces out, budgets or not.
	Delete []Deletion
	// Awaited lists the other pods that hold the drain up.
	Awaited []Wait
	// Done reports that the instance may be ended, once Delete has been applied.
	Done bool
	// Wake is when the step may differ although no pod has changed, or zero.
	Wake time.Time
}

// A Deletion removes a pod with the grace that is left.
type Deletion struct {
	Pod   *model.Pod
	Grace time.Duration
}

// A Wait is a pod that the drain cannot act on yet.
type Wait struct {
	Pod *model.Pod
	Why Why
}

// Why says what a pod is awaited for.
type Why string

const (
	// Terminating pods are using their grace period.
	Terminating Why = "Terminating"
	// Protected pods carry karpenter.sh/do-not-disrupt.
	Protected Why = "Protected"
	// LaterWave pods serve those of an earlier wave that are still there.
	LaterWave Why = "LaterWave"
)

// Next returns the step to take at now.
func Next(d Drain, now time.Time) Step {
	pods := slices.DeleteFunc(slices.Clone(d.Pods), func(p *model.Pod) bool { return !Drainable(p, now) })
	slices.SortFunc(pods, func(a, b *model.Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	current := lastWave
	for _, p := range pods {
		current = min(current, wave(p))
	}

	var step Step
	for _, p := range pods {
		switch {
		case d.forces(p, now):
			step.Delete = append(step.Delete, Deletion{p, max(d.Deadline.Sub(now).Truncate(time.Second), minGrace)})
		case !p.Deleted.IsZero():
			step.Awaited = append(step.Awaited, Wait{p, Terminating})
		case p.Protected(now):
			step.Awaited = append(step.Awaited, Wait{p, Protected})
		case wave(p) > current:
			step.Awaited = append(step.Awaited, Wait{p, LaterWave})
		default:
			step.Evict = append(step.Evict, p)
		}
	}
	step.Done = d.Overdue(now) || len(pods) == 0 && !now.Before(d.Since.Add(MinDuration))
	if !step.Done {
		step.Wake = d.wake(pods, now)
	}
	return step
}

// Overdue reports whether the deadline has come.
func (d Drain) Overdue(now time.Time) bool {
	return !d.Deadline.IsZero() && !now.Before(d.Deadline)
}

// Drainable reports whether a drain removes and awaits the pod. It passes over
// static pods, pods that would come straight back since they tolerate [Taint],
// and pods stuck in termination.
func Drainable(p *model.Pod, now time.Time) bool {
	stuck := !p.Deleted.IsZero() && !now.Before(p.Deleted.Add(stuckAfter))
	return !stuck && p.Shape.Owner != model.OwnerNode && !p.Shape.Tolerates(Taint)
}

const lastWave = 3

// wave orders pods so that each leaves before those it may depend on: ordinary
// pods, ordinary daemons, critical pods, critical daemons.
func wave(p *model.Pod) int {
	n := 0
	if p.Shape.Owner == model.OwnerDaemonSet {
		n++
	}
	if p.Shape.Critical {
		n += 2
	}
	return n
}

// forces reports whether the pod must be deleted now to be gone by the deadline.
func (d Drain) forces(p *model.Pod, now time.Time) bool {
	switch {
	case d.Deadline.IsZero():
		return false
	case p.Deleted.IsZero():
		return !now.Before(d.Deadline.Add(-p.Grace))
	default:
		// Someone gave it a grace that outlasts the node. The slack keeps our
		// own deletions, which the API server rounds, from being sent again.
		return p.Deleted.After(d.Deadline.Add(minGrace)) && p.Deleted.After(now.Add(minGrace))
	}
}

func (d Drain) wake(pods []*model.Pod, now time.Time) time.Time {
	var first time.Time
	consider := func(t time.Time) {
		if t.After(now) && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	consider(d.Deadline)
	if len(pods) == 0 {
		consider(d.Since.Add(MinDuration))
	}
	for _, p := range pods {
		if !p.Deleted.IsZero() {
			consider(p.Deleted.Add(stuckAfter))
			continue
		}
		if !d.Deadline.IsZero() {
			consider(d.Deadline.Add(-p.Grace))
		}
		if p.DoNotDisrupt.For > 0 && !p.Started.IsZero() {
			consider(p.Started.Add(p.DoNotDisrupt.For))
		}
	}
	return first
}
