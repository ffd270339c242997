package kube

import (
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

// Observe returns the pods, nodes and events of an observation.
func (c *Cluster) Observe() *scenario.Observation {
	c.shown = slices.DeleteFunc(c.shown, func(p *pod) bool { return !p.live() })
	o := &scenario.Observation{
		Pods: make([]scenario.Pod, len(c.shown)), Replicas: make(map[scenario.Workload]int, len(c.workloads)),
		Departures: c.departures, Events: c.events,
		NodeUse: func() []record.NodeUse {
			return scenario.MeasureNodes(List[*corev1.Node](c, "Node"), List[*corev1.Pod](c, "Pod"))
		},
	}
	c.departures, c.events = nil, nil
	for i, p := range c.shown {
		o.Pods[i] = scenario.Pod{UID: string(p.UID), Workload: p.workload, Node: p.Spec.NodeName, Phase: p.phase()}
	}
	for _, w := range c.workloads {
		o.Replicas[scenario.Workload{Kind: kindOf(w.object), Name: w.name}] = w.replicas
	}
	for _, n := range List[*corev1.Node](c, "Node") {
		seen := scenario.Node{Name: n.Name, InstanceID: InstanceID(n.Spec.ProviderID), Ready: Readiness(n) == corev1.ConditionTrue}
		for _, taint := range n.Spec.Taints {
			seen.Taints = append(seen.Taints, taint.Key)
		}
		o.Nodes = append(o.Nodes, seen)
		for _, p := range c.nodes[n.Name].daemons {
			if p.live() && p.Spec.NodeName == "" {
				o.PendingDaemons++
			}
		}
	}
	return o
}

func (p *pod) phase() scenario.Phase {
	switch {
	case p.Spec.NodeName == "":
		return scenario.Pending
	case p.ready:
		return scenario.Running
	case p.stuck:
		return scenario.Stuck
	}
	return scenario.Starting
}

// InstanceID returns the instance that a provider ID names.
func InstanceID(providerID string) string {
	_, id := path.Split(providerID)
	return id
}
