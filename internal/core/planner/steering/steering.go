// Package steering lets a cluster's own scale-downs and roll-outs empty the nodes that should
// go. The soft taint keeps new pods off those nodes, and a low deletion cost has ReplicaSets
// delete their pods first.
//
// Both are hints that must do no harm, so fewer nodes and pods may be marked than are leaving.
// The marks follow from the snapshot and the leaving nodes alone, so a mark that a crash left
// behind is removed like any other that no longer applies.
package steering

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// Nodes returns those of the leaving nodes that may get the soft taint. open holds the nodes that
// take pods, the leaving ones included.
//
// The taint outweighs the scheduler's soft spread. So of the nodes that have room for a pool's
// median pod, two stay without it, and one in each zone.
func Nodes(leaving, open []*model.Node) []*model.Node {
	type zone struct{ pool, name string }
	inPool, inZone, roomy := map[string]int{}, map[zone]int{}, withRoom(open)
	for n := range roomy {
		inPool[n.Pool]++
		inZone[zone{n.Pool, n.Zone()}]++
	}
	var steered []*model.Node
	// The nodes that have the taint come first, so that it does not wander.
	for _, tainted := range []bool{true, false} {
		for _, n := range leaving {
			switch at := (zone{n.Pool, n.Zone()}); {
			case n.SoftTainted != tainted:
			case !roomy[n]:
				steered = append(steered, n)
			case inPool[n.Pool] > 2 && inZone[at] > 1:
				inPool[n.Pool]--
				inZone[at]--
				steered = append(steered, n)
			}
		}
	}
	return steered
}

// withRoom returns the nodes that have the CPU and the memory that their pool's median pod requests.
func withRoom(nodes []*model.Node) map[*model.Node]bool {
	roomy := map[*model.Node]bool{}
	for _, n := range nodes {
		roomy[n] = true
	}
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		requests, free := map[string][]int64{}, make([]int64, len(nodes))
		for i, n := range nodes {
			free[i] = n.Allocatable[name]
			for _, pod := range n.Pods {
				if free[i] -= pod.Spec.Requests[name]; pod.Movable() {
					requests[n.Pool] = append(requests[n.Pool], pod.Spec.Requests[name])
				}
			}
		}
		for _, amounts := range requests {
			slices.Sort(amounts)
		}
		for i, n := range nodes {
			if amounts := requests[n.Pool]; len(amounts) > 0 && free[i] < amounts[len(amounts)/2] {
				delete(roomy, n)
			}
		}
	}
	return roomy
}
