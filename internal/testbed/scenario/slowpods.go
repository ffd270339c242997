package scenario

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// SlowPods delays the pods that have not started yet. Pods that run stay ready.
type SlowPods struct {
	// Selector picks pods by their labels, in every namespace. Without one, all but daemons and static pods are slow.
	Selector string `json:"selector"`
	// StartTime takes the place of a shorter [Nodes.PodStartTime].
	StartTime Duration `json:"startTime"`
	// Never keeps the pods from starting while the fault lasts.
	Never bool `json:"never"`
}

// Selects reports whether a valid fault applies to a pod.
func (s *SlowPods) Selects(pod *corev1.Pod) bool {
	if s.Selector == "" {
		return !FollowsNode(pod)
	}
	selector, err := labels.Parse(s.Selector)
	return err == nil && selector.Matches(labels.Set(pod.Labels))
}

func (s *SlowPods) validate(p *problems, field string) {
	p.require((s.StartTime > 0) != s.Never, field, "set exactly one of startTime and never")
	_, err := labels.Parse(s.Selector)
	p.require(err == nil, field+".selector", "%v", err)
}

func (s *SlowPods) describe() string {
	text := "(" + cmp.Or(s.Selector, "all") + ") "
	if s.Never {
		return text + "never start"
	}
	return text + "start after " + s.StartTime.String()
}
