package scheduling

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// PlaceReplicas plans n more nodes for a static pool, beside the launches that are planned already.
// It buys them as if for tiny pods that cannot share one, so that a static pool heeds daemons,
// addresses, zones and cool-downs as any other does.
func PlaceReplicas(s *model.Snapshot, pool *model.Pool, n int, planned []model.Launch) Placement {
	spec := &model.PodSpec{
		Key: "replica", Workload: "nodepool/" + pool.Name, HostNetwork: true,
		Requests:    model.Resources{corev1.ResourcePods: 1},
		Tolerations: []corev1.Toleration{{Operator: corev1.TolerationOpExists}},
		HostPorts:   []model.HostPort{{Protocol: "replica", Port: 1}},
	}
	pods := make([]*model.Pod, n)
	for i := range pods {
		pods[i] = &model.Pod{Name: strconv.Itoa(i), Spec: spec}
	}
	alone, growing := *s, *pool
	growing.Replicas = nil
	alone.Pools, alone.Pending = []*model.Pool{&growing}, pods
	// A cap prices the other pools' nodes by their pools, but nothing is to be launched there.
	for _, other := range s.Pools {
		if other.Name != pool.Name && len(s.Caps()) > 0 {
			fixed := *other
			fixed.Replicas = new(int64(0))
			alone.Pools = append(alone.Pools, &fixed)
		}
	}
	scheduler := NewScheduler(&alone, pods)
	scheduler.Planned = new(slices.Clone(planned))
	replaced := slices.DeleteFunc(slices.Clone(s.Nodes), func(n *model.Node) bool {
		return n.Pool != pool.Name || n.Deleted.IsZero() && !n.HasTaint(model.TaintDisrupted)
	})
	return scheduler.Place(Request{Pods: pods, Replaces: replaced, Static: true, SkipNode: func(*model.Node) bool { return true }})
}
