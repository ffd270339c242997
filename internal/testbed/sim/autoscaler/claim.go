package autoscaler

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	interruption "github.com/dovetail-autoscaler/dovetail/internal/cloud/notice"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclaim/openingtaint"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclaim/registration"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/drain"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/eventqueue"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// pollInterval is how often a refused eviction, a failed call or an instance
// that is shutting down is tried again.
const pollInterval = 5 * time.Second

// A claim is a NodeClaim with the reconciler that looks after it.
type claim struct {
	*karpv1.NodeClaim
	a     *Autoscaler
	alarm *eventqueue.Timer

	instanceID string
	node       *corev1.Node
	// podEvent is a time that is yet to be written to the claim.
	podEvent     metav1.Time
	reason       string
	drainedSince time.Time
}

func (a *Autoscaler) noteClaim(object *karpv1.NodeClaim, gone bool) {
	c := a.claims[object]
	switch {
	case gone:
		delete(a.claims, object)
		delete(a.byInstance, c.instanceID)
		return
	case c == nil:
		c = &claim{NodeClaim: object, a: a}
		c.alarm, a.claims[object] = a.Clock.NewTimer(c.reconcile), c
	}
	c.alarm.In(0)
}

func (a *Autoscaler) notePodOnClaim(pod *corev1.Pod, cameOrWent bool) {
	node := kube.Get[*corev1.Node](a.Cluster, "Node", "", pod.Spec.NodeName)
	if node == nil {
		return
	}
	if c := a.byInstance[kube.InstanceID(node.Spec.ProviderID)]; c != nil && (cameOrWent || c.DeletionTimestamp != nil) {
		c.podEvent = a.Cluster.Stamp()
		c.alarm.In(0)
	}
}

func (c *claim) delete(reason string) {
	c.reason = cmp.Or(c.reason, reason)
	c.a.Cluster.Delete(c.NodeClaim)
}

func (c *claim) removalReason() string {
	if c.DeletionTimestamp == nil {
		return ""
	}
	return cmp.Or(c.reason, "Deleted")
}

func (c *claim) reconcile() {
	if c.a.down() || !c.a.Cluster.Holds(c.NodeClaim) {
		return
	}
	if c.node != nil && !c.a.Cluster.Holds(c.node) {
		c.node = nil
	}
	switch {
	case c.DeletionTimestamp != nil:
		c.terminate()
	case c.instanceID == "":
		c.launch()
	case c.node != nil && c.node.DeletionTimestamp != nil:
		c.delete("")
	case c.instance().Interrupted && c.a.Settings.InterruptionQueue != "":
		c.interrupt()
	case !c.instance().Alive():
		c.delete("")
	case c.node != nil:
		c.tend()
	}
}

func (c *claim) instance() ec2.Instance {
	instance, _ := c.a.Account.Instance(c.instanceID) // An account forgets no instance.
	return instance
}

// Check has the claim of an instance notice what EC2 has announced or done.
func (a *Autoscaler) Check(instanceID string) {
	if c := a.byInstance[instanceID]; c != nil {
		c.alarm.In(0)
	}
}

func (c *claim) interrupt() {
	if c.a.failure("sqs:ReceiveMessage") != nil {
		c.alarm.In(pollInterval)
		return
	}
	response := interruption.Respond(cloud.Notice{Kind: cloud.SpotInterrupted}, c.Labels, c.a.Clock.Now())
	c.a.cool(response.Cooldowns)
	c.a.Cluster.Record(c.NodeClaim, karpv1.KindNodeClaim, response.Reason, response.Message)
	c.delete("Interrupted")
}

// tend registers and initialises the node, and keeps the time of its last pod event.
func (c *claim) tend() {
	cluster, now := c.a.Cluster, c.a.Cluster.Stamp().Time
	changed := !c.podEvent.Equal(&c.Status.LastPodEventTime)
	c.Status.LastPodEventTime = c.podEvent
	if !registration.IsRegistered(c.node) {
		registration.Register(c.node, c.NodeClaim, now)
		cluster.Changed(c.node)
		c.Status.NodeName = c.node.Name
		changed = c.SetCondition(karpv1.ConditionRegistered, metav1.ConditionTrue, "", "", now)
	}
	if !c.IsTrue(karpv1.ConditionInitialized) && registration.Unfinished(c.node, c.NodeClaim) == (registration.Lack{}) {
		c.node.Labels[karpv1.LabelInitialized] = "true"
		cluster.Changed(c.node)
		changed = c.SetCondition(karpv1.ConditionInitialized, metav1.ConditionTrue, "", "", now)
	}
	if changed {
		cluster.Changed(c.NodeClaim)
	}
	if !openingtaint.IsClosed(c.node) {
		return
	}
	if expiry := openingtaint.Expiry(c.node); expiry.After(c.a.Clock.Now()) {
		c.alarm.By(expiry)
	} else {
		openingtaint.Open(c.node)
		cluster.Changed(c.node)
	}
}

// terminate drains the node, ends the instance, and then lets both objects go.
func (c *claim) terminate() {
	a := c.a
	if c.instanceID == "" {
		a.Cluster.Remove(c.NodeClaim)
		return
	}
	switch instance := c.instance(); {
	case instance.State == ec2.Terminated:
		if c.node != nil {
			a.Cluster.Remove(c.node)
		}
		a.Cluster.Remove(c.NodeClaim)
	case instance.Alive() && c.node != nil && !c.drain():
	case instance.Alive() && a.failure("ec2:TerminateInstances") == nil:
		_ = a.Account.Terminate(c.instanceID) // It fails only for an unknown ID.
		c.SetCondition(karpv1.ConditionInstanceTerminating, metav1.ConditionTrue, "", "", a.Clock.Now())
		a.Cluster.Changed(c.NodeClaim)
		a.Machines.Check(c.instanceID)
		a.recount()
	default:
		c.alarm.In(pollInterval)
	}
}

// drain takes one step, and reports whether the instance may be ended.
func (c *claim) drain() bool {
	cluster, now := c.a.Cluster, c.a.Clock.Now()
	for _, taint := range []corev1.Taint{drain.Taint, drain.SoftTaint} {
		if kube.SetTaint(c.node, taint, true) {
			cluster.Changed(c.node)
		}
	}
	if c.drainedSince.IsZero() {
		c.drainedSince = now
		if len(c.node.Finalizers) > 0 {
			cluster.Delete(c.node)
		}
	}
	s := c.a.Store.Snapshot(now)
	node := s.Nodes[slices.IndexFunc(s.Nodes, func(n *model.Node) bool { return n.Claim == c.Name })]
	step := drain.Next(drain.Drain{Pods: node.Pods, PDBs: s.PDBs, Pending: s.Pending, Since: c.drainedSince, Deadline: node.Deadline}, now)
	for _, deletion := range step.Delete {
		cluster.DeletePod(c.a.podObject(deletion.Pod), deletion.Grace)
	}
	for _, pod := range step.Evict {
		if err := cluster.Evict(c.a.podObject(pod), scenario.Evicted); err != nil {
			cluster.Record(c.node, "Node", "FailedDraining", "Cannot evict pod "+pod.Namespace+"/"+pod.Name+" yet: "+err.Error())
			c.alarm.In(pollInterval)
		}
	}
	c.alarm.By(step.RequeueAt)
	if step.RemoveNode {
		c.evictLast(drain.Last(drain.Drain{Pods: node.Pods, Since: now, Deadline: node.Deadline}, now))
	}
	return step.Done
}

// evictLast removes the Node after the evictions, where the controller does so before. The
// simulated cluster collects a Node's pods with it, and schedules no successor in between.
func (c *claim) evictLast(step drain.Step) {
	for _, pod := range step.Evict {
		_ = c.a.Cluster.Evict(c.a.podObject(pod), scenario.Evicted) // A pod that is refused is counted as lost.
	}
	c.a.Cluster.Remove(c.node)
	c.node = nil
}
