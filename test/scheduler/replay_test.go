package scheduler_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/options"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim"
	simscheduler "github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/scheduler"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/profile"
)

const gpu corev1.ResourceName = "nvidia.com/gpu"

// Each node has 10 of every resource. Their loads are such that no two ever come close to a tie.
var loadedNodes = []struct {
	name, zone              string
	cpu, memory, gpus, disk string
}{
	{"disk", "a", "1", "1G", "0", "8G"},
	{"even", "a", "5", "5G", "1", "0"},
	{"cpu", "b", "7500m", "4G", "0", "0"},
	{"gpus", "c", "2500m", "2500M", "7", "0"},
}

func amounts(cpu, memory, gpus, disk string) corev1.ResourceList {
	return corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory),
		gpu: resource.MustParse(gpus), corev1.ResourceEphemeralStorage: resource.MustParse(disk),
	}
}

func podOf(name string, requests corev1.ResourceList) *corev1.Pod {
	resources := corev1.ResourceRequirements{Requests: requests, Limits: corev1.ResourceList{gpu: requests[gpu]}}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "example.com/app", Resources: resources}}},
	}
}

// loadedCluster makes the nodes and their pods, a ReplicaSet for app=web and a Service for app=served.
func loadedCluster(t *testing.T, kube kubernetes.Interface) (objects []runtime.Object) {
	ctx, core, create := t.Context(), kube.CoreV1(), metav1.CreateOptions{}
	for _, n := range loadedNodes {
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: n.name, Labels: map[string]string{plantest.Hostname: n.name, plantest.Zone: n.zone}}}
		node.Status.Allocatable = amounts("10", "10G", "10", "10G")
		node.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("10")
		node.Status.Capacity, node.Status.Conditions = node.Status.Allocatable, []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
		node = must(core.Nodes().Create(ctx, node, create))(t)
		node.Spec.Taints = nil // Admission has added the not-ready taint.
		load := podOf(n.name, amounts(n.cpu, n.memory, n.gpus, n.disk))
		load.Spec.NodeName = n.name
		objects = append(objects, must(core.Nodes().Update(ctx, node, metav1.UpdateOptions{}))(t), must(core.Pods(load.Namespace).Create(ctx, load, create))(t))
	}
	web := map[string]string{"app": "web"}
	must(kube.AppsV1().ReplicaSets(metav1.NamespaceDefault).Create(ctx, &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: appsv1.ReplicaSetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: web},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: web}, Spec: podOf("", amounts("1", "1G", "0", "0")).Spec},
	}}, create))(t)
	return append(objects, must(core.Services(metav1.NamespaceDefault).Create(ctx, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "served"}, Spec: corev1.ServiceSpec{Selector: map[string]string{"app": "served"}, ClusterIP: corev1.ClusterIPNone},
	}, create))(t))
}

// Neighbouring cases differ in their profiles, so each gets a new scheduler that has read the cluster afresh.
func TestTheReplayAndTheSimulatorChooseAsTheSchedulerDoes(t *testing.T) {
	const overZones = "podTopologySpread: {defaultConstraints: [{maxSkew: 1, topologyKey: " + plantest.Zone + ", whenUnsatisfiable: DoNotSchedule}]}"
	plane := server.Get(t)
	kube := kubernetes.NewForConfigOrDie(plane.Config())
	objects := loadedCluster(t, kube)
	c := &cluster{t: t, api: corev1client.NewForConfigOrDie(plane.Config())}
	now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}
	defer func() {
		must(0, c.api.Pods(metav1.NamespaceDefault).DeleteCollection(t.Context(), now, metav1.ListOptions{}))(t)
		c.clear()
		must(0, plane.SetProfile(profile.Profile{}))(t)
	}()
	for _, tc := range []struct{ strategy, config, app, gpus, want string }{
		{"MostAllocated", "", "bare", "0", "even even even even even cpu"},
		{"", "", "bare", "0", "disk disk gpus disk"},
		{"MostAllocated:cpu=1", "", "bare", "0", "cpu cpu even"},
		{"MostAllocated:cpu=1,memory=1,nvidia.com/gpu=10", "", "bare", "1", "gpus gpus gpus even"},
		{"MostAllocated:cpu=1,memory=1,nvidia.com/gpu=100,pods=100", "", "bare", "0", "even"},
		{"LeastAllocated:cpu=1,memory=1,ephemeral-storage=2", "", "bare", "0", "gpus gpus"},
		{"MostAllocated", "", "web", "0", "even cpu gpus"}, // The built-in spread outweighs the strategy.
		{"MostAllocated:cpu=1", overZones, "web", "0", "cpu even gpus cpu even gpus"},
		{"MostAllocated", overZones, "served", "0", "even cpu gpus even"},
	} {
		var flags options.Scheduler
		fs := pflag.NewFlagSet("", pflag.ContinueOnError)
		flags.Bind(fs)
		must(0, fs.Parse([]string{"--scoring-strategy", tc.strategy, "--scheduler-config", tc.config}))(t)
		configured := profile.Profile{ScoringStrategy: sim.StrategyOf(flags.Scoring), DefaultConstraints: flags.DefaultSpread}
		must(0, plane.SetProfile(configured))(t)

		var pods []*corev1.Pod
		var bound []string
		for i := range strings.Fields(tc.want) {
			pod := podOf(fmt.Sprint("pod", i), amounts("1", "1G", tc.gpus, "0"))
			// A label that tells replicas apart is no part of their selector.
			if pod.Labels = map[string]string{"app": tc.app}; tc.config != "" {
				pod.Labels["role"] = pod.Name
			}
			if tc.app == "web" {
				pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web", UID: "web", Controller: new(true)}}
			}
			pods = append(pods, pod)
			must(c.api.Pods(pod.Namespace).Create(t.Context(), pod, metav1.CreateOptions{}))(t)
			bound = append(bound, c.await(pod.Namespace, pod.Name, func(p *corev1.Pod) bool { return p.Spec.NodeName != "" }).Spec.NodeName)
		}
		for who, got := range map[string][]string{
			"kube-scheduler": bound,
			"the replay":     replay(objects, pods, model.Options{Scoring: flags.Scoring, DefaultSpread: flags.DefaultSpread}),
			"the simulator":  simulate(objects, pods, configured),
		} {
			if !slices.Equal(got, strings.Fields(tc.want)) {
				t.Errorf("%+v: %s chose %v", tc, who, got)
			}
		}
		must(0, c.api.Pods(metav1.NamespaceDefault).DeleteCollection(t.Context(), now, metav1.ListOptions{LabelSelector: "app"}))(t)
	}
}

// replay returns the node to which the planner expects each pod to be bound.
func replay(objects []runtime.Object, pods []*corev1.Pod, settings model.Options) []string {
	store := snapshot.NewStore()
	store.SetOptions(settings)
	for _, object := range objects {
		store.Set(object)
	}
	for _, pod := range pods {
		store.SetPod(pod)
	}
	s := store.Snapshot(plantest.Now)
	nodes := make([]string, len(pods))
	for _, assignment := range scheduling.NewScheduler(s, s.Pending).SimulateScheduling(scheduling.Request{Pods: s.Pending}).Assignments() {
		for _, pod := range assignment.Pods {
			nodes[slices.Index(s.Pending, pod)] = assignment.Node.Name
		}
	}
	return nodes
}

// simulate returns the node to which the simulator's scheduler binds each pod.
func simulate(objects []runtime.Object, pods []*corev1.Pod, configured profile.Profile) (nodes []string) {
	s := simscheduler.New(1, func(string) labels.Set { return nil })
	s.SetProfile(configured)
	for _, object := range objects {
		switch o := object.(type) {
		case *corev1.Node:
			s.SetNode(o, 0)
		case *corev1.Pod:
			s.AddPod(o, s.NewPodInfo(o, nil, simscheduler.Volumes{}))
		}
	}
	for _, pod := range pods {
		var selector *metav1.LabelSelector
		if app := pod.Labels["app"]; app != "bare" {
			selector = &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
		}
		s.AddPod(pod, s.NewPodInfo(pod, selector, simscheduler.Volumes{}))
	}
	attempts, _ := s.Cycle()
	for _, attempt := range attempts {
		nodes = append(nodes, attempt.Node)
	}
	return nodes
}
