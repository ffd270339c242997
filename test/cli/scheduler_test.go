package cli

import (
	"bytes"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/options"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/report"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/profile"
)

const (
	onePerNode = "--scheduler-config=podTopologySpread: {defaultConstraints: [{maxSkew: 1, minDomains: 9, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule}]}"
	// Only its Service makes the scheduler spread the Job's pods.
	servedJob = `{apiVersion: batch/v1, kind: Job, metadata: {name: work}, spec: {parallelism: 4, template: {metadata: {labels: {app: work}},
  spec: {restartPolicy: Never, containers: [{name: a, image: a, resources: {requests: {cpu: 100m}}}]}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: work}, spec: {selector: {app: work}, ports: [{port: 80}]}}`
)

func TestDefaultConstraintsReachPlansAndSimulations(t *testing.T) {
	dir := t.TempDir()
	cluster, err := filepath.Abs(root + "/examples/workloads/cluster.yaml")
	must(t, err)
	job := writeFile(t, dir, "job.yaml", servedJob)
	scenario := writeFile(t, dir, "run.yaml", "{version: 1, manifests: ["+cluster+", job.yaml], timeline: [wait: {for: 5m}]}")

	c, err := capture.Read(capture.Request{Paths: []string{cluster, job}, Now: time.Now()})
	must(t, err)
	c.Settings.Planner.DefaultSpread = defaultSpreadOf(t, onePerNode)
	c.Inventory.Scoring.Type = model.MostAllocated
	var file bytes.Buffer
	must(t, c.Save(&file))
	saved := writeFile(t, dir, "saved.json", file.String())
	if s, err := capture.Load(time.Now(), saved); err != nil || s.Options.Scoring.Type != model.MostAllocated {
		t.Fatalf("the snapshot lost its scoring strategy, or gave the error %v", err)
	}

	for _, tc := range []struct {
		args []string
		want int
	}{
		{[]string{"plan", "-f", cluster, "-f", job}, 1},
		{[]string{"plan", "-f", cluster, "-f", job, onePerNode}, 4},
		{[]string{"plan", "-f", saved, "--scoring-strategy=LeastAllocated", "--min-values-policy=BestEffort"}, 4},
		{[]string{"plan", "-f", saved, "--scheduler-config="}, 1},
		{[]string{"simulate", scenario, onePerNode}, 4},
		{[]string{"simulate", saved, "--for=5m"}, 4},
		{[]string{"simulate", saved, "--for=5m", "--env=STEER_PODS=false"}, 4},
		{[]string{"simulate", saved, "--for=5m", "--scheduler-config="}, 1},
	} {
		var nodes int
		if tc.args[0] == "plan" {
			nodes = len(view[report.Plan](t, "", append(tc.args, "--no-advice")...).Launch)
		} else if result := view[record.Result](t, "", tc.args...); result.Running == 4 {
			nodes = result.Instances
		}
		if nodes != tc.want {
			t.Errorf("%q: the pods get %d nodes, want %d", tc.args, nodes, tc.want)
		}
	}
	refused(t, "must be LeastAllocated or MostAllocated", "", "simulate", scenario, "--scoring-strategy=most")
	bad := writeFile(t, dir, "bad.yaml", "{version: 1, scheduler: {scoringStrategy: {type: Most}, defaultConstraints: [{maxSkew: 1}]}}")
	wantAll(t, try(t, "", "simulate", bad).stderr, "scheduler.scoringStrategy.type", "scheduler.defaultConstraints[0].topologyKey")
}

func defaultSpreadOf(t *testing.T, flag string) []corev1.TopologySpreadConstraint {
	var settings options.Scheduler
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	settings.Bind(flags)
	must(t, flags.Parse([]string{flag}))
	return settings.DefaultSpread
}

// checkLiveScheduler has EKS report a strategy, and gives the installed autoscaler default constraints.
func checkLiveScheduler(t *testing.T, box *sandbox.Sandbox) {
	setArgs := func(args string) {
		patch := `[{"op": "add", "path": "/spec/template/spec/containers/0/args", "value": [` + args + `]}]`
		_, err := box.Cluster.Client.AppsV1().Deployments("kube-system").Patch(t.Context(), "autoscaler", types.JSONPatchType, []byte(patch), metav1.PatchOptions{})
		must(t, err)
	}
	setArgs(strconv.Quote(onePerNode))
	defer setArgs("")
	box.AWS.SetScoring(&profile.ScoringStrategy{Type: profile.MostAllocated})
	defer box.AWS.SetScoring(nil)

	s, err := capture.Load(time.Now(), writeFile(t, t.TempDir(), "saved.json", run(t, "", "snapshot")))
	must(t, err)
	if s.Options.Scoring.Type != model.MostAllocated || len(s.Pending) != 1 || !s.Pending[0].Spec.MustSpread() {
		t.Errorf("want a snapshot under MostAllocated whose pending pod must spread, got the options %+v", s.Options)
	}
	wantAll(t, try(t, "", "doctor", "--scoring-strategy=LeastAllocated").stdout, "--scoring-strategy is LeastAllocated, but EKS reports MostAllocated")
}
