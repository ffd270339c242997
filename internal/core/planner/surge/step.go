package surge

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
)

const (
	// settleTime is how long a successor is ready, at the least, before the released pod is
	// evicted. Proxies learn of its endpoint meanwhile.
	settleTime = 2 * time.Second
	// evictionTime is how long past its deadline a pod whose successor is ready is still offered for eviction.
	evictionTime = time.Minute
	// unschedulableAfter is how long a successor is unschedulable before it is asked whether any node could run it.
	unschedulableAfter = 10 * time.Second
)

// A step is the working state of [Step].
type step struct {
	*Planner
	plan model.SurgePlan
	// evictedByPDB counts this step's evictions, which the PDBs do not show yet.
	evictedByPDB  map[*model.PDB]int
	lazyScheduler *scheduling.Scheduler
}

// Step starts the surges of deleted nodes, and ends those that are done, overdue or no longer wanted.
func Step(s *model.Snapshot) model.SurgePlan {
	var pods []replica
	for _, n := range s.Nodes {
		for _, pod := range n.Pods {
			if pod.Deleted.IsZero() && (pod.Released != nil || isDrained(n)) {
				pods = append(pods, replica{pod, n})
			}
		}
	}
	slices.SortFunc(pods, func(a, b replica) int { return cmp.Or(byEnd(a, b), model.ByAge(a.Pod, b.Pod)) })
	st := &step{Planner: NewPlanner(s), evictedByPDB: map[*model.PDB]int{}}
	for _, r := range pods {
		if r.Released != nil {
			st.advance(r)
		} else if d := st.Decide(r.Pod, r.node, true); d.Surge != nil {
			st.Assume(r.Pod, d)
			st.plan.Releases = append(st.plan.Releases, model.Eviction{Pod: r.Pod, Node: r.node, Surge: d.Surge})
		} else {
			st.reachedOrRequeue(d.Until)
		}
	}
	return st.plan
}

// reachedOrRequeue reports whether t has come, and if not asks for a step then.
func (st *step) reachedOrRequeue(t time.Time) bool {
	st.plan.RequeueAt = model.EarliestAfter(st.Now, st.plan.RequeueAt, t)
	return st.reached(t)
}

func (st *step) advance(r replica) {
	w, pdbs := st.workloadOf(r.Pod), st.PDBsOf(r.Pod)
	succeeded := w.deployment != nil && st.reachedOrRequeue(successorAvailable(w, r))
	allowed := len(pdbs) == 0 || pdbs[0].Allowed > st.evictedByPDB[pdbs[0]]
	why := st.lapsed(w, r, pdbs)
	switch overdue := st.reachedOrRequeue(r.Released.Deadline); {
	case allowed && succeeded && st.refused(r.Pod) && !r.Protected(st.Now):
		// It may be impossible to give the pod back.
		st.evict(r, pdbs, model.Cause{})
	case why != "":
		st.giveBack(r, model.Cause{Reason: model.SurgeCancelled, Detail: why}, nil)
	case overdue && (!allowed || !succeeded || st.reachedOrRequeue(r.Released.Deadline.Add(evictionTime))):
		failures := model.FailedSurges{Count: r.FailedSurges.Count + 1, Last: st.Now.Truncate(time.Second).UTC()}
		st.giveBack(r, model.Cause{Reason: model.SuccessorNotReady, Detail: whyOverdue(w, r, succeeded), Until: RetryAt(failures)}, &failures)
	case succeeded && (allowed || !r.Ready):
		st.evict(r, pdbs, model.Cause{})
	case allowed && st.reachedOrRequeue(r.surgeUntil()):
		st.evict(r, pdbs, downtime(r, noTimeLeft))
	case allowed && st.successorUnschedulable(w, r):
		st.evict(r, pdbs, downtime(r, "no pool can launch a node for it"))
	}
}

func (st *step) evict(r replica, pdbs []*model.PDB, harm model.Cause) {
	for _, pdb := range pdbs {
		st.evictedByPDB[pdb]++
	}
	st.plan.Evictions = append(st.plan.Evictions, model.Eviction{Pod: r.Pod, Node: r.node, Harm: harm})
}

func (st *step) giveBack(r replica, cause model.Cause, failures *model.FailedSurges) {
	cause.Subject = r.NamespacedName()
	st.plan.GiveBacks = append(st.plan.GiveBacks, model.GiveBack{Pod: r.Pod, Node: r.node, Cause: cause, Failures: failures})
}

// lapsed says why a surge is no longer wanted, or is empty.
func (st *step) lapsed(w *workload, r replica, pdbs []*model.PDB) string {
	switch why := st.forbidden(w, r); {
	case r.Released.Deadline.IsZero():
		return "its record cannot be read"
	case why != "":
		return why
	case st.Options.NoProtection:
		return "surges are switched off"
	case !isBeingRemoved(r.node):
		return "its node stays"
	case w.deployment.Replicas < r.Released.Replicas:
		return "its Deployment was scaled down"
	case r.Protected(st.Now), r.node.DoNotDisrupt && r.node.Deleted.IsZero():
		return "it or its node has the annotation karpenter.sh/do-not-disrupt"
	case len(pdbs) > 1 || len(pdbs) == 1 && pdbs[0].Frozen:
		return "its PDBs allow no eviction"
	default:
		return ""
	}
}

// successorAvailable returns when the first pod that can stand in for a released one has been
// ready for long enough, or zero if none is ready. A pod on a leaving node can only if it is new.
func successorAvailable(w *workload, r replica) (at time.Time) {
	for _, other := range w.owned {
		if other.Ready && other.node != nil && (!isBeingRemoved(other.node) || !other.Created.Before(r.Released.Since)) {
			at = model.Earliest(at, other.ReadySince.Add(max(settleTime, w.deployment.MinReady)))
		}
	}
	return at
}

// successorUnschedulable reports whether someone has deleted the pod's node, and the pools as they are set up
// have none for its successor, as when a cluster is torn down. A shortage in EC2 passes, so it does not count.
func (st *step) successorUnschedulable(w *workload, r replica) bool {
	n := r.node
	if n.Deleted.IsZero() || n.DeletedAtExpiry() || !n.InstanceEnds.IsZero() || len(w.owned) == 0 {
		return false
	}
	var pending []*model.Pod
	for _, other := range w.owned {
		if other.node != nil && isBeingRemoved(other.node) {
			continue
		}
		if other.node != nil || !other.Unschedulable || !st.reachedOrRequeue(other.UnschedulableSince.Add(unschedulableAfter)) {
			return false
		}
		pending = append(pending, other.Pod)
	}
	if len(pending) == 0 {
		return false
	}
	if st.lazyScheduler == nil {
		s := *st.Snapshot
		s.Memory.Cooldowns = nil
		st.lazyScheduler = scheduling.NewScheduler(&s, slices.Concat(s.Pending, s.Ignored))
	}
	successor := slices.MinFunc(pending, model.ByAge)
	return !st.lazyScheduler.Place(scheduling.Request{Pods: []*model.Pod{successor}, Replaces: []*model.Node{n}, Quick: true}).Complete()
}

func whyOverdue(w *workload, r replica, succeeded bool) string {
	after := " after " + duration.HumanDuration(r.Released.Deadline.Sub(r.Released.Since))
	if len(w.unready) == 0 && succeeded && len(w.owned) >= w.deployment.Replicas {
		return "its eviction was still refused" + after
	}
	if len(w.unready) == 0 {
		return "its ReplicaSet had made no successor" + after + " (see the ReplicaSet's events)"
	}
	successor := slices.MaxFunc(w.unready, func(a, b replica) int { return model.ByAge(a.Pod, b.Pod) })
	if successor.node == nil {
		return fmt.Sprintf("its successor %s had no node%s", successor.Name, after)
	}
	return fmt.Sprintf("its successor %s was not ready%s", successor.Name, after)
}
