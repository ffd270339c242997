package drain

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// SortForEviction puts pods in the order in which they leave their nodes, both in a
// drain and in an operation. Each rule breaks the ties of the one before:
//
//  1. Pods that are already terminating come first, since their successors do.
//  2. The tiers are ordinary pods, ordinary daemons, critical pods and critical
//     daemons, so that a pod leaves before the pods that it may depend on.
//  3. Pods that tolerate [Taint] come first. While their node still looks full, the
//     scheduler is less likely to bind their successors to it.
//  4. Large pods come before small ones, whose successors can then fill the gaps.
//     One CPU counts as much as 4 GiB of memory.
//  5. Namespace and name decide the rest.
func SortForEviction(pods []*model.Pod) {
	if len(pods) < 2 {
		return
	}
	keys := make([]sortKey, len(pods))
	for i, pod := range pods {
		keys[i] = keyOf(pod)
	}
	slices.SortFunc(keys, func(a, b sortKey) int {
		if order := cmp.Or(cmp.Compare(a.tier, b.tier), cmp.Compare(b.mayReturn, a.mayReturn), cmp.Compare(b.size, a.size)); order != 0 {
			return order
		}
		return cmp.Or(cmp.Compare(a.pod.Namespace, b.pod.Namespace), cmp.Compare(a.pod.Name, b.pod.Name))
	})
	for i, key := range keys {
		pods[i] = key.pod
	}
}

// A sortKey holds what the order needs of a pod, worked out once and not at each comparison.
type sortKey struct {
	pod  *model.Pod
	size int64
	// tier is -1 for a terminating pod, and mayReturn is 0 or 1.
	tier, mayReturn int32
}

func keyOf(pod *model.Pod) sortKey {
	const bytesPerMillicore = 4 << 30 / 1000
	requests := pod.Spec.Requests
	key := sortKey{pod: pod, tier: -1, size: requests[corev1.ResourceCPU] + requests[corev1.ResourceMemory]/bytesPerMillicore}
	if pod.Deleted.IsZero() {
		key.tier = tier(pod)
		if MayReturn(pod.Spec) {
			key.mayReturn = 1
		}
	}
	return key
}

// tier is 0 for an ordinary pod, 1 for an ordinary daemon, 2 for a critical pod and 3 for a critical daemon.
func tier(pod *model.Pod) (n int32) {
	if pod.Spec.Owner == model.OwnerDaemonSet {
		n++
	}
	if pod.Spec.Critical {
		n += 2
	}
	return n
}
