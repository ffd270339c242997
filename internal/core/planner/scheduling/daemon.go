package scheduling

import (
	"maps"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// shouldRun reports whether a daemon belongs on the host.
func (h *host) shouldRun(d *model.Daemon) bool {
	_, barred := d.Spec.Untolerated(h.Taints)
	return !barred && model.RulesHold(d.Spec.NodeRules, h.label) && (d.Class == "" || d.Class == h.Labels[labelClass])
}

// MissingDaemons returns the daemons that a node should run and does not yet.
func (w *Scheduler) MissingDaemons(n *model.Node) []*model.PodSpec {
	var missing []*model.PodSpec
	for _, d := range w.daemons {
		if w.hostOf[n].shouldRun(d) && !slices.ContainsFunc(n.Pods, func(p *model.Pod) bool { return p.Spec.WorkloadID() == d.Spec.WorkloadID() }) {
			missing = append(missing, d.Spec)
		}
	}
	return missing
}

// DaemonsOf returns the daemons that a launch's node will run, if it is of the planned type.
func DaemonsOf(s *model.Snapshot, l *model.Launch) []*model.PodSpec {
	pool := s.Pools[slices.IndexFunc(s.Pools, func(p *model.Pool) bool { return p.Name == l.Pool })]
	h := &host{Node: &model.Node{Claim: l.Pool, Taints: pool.Taints, Labels: map[string]string{}}}
	for _, labels := range []map[string]string{l.Choices[0].Type.Labels, l.Choices[0].Offering.Labels, pool.Labels, l.Labels} {
		maps.Copy(h.Labels, labels)
	}
	var daemons []*model.PodSpec
	for _, d := range s.Daemons {
		if h.shouldRun(d) {
			daemons = append(daemons, d.Spec)
		}
	}
	return daemons
}

// awaitDaemons keeps room on open hosts for the DaemonSets that they lack, as in
// a rollout. One that does not fit stays pending, and takes none.
func (w *Scheduler) awaitDaemons() {
	revisions := map[string][]*shapeInfo{}
	for _, info := range w.housed {
		if info.Owner == model.OwnerDaemonSet {
			revisions[info.Workload] = append(revisions[info.Workload], info)
		}
	}
	has := make([]bool, len(w.hosts))
	for _, d := range w.daemons {
		if d.Class != "" {
			continue // a static pod is there from the start, or never
		}
		clear(has)
		for _, info := range revisions[d.Spec.Workload] {
			for h := range w.residentsOf(info) {
				has[h.index] = true
			}
		}
		info := w.info(d.Spec)
		for i, h := range w.hosts {
			if !has[i] && h.open() && h.free.Holds(info.size) && h.shouldRun(d) {
				w.house(h, info, false)
			}
		}
	}
}
