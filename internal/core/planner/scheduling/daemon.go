package scheduling

import (
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// shouldRun reports whether a daemon belongs on the node.
func (ni *nodeInfo) shouldRun(d *model.Daemon) bool {
	_, untolerated := d.Spec.Untolerated(ni.Taints)
	return !untolerated && model.RulesHold(d.Spec.NodeRules, ni.label) && (d.Class == "" || d.Class == ni.Labels[labelClass])
}

// MissingDaemons returns the daemons that a node should run and does not yet.
func (sch *Scheduler) MissingDaemons(n *model.Node) []*model.PodSpec {
	var missing []*model.PodSpec
	for _, d := range sch.daemons {
		if sch.nodeInfoOf[n].shouldRun(d) && !slices.ContainsFunc(n.Pods, func(p *model.Pod) bool { return p.Spec.WorkloadID() == d.Spec.WorkloadID() }) {
			missing = append(missing, d.Spec)
		}
	}
	return missing
}

// DaemonsOf returns the daemons that a launch's node will run, if it is of the planned type.
func DaemonsOf(s *model.Snapshot, l *model.Launch) []*model.PodSpec {
	ni := &nodeInfo{Node: l.Node(s.Pool(l.Pool), l.Choices[0])}
	ni.Claim = l.Pool
	var daemons []*model.PodSpec
	for _, d := range s.Daemons {
		if ni.shouldRun(d) {
			daemons = append(daemons, d.Spec)
		}
	}
	return daemons
}

// reserveForMissingDaemons reserves room on open nodes for the DaemonSet pods that they
// lack, as during a rollout. A daemon pod that does not fit stays pending, so it gets no
// room.
func (sch *Scheduler) reserveForMissingDaemons() {
	revisions := map[string][]*specInfo{}
	for _, info := range sch.boundSpecs {
		if info.Owner == model.OwnerDaemonSet {
			revisions[info.Workload] = append(revisions[info.Workload], info)
		}
	}
	has := make([]bool, len(sch.existing))
	for _, d := range sch.daemons {
		if d.Class != "" {
			continue // a static pod is there from the start, or never
		}
		clear(has)
		for _, info := range revisions[d.Spec.Workload] {
			for ni := range sch.boundPodsOf(info) {
				has[ni.index] = true
			}
		}
		info := sch.info(d.Spec)
		for i, ni := range sch.existing {
			if !has[i] && ni.open() && ni.free.Holds(info.requests) && ni.shouldRun(d) {
				sch.addBoundPod(ni, info, false)
			}
		}
	}
}
