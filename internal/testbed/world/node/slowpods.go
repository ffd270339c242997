package node

import (
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

// SlowStarts holds the [scenario.SlowPods] faults that are in force. It is safe for concurrent use.
type SlowStarts struct {
	mu     sync.Mutex
	faults []*slowStart
}

// A slowStart is one use of a step, whose rounds in a repeat may overlap.
type slowStart struct{ *scenario.SlowPods }

// Add puts a fault in force until end is called. Nodes notice either at their next sync.
func (s *SlowStarts) Add(fault *scenario.SlowPods) (end func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	added := &slowStart{fault}
	s.faults = append(s.faults, added)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.faults = slices.DeleteFunc(s.faults, func(other *slowStart) bool { return other == added })
	}
}

// startTime returns how long a pod takes to start, if it can. The slowest fault that selects it decides.
func (s *SlowStarts) startTime(pod *corev1.Pod, usual time.Duration) (d time.Duration, starts bool) {
	if s == nil {
		return usual, true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	d, starts = usual, true
	for _, fault := range s.faults {
		if fault.Selects(pod) {
			d, starts = max(d, fault.StartTime.Std()), starts && !fault.Never
		}
	}
	return d, starts
}
