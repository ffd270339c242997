package node

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/clock"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ipamd"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/kubelet"
)

const (
	// PollInterval is how often to call [Node.Sync] in place of calling it on
	// each change. The CNI never steps faster, so both ways give the same result.
	PollInterval = 200 * time.Millisecond
	// RetryDelay is a node's pause after something failed.
	RetryDelay = time.Second
)

// Options configure a [Factory].
type Options struct {
	// Clock must be the account's.
	Clock clock.PassiveClock
	// Account holds the instances. Its seed also fixes pods' run times.
	Account *ec2.Account
	// Cluster is what user data must name for a node to join.
	Cluster   kubelet.Cluster
	Behaviour scenario.Nodes
	// SlowStarts may be nil.
	SlowStarts *SlowStarts
	// Warn is told, once for each workload, of a [scenario.RunTimeAnnotation] that has no effect.
	Warn func(text string)
}

// A Factory makes the nodes of one cluster, and holds what they share. Call its
// methods from one goroutine. Each of its nodes may then run in its own.
type Factory struct {
	opts     Options
	timing   ipamd.Timing
	faults   *faults
	runTimes *runTimes
}

// NewFactory returns a factory that has made no node yet.
func NewFactory(opts Options) *Factory {
	timing := ipamd.ScaledTiming(opts.Behaviour.CNITimeFactor)
	timing.Step = max(timing.Step, PollInterval)
	return &Factory{opts: opts, timing: timing, faults: newFaults(opts.Behaviour.Faults), runTimes: newRunTimes(opts.Account.Seed(), opts.Warn)}
}

// AddClass lets nodes join by the cluster's name, endpoint and certificate in a class's own user data.
func (f *Factory) AddClass(class *awsv1.EC2NodeClass) {
	cluster := &f.opts.Cluster
	if text := class.Spec.UserData; text != nil && !slices.Contains(cluster.OwnUserData, *text) {
		cluster.OwnUserData = append(cluster.OwnUserData, *text)
	}
}

// Boot returns the node of a new instance, or why its user data or image keeps
// it from joining. Call it once for each instance, in order of launch.
func (f *Factory) Boot(instance ec2.Instance, api API) (*Node, error) {
	never, deviceFaults := f.faults.assign(instance)
	spec, err := kubelet.Boot(instance, f.opts.Cluster)
	if err != nil {
		return nil, err
	}
	n := f.newNode(instance, spec, api)
	n.never, n.deviceFaults, n.publishers = never, deviceFaults, newPublishers()
	return n, nil
}

// Adopt returns the node of an instance whose Node object and CSINode exist
// already. It keeps the object's name and resources, publishes no ResourceSlice, and has no faults.
func (f *Factory) Adopt(instance ec2.Instance, object *corev1.Node, api API) *Node {
	n := f.newNode(instance, kubelet.Node{
		Name: object.Name, ProviderID: object.Spec.ProviderID, MaxPods: int(object.Status.Allocatable.Pods().Value()),
		Capacity: object.Status.Capacity, Allocatable: object.Status.Allocatable,
	}, api)
	n.state, n.uid, n.hasOwnedObjects = NotReady, object.UID, true
	return n
}
