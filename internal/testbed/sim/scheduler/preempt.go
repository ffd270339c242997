package scheduler

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// preempt follows a failed attempt. It nominates the node where evicting pods
// of lower priority does least harm and returns them, or erases the nomination.
func (s *Scheduler) preempt(f *filter) []*corev1.Pod {
	p := f.pod
	awaited := func(other *pod) bool { return other.ending && other.priority < p.priority }
	if !p.mayPreempt || p.nominated != nil && slices.ContainsFunc(p.nominated.pods, awaited) {
		return nil
	}
	var best *node
	var fewest []*pod
	for _, n := range s.preemptable(p) {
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

// preemptable returns the nodes worth a look, which in most clusters is none.
func (s *Scheduler) preemptable(p *pod) []*node {
	if p.onlyNode != "" {
		if n := s.byName[p.onlyNode]; n != nil {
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
	rivals := f.rivals(n)
	victims := slices.DeleteFunc(slices.Clone(n.pods), func(other *pod) bool { return other.priority >= f.pod.priority })
	if !f.hasRoom(n, rivals, victims) || !f.suits(n, rivals) {
		return nil
	}
	slices.SortStableFunc(victims, func(a, b *pod) int { return cmp.Compare(b.priority, a.priority) })
	for _, candidate := range slices.Clone(victims) {
		if others := without(slices.Clone(victims), candidate); f.hasRoom(n, rivals, others) {
			victims = others
		}
	}
	return victims
}
