package planner

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// withoutLocalPins returns the snapshot with running pods as they would be once
// their local volumes were gone. A node that must go, as at its expiry, then gets
// a replacement. Others are kept by [model.PodSpec.LocalVolume].
func withoutLocalPins(s *model.Snapshot) *model.Snapshot {
	isPinned := func(p *model.Pod) bool { return p.Spec.LocalVolume != "" && p.Movable() }
	unpinned := *s
	unpinned.Nodes = slices.Clone(s.Nodes)
	shapes := map[*model.PodSpec]*model.PodSpec{}
	for i, n := range s.Nodes {
		if !slices.ContainsFunc(n.Pods, isPinned) {
			continue
		}
		node := *n
		node.Pods, unpinned.Nodes[i] = slices.Clone(n.Pods), &node
		for j, p := range n.Pods {
			if isPinned(p) {
				if shapes[p.Spec] == nil {
					shapes[p.Spec] = withoutHostnames(*p.Spec)
				}
				pod := *p
				pod.Spec, node.Pods[j] = shapes[p.Spec], &pod
			}
		}
	}
	return &unpinned
}

// withoutHostnames keeps the rest of a local volume's rule, such as its zone.
func withoutHostnames(shape model.PodSpec) *model.PodSpec {
	shape.NodeRules = slices.Clone(shape.NodeRules)
	for i, rule := range shape.NodeRules {
		if !rule.Local {
			continue
		}
		terms := make([]model.NodeTerm, len(rule.Terms))
		for j, term := range rule.Terms {
			terms[j] = slices.DeleteFunc(slices.Clone(term), func(r model.Requirement) bool { return r.Key == corev1.LabelHostname })
		}
		shape.NodeRules[i].Terms = terms
	}
	return &shape
}
