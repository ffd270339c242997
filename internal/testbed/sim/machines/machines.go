// Package machines brings an account's instances to life in a simulated
// cluster. For each it plays the kubelet, the CNI, the device plugins and the
// cloud controller manager, as package nodes does in the sandbox.
//
// A machine learns what it is from its user data alone, never from a forecast.
// It acts only when something of its own changes or falls due.
package machines

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario/stage"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/eventqueue"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ipamd"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/kubelet"
)

// retryDelay is a machine's pause after something failed.
const retryDelay = time.Second

// Options configure a [Fleet].
type Options struct {
	Clock     *eventqueue.Queue
	Account   *ec2.Account
	Cluster   *kube.Cluster
	Behaviour scenario.Nodes
	// Warn is told why an instance's user data keeps it from joining.
	Warn func(string)
}

// A Fleet runs instances.
type Fleet struct {
	Options
	timing      ipamd.Timing
	faults      *stage.NodeFaults
	failedZones map[string]bool
	// live is in order of launch.
	live   []*machine
	byNode map[string]*machine
	// startupTaints has those of each NodeClaim, by its provider ID.
	startupTaints map[string][]corev1.Taint
}

// A machine is one instance.
type machine struct {
	*Fleet
	instance ec2.Instance
	spec     kubelet.Node
	never    map[scenario.Milestone]bool
	alarm    *eventqueue.Timer

	node                 *corev1.Node
	pool                 *ipamd.Pool
	networkedAt, grownAt time.Time
	// busy holds the pods that are starting or ending.
	busy []*podState
}

// New returns a fleet with no machines.
func New(opts Options) *Fleet {
	f := &Fleet{
		Options: opts, timing: ipamd.ScaledTiming(opts.Behaviour.CNITimeFactor), faults: stage.NewNodeFaults(opts.Behaviour.Faults),
		failedZones: map[string]bool{}, byNode: map[string]*machine{}, startupTaints: map[string][]corev1.Taint{},
	}
	opts.Cluster.Watch(f.watch)
	return f
}

// Boot starts the machine of a new instance.
func (f *Fleet) Boot(instance ec2.Instance) {
	m := &machine{Fleet: f, instance: instance, never: f.faults.Of(instance)}
	var err error
	if m.spec, err = kubelet.Boot(instance, kubelet.Cluster{Name: scenario.ClusterName}); err != nil {
		f.Warn(fmt.Sprintf("a %s cannot join: %v", instance.Type.Name, err))
		return
	}
	if !m.never[scenario.Join] {
		m.alarm, f.live = f.Clock.NewTimer(m.sync), append(f.live, m)
		m.alarm.In(f.Behaviour.BootTime.Std())
	}
}

// Adopt starts the machine of a saved node, which keeps its name, labels and size, and adds the node.
func (f *Fleet) Adopt(instance ec2.Instance, node *corev1.Node, startupTaints []corev1.Taint) {
	node.Spec.ProviderID = instance.ProviderID()
	f.startupTaints[node.Spec.ProviderID] = startupTaints
	m := &machine{Fleet: f, instance: instance, node: node, spec: kubelet.Node{
		Name: node.Name, MaxPods: int(node.Status.Allocatable.Pods().Value()), Capacity: node.Status.Capacity, Allocatable: node.Status.Allocatable,
	}}
	m.alarm, f.live, f.byNode[node.Name] = f.Clock.NewTimer(m.sync), append(f.live, m), m
	f.Cluster.Restore(node)
	f.Cluster.Create(kubelet.CSINode(node, instance))
}

// Check has the machine of an instance notice that it has ended.
func (f *Fleet) Check(instanceID string) {
	if i := slices.IndexFunc(f.live, func(m *machine) bool { return m.instance.ID == instanceID }); i >= 0 {
		f.live[i].alarm.In(0)
	}
}

// SetZoneFailed cuts a zone's machines off from the cluster, or reconnects them.
func (f *Fleet) SetZoneFailed(zone string, failed bool) {
	f.failedZones[zone] = failed
	for _, m := range f.live {
		m.alarm.In(0)
	}
}

func (f *Fleet) watch(object kube.Object, gone bool) {
	switch o := object.(type) {
	case *corev1.Node:
		if m := f.byNode[o.Name]; m != nil {
			m.alarm.In(0)
		}
	case *karpv1.NodeClaim:
		if gone {
			delete(f.startupTaints, o.Status.ProviderID)
		} else if o.Status.ProviderID != "" {
			f.startupTaints[o.Status.ProviderID] = o.Spec.StartupTaints
		}
	case *corev1.Pod:
		if m := f.byNode[o.Spec.NodeName]; m != nil {
			m.notePod(o, gone)
		}
	}
}

func (m *machine) sync() {
	current, _ := m.Account.Instance(m.instance.ID) // An account forgets no instance.
	if current.State == ec2.Terminated {
		m.end()
		return
	}
	if !current.Alive() {
		m.alarm.In(retryDelay)
	}
	reachable := current.Alive() && !m.failedZones[current.Zone]
	if m.node == nil && reachable {
		m.register()
	}
	switch {
	case m.node == nil || !m.Cluster.Holds(m.node):
		// As with a real kubelet, a Node that was deleted is not registered again.
	case reachable:
		m.serve()
	default:
		m.setStatus(corev1.ConditionUnknown)
	}
}

// end does what the cloud controller manager does once an instance is gone.
func (m *machine) end() {
	m.live = slices.DeleteFunc(m.live, func(other *machine) bool { return other == m })
	if m.byNode[m.spec.Name] != m {
		return
	}
	delete(m.byNode, m.spec.Name)
	if m.Cluster.Holds(m.node) {
		m.setStatus(corev1.ConditionUnknown)
		m.Cluster.Delete(m.node)
	}
}

func (m *machine) register() {
	if booted := m.instance.LaunchTime.Add(m.Behaviour.BootTime.Std()); booted.After(m.Clock.Now()) {
		m.alarm.By(booted)
		return
	}
	if m.Account.NodeCall() != nil || kube.Get[*corev1.Node](m.Cluster, "Node", "", m.spec.Name) != nil {
		m.alarm.In(retryDelay)
		return
	}
	m.node, m.byNode[m.spec.Name] = m.spec.Object(m.instance, m.Cluster.Stamp().Time), m
	m.Cluster.Create(m.node)
	m.Cluster.Create(kubelet.CSINode(m.node, m.instance))
	for _, static := range m.Behaviour.StaticPods {
		m.Cluster.Create(kubelet.MirrorPod(m.node, static.Name, corev1.ResourceList{corev1.ResourceCPU: static.CPU, corev1.ResourceMemory: static.Memory}))
	}
}

func (m *machine) serve() {
	if m.pool == nil && m.startNetwork() != nil {
		m.alarm.In(retryDelay)
		m.setStatus(corev1.ConditionFalse)
		m.syncPods()
		return
	}
	m.pool.SetCordoned(m.node.Spec.Unschedulable)
	if m.pool.Step() {
		m.grownAt = m.Clock.Now()
	}
	m.setStatus(corev1.ConditionTrue)
	m.liftStartupTaints()
	m.syncPods()
	m.alarm.By(m.pool.NextStep())
	if !m.agentsStarted() {
		m.alarm.By(m.networkedAt.Add(m.Behaviour.AgentTime.Std()))
	}
}

func (m *machine) startNetwork() (err error) {
	awsNode := kube.Get[*appsv1.DaemonSet](m.Cluster, "DaemonSet", metav1.NamespaceSystem, ipamd.DaemonSetName)
	config := ipamd.ConfigFor(m.instance.Image, awsNode, func(name string) map[string]string {
		if configMap := kube.Get[*corev1.ConfigMap](m.Cluster, "ConfigMap", metav1.NamespaceSystem, name); configMap != nil {
			return configMap.Data
		}
		return nil
	})
	self := ipamd.Node{InstanceID: m.instance.ID, MaxPods: m.spec.MaxPods}
	if eniConfig := kube.Get[*unstructured.Unstructured](m.Cluster, "ENIConfig", "", config.ENIConfigName(m.node.Labels, m.node.Annotations)); eniConfig != nil {
		self.PodSubnet, _, _ = unstructured.NestedString(eniConfig.Object, "spec", "subnet")
	}
	m.pool, err = ipamd.Start(m.Account, self, config, m.timing)
	m.networkedAt = m.Clock.Now()
	return err
}

func (m *machine) agentsStarted() bool {
	return m.pool != nil && m.Clock.Since(m.networkedAt) >= m.Behaviour.AgentTime.Std()
}

func (m *machine) setStatus(ready corev1.ConditionStatus) {
	status := kubelet.Status{Ready: ready, Devices: m.agentsStarted() && !m.never[scenario.AdvertiseDevices]}
	if status.Devices {
		status.PodENIs = m.pool.PodENIs()
	}
	recovered := ready == corev1.ConditionTrue && kube.Readiness(m.node) == corev1.ConditionUnknown
	if m.spec.SetStatus(m.node, status, m.Cluster.Stamp().Time) {
		m.Cluster.Changed(m.node)
	}
	if recovered {
		for _, pod := range m.Cluster.PodsOn(m.node.Name) {
			m.notePod(pod, false)
		}
	}
}

// liftStartupTaints waits for the controller to register the node, since until
// then it may put the taints back.
func (m *machine) liftStartupTaints() {
	unregistered := slices.ContainsFunc(m.node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == karpv1.TaintKeyUnregistered })
	if unregistered || !m.agentsStarted() || m.never[scenario.LoseStartupTaints] {
		return
	}
	for _, taint := range m.startupTaints[m.node.Spec.ProviderID] {
		if kube.SetTaint(m.node, taint, false) {
			m.Cluster.Changed(m.node)
		}
	}
}
