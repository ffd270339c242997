package scenario_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

// A fakeWorld stores objects and their replicas, has no pods, and logs the steps that it takes.
type fakeWorld struct {
	scenario *scenario.Scenario
	// stride, if set, is the most that one Advance lets pass.
	stride time.Duration

	at           time.Duration
	objects      map[scenario.Workload]*unstructured.Unstructured
	replicas     map[scenario.Workload]int
	log          []string
	observations int
}

func (*fakeWorld) Name() string     { return "fake" }
func (w *fakeWorld) Now() time.Time { return time.Unix(0, 0).Add(w.at) }

func (w *fakeWorld) Advance(_ context.Context, limit time.Duration) error {
	if w.stride > 0 {
		limit = min(limit, w.stride)
	}
	w.at += limit
	return nil
}

func (w *fakeWorld) Observe() *scenario.Observation {
	w.observations++
	return &scenario.Observation{Replicas: maps.Clone(w.replicas), PoolsReady: true}
}

func (w *fakeWorld) List(_ context.Context, kind string) (objects []metav1.Object, _ error) {
	for key, object := range w.objects {
		if key.Kind == kind {
			objects = append(objects, object)
		}
	}
	return objects, nil
}

func (w *fakeWorld) Do(_ context.Context, step *scenario.Step) (end func() error, err error) {
	w.log = append(w.log, fmt.Sprint(scenario.Duration(w.at), " ", step))
	switch {
	case step.Apply != nil:
		return nil, w.apply(step.Apply)
	case step.Scale != nil:
		w.replicas[key(step.Scale.Kind, step.Scale.Namespace, step.Scale.Name)] = *step.Scale.Replicas
	case step.Delete != nil:
		delete(w.objects, key(step.Delete.Kind, step.Delete.Namespace, step.Delete.Name))
		delete(w.replicas, key(step.Delete.Kind, step.Delete.Namespace, step.Delete.Name))
	case step.Drain != nil:
		return nil, errors.New("the cluster has no node")
	case step.Outage != nil:
		return func() error { w.log = append(w.log, fmt.Sprint(w.at, " recovery")); return nil }, nil
	}
	return nil, nil
}

func key(kind, namespace, name string) scenario.Workload {
	if namespace == "" {
		namespace = "default"
	}
	return scenario.Workload{Kind: kind, Name: namespace + "/" + name}
}

func (w *fakeWorld) apply(manifests []scenario.Manifest) error {
	objects, err := w.scenario.Objects(manifests)
	for _, o := range objects {
		if o.GetNamespace() == "" {
			o.SetNamespace("default")
		}
		k := key(o.GetKind(), o.GetNamespace(), o.GetName())
		w.objects[k] = o
		if n, ok, _ := unstructured.NestedInt64(o.Object, "spec", "replicas"); ok {
			w.replicas[k] = int(n)
		}
	}
	return err
}

func (w *fakeWorld) run(ctx context.Context, s *scenario.Scenario, watcher scenario.Watcher) (*record.Result, error) {
	w.scenario, w.objects, w.replicas = s, map[scenario.Workload]*unstructured.Unstructured{}, map[scenario.Workload]int{}
	if err := w.apply(s.Manifests); err != nil {
		return nil, err
	}
	return scenario.Run(ctx, s, w, watcher)
}

const (
	services = `
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {tier: front}}, spec: {replicas: 10}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: api, labels: {tier: front}}, spec: {replicas: 4}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: mail}, spec: {replicas: 20}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: shop, namespace: other}, spec: {replicas: 2}}
---
{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 3}}`
	header = "version: 1\nmanifests: [m.yaml]\n"
)

func webHPA(name, fields string) string {
	return "{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: " + name +
		"}, spec: {scaleTargetRef: {kind: Deployment, name: web}, " + fields + "}}"
}

func withServices(t *testing.T, timeline string) *scenario.Scenario {
	t.Helper()
	s, err := parse(header+"timeline: ["+timeline+"]", services)
	must(t, err)
	return s
}

func TestWhatTheWorldIsToldAndWhen(t *testing.T) {
	const (
		applied = "0s apply HorizontalPodAutoscaler web"
		double  = "points: [{at: 0s, level: 2}]"
		job     = "{apiVersion: batch/v1, kind: Job, metadata: {generateName: ci-}}"
	)
	addHPA := func(fields string) string { return "{apply: [" + webHPA("web", fields) + "]}, " }
	for _, tt := range []struct {
		name, timeline string
		want           []string
	}{
		{
			"an HPA without a load keeps its bounds",
			addHPA("minReplicas: 3, maxReplicas: 8") + "{at: 20s, scale: {name: web, replicas: 5}}, {at: 50s, scale: {name: web, replicas: 1}}, wait: {for: 1h}",
			[]string{applied, "0s scale Deployment web to 8", "20s scale Deployment web to 5", "50s scale Deployment web to 1", "1m0s scale Deployment web to 3"},
		},
		{
			"a load leaves out workloads without an HPA", addHPA("maxReplicas: 15") + "load: {" + double + "}, wait: {for: 1h}",
			[]string{applied, "0s scale Deployment web to 15"},
		},
		{
			"autoscale adds HPAs and replaces none", addHPA("maxReplicas: 15") + "load: {selector: tier=front, autoscale: {maxReplicas: 7}, " + double + "}, wait: {for: 1h}",
			[]string{applied, "0s scale Deployment api to 7", "0s scale Deployment web to 15"},
		},
		{
			"a load selects by replicas in every namespace", "load: {namespace: '*', replicas: {max: 4}, autoscale: {}, " + double + "}, wait: {for: 1h}",
			[]string{"0s scale Deployment api to 8", "0s scale Deployment shop to 4"},
		},
		{
			"a later load is relative to the replicas then", "load: {kind: statefulsets, autoscale: {}, " + double + "}, {at: 10m, load: {kind: StatefulSet, " + double + "}}, wait: {for: 1h}",
			[]string{"0s scale StatefulSet db to 6", "10m15s scale StatefulSet db to 12"},
		},
		{
			"utilization meets the HPA's target", addHPA("maxReplicas: 99, targetCPUUtilizationPercentage: 50") + "load: {utilization: 75}, wait: {for: 1h}",
			[]string{applied, "0s scale Deployment web to 15"},
		},
		{
			"a changed HPA keeps its load", addHPA("maxReplicas: 99") + "load: {utilization: 80}, wait: {for: 1m}, " + addHPA("maxReplicas: 99, targetCPUUtilizationPercentage: 40") + "wait: {for: 1h}",
			[]string{applied, "1m0s apply HorizontalPodAutoscaler web", "1m15s scale Deployment web to 20"},
		},
		{
			"a deleted HPA scales no more", addHPA("maxReplicas: 99") + "load: {points: [{at: 1h, level: 2}]}, delete: {kind: HorizontalPodAutoscaler, name: web}, wait: {for: 1h}",
			[]string{applied, "0s delete HorizontalPodAutoscaler web"},
		},
		{
			"a deleted workload is not scaled", "load: {name: web, autoscale: {}, points: [{at: 1h, level: 2}]}, delete: {kind: Deployment, name: web}, wait: {for: 1h}",
			[]string{"0s delete Deployment web"},
		},
		{
			"an HPA undoes a scale step", "load: {name: web, autoscale: {}, utilization: 80}, {at: 1m, scale: {name: web, replicas: 5}}, wait: {for: 1h}",
			[]string{"1m0s scale Deployment web to 5", "1m15s scale Deployment web to 10"},
		},
		{
			"a roll-out patches what it selects", "rollout: {selector: tier=front}, rollout: {kind: statefulsets.apps, name: db}",
			[]string{"0s patch Deployment api", "0s patch Deployment web", "0s patch StatefulSet db"},
		},
		{
			"a repeat goes on beside the timeline until the end", "repeat: {every: 1d, steps: [rollout: {name: web}]}, {at: 1d12h, restart: {}}",
			[]string{"0s patch Deployment web", "1d patch Deployment web", "1d12h0m0s restart the controller"},
		},
		{
			"each round gets new names", "repeat: {every: 1m, times: 2, steps: [apply: [" + job + ", " + job + "]]}, wait: {for: 1h}",
			[]string{"0s apply Job ci-1, Job ci-2", "1m0s apply Job ci-3, Job ci-4"},
		},
		{
			"rounds overlap and outlast for", "repeat: {every: 10s, for: 20s, steps: [{at: 1s, for: 2s, outage: {}}, wait: {for: 20s}, {after: 4s, restart: {}}]}, wait: {for: 1h}",
			[]string{"1s outage of * (serverError)", "3s recovery", "11s outage of * (serverError)", "13s recovery", "25s restart the controller", "35s restart the controller"},
		},
		{
			"waves delay the rest of a round", "repeat: {every: 1h, times: 1, steps: [{apply: [" + job + ", " + job + "], waves: {count: 2, every: 5s}}, restart: {}]}, wait: {for: 1m}",
			[]string{"0s apply Job ci-1", "5s apply Job ci-2", "5s restart the controller"},
		},
		{
			"repeats nest", "repeat: {every: 1m, times: 2, steps: [{at: 5s, repeat: {every: 1s, times: 2, steps: [restart: {}]}}]}, wait: {for: 1h}",
			[]string{"5s restart the controller", "6s restart the controller", "1m5s restart the controller", "1m6s restart the controller"},
		},
		{
			"repeats do not keep a fleet from settling", "repeat: {every: 1m, steps: [rollout: {name: web}]}, wait: {until: settled}, restart: {}",
			[]string{"0s patch Deployment web", "1m0s patch Deployment web", "1m30s restart the controller"},
		},
	} {
		t.Run(tt.name, func(t *testing.T) {
			world := new(fakeWorld)
			_, err := world.run(t.Context(), withServices(t, tt.timeline), scenario.Watcher{})
			must(t, err)
			if diff := cmp.Diff(tt.want, world.log); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestBackgroundStepThatFailsIsNamed(t *testing.T) {
	for timeline, want := range map[string]string{
		"repeat: {every: 1m, steps: [{at: 5s, drain: {}}]}, wait: {for: 1h}":                    "timeline[0].repeat.steps[0] (drain the median node): the cluster has no node",
		"rollout: {selector: tier=front, count: 3}":                                             "timeline[0] (rollout of 3 Deployment tier=front): found 2 such objects",
		"load: {name: web, noise: 0.1}":                                                         "timeline[0] (load on Deployment web): no such workload has an HPA",
		"load: {replicas: {min: 50}, noise: 0.1}":                                               "timeline[0] (load on every Deployment with at least 50 replicas): no such workload has at least 50",
		"apply: [" + webHPA("a", "maxReplicas: 1") + ", " + webHPA("b", "maxReplicas: 2") + "]": "timeline[0] (apply HorizontalPodAutoscaler a, HorizontalPodAutoscaler b): the HPAs a and b both scale",
	} {
		if _, err := new(fakeWorld).run(t.Context(), withServices(t, timeline), scenario.Watcher{}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAnHPAThatScalesNothingIsWarnedOf(t *testing.T) {
	addHPA := func(kind, name string) string {
		return "apply: [" + strings.Replace(webHPA("h", "maxReplicas: 99"), "kind: Deployment, name: web", "kind: "+kind+", name: "+name, 1) + "]"
	}
	const addLater = "apply: [{apiVersion: apps/v1, kind: Deployment, metadata: {name: later}, spec: {replicas: 1}}]"
	for timeline, want := range map[string][]string{
		addHPA("Rollout", "web") + ", " + addHPA("Rollout", "web"): {"HPA h has no effect: its target is Rollout default/web, and only a Deployment or a StatefulSet is scaled"},
		addHPA("Deployment", "wbe"):                                {"HPA h had no effect: its target, Deployment default/wbe, did not exist"},
		addHPA("StatefulSet", "db"):                                nil,
		addHPA("Deployment", "later") + ", " + addLater + ", delete: {kind: Deployment, name: later}": nil,
	} {
		var got []string
		_, err := new(fakeWorld).run(t.Context(), withServices(t, timeline), scenario.Watcher{Warn: func(text string) { got = append(got, text) }})
		must(t, err)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", timeline, diff)
		}
	}
}

func TestAStepThatWouldSilentlyDoLittleIsWarnedOf(t *testing.T) {
	const (
		wait      = ", wait: {for: 3m}"
		job       = "apply: [{apiVersion: batch/v1, kind: Job, metadata: {name: ci}}]"
		load      = "load: {autoscale: {}, noise: 0.1}"
		namedOnce = "timeline[0].repeat.steps[0].apply: Job ci runs only once, since later rounds find that it exists: write generateName: ci- in place of its name"
	)
	repeat := func(steps string) string { return "repeat: {every: 1m, steps: [" + steps + "]}" }
	for timeline, want := range map[string]string{
		repeat(job) + wait: namedOnce,
		repeat(job+", {after: 30s, delete: {kind: jobs, name: other}}") + wait:                 namedOnce,
		repeat(job+", {after: 30s, delete: {kind: jobs, name: ci}}") + wait:                    "",
		repeat(strings.Replace(job, "name:", "generateName:", 1)) + wait:                       "",
		repeat(strings.Replace(job, "}}", "}, spec: {ttlSecondsAfterFinished: 0}}", 1)) + wait: "",
		"repeat: {every: 1m, times: 1, steps: [" + job + "]}" + wait:                           "",
		repeat("repeat: {every: 1m, times: 1, steps: ["+job+"]}") + wait:                       "timeline[0].repeat.steps[0].repeat.steps[0].apply: Job ci",

		repeat("report: round"):                      "timeline[0].repeat: no time passes after it",
		"wait: {for: 1m}, " + load + ", report: end": "timeline[1].load: no time passes after it",
		load + ", {after: 1m, report: end}":          "",
	} {
		var got []string
		_, err := new(fakeWorld).run(t.Context(), withServices(t, timeline), scenario.Watcher{Warn: func(text string) { got = append(got, text) }})
		must(t, err)
		if len(got) != min(1, len(want)) || !strings.HasPrefix(strings.Join(got, ""), want) {
			t.Errorf("%s: got %q, want %q", timeline, got, want)
		}
	}
}

const busyDay = `load: {autoscale: {}, cycle: {period: 1d, swing: 0.4, lag: 1h}, noise: 0.12},
  repeat: {every: 6m, random: true, steps: [rollout: {count: 1}]}, wait: {for: 1d}`

func TestSeedAloneFixesLoadsAndRandomSteps(t *testing.T) {
	s := withServices(t, busyDay)
	run := func(stride time.Duration) []string {
		world := &fakeWorld{stride: stride}
		_, err := world.run(t.Context(), s, scenario.Watcher{})
		must(t, err)
		return world.log
	}
	first := run(0)
	if diff := cmp.Diff(first, run(7*time.Second)); diff != "" {
		t.Errorf("a world that stops more often was told otherwise (-first +second):\n%s", diff)
	}
	if s.Seed++; slices.Equal(first, run(0)) {
		t.Error("another seed gave the same steps")
	}
	// 240 rounds are expected, and a third of them for each Deployment.
	for _, name := range []string{"web", "api", "mail"} {
		if n := strings.Count(strings.Join(first, "\n"), "patch Deployment "+name); n < 55 || n > 105 {
			t.Errorf("%s was rolled out %d times, want about 80", name, n)
		}
	}
}

func TestSyncsThatChangeNothingAreNotObservedOrShown(t *testing.T) {
	world, shown := new(fakeWorld), 0
	_, err := world.run(t.Context(), withServices(t, busyDay), scenario.Watcher{Step: func(time.Duration, *scenario.Step) { shown++ }})
	must(t, err)
	// The runner looks before and after a step, and every five minutes. A day has 5,760 syncs.
	if limit := 2*len(world.log) + 24*12; world.observations > min(limit, 2000) || shown != 3 {
		t.Errorf("%d observations for %d steps, of which %d were shown", world.observations, len(world.log), shown)
	}
}

func TestEndAfterCountsFromTheLastMeasure(t *testing.T) {
	const timeline = `measure: true, {at: 2h, measure: true}, repeat: {every: 1h, steps: [{at: 1h, report: hour}]},
  {at: 1h, expect: {running: 0}}, expect: {within: 2h, running: 1}`
	for _, tt := range []struct {
		after    time.Duration
		reports  string
		verdicts int
	}{
		{30 * time.Minute, "", 0},
		{time.Hour, "hour 1", 1},
		{2 * time.Hour, "hour 1, hour 2", 1},
		{4 * time.Hour, "hour 1, hour 2, hour 3, hour 4", 2},
	} {
		s := withServices(t, timeline)
		must(t, s.EndAfter(tt.after))
		world := new(fakeWorld)
		result, err := world.run(t.Context(), s, scenario.Watcher{})
		must(t, err)
		var reports []string
		for _, report := range result.Reports {
			reports = append(reports, report.Name)
		}
		if world.at != 2*time.Hour+tt.after || s.Length() != world.at || strings.Join(reports, ", ") != tt.reports || len(result.Verdicts) != tt.verdicts {
			t.Errorf("%s: ended at %s of %s, with the reports %q and %d verdicts", tt.after, world.at, s.Length(), reports, len(result.Verdicts))
		}
	}
	for _, after := range []time.Duration{0, 30 * 24 * time.Hour} {
		if withServices(t, "repeat: {every: 1s, steps: [restart: {}]}").EndAfter(after) == nil {
			t.Errorf("a step every second for %s was accepted", after)
		}
	}
}

func TestLengthAddsUpWaitsWavesAndStartTimes(t *testing.T) {
	s := withServices(t, `wait: {until: running}, wait: {for: 1m}, measure: true, {at: 1d, restart: {}}, {at: 1h, restart: {}},
  {after: 2s, apply: [m.yaml], waves: {count: 3, every: 10s}}, repeat: {every: 1d, times: 9, steps: [restart: {}]}`)
	if want := 24*time.Hour + time.Minute + 22*time.Second; s.Length() != want {
		t.Errorf("got %s, want %s", s.Length(), want)
	}
}
