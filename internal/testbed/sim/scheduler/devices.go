package scheduler

import corev1 "k8s.io/api/core/v1"

// Devices stands for kube-scheduler's DynamicResources plugin. It is asked only about pods
// with resource claims. As in the real one, a nomination holds no device and preemption frees none.
type Devices interface {
	// Filter returns a test for the nodes on which a pod's claims can be met, as they now stand.
	Filter(*corev1.Pod) func(*corev1.Node) bool
	// Bind allocates the claims and reserves them for the pod, on a node that has passed the test.
	Bind(*corev1.Pod, *corev1.Node)
	// Key is the same for two pods only if the same nodes can meet their claims.
	Key(*corev1.Pod) string
}

// An equivalence is what pods have in common if the same nodes suit them.
type equivalence struct {
	info    *PodInfo
	devices string
}

func (p *pod) claimsDevices() bool { return len(p.object.Spec.ResourceClaims) > 0 }

func (s *Scheduler) equivalenceOf(p *pod) equivalence {
	if p.claimsDevices() {
		return equivalence{p.PodInfo, s.Devices.Key(p.object)}
	}
	return equivalence{info: p.PodInfo}
}
