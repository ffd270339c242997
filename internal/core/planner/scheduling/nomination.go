package scheduling

import (
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// kube-scheduler never erases the nomination of a pod that may not preempt, and
// other schedulers may not know the field. So a nomination is believed only
// while the scheduler's own rules would let the pod onto its node.

const (
	// victimsShow is how long after a failed attempt the victims of a preemption
	// may still look like running pods: they are deleted in the background.
	victimsShow = 30 * time.Second
	// overdueExit is how long past its grace period a pod is still expected to go.
	overdueExit = time.Minute
)

// Nominations is the verdict on the pending pods' nominations.
type Nominations struct {
	// Stale lists the pods that could not run where they are nominated.
	Stale []*model.Pod
	// RequeueAt is when time alone may change the verdict, or zero.
	RequeueAt time.Time

	believed map[*model.Pod]bool
	// exiting names the nodes that have terminating pods.
	exiting map[string]bool
}

// Nominations judges the nominations of the snapshot's pending pods.
func (w *Scheduler) Nominations() *Nominations {
	if w.lazyNominations == nil {
		w.lazyNominations = judgeNominations(w.snapshot)
	}
	return w.lazyNominations
}

func judgeNominations(s *model.Snapshot) *Nominations {
	v := &Nominations{believed: map[*model.Pod]bool{}, exiting: map[string]bool{}}
	named := map[string]bool{}
	for _, p := range s.Pending {
		if p.Nominated != "" {
			named[p.Nominated] = true
		}
	}
	if len(named) == 0 {
		return v
	}
	// The scheduler keeps no room for daemons, and knows nothing of pools or addresses.
	view := &model.Snapshot{
		Now: s.Now, Options: model.Options{IgnorePreferences: true},
		Nodes: slices.Clone(s.Nodes), Namespaces: s.Namespaces, LocalVolumes: s.LocalVolumes,
	}
	for i, n := range view.Nodes {
		if named[n.Name] {
			view.Nodes[i] = v.withoutExiting(n, s.Now)
		}
	}
	r := NewScheduler(view, s.Pending).newRun(Request{Pods: s.Pending}, nil)
	r.resetTallies()
	v.admit(r)
	for _, p := range s.Pending {
		if p.Nominated != "" && !v.believed[p] {
			v.Stale = append(v.Stale, p)
		}
	}
	slices.SortFunc(v.Stale, model.ByAge)
	return v
}

// withoutExiting returns the node as it will be once its terminating pods have gone.
func (v *Nominations) withoutExiting(n *model.Node, now time.Time) *model.Node {
	after := *n
	after.Pods = slices.DeleteFunc(slices.Clone(n.Pods), func(p *model.Pod) bool { return v.within(p.Deleted, overdueExit, now) })
	v.exiting[n.Name] = len(after.Pods) < len(n.Pods)
	return &after
}

// within reports whether a span that began at a known time still lasts, and if so wakes at its end.
func (v *Nominations) within(began time.Time, span time.Duration, now time.Time) bool {
	end := began.Add(span)
	if began.IsZero() || !now.Before(end) {
		return false
	}
	if v.RequeueAt.IsZero() || end.Before(v.RequeueAt) {
		v.RequeueAt = end
	}
	return true
}

// A nominee is a pod with the host that it is nominated to.
type nominee struct {
	pod    *model.Pod
	cohort *cohort
	host   *host
}

// admit gives nominees their room, the highest priority first. It goes round
// again while that helps, since spread and affinity may want others bound first.
func (v *Nominations) admit(r *run) {
	hosts := r.hostsByName()
	var waiting []nominee
	// roaming holds the tallies that count pods which the scheduler may yet bind anywhere.
	roaming := map[*tally]bool{}
	for _, c := range r.cohorts {
		for _, p := range c.waiting {
			if h := hosts[p.Nominated]; h != nil && !v.hopeless(c, h) && c.must.includes(h) {
				waiting = append(waiting, nominee{p, c, h})
				continue
			}
			for _, t := range c.countedBy {
				roaming[t] = true
			}
		}
	}
	for before := -1; before != len(waiting); {
		before = len(waiting)
		waiting = slices.DeleteFunc(waiting, func(n nominee) bool {
			if v.believed[n.pod] = r.fits(n.cohort, n.host) && n.keepsRules(roaming) || v.mayBePreempting(n, r.snapshot.Now); v.believed[n.pod] {
				r.occupy(n.cohort, n.host)
			}
			return v.believed[n.pod]
		})
	}
}

// hopeless reports whether a volume claim keeps a pod from running, and no victim
// on the host could be the one that holds it.
func (v *Nominations) hopeless(c *cohort, h *host) bool {
	return c.Blocker != nil && c.Blocker.Reason == model.VolumeNotReady && !v.exiting[h.Name]
}

// keepsRules checks the pod's topology rules and those of the pods around it.
// Spread and affinity that other pending pods could still satisfy count as kept.
func (n nominee) keepsRules(roaming map[*tally]bool) bool {
	broken := func(ru *rule) bool { return !ru.holdsAt(n.host) && (ru.kind == atMost || !roaming[ru.tally]) }
	full := func(t *tally) bool { return !t.hasRoom(n.host) }
	return !slices.ContainsFunc(n.cohort.rules, broken) && !slices.ContainsFunc(n.cohort.countedBy, full)
}

func (v *Nominations) mayBePreempting(n nominee, now time.Time) bool {
	outranked := func(p *model.Pod) bool { return p.Spec.Priority < n.cohort.Priority }
	return slices.ContainsFunc(n.host.Pods, outranked) && v.within(n.pod.UnschedulableSince, victimsShow, now)
}
