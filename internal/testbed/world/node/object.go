package node

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/kubelet"
)

// register creates the Node object, not yet Ready.
func (n *Node) register() error {
	if err := n.shared.opts.Account.NodeCall(); err != nil {
		return err
	}
	uid, err := n.api.CreateNode(n.spec.Object(n.instance, n.timestamp()))
	if err != nil {
		return err
	}
	n.state, n.uid = NotReady, uid
	return nil
}

// timestamp returns the time as the API server stores it, to the second.
func (n *Node) timestamp() time.Time { return n.now.Truncate(time.Second) }

// createOwnedObjects creates the CSINode and the static pods' mirror pods, once.
func (n *Node) createOwnedObjects(object *corev1.Node) error {
	if n.hasOwnedObjects {
		return nil
	}
	if err := n.api.CreateCSINode(kubelet.CSINode(object, n.instance)); err != nil {
		return err
	}
	for _, static := range n.shared.opts.Behaviour.StaticPods {
		requests := corev1.ResourceList{corev1.ResourceCPU: static.CPU, corev1.ResourceMemory: static.Memory}
		if err := n.api.CreateMirrorPod(kubelet.MirrorPod(object, static.Name, requests)); err != nil {
			return err
		}
	}
	n.hasOwnedObjects = true
	return nil
}

// agentsStarted reports whether the device plugins, and the daemons that own
// the startup taints, have had their time to start.
func (n *Node) agentsStarted() bool {
	return n.pool != nil && n.reached(n.cniStartedAt.Add(n.shared.opts.Behaviour.AgentTime.Std()))
}

// setStatus brings the Node object's readiness and resources up to date. In a
// real cluster Unknown is the node controller's to set, after its grace period.
func (n *Node) setStatus(object *corev1.Node, ready corev1.ConditionStatus) error {
	want := kubelet.Status{Ready: ready}
	if ready == corev1.ConditionTrue && n.agentsStarted() && !n.never[scenario.AdvertiseDevices] {
		want.Devices, want.WithoutPlugin, want.PodENIs = true, n.withoutPlugin(), n.pool.PodENIs()
	}
	if status, changed := n.spec.UpdatedStatus(object.Status, want, n.timestamp()); changed {
		return n.api.SetNodeStatus(object, status)
	}
	return nil
}

// removeStartupTaints does what the daemons that own those taints would. It waits
// for the controller to register the node, which may put the taints back.
func (n *Node) removeStartupTaints(object *corev1.Node) error {
	taints := object.Spec.Taints
	unregistered := slices.ContainsFunc(taints, func(t corev1.Taint) bool { return t.Key == karpv1.TaintKeyUnregistered })
	if len(taints) == 0 || unregistered || n.never[scenario.LoseStartupTaints] || !n.agentsStarted() {
		return nil
	}
	keys := n.api.StartupTaints(n.spec.ProviderID)
	isStartup := func(t corev1.Taint) bool { return slices.Contains(keys, t.Key) }
	if !slices.ContainsFunc(taints, isStartup) {
		return nil
	}
	return n.api.SetTaints(object, slices.DeleteFunc(slices.Clone(taints), isStartup))
}

// terminate does what the cloud controller manager does once an instance is
// gone: it deletes the Node object, but not while that is still shown as Ready.
func (n *Node) terminate() error {
	for _, pod := range n.pods {
		n.setStuck(pod, false)
	}
	if object := n.ownObject(); object != nil {
		if err := n.setStatus(object, corev1.ConditionUnknown); err != nil {
			return err
		}
	}
	if object := n.ownObject(); object != nil && slices.ContainsFunc(object.Status.Conditions, isReady) {
		n.state = Unreachable
		n.requeueAt(n.now.Add(PollInterval))
		return nil
	}
	if n.uid != "" {
		if err := n.api.DeleteNode(n.spec.Name, n.uid); err != nil {
			return err
		}
	}
	n.state = Terminated
	return nil
}

// ownObject returns the Node object that this node registered, or nil.
func (n *Node) ownObject() *corev1.Node {
	if object := n.api.Node(n.spec.Name); object != nil && object.UID == n.uid {
		return object
	}
	return nil
}

func isReady(c corev1.NodeCondition) bool {
	return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
}
