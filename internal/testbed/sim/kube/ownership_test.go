package kube_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
)

// release edits a pod as a surge does, and returns what undoes that. Each lets a minute pass.
func (r *rig) release(p *corev1.Pod) (giveBack func()) {
	before := p.ObjectMeta
	p.Labels, p.OwnerReferences = maps.Clone(p.Labels), slices.Clone(p.OwnerReferences)
	delete(p.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	p.OwnerReferences[0].Controller, p.Annotations = new(false), map[string]string{dovetail.AnnotationReleased: "{}"}
	r.Changed(p)
	r.wait(time.Minute)
	return func() {
		p.Labels, p.OwnerReferences, p.Annotations = before.Labels, before.OwnerReferences, before.Annotations
		r.Changed(p)
		r.wait(time.Minute)
	}
}

func (r *rig) deployment() *appsv1.Deployment {
	return kube.List[*appsv1.Deployment](r.Cluster, "Deployment")[0]
}

func TestAReleasedPodIsReplacedOnlyOnce(t *testing.T) {
	r := newRig(t, "a1")
	r.apply(workload("Deployment", "app", ""))
	p := r.pods()[0]
	r.release(p)
	r.want("a1:2")
	web := scenario.Workload{Kind: "Deployment", Name: "default/web"}
	if seen := r.Observe().Pods; !seen[0].Released || seen[0].Workload != web || seen[1].Released || r.deployment().Status.Replicas != 1 {
		t.Errorf("the pods are %+v, and the status is %+v", seen, r.deployment().Status)
	}
	r.must(r.Evict(p, scenario.Evicted))
	if r.want("a1:1"); len(r.departures) != 1 || r.departures[0].Workload != web || !r.departures[0].Released {
		t.Errorf("departures are %+v", r.departures)
	}
}

func TestAPodThatIsGivenBackOutlivesAPendingSuccessor(t *testing.T) {
	r := newRig(t, "a1")
	r.apply(workload("Deployment", "app", "replicas: 20"))
	p := r.pods()[0]
	r.release(p)()
	if r.want("a1:20"); !r.Holds(p) || len(r.pods()) != 20 || len(r.departures) != 0 {
		t.Errorf("%d pods exist, the released one: %t; departures are %+v", len(r.pods()), r.Holds(p), r.departures)
	}
}

func TestAnOldRevisionDeletesAPodThatIsGivenBack(t *testing.T) {
	for _, strategy := range []string{"RollingUpdate", "Recreate"} {
		r, more := newRig(t, "a1"), "strategy: {type: "+strategy+"}"
		r.apply(workload("Deployment", "old", more))
		giveBack := r.release(r.pods()[0])
		r.apply(workload("Deployment", "new", more))
		r.wantImages(map[string]int{"old": 1, "new": 1})
		giveBack()
		r.wantImages(map[string]int{"new": 1})
	}
}

func TestAReleasedPodGoesWithItsDeployment(t *testing.T) {
	r := newRig(t, "a1")
	r.apply(workload("Deployment", "old", ""))
	r.release(r.pods()[0])
	r.apply(workload("Deployment", "new", "replicas: 0"))
	r.want("a1:1")
	r.Delete(r.deployment())
	r.wait(time.Minute)
	r.want("a1:0")
}

func TestLabelsAloneDecideWhichPodsAReplicaSetHas(t *testing.T) {
	for _, kind := range []string{"Deployment", "ReplicaSet"} {
		r := newRig(t, "a1")
		r.apply(workload(kind, "app", ""))
		p := r.pods()[0]
		label := func(app string) {
			r.must(r.Patch(&scenario.Patch{Target: scenario.Target{Kind: "Pod", Name: p.Name}, Merge: fmt.Appendf(nil, `{"metadata":{"labels":{"app":%q}}}`, app)}))
		}
		label("debug")
		if r.want("a1:2"); len(p.OwnerReferences) != 0 {
			t.Errorf("a pod that a %s let go has the owners %+v", kind, p.OwnerReferences)
		}
		label("web")
		if r.want("a1:1"); !r.Holds(p) || metav1.GetControllerOf(p) == nil {
			t.Errorf("a %s did not adopt and keep the older pod", kind)
		}
		label("debug")
		r.Delete(kube.List[kube.Object](r.Cluster, kind)[0])
		r.wait(time.Minute)
		r.want("a1:1")
	}
}

func TestTheSchedulerSeesAPodsNewLabels(t *testing.T) {
	for keys, want := range map[string]string{"[]": "a1:1", "[pod-template-hash]": "a1:2"} {
		r := newRig(t, "a1")
		r.apply(strings.Replace(workload("Deployment", "app", ""), "containers:", `affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
  [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}, matchLabelKeys: `+keys+`}]}}, containers:`, 1))
		// The old pod's own term would keep out a successor, whatever the old pod's labels.
		r.apply(barePod("nodeName: a1"))
		solo, first := r.pods()[0], r.pods()[1]
		solo.Labels = first.Labels
		solo.OwnerReferences = []metav1.OwnerReference{{Kind: "Other", UID: "other", Controller: new(true)}}
		r.Changed(solo)
		r.must(r.Evict(first, scenario.Evicted))
		r.want("a1:1")
		solo.Labels = map[string]string{"app": "web"}
		r.Changed(solo)
		r.wait(time.Minute)
		r.want(want)
	}
}

func TestAPDBCountsAReleasedPodAsHealthy(t *testing.T) {
	// Each status is healthy, desired, expected and allowed.
	for rule, want := range map[string][4]int32{
		"minAvailable: 1": {2, 1, 2, 1}, "minAvailable: 100%": {2, 1, 1, 1}, "maxUnavailable: 0": {2, 1, 1, 1}, "maxUnavailable: 1": {2, 0, 1, 2},
	} {
		r := newRig(t, "a1")
		var got [4]int32
		r.Watch(func(object kube.Object, _ bool) {
			if b, ok := object.(*policyv1.PodDisruptionBudget); ok {
				got = [4]int32{b.Status.CurrentHealthy, b.Status.DesiredHealthy, b.Status.ExpectedPods, b.Status.DisruptionsAllowed}
			}
		})
		r.apply(workload("Deployment", "app", ""), pdb(rule))
		p := r.pods()[0]
		if r.release(p); got != want {
			t.Errorf("%s: the status is %v, want %v", rule, got, want)
		}
		r.must(r.Evict(p, scenario.Evicted))
	}
}

func TestAPDBFollowsAPodsLabels(t *testing.T) {
	r := newRig(t, "a1")
	r.apply(barePod(""), pdb("maxUnavailable: 1"))
	status := &kube.List[*policyv1.PodDisruptionBudget](r.Cluster, "PodDisruptionBudget")[0].Status
	r.patch("Pod", "metadata: {labels: {app: web}}")
	if status.CurrentHealthy != 1 || status.DesiredHealthy != 0 || r.Evict(r.pods()[0], scenario.Evicted) == nil {
		t.Errorf("a PDB that expects no pods has the status %+v, or allowed an eviction", status)
	}
	if r.patch("Pod", "metadata: {labels: null}"); status.CurrentHealthy != 0 {
		t.Errorf("a PDB that selects no pod has the status %+v", status)
	}
}

func TestWatchersHearWhenARolloutStartsAndEnds(t *testing.T) {
	r := newRig(t, "a1")
	r.apply(workload("Deployment", "old", "replicas: 8"))
	var rolling []bool
	r.Watch(func(object kube.Object, _ bool) {
		if d, ok := object.(*appsv1.Deployment); ok {
			rolling = append(rolling, d.Status.UpdatedReplicas < d.Status.Replicas)
		}
	})
	if r.apply(workload("Deployment", "new", "replicas: 8")); !slices.Equal(rolling, []bool{false, true, false}) {
		t.Errorf("watchers saw %v, want the apply, the start and the end", rolling)
	}
}
