package scheduler

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/profile"
)

// systemConstraints are the default constraints of a profile that lists none.
var systemConstraints = []corev1.TopologySpreadConstraint{
	{TopologyKey: corev1.LabelHostname, MaxSkew: 3, WhenUnsatisfiable: corev1.ScheduleAnyway},
	{TopologyKey: corev1.LabelTopologyZone, MaxSkew: 5, WhenUnsatisfiable: corev1.ScheduleAnyway},
}

// A weightedResource counts towards the score of NodeResourcesFit.
type weightedResource struct {
	index  int
	weight int64
	// ifRequested marks an extended resource, which counts only for the pods that request it.
	ifRequested bool
}

// SetProfile configures the scheduler. Call it before any pod is compiled.
func (s *Scheduler) SetProfile(p profile.Profile) {
	s.listedConstraints, s.mostAllocated = p.DefaultConstraints, false
	resources := []profile.Resource{{Name: corev1.ResourceCPU, Weight: 1}, {Name: corev1.ResourceMemory, Weight: 1}}
	if strategy := p.ScoringStrategy; strategy != nil {
		if s.mostAllocated = strategy.Type == profile.MostAllocated; len(strategy.Resources) > 0 {
			resources = strategy.Resources
		}
	}
	s.scored = nil
	for _, r := range resources {
		if r.Name == corev1.ResourcePods { // The plugin does not know pod slots.
			continue
		}
		index := s.resource(r.Name)
		s.scored = append(s.scored, weightedResource{index, int64(r.Weight), index > memory && r.Name != corev1.ResourceEphemeralStorage})
	}
}

// defaultConstraints returns those of a pod that states none. selector may be nil.
func (s *Scheduler) defaultConstraints(selector *metav1.LabelSelector) (constraints []corev1.TopologySpreadConstraint, system bool) {
	if selector == nil {
		return nil, false
	}
	from := s.listedConstraints
	if system = len(from) == 0; system {
		from = systemConstraints
	}
	for _, c := range from {
		c.LabelSelector = selector
		constraints = append(constraints, c)
	}
	return constraints, system
}
