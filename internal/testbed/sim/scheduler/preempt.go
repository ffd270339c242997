package scheduler

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// preempt follows a failed attempt. It nominates the node with the least
// important victims and returns those victims, or erases the nomination.
func (s *Scheduler) preempt(f *filter) []*corev1.Pod {
	p := f.pod
	stillTerminating := func(other *pod) bool { return other.terminating && other.priority < p.priority }
	if !p.mayPreempt || p.nominated != nil && slices.ContainsFunc(p.nominated.pods, stillTerminating) {
		return nil
	}
	var best *node
	var fewest []*pod
	for _, n := range s.preemptionCandidates(p) {
		victims := f.victims(n)
		if len(victims) > 0 && (best == nil || cmp.Or(cmp.Compare(victims[0].priority, fewest[0].priority), len(victims)-len(fewest)) < 0) {
			best, fewest = n, victims
		}
	}
	p.nominate(best)
	var objects []*corev1.Pod
	for _, victim := range fewest {
		objects = append(objects, victim.object)
	}
	return objects
}

// preemptionCandidates returns no nodes unless some bound pod has a lower priority.
func (s *Scheduler) preemptionCandidates(p *pod) []*node {
	if p.pinnedNode != "" {
		if n := s.byName[p.pinnedNode]; n != nil {
			return []*node{n}
		}
		return nil
	}
	for priority := range s.priorities {
		if priority < p.priority {
			return s.nodes
		}
	}
	return nil
}

// victims lists the pods that must leave a node, the most important first, or
// none if that would not help.
func (f *filter) victims(n *node) []*pod {
	nominated := f.nominatedPods(n)
	victims := slices.DeleteFunc(slices.Clone(n.pods), func(other *pod) bool { return other.priority >= f.pod.priority })
	if !f.fits(n, nominated, victims) || !f.meetsConstraints(n, nominated) {
		return nil
	}
	slices.SortStableFunc(victims, func(a, b *pod) int { return cmp.Compare(b.priority, a.priority) })
	for _, candidate := range slices.Clone(victims) {
		if others := without(slices.Clone(victims), candidate); f.fits(n, nominated, others) {
			victims = others
		}
	}
	return victims
}
