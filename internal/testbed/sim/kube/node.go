package kube

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/eventqueue"
)

// drainRetry is how often kubectl drain tries a refused eviction again.
const drainRetry = 5 * time.Second

type node struct {
	*corev1.Node
	// gone reports that the Node does not exist, and that its pods await the pod garbage collector.
	gone bool
	// pods holds the bound pods but for the finished ones.
	pods, finished []*pod
	daemons        map[*daemon]*pod
	// sync runs the taint eviction and DaemonSet controllers for the node.
	sync *eventqueue.Timer
}

// PodsOn lists the unfinished pods bound to a node, in order of binding. The Node may be gone.
func (c *Cluster) PodsOn(nodeName string) []*corev1.Pod {
	n := c.nodes[nodeName]
	if n == nil {
		return nil
	}
	pods := make([]*corev1.Pod, len(n.pods))
	for i, p := range n.pods {
		pods[i] = p.Pod
	}
	return pods
}

// Readiness returns the status of a node's Ready condition.
func Readiness(n *corev1.Node) corev1.ConditionStatus {
	for _, condition := range n.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status
		}
	}
	return corev1.ConditionUnknown
}

// SetTaint adds a taint to a node or removes it, and reports whether that changed anything.
func SetTaint(n *corev1.Node, taint corev1.Taint, present bool) bool {
	switch i := slices.IndexFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }); {
	case present && i < 0:
		n.Spec.Taints = append(n.Spec.Taints, taint)
	case !present && i >= 0:
		n.Spec.Taints = slices.Delete(n.Spec.Taints, i, i+1)
	default:
		return false
	}
	return true
}

func (c *Cluster) nodeChanged(object *corev1.Node) {
	n := c.nodes[object.Name]
	if n == nil {
		n = c.newNode(object)
	}
	c.taintByCondition(object)
	c.scheduler.SetNode(object, c.volumeLimit(object.Name))
	if n.gone {
		c.adoptOrphans(n, object)
	}
	c.cycle.In(schedulerDelay)
	n.sync.In(0)
}

func (c *Cluster) newNode(object *corev1.Node) *node {
	n := &node{Node: object, daemons: map[*daemon]*pod{}}
	n.sync = c.clock.NewTimer(func() { c.syncNode(n) })
	c.nodes[object.Name] = n
	return n
}

func (c *Cluster) volumeLimit(nodeName string) int {
	if csi := Get[*storagev1.CSINode](c, "CSINode", "", nodeName); csi != nil {
		return int(*csi.Spec.Drivers[0].Allocatable.Count)
	}
	return math.MaxInt32
}

func (c *Cluster) taintByCondition(n *corev1.Node) {
	readiness := Readiness(n)
	SetTaint(n, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}, n.Spec.Unschedulable)
	for _, effect := range []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute} {
		SetTaint(n, corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: effect}, readiness == corev1.ConditionFalse)
		SetTaint(n, corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: effect}, readiness == corev1.ConditionUnknown)
	}
	for i := range n.Spec.Taints {
		if t := &n.Spec.Taints[i]; t.Effect == corev1.TaintEffectNoExecute && t.TimeAdded == nil {
			t.TimeAdded = new(c.Stamp())
		}
	}
}

func (c *Cluster) syncNode(n *node) {
	if n.gone {
		return
	}
	for _, p := range slices.Clone(n.pods) {
		if p.ready && Readiness(n.Node) == corev1.ConditionUnknown {
			c.setReady(p, false)
		}
		if until, bounded := toleratedUntil(p.Pod, n.Spec.Taints); !bounded || !p.live() {
			continue
		} else if until.After(c.clock.Now()) {
			n.sync.By(until)
		} else {
			c.disruptPod(p, scenario.Lost, reasonTaint)
		}
	}
	c.syncDaemons(n)
}

// toleratedUntil returns when a NoExecute taint evicts a pod, if one does.
func toleratedUntil(p *corev1.Pod, taints []corev1.Taint) (until time.Time, bounded bool) {
	for _, taint := range taints {
		if taint.Effect != corev1.TaintEffectNoExecute {
			continue
		}
		end := taint.TimeAdded.Time
		if toleration := tolerationOf(p, taint); toleration != nil && toleration.TolerationSeconds == nil {
			continue
		} else if toleration != nil {
			end = end.Add(time.Duration(*toleration.TolerationSeconds) * time.Second)
		}
		if !bounded || end.Before(until) {
			until, bounded = end, true
		}
	}
	return until, bounded
}

func tolerationOf(p *corev1.Pod, taint corev1.Taint) *corev1.Toleration {
	for i := range p.Spec.Tolerations {
		if t := &p.Spec.Tolerations[i]; t.ToleratesTaint(logr.Discard(), &taint, true) {
			return t
		}
	}
	return nil
}

// nodeGone leaves the node's pods bound, but the scheduler no longer counts them.
func (c *Cluster) nodeGone(object *corev1.Node) {
	n := c.nodes[object.Name]
	c.collectPodsLater(n)
	for _, p := range n.pods {
		c.scheduler.RemovePod(p.Pod)
	}
	for _, d := range c.daemons {
		if p := n.daemons[d]; p != nil && p.Spec.NodeName == "" {
			c.Remove(p.Pod)
		}
	}
	if csi := Get[*storagev1.CSINode](c, "CSINode", "", n.Name); csi != nil {
		c.Remove(csi)
	}
	for _, slice := range c.allocator.slicesOn(n.Name) {
		c.Remove(slice)
	}
	c.scheduler.RemoveNode(n.Name)
	c.cycle.In(schedulerDelay)
}

func (n *node) workloadPods() []*pod {
	return slices.DeleteFunc(slices.Clone(n.pods), func(p *pod) bool { return p.followsNode || !p.live() })
}

// Drain does what kubectl drain does. With no name it takes the node with the
// median number of pods.
func (c *Cluster) Drain(name string) error {
	n := c.nodes[name]
	if name == "" {
		nodes := slices.DeleteFunc(slices.Collect(maps.Values(c.nodes)), func(n *node) bool { return n.gone || n.DeletionTimestamp != nil })
		if len(nodes) == 0 {
			return errors.New("the cluster has no node")
		}
		slices.SortFunc(nodes, func(a, b *node) int {
			return cmp.Or(len(a.workloadPods())-len(b.workloadPods()), cmp.Compare(a.Name, b.Name))
		})
		n = nodes[len(nodes)/2]
	}
	if n == nil || n.gone {
		return fmt.Errorf("node %q not found", name)
	}
	n.Spec.Unschedulable = true
	c.Changed(n.Node)
	c.drain(n)
	return nil
}

func (c *Cluster) drain(n *node) {
	pods := n.workloadPods()
	for _, p := range pods {
		_ = c.Evict(p.Pod, scenario.Drained) // The next round retries whatever is refused.
	}
	if len(pods) > 0 {
		c.clock.After(drainRetry, func() { c.drain(n) })
	}
}
