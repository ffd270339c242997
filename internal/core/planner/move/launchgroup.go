package move

import (
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// The scheduler gives every new node about the same mix of pods, which strands CPU on some and
// memory on others unless the nodes are alike. So an operation that needs unlike nodes launches
// them in groups, one ratio of memory to CPU at a time, and evicts first the pods that were
// planned for the replacements that it has.

// FirstLaunchGroup returns the launches of the ratio that costs the most.
func FirstLaunchGroup(launches []model.Launch) []model.Launch {
	prices, first := map[int]float64{}, 0
	for _, l := range launches {
		ratio := ratioOf(l)
		if prices[ratio] += l.Price(); prices[ratio] > prices[first] {
			first = ratio
		}
	}
	return slices.DeleteFunc(slices.Clone(launches), func(l model.Launch) bool { return ratioOf(l) != first })
}

// ratioOf returns a launch's memory for each CPU, as a power of two.
func ratioOf(l model.Launch) int {
	capacity := l.Choices[0].Type.Capacity
	return int(math.Round(math.Log2(float64(capacity[corev1.ResourceMemory]) / float64(capacity[corev1.ResourceCPU]) * 1000)))
}
