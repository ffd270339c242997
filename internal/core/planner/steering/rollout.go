package steering

import (
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// rollingOut returns the ReplicaSets that a roll-out is emptying, of the workloads that state a
// spread over zones.
//
// The taint crowds their successors onto fewer nodes, and a ReplicaSet deletes from crowded nodes
// first, whatever their zone. The successors would then end less evenly spread than without steering.
func rollingOut(nodes []*model.Node) map[replicaSet]bool {
	began, latest := map[replicaSet]time.Time{}, map[model.WorkloadID]time.Time{}
	for _, n := range nodes {
		for _, pod := range n.Pods {
			if len(zoneSkews(pod.Spec)) == 0 {
				continue
			}
			if set, ok := replicaSetOf(pod); ok {
				if first, seen := began[set]; !seen || pod.Created.Before(first) {
					began[set] = pod.Created
				}
			}
		}
	}
	for set, first := range began {
		if first.After(latest[set.workload]) {
			latest[set.workload] = first
		}
	}
	old := map[replicaSet]bool{}
	for set, first := range began {
		if first.Before(latest[set.workload]) {
			old[set] = true
		}
	}
	return old
}
