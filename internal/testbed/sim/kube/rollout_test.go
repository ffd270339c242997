package kube_test

import (
	"maps"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

// wantImages checks how many pods run each image.
func (r *rig) wantImages(want map[string]int) {
	r.t.Helper()
	got := map[string]int{}
	for _, p := range r.pods() {
		got[p.Spec.Containers[0].Image]++
	}
	if !maps.Equal(got, want) {
		r.t.Errorf("pods by image are %v, want %v", got, want)
	}
}

// neverStarts gives a workload a template whose pods no node takes.
const neverStarts = "spec: {template: {spec: {nodeSelector: {no: such}, containers: [{name: app, image: broken}]}}}"

func TestRolloutsKeepToTheirLimits(t *testing.T) {
	for _, c := range []struct {
		kind, more   string
		fewest, most int
	}{
		{"Deployment", "replicas: 8", 6, 10},
		{"Deployment", "replicas: 8, strategy: {rollingUpdate: {maxSurge: 10%, maxUnavailable: 10%}}", 8, 9},
		{"Deployment", "replicas: 8, strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 10%}}", 7, 8},
		{"Deployment", "replicas: 8, strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}", 8, 9},
		{"Deployment", "replicas: 8, strategy: {type: Recreate}", 0, 8},
		{"StatefulSet", "replicas: 8", 7, 8},
	} {
		t.Run(c.kind+" "+c.more, func(t *testing.T) {
			r := newRig(t, "a1")
			r.apply(workload(c.kind, "old", c.more))
			r.apply(workload(c.kind, "new", c.more))
			r.wantImages(map[string]int{"new": 8})
			if r.fewest != c.fewest || r.most != c.most || len(r.departures) != 0 {
				t.Errorf("at least %d ran, at most %d existed and %d departed; want %d, %d and 0", r.fewest, r.most, len(r.departures), c.fewest, c.most)
			}
		})
	}
}

func TestAStalledRolloutScalesInProportion(t *testing.T) {
	r := newRig(t, "a1")
	r.apply(workload("Deployment", "old", "replicas: 10, strategy: {rollingUpdate: {maxSurge: 3, maxUnavailable: 2}}"))
	r.patch("Deployment", neverStarts)
	r.wantImages(map[string]int{"old": 8, "broken": 5})
	r.patch("Deployment", "spec: {replicas: 15}")
	r.wantImages(map[string]int{"old": 11, "broken": 7})
	r.patch("Deployment", "spec: {replicas: 0}")
	r.wantImages(map[string]int{})
}

func TestARolloutOverAStalledOneRemovesUnavailablePodsFirst(t *testing.T) {
	r := newRig(t, "a1")
	r.apply(workload("Deployment", "old", "replicas: 8"))
	r.patch("Deployment", neverStarts)
	r.patch("Deployment", "spec: {template: {spec: {nodeSelector: null, containers: [{name: app, image: new}]}}}")
	if r.wantImages(map[string]int{"new": 8}); r.fewest != 6 {
		t.Errorf("only %d pods ran at one time, want 6", r.fewest)
	}
}

func TestRolloutsWait(t *testing.T) {
	for _, c := range []struct {
		kind, more string
		want       map[string]int
	}{
		{"Deployment", "minReadySeconds: 40, strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}", map[string]int{"old": 3, "new": 2}},
		{"Deployment", "paused: true", map[string]int{"old": 4}},
		{"StatefulSet", "minReadySeconds: 40", map[string]int{"old": 2, "new": 2}},
		{"StatefulSet", "updateStrategy: {rollingUpdate: {partition: 3}}", map[string]int{"old": 3, "new": 1}},
	} {
		t.Run(c.kind+" "+c.more, func(t *testing.T) {
			r := newRig(t, "a1")
			r.apply(workload(c.kind, "old", "replicas: 4"))
			r.wait(time.Hour)
			r.apply(workload(c.kind, "new", "replicas: 4, "+c.more))
			r.wantImages(c.want)
		})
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

func TestScaleDownTakesTheCheapestPodAndThenTheYoungest(t *testing.T) {
	r := newRig(t, "a1")
	r.apply(workload("Deployment", "app", "replicas: 2"))
	cheap, oldest := r.pods()[0], r.pods()[1]
	cheap.Annotations = map[string]string{corev1.PodDeletionCost: "-1"}
	r.wait(time.Hour)
	r.patch("Deployment", "spec: {replicas: 3}")
	if r.patch("Deployment", "spec: {replicas: 2}"); r.Holds(cheap) {
		t.Error("the pod with the lowest deletion cost is left")
	}
	if r.patch("Deployment", "spec: {replicas: 1}"); !r.Holds(oldest) {
		t.Error("the oldest pod went before a younger one")
	}
}
