package model

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
)

// Node forecasts the launch's node, if EC2 picks that choice. It has no name and no pods yet.
func (l *Launch) Node(pool *Pool, choice Choice) *Node {
	n := &Node{
		Pool: pool.Name, Subnet: l.Subnet, Labels: map[string]string{}, Taints: pool.Taints, MaxPods: l.MaxPods, DeviceDrivers: l.DeviceDrivers,
		Capacity: choice.Type.Capacity, Allocatable: choice.Type.Allocatable, Price: choice.Offering.Price, ListPrice: choice.Offering.ListPrice,
	}
	for _, labels := range []map[string]string{choice.Type.Labels, choice.Offering.Labels, pool.Labels, l.Labels} {
		maps.Copy(n.Labels, labels)
	}
	if l.MaxPods > 0 {
		n.Capacity, n.Allocatable = maps.Clone(n.Capacity), maps.Clone(n.Allocatable)
		n.Capacity[corev1.ResourcePods] = min(n.Capacity[corev1.ResourcePods], int64(l.MaxPods))
		n.Allocatable[corev1.ResourcePods] = n.Capacity[corev1.ResourcePods]
	}
	return n
}
