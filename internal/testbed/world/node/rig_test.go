package node_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/kubelet"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/node"
)

const userData = `apiVersion: node.eks.aws/v1alpha1
kind: NodeConfig
spec:
  cluster: {name: demo, apiServerEndpoint: 'https://api', certificateAuthority: Q0E=, cidr: 10.100.0.0/16}
  kubelet: {flags: ['--register-with-taints=karpenter.sh/unregistered:NoExecute,startup:NoSchedule,team:NoSchedule']}
`

var launchTime = time.Unix(1e9, 0)

// A setup describes one instance. Its node boots in 40s and its agents start in
// 10s. Its pods start in 2s and stop in 8s, and its CNI has the real delays.
type setup struct {
	seed uint64
	// instanceType defaults to m5.large.
	instanceType string
	// cniEnv holds the variables of aws-node, as NAME=value.
	cniEnv string
	faults []scenario.NodeFault
	slow   *node.SlowStarts
	// daemons holds the image of each DaemonSet in the cluster.
	daemons         []string
	devicesPerSlice int
	// poll syncs the node as the sandbox does, and otherwise as the simulator does.
	poll bool
}

// A rig runs one node against an API in memory, and logs what the node does.
type rig struct {
	setup
	t        *testing.T
	clock    *clocktesting.FakePassiveClock
	account  *ec2.Account
	factory  *node.Factory
	instance ec2.Instance
	node     *node.Node
	syncs    int
	log      []string

	object     *corev1.Node
	pods       []*corev1.Pod
	eniConfig  *unstructured.Unstructured
	zoneFailed bool
	// apiDown fails every write.
	apiDown bool
}

func newRig(t *testing.T, s setup) *rig {
	t.Helper()
	r := &rig{setup: s, t: t, clock: clocktesting.NewFakePassiveClock(launchTime)}
	r.account = ec2.New(ec2.Options{Clock: r.clock, Seed: s.seed, ShutdownFor: 3 * time.Second})
	_, err := r.account.AddSubnet(ec2.SubnetSpec{ID: "nodes", Zone: "us-east-1a", CIDR: "10.0.0.0/20"})
	r.must(err)
	seconds := func(n time.Duration) scenario.Duration { return scenario.Duration(n * time.Second) }
	r.factory = node.NewFactory(node.Options{
		Clock: r.clock, Account: r.account, Cluster: kubelet.Cluster{Name: "demo"}, Warn: func(text string) { r.logf("warning: %s", text) },
		SlowStarts: s.slow,
		Behaviour: scenario.Nodes{
			BootTime: seconds(40), AgentTime: seconds(10), PodStartTime: seconds(2), PodStopTime: seconds(8), CNITimeFactor: 1,
			StaticPods: []scenario.StaticPod{{Name: "proxy"}}, Faults: s.faults, DevicesPerSlice: s.devicesPerSlice,
		},
	})
	r.launch()
	return r
}

// launch replaces the rig's instance and node with new ones.
func (r *rig) launch() {
	r.t.Helper()
	if r.instanceType == "" {
		r.instanceType = "m5.large"
	}
	image := r.account.AddImage(ec2.Image{Family: ec2.AL2023, Variant: "nvidia"})
	var err error
	r.instance, err = r.account.Launch(ec2.LaunchSpec{Type: r.instanceType, Subnet: "nodes", Data: ec2.LaunchData{ImageID: image.ID, UserData: userData}})
	r.must(err)
	r.node, err = r.factory.Boot(r.instance, r)
	r.must(err)
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// runUntil syncs the node now, and then until that many seconds after the launch.
func (r *rig) runUntil(second int) {
	end := launchTime.Add(time.Duration(second) * time.Second)
	for {
		logged := len(r.log)
		next, _ := r.node.Sync() // The log shows what an error delays.
		r.syncs++
		switch {
		case len(r.log) > logged:
			continue // The node sees its own writes.
		case r.poll:
			next = r.clock.Now().Add(node.PollInterval)
		}
		if next.IsZero() || !next.Before(end) {
			r.clock.SetTime(end)
			return
		}
		r.clock.SetTime(next)
	}
}

func (r *rig) logf(format string, args ...any) {
	r.log = append(r.log, fmt.Sprintf("%gs ", r.clock.Since(launchTime).Seconds())+fmt.Sprintf(format, args...))
}

// write logs and makes a write, unless the API is down.
func (r *rig) write(text string, change func()) error {
	if r.apiDown {
		return errors.New("connection refused")
	}
	r.logf("%s", text)
	change()
	return nil
}

// markRegistered does what the controller does to a new Node.
func (r *rig) markRegistered() { r.object.Spec.Taints = r.object.Spec.Taints[1:] }

// bind adds a pod. It belongs to a Job named before the first dot, if the name has one.
func (r *rig) bind(name string, policy corev1.RestartPolicy, runTime string) *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, UID: types.UID(name)},
		Spec:       corev1.PodSpec{RestartPolicy: policy, Containers: []corev1.Container{{Name: "main"}}},
		Status:     corev1.PodStatus{Phase: corev1.PodPending},
	}
	if job, _, owned := strings.Cut(name, "."); owned {
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: "Job", Name: job, Controller: new(true)}}
	}
	if runTime != "" {
		pod.Annotations = map[string]string{scenario.RunTimeAnnotation: runTime}
	}
	r.pods = append(r.pods, pod)
	return pod
}

func (r *rig) pod(name string) *corev1.Pod {
	return r.pods[slices.IndexFunc(r.pods, func(p *corev1.Pod) bool { return p.Name == name })]
}

func (r *rig) deletePod(name string, grace time.Duration) {
	r.pod(name).DeletionTimestamp = new(metav1.NewTime(r.clock.Now().Add(grace)))
}

func (r *rig) dropPod(name string) {
	r.pods = slices.DeleteFunc(r.pods, func(p *corev1.Pod) bool { return p.Name == name })
}

func (r *rig) Reachable(string) bool         { return !r.zoneFailed }
func (r *rig) Node(string) *corev1.Node      { return r.object }
func (r *rig) StartupTaints(string) []string { return []string{"startup"} }
func (r *rig) Pods(string) []*corev1.Pod     { return slices.Clone(r.pods) }

func (r *rig) CreateNode(object *corev1.Node) (types.UID, error) {
	if r.object != nil {
		return "", errors.New("the name is taken")
	}
	object.UID = types.UID(object.Spec.ProviderID)
	return object.UID, r.write("registers with "+taintKeys(object.Spec.Taints), func() { r.object = object })
}

func taintKeys(taints []corev1.Taint) string {
	var keys []string
	for _, taint := range taints {
		keys = append(keys, taint.Key)
	}
	return strings.Join(keys, ",")
}

func (r *rig) CreateCSINode(*storagev1.CSINode) error { return r.write("CSINode", func() {}) }
func (r *rig) CreateMirrorPod(*corev1.Pod) error      { return r.write("mirror pod", func() {}) }

func (r *rig) SetNodeStatus(object *corev1.Node, status corev1.NodeStatus) error {
	text := "Ready=" + string(status.Conditions[len(status.Conditions)-1].Status)
	if _, ok := status.Allocatable["nvidia.com/gpu"]; ok {
		text += " with GPU"
	}
	return r.write(text, func() { object.Status = status })
}

func (r *rig) SetTaints(object *corev1.Node, taints []corev1.Taint) error {
	return r.write("taints are "+taintKeys(taints), func() { object.Spec.Taints = taints })
}

func (r *rig) DeleteNode(_ string, uid types.UID) error {
	if r.object == nil || r.object.UID != uid {
		return nil
	}
	return r.write("deletes the Node", func() { r.object = nil })
}

func (r *rig) SetPodStatus(pod *corev1.Pod, status kubelet.PodStatus) error {
	return r.write(pod.Name+" "+string(status.Phase), func() { status.Apply(pod, r.clock.Now()) })
}

func (r *rig) RemovePod(pod *corev1.Pod) error {
	return r.write(pod.Name+" removed", func() { r.dropPod(pod.Name) })
}

func (r *rig) RecordWarning(pod *corev1.Pod, reason, _ string) error {
	return r.write(pod.Name+" "+reason, func() {})
}

func (r *rig) SetStuck(pod *corev1.Pod, stuck bool) { r.logf("%s stuck=%t", pod.Name, stuck) }

func (r *rig) DaemonSet(_, name string) (*appsv1.DaemonSet, error) {
	container := corev1.Container{Name: name}
	for pair := range strings.FieldsSeq(r.cniEnv) {
		name, value, _ := strings.Cut(pair, "=")
		container.Env = append(container.Env, corev1.EnvVar{Name: name, Value: value})
	}
	daemonSet := &appsv1.DaemonSet{}
	daemonSet.Spec.Template.Spec.Containers = []corev1.Container{container}
	return daemonSet, nil
}

func (r *rig) ConfigMap(_, _ string) (*corev1.ConfigMap, error)     { return nil, nil }
func (r *rig) ENIConfig(string) (*unstructured.Unstructured, error) { return r.eniConfig, nil }
