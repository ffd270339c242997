package node

import (
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ipamd"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/kubelet"
)

// A State is where a node is in its life. The package's comment draws them.
type State string

// The states of a node.
const (
	Booting     State = "Booting"
	NotReady    State = "NotReady"
	Ready       State = "Ready"
	Unreachable State = "Unreachable"
	NodeDeleted State = "NodeDeleted"
	Terminated  State = "Terminated"
)

// A Node is one instance in a cluster. It is not safe for concurrent use.
type Node struct {
	shared   *Factory
	api      API
	instance ec2.Instance
	spec     kubelet.Node
	// never holds what the scenario's faults keep the node from doing.
	never map[scenario.Milestone]bool
	// deviceFaults says how its devices differ from the usual.
	deviceFaults []*scenario.DeviceFault

	state State
	// uid is that of the Node object, once the node has registered.
	uid types.UID
	// hasOwnedObjects reports that the CSINode and the mirror pods were created.
	hasOwnedObjects bool

	// pool is nil until the CNI has started.
	pool                        *ipamd.Pool
	cniStartedAt, poolChangedAt time.Time
	pods                        map[types.UID]*podState
	// daemons holds those of the pods that follow their node.
	daemons    []*podState
	publishers []publisher

	// now is when the present Sync began, and next the earliest timer that it has set.
	now, next time.Time
}

func (f *Factory) newNode(instance ec2.Instance, spec kubelet.Node, api API) *Node {
	return &Node{shared: f, api: api, instance: instance, spec: spec, state: Booting, pods: map[types.UID]*podState{}}
}

// Name returns the name of the Node object.
func (n *Node) Name() string { return n.spec.Name }

// UID returns the UID of the Node object, or "" until the node has registered.
func (n *Node) UID() types.UID { return n.uid }

// State returns the state in which the last Sync left the node.
func (n *Node) State() State { return n.state }

// Sync does all that is due, and returns when to call it again: after an error
// within [RetryDelay], and the zero time if no timer is set. It must also be
// called when the instance, its zone's reachability, its Node object or one of
// its pods changes. Further calls do no harm.
func (n *Node) Sync() (next time.Time, err error) {
	if n.state == Terminated {
		return time.Time{}, nil
	}
	n.now, n.next = n.shared.opts.Clock.Now(), time.Time{}
	if err = n.sync(); err != nil {
		n.requeueAt(n.now.Add(RetryDelay))
	}
	return n.next, err
}

func (n *Node) sync() error {
	instance, err := n.shared.opts.Account.Instance(n.instance.ID)
	if err != nil {
		return err
	}
	if n.instance = instance; instance.State == ec2.Terminated {
		return n.terminate()
	}
	if !instance.Alive() {
		n.requeueAt(n.now.Add(RetryDelay)) // Nothing announces the end of a shutdown.
	}
	reachable := instance.Alive() && n.api.Reachable(instance.Zone)
	if n.state == Booting {
		if n.never[scenario.Join] || !reachable || !n.reached(instance.LaunchTime.Add(n.shared.opts.Behaviour.BootTime.Std())) {
			return nil
		}
		if err := n.register(); err != nil {
			return err
		}
	}
	switch object := n.api.Node(n.spec.Name); {
	case object == nil && reachable:
		n.state = NodeDeleted
		return n.syncPods()
	case object == nil || object.UID != n.uid:
		n.state = NodeDeleted // Pods bound to the name may be another node's.
		return nil
	case !reachable:
		n.state = Unreachable
		return n.setStatus(object, corev1.ConditionUnknown)
	default:
		return n.syncConnected(object)
	}
}

// syncConnected does the work of a registered node that can reach the API
// server. A step that fails does not keep the later ones from running.
func (n *Node) syncConnected(object *corev1.Node) error {
	errs := []error{n.createOwnedObjects(object), n.syncCNI(object)}
	ready := corev1.ConditionTrue
	if n.state = Ready; n.pool == nil {
		n.state, ready = NotReady, corev1.ConditionFalse
	}
	return errors.Join(append(errs, n.setStatus(object, ready), n.removeStartupTaints(object), n.syncPods(), n.syncDrivers(object))...)
}

// requeueAt asks for a Sync no later than t. The zero time asks for nothing.
func (n *Node) requeueAt(t time.Time) {
	if !t.IsZero() && (n.next.IsZero() || t.Before(n.next)) {
		n.next = t
	}
}

// reached reports whether t has come, and if not asks for a Sync then.
func (n *Node) reached(t time.Time) bool {
	if t.After(n.now) {
		n.requeueAt(t)
		return false
	}
	return true
}
