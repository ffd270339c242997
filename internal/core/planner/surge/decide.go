package surge

import (
	"cmp"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/drain"
)

const (
	// A successor gets its Deployment's progressDeadlineSeconds to turn ready, within these bounds.
	shortestSurge, longestSurge = 2 * time.Minute, time.Hour
	// bootTime is added on a deleted node, since the successor's node may have yet to be launched.
	bootTime = 5 * time.Minute
	// startTime is how long a pod that is not ready counts as starting.
	startTime = 5 * time.Minute
	// RetryAfter is how long after a failed surge a pod whose node must go is tried again.
	RetryAfter = 30 * time.Minute
)

// A Decision says how a pod leaves its node. The zero value has it evicted like any other.
type Decision struct {
	// Surge, if set, has the pod released.
	Surge *model.Surge
	// Wait keeps the pod for now. Until, if set, is when that ends although no pod has changed.
	Wait  bool
	Until time.Time
	// Cause is [model.Downtime] for an eviction that leaves a gap, or why the pod waits if users
	// should know.
	Cause model.Cause
}

// Decide says how a pod leaves a node that is deleted, or that an operation removes. Only if the
// node must go does a pod surge to get past a PDB.
func (p *Planner) Decide(pod *model.Pod, n *model.Node, mustGo bool) Decision {
	r := replica{pod, n}
	if pod.Released != nil && pod.Deleted.IsZero() {
		return Decision{Wait: true}
	}
	if p.Options.NoProtection || !pod.Ready || !pod.Deleted.IsZero() || !isService(pod.Spec) || pod.Protected(p.Now) || r.returned() {
		return Decision{}
	}
	w, pdbs := p.workloadOf(pod), p.pdbsOf(pod)
	refused := len(pdbs) > 1 || len(pdbs) == 1 && pdbs[0].Allowed == 0
	last := !p.hasOtherReady(w, r)
	switch {
	case len(pdbs) == 1 && len(w.released) > 0:
		// What the PDB allows next is for the released pod.
		return p.wait(r, Decision{})
	case refused && (!mustGo || len(pdbs) > 1 || !p.needsSpare(w, pdbs[0])), !refused && !last:
		return Decision{}
	}
	d := p.surge(w, r)
	if !last && d.Cause.Reason == model.Downtime {
		d.Cause = model.Cause{}
	}
	return d
}

// needsSpare reports whether a PDB would allow an eviction with one more replica, and will not
// without: it asks for all of them, or those that it lacks have long failed to turn ready.
func (p *Planner) needsSpare(w *workload, pdb *model.PDB) bool {
	unready := slices.DeleteFunc(slices.Clone(w.owned), func(r replica) bool { return r.Ready })
	mayRecover := func(r replica) bool { return r.node == nil || r.Created.Add(startTime).After(p.Now) }
	return pdb.OneShort && (pdb.NeverAllows || len(unready) > 0) && !slices.ContainsFunc(unready, mayRecover)
}

// surge decides for a pod that needs a successor first.
func (p *Planner) surge(w *workload, r replica) Decision {
	why := p.exclusion(w, r)
	quota, freed := p.fullQuota(w, r)
	if quota != nil && !freed {
		why = cmp.Or(why, "ResourceQuota "+quota.Name+" has no room for it")
	}
	retry := r.SurgeFailed.Add(RetryAfter)
	switch starting := p.startingUntil(w); {
	case p.reached(r.evictBy()):
		return Decision{Cause: downtime(r, cmp.Or(why, noTimeLeft))}
	case why != "" && (!starting.IsZero() || slices.ContainsFunc(w.owned, func(other replica) bool { return p.evicted[other.Pod] })):
		// Another replica is on its way, as in a roll-out.
		return p.wait(r, Decision{Until: starting})
	case why != "":
		return Decision{Cause: downtime(r, why)}
	case retry.After(p.Now) && !r.SurgeFailed.Before(r.node.Deleted):
		return p.wait(r, Decision{Until: retry, Cause: Failed(r.Pod, retry)})
	case quota != nil, len(w.released)+w.releasing >= w.deployment.MaxSurge:
		return p.wait(r, Decision{})
	}
	allowed := min(longestSurge, max(shortestSurge, w.deployment.ProgressDeadline)) + min(longestSurge, w.deployment.MinReady)
	if !r.node.Deleted.IsZero() {
		allowed += bootTime
	}
	now := p.Now.Truncate(time.Second).UTC()
	return Decision{Surge: &model.Surge{Since: now, Deadline: now.Add(allowed), Replicas: w.deployment.Replicas}}
}

const noTimeLeft = "its node ends too soon"

// wait keeps a pod, but not past the end of its node.
func (p *Planner) wait(r replica, d Decision) Decision {
	if p.reached(r.evictBy()) {
		return Decision{}
	}
	d.Wait, d.Until = true, earliest(d.Until, r.evictBy())
	return d
}

// Assume counts a decision that is acted on towards the later ones.
func (p *Planner) Assume(pod *model.Pod, d Decision) {
	if d.Surge == nil {
		p.evicted[pod] = true
		return
	}
	w := p.workloadOf(pod)
	w.releasing++
	p.chargeQuotas(w, pod)
}

// Failed describes a pod whose last surge failed, and which is tried again at retry.
func Failed(pod *model.Pod, retry time.Time) model.Cause {
	return model.Cause{Reason: model.SuccessorNotReady, Subject: nameOf(pod), Detail: "its successor was not ready in time", Until: retry}
}

func downtime(r replica, why string) model.Cause {
	return model.Cause{Reason: model.Downtime, Subject: nameOf(r.Pod), Key: string(r.Spec.Owner) + " " + r.Spec.Workload, Detail: why}
}

// returned reports whether a pod came to a deleted node in spite of its taint, as its successor would.
func (r replica) returned() bool {
	return !r.node.Deleted.IsZero() && drain.MayReturn(r.Spec) && !r.Created.Before(r.node.Deleted.Truncate(time.Second))
}

// hasOtherReady reports whether another pod of the workload still serves once this one has gone.
// Drains do not wait for each other, so of the pods on deleted nodes each relies only on those
// that come after it in one order. The last in that order surges.
func (p *Planner) hasOtherReady(w *workload, r replica) bool {
	drained := !r.node.Deleted.IsZero()
	owned := func(other replica) bool {
		switch {
		case !other.Ready || other.node == nil || other.Pod == r.Pod || p.evicted[other.Pod]:
			return false
		case other.node.Deleted.IsZero():
			return !drained || !isLeaving(other.node)
		default:
			return drained && !other.returned() && cmp.Or(byEnd(other, r), model.ByAge(other.Pod, r.Pod)) > 0
		}
	}
	// A released pod may go at any moment once a younger pod is ready.
	released := func(other replica) bool {
		return drained && other.Ready && r.Created.Before(other.Released.Since) && byEnd(other, r) >= 0
	}
	return slices.ContainsFunc(w.owned, owned) || slices.ContainsFunc(w.released, released)
}

// byEnd orders pods by the end of their nodes, with none last.
func byEnd(a, b replica) int {
	x, y := end(a.node), end(b.node)
	if x.IsZero() || y.IsZero() {
		return y.Compare(x)
	}
	return x.Compare(y)
}

// startingUntil returns until when some pod of the workload counts as starting, or zero.
func (p *Planner) startingUntil(w *workload) (until time.Time) {
	for _, r := range w.owned {
		if at := r.Created.Add(startTime); !r.Ready && at.After(p.Now) && at.After(until) && (r.node == nil || !isLeaving(r.node)) {
			until = at
		}
	}
	return until
}
