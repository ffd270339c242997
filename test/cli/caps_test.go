package cli

import (
	"bytes"
	"path/filepath"
	"testing"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/report"
)

func TestCapsReachPlansSnapshotsAndSimulations(t *testing.T) {
	dir := t.TempDir()
	cluster, err := filepath.Abs(root + "/examples/workloads/cluster.yaml")
	must(t, err)
	// Each pod needs a node of its own, for $0.0513 an hour.
	job := writeFile(t, dir, "job.yaml", `{apiVersion: batch/v1, kind: Job, metadata: {name: work}, spec: {parallelism: 4, template: {spec: {restartPolicy: Never,
  containers: [{name: a, image: a, ports: [{containerPort: 80, hostPort: 80}], resources: {requests: {cpu: 100m}}}]}}}}`)
	const head = "{apiVersion: autoscaling.x-k8s.io/v1alpha1, kind: CapacityQuota, metadata: {name: team}, spec: "
	quota := writeFile(t, dir, "quota.yaml", head+"{limits: {resources: {nodes: 3}}}}")

	c, err := capture.Read(capture.Request{Paths: []string{cluster, job, quota}, Now: time.Now()})
	must(t, err)
	c.Settings.Planner.MaxCostPerHour = 0.12
	var file bytes.Buffer
	must(t, c.Save(&file))
	saved := writeFile(t, dir, "saved.json", file.String())

	for _, tc := range []struct {
		args []string
		want int
	}{
		{[]string{"plan", "-f", cluster, "-f", job, "-f", quota}, 3},
		{[]string{"plan", "-f", cluster, "-f", job, "--max-cost-per-hour=0.1"}, 1},
		{[]string{"plan", "-f", saved, "--min-values-policy=BestEffort"}, 2},
		{[]string{"plan", "-f", saved, "--max-cost-per-hour=0"}, 3},
		{[]string{"simulate", saved, "--for=5m"}, 2},
		{[]string{"simulate", saved, "--for=5m", "--env=STEER_PODS=false"}, 2},
		{[]string{"simulate", saved, "--for=5m", "--max-cost-per-hour=0"}, 3},
	} {
		var nodes int
		if tc.args[0] == "plan" {
			nodes = len(view[report.Plan](t, "", append(tc.args, "--no-advice")...).Launch)
		} else {
			nodes = view[record.Result](t, "", tc.args...).Instances
		}
		if nodes != tc.want {
			t.Errorf("%q: %d nodes, want %d", tc.args, nodes, tc.want)
		}
	}
	wantAll(t, run(t, "", "plan", "-f", saved, "--no-advice"), "Caps", "CapacityQuota team", "--max-cost-per-hour caps cost at $0.12/h")
	wantAll(t, run(t, "", "explain", "pod", "work-3", "-f", saved), "--max-cost-per-hour caps cost at $0.12/h")
	refused(t, "must be dollars an hour", "", "plan", "-f", cluster, "--max-cost-per-hour=NaN")
	refused(t, "must not be negative", head+"{limits: {resources: {cpu: -1}}}}", "plan", "-f", "-")
	refused(t, "spec.limits.resources: Required", head+"{limits: {cpu: 1}}}", "plan", "-f", "-")
}
