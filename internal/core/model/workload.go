package model

import "time"

// A WorkloadID tells workloads apart. Owners of different kinds may share a
// name, so [PodSpec.Workload] alone is only good for showing to users.
type WorkloadID struct {
	Kind OwnerKind
	// Name is namespace/name.
	Name string
}

// WorkloadID returns the workload that pods with this spec belong to.
func (s *PodSpec) WorkloadID() WorkloadID { return WorkloadID{s.Owner, s.Workload} }

// RunsToCompletion reports whether pods with this spec end by themselves, and lose their work
// if they are evicted. All other pods are taken to be services.
func (s *PodSpec) RunsToCompletion() bool {
	return s.Owner == OwnerJob || s.Owner == OwnerPod || s.Finite
}

// A Deployment holds what decides whether its pods may surge.
type Deployment struct {
	Namespace, Name string
	Replicas        int
	// MaxSurge is in pods. It is zero for the strategy Recreate.
	MaxSurge         int
	Recreate, Paused bool
	// Rolling reports that its status counts pods of an old template.
	Rolling bool
	// MinReady is minReadySeconds, and ProgressDeadline is progressDeadlineSeconds.
	MinReady, ProgressDeadline time.Duration
	// PriorityClass is the template's.
	PriorityClass string
}

// A Job holds what decides whether it survives an eviction.
type Job struct {
	Namespace, Name string
	// OnEviction is the worst that its podFailurePolicy may make of an eviction.
	OnEviction FailureAction
	// Retries is how many more of its pods may fail: backoffLimit less the failures so far.
	Retries int
	// IndexRetries is backoffLimitPerIndex, or nil.
	IndexRetries *int
	// CountsWhenStopped reports that a pod which is still terminating has yet to count as failed.
	CountsWhenStopped bool
	// HasDeadline reports that it has activeDeadlineSeconds.
	HasDeadline bool
}

// A FailureAction is what a Job does about a pod that has failed. Worse actions are greater.
type FailureAction int

const (
	// FailureIgnored replaces the pod, and counts nothing.
	FailureIgnored FailureAction = iota
	// FailureCounted uses up a retry.
	FailureCounted
	// FailureFatal fails the Job, or the pod's index and so in the end the Job.
	FailureFatal
)
