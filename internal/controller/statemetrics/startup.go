package statemetrics

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/metrics"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
)

// readyCondition returns nil unless the pod is ready.
func readyCondition(pod *corev1.Pod) *corev1.PodCondition {
	i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue })
	if i < 0 {
		return nil
	}
	return &pod.Status.Conditions[i]
}

// timePods measures how long pods that were seen pending take to become ready.
func (c *Collector) timePods() error {
	startup := prometheus.NewSummary(prometheus.SummaryOpts{
		Name: "karpenter_pods_startup_duration_seconds", Help: "Time from a pod's creation until it is ready.", Objectives: metrics.Quantiles(),
	})
	starting := map[types.UID]bool{} // hooks are called one at a time
	c.Cluster.OnPod(func(change state.PodChange) {
		// Old too, since it may date from before this replica led.
		for _, pod := range []*corev1.Pod{change.Old, change.New} {
			if pod != nil && pod.Status.Phase == corev1.PodPending && readyCondition(pod) == nil {
				starting[pod.UID] = true
			}
		}
		pod := change.New
		if old := change.Old; old != nil && (pod == nil || pod.UID != old.UID) {
			delete(starting, old.UID)
		}
		if pod == nil {
			return
		}
		if ready := readyCondition(pod); ready != nil && starting[pod.UID] {
			delete(starting, pod.UID)
			startup.Observe(ready.LastTransitionTime.Sub(pod.CreationTimestamp.Time).Seconds())
		}
	})
	return c.Registry.Register(startup)
}
