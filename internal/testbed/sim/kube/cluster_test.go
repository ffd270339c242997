package kube_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/eventqueue"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
)

// A rig is a cluster whose kubelets take a second to start or stop a pod. A pod
// with a run time succeeds that long after it has started.
type rig struct {
	*kube.Cluster
	t     *testing.T
	clock *eventqueue.Queue
	// fewest and most are the extremes of running and of all pods, in the last wait.
	fewest, most int
	departures   []scenario.Departure
	warnings     []string
}

func newRig(t *testing.T, nodes ...string) *rig {
	r := &rig{t: t, clock: eventqueue.New(time.Unix(1e9, 0))}
	r.Cluster = kube.New(r.clock, 1)
	r.Warn = func(text string) { r.warnings = append(r.warnings, text) }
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
	case !r.IsReady(p) && p.Status.Phase != corev1.PodSucceeded:
		r.Report(p, true)
		if runTime, err := time.ParseDuration(p.Annotations[scenario.RunTimeAnnotation]); err == nil {
			r.clock.After(runTime, func() { r.Complete(p) })
		}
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

func (r *rig) pods() []*corev1.Pod { return kube.List[*corev1.Pod](r.Cluster, "Pod") }

func (r *rig) tryPatch(kind, merge string) error {
	text, err := yaml.YAMLToJSON([]byte(merge))
	if err != nil {
		return err
	}
	return r.Patch(&scenario.Patch{Target: scenario.Target{Kind: kind}, Merge: text})
}

// patch edits all objects of a kind, and lets a minute pass.
func (r *rig) patch(kind, merge string) {
	r.t.Helper()
	r.must(r.tryPatch(kind, merge))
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

func TestPodsOfADeletedNodeStayUntilTheyAreCollected(t *testing.T) {
	r := newRig(t, "a1")
	r.apply(workload("Deployment", "app", "replicas: 3"))
	r.addNode("b1")
	r.Remove(r.node("a1"))
	r.wait(39 * time.Second)
	orphans := r.PodsOn("a1")
	if r.want("b1:0"); len(orphans) != 3 || len(r.departures) != 0 {
		t.Fatalf("%d pods are bound and %d have left, want 3 and 0", len(orphans), len(r.departures))
	}
	if err := r.Evict(orphans[0], scenario.Evicted); err != nil || *orphans[0].DeletionGracePeriodSeconds != 30 {
		t.Fatalf("the eviction gave %v and %+v", err, orphans[0].ObjectMeta)
	}
	r.wait(23 * time.Second)
	var causes []scenario.DepartureCause
	for _, d := range r.departures {
		causes = append(causes, d.Cause)
	}
	if r.want("b1:3"); len(r.pods()) != 3 || !slices.Equal(causes, []scenario.DepartureCause{scenario.Evicted, scenario.Lost, scenario.Lost}) {
		t.Errorf("%d pods exist and the causes are %v, want 3, one eviction and two losses", len(r.pods()), causes)
	}
}

func TestANodeThatReturnsInTimeKeepsItsPods(t *testing.T) {
	r := newRig(t, "a1")
	r.apply(workload("Deployment", "app", "replicas: 21"))
	r.Remove(r.node("a1"))
	r.wait(30 * time.Second)
	r.addNode("a1")
	r.wait(5 * time.Minute)
	if r.want("a1:20"); len(r.departures) != 0 {
		t.Errorf("pods left: %+v", r.departures)
	}
}

func TestEvictionReturnsTheErrorsOfTheAPI(t *testing.T) {
	web := workload("Deployment", "app", "replicas: 2")
	for name, c := range map[string]struct {
		objects []string
		want    metav1.StatusReason
	}{
		"a PDB that allows it":  {[]string{web, pdb("minAvailable: 1")}, ""},
		"a PDB that forbids it": {[]string{web, pdb("minAvailable: 2")}, metav1.StatusReasonTooManyRequests},
		"two PDBs": {
			[]string{web, pdb("minAvailable: 1"), strings.Replace(pdb("minAvailable: 1"), "name: web", "name: other", 1)}, metav1.StatusReasonInternalError,
		},
		"a Job has no scale": {[]string{job("1h", "parallelism: 2"), pdb("maxUnavailable: 1")}, metav1.StatusReasonTooManyRequests},
		"a finished pod":     {[]string{job("1s", ""), pdb("minAvailable: 5")}, ""},
	} {
		r := newRig(t, "a1")
		r.apply(c.objects...)
		p := r.pods()[0]
		if err := r.Evict(p, scenario.Evicted); apierrors.ReasonForError(err) != c.want || (err == nil) != (c.want == "") {
			t.Errorf("%s: got %v, want reason %q", name, err, c.want)
		}
		if r.Remove(p); !apierrors.IsNotFound(r.Evict(p, scenario.Evicted)) {
			t.Errorf("%s: a pod that is gone was found", name)
		}
	}
}

func TestASecondDeletionOnlyShortensTheGracePeriod(t *testing.T) {
	r := newRig(t, "a1")
	r.apply(workload("Deployment", "app", ""))
	p := r.pods()[0]
	for _, c := range []struct{ asked, want int64 }{{60, 60}, {90, 60}, {10, 10}} {
		r.DeletePod(p, time.Duration(c.asked)*time.Second)
		if left := p.DeletionTimestamp.Sub(r.clock.Now()); *p.DeletionGracePeriodSeconds != c.want || left != time.Duration(c.want)*time.Second {
			t.Errorf("after asking for %ds the period is %ds with %v left, want %ds", c.asked, *p.DeletionGracePeriodSeconds, left, c.want)
		}
	}
	if r.DeletePod(p, 0); r.Holds(p) {
		t.Error("a pod with no grace period still exists")
	}
}

func TestOnlyTheDefaultSchedulerBindsPods(t *testing.T) {
	for name, want := range map[string]string{"default-scheduler": "a1:1", "yunikorn": "a1:0"} {
		r := newRig(t, "a1")
		r.apply(barePod("schedulerName: " + name))
		// An autoscaler must not find the condition Unschedulable on another scheduler's pod.
		if r.want(want); name == "yunikorn" && len(r.pods()[0].Status.Conditions) != 0 {
			t.Errorf("the pod has the conditions %+v", r.pods()[0].Status.Conditions)
		}
	}
}
