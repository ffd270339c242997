package kube

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

// The pod garbage collector looks for pods of missing Nodes every podGCPeriod, and
// removes them podGCQuarantine after it first saw them: 40 to 60 seconds in all.
const podGCPeriod, podGCQuarantine = 20 * time.Second, 40 * time.Second

// collectPodsLater marks a node as gone, and removes its pods unless a Node of its name appears in time.
func (c *Cluster) collectPodsLater(n *node) {
	n.gone = true
	object, noticed := n.Node, c.clock.Now().Truncate(podGCPeriod).Add(podGCPeriod)
	c.clock.After(noticed.Sub(c.clock.Now())+podGCQuarantine, func() {
		if n.Node != object {
			return
		}
		for _, p := range slices.Concat(n.pods, n.finished) {
			c.disruptPod(p, scenario.Lost, reasonPodGC)
			c.Remove(p.Pod)
		}
		delete(c.nodes, n.Name)
	})
}

// adoptOrphans gives a new Node the pods that are still bound to its name.
func (c *Cluster) adoptOrphans(n *node, object *corev1.Node) {
	n.Node, n.gone = object, false
	for _, p := range n.pods {
		if c.scheduler.AddPod(p.Pod, p.info); p.DeletionTimestamp != nil {
			c.scheduler.MarkTerminating(p.Pod)
		}
	}
}
