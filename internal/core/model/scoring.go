package model

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// A ScoringType says which nodes kube-scheduler's NodeResourcesFit plugin favours.
type ScoringType string

// The types that EKS offers.
const (
	LeastAllocated ScoringType = "LeastAllocated"
	MostAllocated  ScoringType = "MostAllocated"
)

// A ScoringStrategy is that of kube-scheduler's NodeResourcesFit plugin. The zero value is
// a strategy that is not known, for which the scheduler's default stands in.
type ScoringStrategy struct {
	Type ScoringType `json:"type"`
	// Resources is empty for CPU and memory with equal weights.
	Resources []ResourceWeight `json:"resources,omitempty"`
}

// A ResourceWeight says how much a resource counts towards a node's score.
type ResourceWeight struct {
	Name   corev1.ResourceName `json:"name"`
	Weight int                 `json:"weight"`
}

// Or returns the strategy if it is known, and else the other.
func (s ScoringStrategy) Or(other ScoringStrategy) ScoringStrategy {
	if s.Type == "" {
		return other
	}
	return s
}

// Weights returns the resources that count, with the default applied.
func (s ScoringStrategy) Weights() []ResourceWeight {
	if len(s.Resources) == 0 {
		return []ResourceWeight{{corev1.ResourceCPU, 1}, {corev1.ResourceMemory, 1}}
	}
	return s.Resources
}

// String returns the form that --scoring-strategy takes, such as MostAllocated:cpu=3,memory=1.
func (s ScoringStrategy) String() string {
	name := string(cmp.Or(s.Type, LeastAllocated))
	if len(s.Resources) == 0 {
		return name
	}
	weights := make([]string, len(s.Resources))
	for i, r := range s.Resources {
		weights[i] = fmt.Sprintf("%s=%d", r.Name, r.Weight)
	}
	return name + ":" + strings.Join(weights, ",")
}
