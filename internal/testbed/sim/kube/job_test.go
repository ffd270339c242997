package kube_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
)

func jobSpec(runTime, more string) string {
	return fmt.Sprintf(`{template: {metadata: {labels: {app: web}, annotations: {dovetail.sh/run-time: %s}}, spec: {restartPolicy: Never, containers: [{name: app}]}}, %s}`, runTime, more)
}

func job(runTime, more string) string {
	return "{apiVersion: batch/v1, kind: Job, metadata: {name: web}, spec: " + jobSpec(runTime, more) + "}"
}

func cronJob(runTime, more string) string {
	return "{apiVersion: batch/v1, kind: CronJob, metadata: {name: web}, spec: {jobTemplate: {spec: " + jobSpec(runTime, "") + "}, " + more + "}}"
}

func (r *rig) jobs() []*batchv1.Job { return kube.List[*batchv1.Job](r.Cluster, "Job") }

// wantJob checks the one Job's counts and final condition, and how many pods an observation says that it wants.
func (r *rig) wantJob(want string) {
	r.t.Helper()
	status := r.jobs()[0].Status
	wanted := r.Observe().Replicas[scenario.Workload{Kind: "Job", Name: "default/web"}]
	got := fmt.Sprintf("%d of %d active, %d succeeded, %d failed", status.Active, wanted, status.Succeeded, status.Failed)
	for _, condition := range status.Conditions {
		got += ", " + condition.Reason
	}
	if got != want {
		r.t.Errorf("the Job has %s; want %s", got, want)
	}
}

func (r *rig) evictOne() {
	r.t.Helper()
	if err := r.Evict(r.PodsOn("a1")[0], scenario.Evicted); err != nil {
		r.t.Fatal(err)
	}
}

func TestJobsRunToTheirEnd(t *testing.T) {
	for _, c := range []struct{ more, after15m, atLast string }{
		{"", "0 of 0 active, 1 succeeded, 0 failed, CompletionsReached", "0 of 0 active, 1 succeeded, 0 failed, CompletionsReached"},
		{"parallelism: 3", "0 of 0 active, 3 succeeded, 0 failed, CompletionsReached", "0 of 0 active, 3 succeeded, 0 failed, CompletionsReached"},
		{"parallelism: 3, completions: 5", "2 of 2 active, 3 succeeded, 0 failed", "0 of 0 active, 5 succeeded, 0 failed, CompletionsReached"},
		{"completions: 9, activeDeadlineSeconds: 1500", "1 of 1 active, 1 succeeded, 0 failed", "0 of 0 active, 2 succeeded, 0 failed, DeadlineExceeded"},
		{"suspend: true, activeDeadlineSeconds: 60", "0 of 0 active, 0 succeeded, 0 failed", "0 of 0 active, 0 succeeded, 0 failed"},
	} {
		t.Run(c.more, func(t *testing.T) {
			r := newRig(t, "a1")
			r.apply(job("10m", c.more))
			r.wait(14 * time.Minute)
			r.wantJob(c.after15m)
			r.wait(2 * time.Hour)
			r.wantJob(c.atLast)
		})
	}
}

func TestAFinishedPodFreesItsRoomAndIsNotLost(t *testing.T) {
	r := newRig(t, "a1")
	r.apply(job("10m", "parallelism: 40, completions: 40"), pdb("minAvailable: 1"))
	r.want("a1:20")
	r.wait(25 * time.Minute)
	r.wantJob("0 of 0 active, 40 succeeded, 0 failed, CompletionsReached")
	budget := kube.List[*policyv1.PodDisruptionBudget](r.Cluster, "PodDisruptionBudget")[0]
	if o := r.Observe(); len(r.pods()) != 40 || len(o.Pods)+len(o.Replicas) != 0 || budget.Status.ExpectedPods != 0 {
		t.Errorf("%d pods exist, want 40; the observation is %+v and the PDB's status %+v, want no pods in either", len(r.pods()), o, budget.Status)
	}
	r.Remove(r.node("a1"))
	if r.wait(2 * time.Minute); len(r.pods())+len(r.departures) != 0 {
		t.Errorf("%d pods are left and %d departed, want none", len(r.pods()), len(r.departures))
	}
}

func TestEvictedPodsCountAgainstAJob(t *testing.T) {
	policy := func(rule string) string { return "backoffLimit: 1, podFailurePolicy: {rules: [" + rule + "]}" }
	for more, want := range map[string]string{
		"backoffLimit: 2": "1 of 1 active, 0 succeeded, 2 failed",
		"backoffLimit: 1": "0 of 0 active, 0 succeeded, 2 failed, BackoffLimitExceeded",
		policy("{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}"):  "1 of 1 active, 0 succeeded, 0 failed",
		policy("{action: Ignore, onExitCodes: {operator: In, values: [143]}}"):   "1 of 1 active, 0 succeeded, 0 failed",
		policy("{action: Ignore, onExitCodes: {operator: In, values: [42]}}"):    "0 of 0 active, 0 succeeded, 2 failed, BackoffLimitExceeded",
		policy("{action: FailJob, onPodConditions: [{type: DisruptionTarget}]}"): "0 of 0 active, 0 succeeded, 1 failed, PodFailurePolicy",
	} {
		t.Run(more, func(t *testing.T) {
			r := newRig(t, "a1")
			r.apply(job("1h", more))
			for i := 0; i < 2 && len(r.PodsOn("a1")) > 0; i++ {
				r.evictOne()
				r.wait(time.Minute)
			}
			r.wantJob(want)
		})
	}
}

func TestAJobBacksOffAfterEachFailure(t *testing.T) {
	r := newRig(t, "a1")
	r.apply(job("1h", ""))
	for i, seconds := range []time.Duration{10, 20, 40} {
		r.evictOne()
		r.wait((seconds - 1) * time.Second)
		r.wantJob(fmt.Sprintf("0 of 1 active, 0 succeeded, %d failed", i+1))
		r.wait(3 * time.Second)
		r.want("a1:1")
	}
}

func TestSuspensionIsNoFailureAndRestartsTheDeadline(t *testing.T) {
	r := newRig(t, "a1")
	r.apply(job("10m", "parallelism: 2, backoffLimit: 0, activeDeadlineSeconds: 630"))
	r.patch("Job", "spec: {suspend: true}")
	r.want("a1:0")
	r.patch("Job", "spec: {suspend: false}")
	r.wait(time.Hour)
	r.wantJob("0 of 0 active, 2 succeeded, 0 failed, CompletionsReached")
}

func TestAFinishedJobGoesWithItsPodsAfterItsTTL(t *testing.T) {
	r := newRig(t, "a1")
	r.apply(job("10s", "ttlSecondsAfterFinished: 100"))
	r.wantJob("0 of 0 active, 1 succeeded, 0 failed, CompletionsReached")
	if r.wait(time.Minute); len(r.jobs())+len(r.pods()) != 0 {
		t.Errorf("%d Jobs and %d pods are left", len(r.jobs()), len(r.pods()))
	}
}

// recordJobStarts collects the time of day, in UTC, at which each Job is created.
func (r *rig) recordJobStarts() *[]string {
	starts, seen := new([]string), map[kube.Object]bool{}
	r.Watch(func(object kube.Object, _ bool) {
		if _, ok := object.(*batchv1.Job); ok && !seen[object] {
			seen[object], *starts = true, append(*starts, r.clock.Now().UTC().Format("15:04"))
		}
	})
	return starts
}

// The rig's clock starts at 01:46:40 UTC, on a day in September.
func TestCronJobsKeepToTheirSchedules(t *testing.T) {
	const hourly = `schedule: "0 * * * *"`
	for _, c := range []struct {
		runTime, more string
		starts        []string
		mostPods      int
	}{
		{"90m", hourly, []string{"02:00", "03:00", "04:00"}, 2},
		{"90m", hourly + ", concurrencyPolicy: Replace", []string{"02:00", "03:00", "04:00"}, 1},
		{"90m", hourly + ", concurrencyPolicy: Forbid", []string{"02:00", "03:30"}, 1},
		{"90m", hourly + ", concurrencyPolicy: Forbid, startingDeadlineSeconds: 600", []string{"02:00", "04:00"}, 1},
		{"1m", `schedule: "0 23 * * *", timeZone: America/New_York`, []string{"03:00"}, 1},
		{"1m", `schedule: "0 0 30 2 *"`, nil, 0},
		{"1m", hourly + ", suspend: true", nil, 0},
	} {
		t.Run(c.more, func(t *testing.T) {
			r := newRig(t, "a1")
			starts := r.recordJobStarts()
			r.apply(cronJob(c.runTime, c.more))
			if r.wait(3 * time.Hour); !slices.Equal(*starts, c.starts) || r.most != c.mostPods {
				t.Errorf("Jobs started at %v with at most %d pods, want %v and %d", *starts, r.most, c.starts, c.mostPods)
			}
		})
	}
}

func TestAResumedCronJobMakesUpForOneMissedTime(t *testing.T) {
	r := newRig(t, "a1")
	starts := r.recordJobStarts()
	r.apply(cronJob("1m", `schedule: "@hourly", suspend: true`))
	r.wait(3 * time.Hour)
	r.patch("CronJob", "spec: {suspend: false}")
	if r.wait(20 * time.Minute); !slices.Equal(*starts, []string{"04:47", "05:00"}) {
		t.Errorf("Jobs started at %v", *starts)
	}
}

func TestOnlyACronJobWithNoRunTimeIsWarnedOf(t *testing.T) {
	r, daily := newRig(t), cronJob("1m", `schedule: "@daily"`)
	r.apply(daily, strings.Replace(daily, "dovetail.sh/run-time", "other", 1))
	if len(r.warnings) != 1 || !strings.Contains(r.warnings[0], "never finish") {
		t.Errorf("the warnings are %q", r.warnings)
	}
}

func TestAWeekOfJobsLeavesOnlyTheirHistory(t *testing.T) {
	r := newRig(t, "a1")
	starts := r.recordJobStarts()
	r.apply(cronJob("1m", `schedule: "*/5 * * * *"`))
	r.wait(7 * 24 * time.Hour)
	if o := r.Observe(); len(*starts) != 7*24*12 || len(r.jobs()) != 3 || len(r.pods()) != 3 || len(o.Replicas) != 0 {
		t.Errorf("of %d Jobs, %d are left with %d pods and %d are observed; want 2016, 3, 3 and 0", len(*starts), len(r.jobs()), len(r.pods()), len(o.Replicas))
	}
	r.Delete(kube.List[kube.Object](r.Cluster, "CronJob")[0])
	if r.wait(time.Hour); len(r.jobs())+len(r.pods()) != 0 {
		t.Errorf("%d Jobs and %d pods outlive their CronJob", len(r.jobs()), len(r.pods()))
	}
}
