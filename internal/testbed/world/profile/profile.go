// Package profile holds what a scenario may configure in kube-scheduler's default profile.
//
// The sandbox hands it to the real scheduler, the simulator's scheduler follows it, and
// both worlds report its scoring strategy as EKS does. Its JSON names are kube-scheduler's.
package profile

import corev1 "k8s.io/api/core/v1"

// The types of a [ScoringStrategy].
const (
	LeastAllocated = "LeastAllocated"
	MostAllocated  = "MostAllocated"
)

// A Profile configures the scheduler. Its zero value leaves the defaults.
type Profile struct {
	ScoringStrategy *ScoringStrategy `json:"scoringStrategy"`
	// DefaultConstraints replaces the built-in spread of the pods that have no constraint of their own.
	DefaultConstraints []corev1.TopologySpreadConstraint `json:"defaultConstraints"`
}

// A ScoringStrategy is that of the NodeResourcesFit plugin.
type ScoringStrategy struct {
	Type string `json:"type"`
	// Resources is empty for CPU and memory with equal weights.
	Resources []Resource `json:"resources,omitempty"`
}

// A Resource counts towards a node's score.
type Resource struct {
	Name   corev1.ResourceName `json:"name"`
	Weight int                 `json:"weight"`
}
