package cluster

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

// evictionRetry is how often kubectl drain tries a refused eviction again.
const evictionRetry = 5 * time.Second

// MedianNode names the node with the median number of workload pods.
func (c *Cluster) MedianNode() (string, error) {
	var names []string
	pods := map[string]int{}
	for _, node := range cached[*corev1.Node](c, "Node") {
		if node.DeletionTimestamp == nil {
			names, pods[node.Name] = append(names, node.Name), len(c.workloadPodsOn(node.Name))
		}
	}
	if len(names) == 0 {
		return "", errors.New("the cluster has no node")
	}
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(pods[a], pods[b]), cmp.Compare(a, b)) })
	return names[len(names)/2], nil
}

// Cordon marks a node unschedulable.
func (c *Cluster) Cordon(ctx context.Context, node string) error {
	return c.Patch(ctx, &scenario.Patch{
		Target: scenario.Target{Kind: "Node", Name: node},
		Merge:  []byte(`{"spec":{"unschedulable":true}}`),
	})
}

// Drain evicts a node's workload pods within their PDBs, until none is left or
// ctx ends. Observations give their departure as [scenario.Drained].
func (c *Cluster) Drain(ctx context.Context, node string) {
	_ = wait.PollUntilContextCancel(ctx, evictionRetry, true, func(ctx context.Context) (bool, error) {
		pods := c.workloadPodsOn(node)
		c.mu.Lock()
		for _, pod := range pods {
			c.drained[pod.UID] = true
		}
		c.mu.Unlock()
		for _, pod := range pods {
			// The next round retries whatever is refused.
			_ = c.Client.PolicyV1().Evictions(pod.Namespace).Evict(ctx, &policyv1.Eviction{
				ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
				DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID)),
			})
		}
		return len(pods) == 0, nil
	})
}

func (c *Cluster) workloadPodsOn(node string) []*corev1.Pod {
	return slices.DeleteFunc(c.PodsOn(node), func(pod *corev1.Pod) bool { return !isLiveWorkload(pod) })
}
