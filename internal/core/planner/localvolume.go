package planner

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// withoutLocalVolumes returns the snapshot with running pods as they would be once
// their local volumes were gone. A node that must go, as at its expiry, then gets
// a replacement. Others are kept by [model.PodSpec.LocalVolume].
func withoutLocalVolumes(s *model.Snapshot) *model.Snapshot {
	hasLocalVolume := func(p *model.Pod) bool { return p.Spec.LocalVolume != "" && p.Movable() }
	next := *s
	next.Nodes = slices.Clone(s.Nodes)
	specs := map[*model.PodSpec]*model.PodSpec{}
	for i, n := range s.Nodes {
		if !slices.ContainsFunc(n.Pods, hasLocalVolume) {
			continue
		}
		node := *n
		node.Pods, next.Nodes[i] = slices.Clone(n.Pods), &node
		for j, p := range n.Pods {
			if hasLocalVolume(p) {
				if specs[p.Spec] == nil {
					specs[p.Spec] = withoutHostnames(*p.Spec)
				}
				pod := *p
				pod.Spec, node.Pods[j] = specs[p.Spec], &pod
			}
		}
	}
	return &next
}

// withoutHostnames keeps the rest of a local volume's rule, such as its zone.
func withoutHostnames(spec model.PodSpec) *model.PodSpec {
	spec.NodeRules = slices.Clone(spec.NodeRules)
	for i, rule := range spec.NodeRules {
		if !rule.Local {
			continue
		}
		terms := make([]model.NodeTerm, len(rule.Terms))
		for j, term := range rule.Terms {
			terms[j] = slices.DeleteFunc(slices.Clone(term), func(r model.Requirement) bool { return r.Key == corev1.LabelHostname })
		}
		spec.NodeRules[i].Terms = terms
	}
	return &spec
}
