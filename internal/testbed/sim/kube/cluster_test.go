package kube_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/eventqueue"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
)

// A rig is a cluster whose kubelets take a second to start or stop a pod.
type rig struct {
	*kube.Cluster
	t     *testing.T
	clock *eventqueue.Queue
	// fewest and most are the extremes of running and of all pods, in the last wait.
	fewest, most int
	departures   []scenario.Departure
}

func newRig(t *testing.T, nodes ...string) *rig {
	r := &rig{t: t, clock: eventqueue.New(time.Unix(1e9, 0))}
	r.Cluster = kube.New(r.clock, 1, func(*corev1.Pod) {})
	r.Watch(func(object kube.Object, _ bool) {
		if p, ok := object.(*corev1.Pod); ok && p.Spec.NodeName != "" {
			r.clock.After(time.Second, func() { r.serve(p) })
		}
	})
	for _, name := range nodes {
		r.addNode(name)
	}
	return r
}

func (r *rig) serve(p *corev1.Pod) {
	switch {
	case !r.Holds(p) || r.node(p.Spec.NodeName) == nil || kube.Readiness(r.node(p.Spec.NodeName)) != corev1.ConditionTrue:
	case p.DeletionTimestamp != nil:
		r.Remove(p)
	case !r.IsReady(p):
		r.Report(p, true)
	}
}

func (r *rig) addNode(name string) {
	r.Create(&corev1.Node{
		TypeMeta:   metav1.TypeMeta{Kind: "Node"},
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelTopologyZone: name[:1]}},
		Status: corev1.NodeStatus{
			Allocatable: corev1.ResourceList{corev1.ResourcePods: resource.MustParse("20")},
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	})
}

func (r *rig) node(name string) *corev1.Node {
	return kube.Get[*corev1.Node](r.Cluster, "Node", "", name)
}

func (r *rig) tryApply(documents ...string) error {
	var objects []*unstructured.Unstructured
	for _, text := range documents {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(text), object); err != nil {
			return err
		}
		objects = append(objects, object)
	}
	return r.Apply(objects)
}

func (r *rig) apply(documents ...string) {
	r.t.Helper()
	r.must(r.tryApply(documents...))
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
	r.wait(time.Minute)
}

func (r *rig) wait(d time.Duration) {
	r.fewest, r.most = 1<<30, 0
	for end := r.clock.Now().Add(d); r.clock.Step(end); {
		o := r.Observe()
		r.departures = append(r.departures, o.Departures...)
		r.most = max(r.most, len(o.Pods))
		r.fewest = min(r.fewest, len(slices.DeleteFunc(o.Pods, func(p scenario.Pod) bool { return p.Phase != scenario.Running })))
	}
}

// want checks the number of pods on each node.
func (r *rig) want(want string) {
	r.t.Helper()
	var got []string
	for _, n := range kube.List[*corev1.Node](r.Cluster, "Node") {
		got = append(got, fmt.Sprint(n.Name, ":", len(r.PodsOn(n.Name))))
	}
	if strings.Join(got, " ") != want {
		r.t.Errorf("pods by node are %v, want %s", got, want)
	}
}

func workload(kind, image, more string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: %s}]}}, %s}}`, kind, image, more)
}

func pdb(rule string) string {
	return "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, " + rule + "}}"
}

func TestRolloutsKeepToTheirLimits(t *testing.T) {
	for _, c := range []struct {
		kind, more   string
		fewest, most int
	}{
		{"Deployment", "", 6, 10},
		{"Deployment", "strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}", 8, 9},
		{"Deployment", "strategy: {type: Recreate}", 0, 8},
		{"StatefulSet", "", 7, 8},
	} {
		r := newRig(t, "a1")
		r.apply(workload(c.kind, "old", "replicas: 8, "+c.more))
		r.apply(workload(c.kind, "new", "replicas: 8, "+c.more))
		r.want("a1:8")
		if r.fewest != c.fewest || r.most != c.most {
			t.Errorf("%s %s: at least %d ran and at most %d existed, want %d and %d", c.kind, c.more, r.fewest, r.most, c.fewest, c.most)
		}
		if slices.ContainsFunc(r.PodsOn("a1"), func(p *corev1.Pod) bool { return p.Spec.Containers[0].Image != "new" }) {
			t.Errorf("%s %s: an old pod is left", c.kind, c.more)
		}
	}
}

func TestScaleDownTakesPendingPodsAndThenTheCrowdedNode(t *testing.T) {
	r := newRig(t, "a1")
	r.apply(workload("Deployment", "app", "replicas: 22"))
	r.apply(workload("Deployment", "app", "replicas: 20"))
	if r.want("a1:20"); r.fewest != 20 {
		t.Errorf("only %d pods ran at one time", r.fewest)
	}
	r.addNode("a2")
	r.apply(workload("Deployment", "app", "replicas: 25"))
	r.must(r.Scale(&scenario.Scale{Target: scenario.Target{Kind: "deployments.apps", Name: "web"}, Replicas: new(6)}))
	r.want("a1:1 a2:5")
}

func TestDrainWaitsForTheBudget(t *testing.T) {
	r := newRig(t, "a1")
	r.apply(workload("Deployment", "app", "replicas: 4"), pdb("minAvailable: 100%"))
	r.addNode("a2")
	r.must(r.Drain("a1"))
	r.want("a1:4 a2:0")
	r.apply(pdb("maxUnavailable: 1"))
	if r.want("a1:0 a2:4"); r.fewest != 3 || len(r.departures) != 4 {
		t.Errorf("at least %d pods ran and %d left, want 3 and 4", r.fewest, len(r.departures))
	}
}

func TestPodsLeaveAnUnreachableNodeAfterFiveMinutes(t *testing.T) {
	r := newRig(t, "a1")
	r.apply(workload("Deployment", "app", "replicas: 2"))
	r.addNode("b1")
	r.node("a1").Status.Conditions[0].Status = corev1.ConditionUnknown
	r.Changed(r.node("a1"))
	r.wait(299 * time.Second)
	r.want("a1:2 b1:0")
	r.wait(5 * time.Second)
	r.want("a1:2 b1:2")
	r.Remove(r.node("a1"))
	if r.wait(time.Second); len(r.departures) != 2 || r.departures[0].Cause != scenario.Lost {
		t.Errorf("departures are %+v, want two lost pods", r.departures)
	}
}

func TestDaemonsFollowNodes(t *testing.T) {
	r := newRig(t, "a1")
	r.apply(workload("DaemonSet", "app", ""))
	r.addNode("b1")
	r.wait(time.Minute)
	r.want("a1:1 b1:1")
	r.must(r.Patch(&scenario.Patch{
		Target: scenario.Target{Kind: "DaemonSet"}, Merge: []byte(`{"spec":{"template":{"spec":{"nodeSelector":{"topology.kubernetes.io/zone":"b"}}}}}`),
	}))
	r.want("a1:0 b1:1")
}

func TestVolumeKeepsItsPodInOneZone(t *testing.T) {
	r := newRig(t, "a1")
	r.apply("{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: gp3}, provisioner: ebs.csi.aws.com, volumeBindingMode: WaitForFirstConsumer}",
		workload("StatefulSet", "app", "volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: gp3}}]"))
	r.addNode("b1")
	r.must(r.Drain("a1"))
	r.want("a1:0 b1:0")
	r.addNode("a2")
	r.wait(time.Minute)
	r.want("a1:0 a2:1 b1:0")
}

func TestBadEditsAreRefused(t *testing.T) {
	r := newRig(t)
	r.apply(workload("Deployment", "app", ""))
	for want, err := range map[string]error{
		`unknown field "spec.replica"`: r.tryApply(workload("Deployment", "app", "replica: 3")),
		"does not match":               r.tryApply(strings.Replace(workload("Deployment", "app", ""), "app: web", "app: other", 1)),
		"asks for -1 pods":             r.tryApply(workload("Deployment", "app", "replicas: -1")),
		`"db" not found`:               r.Patch(&scenario.Patch{Target: scenario.Target{Kind: "Deployment", Name: "db"}}),
		"cannot change":                r.Patch(&scenario.Patch{Target: scenario.Target{Kind: "Deployment"}, Merge: []byte(`{"metadata":{"name":"db"}}`)}),
		"has no node":                  r.Drain(""),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
