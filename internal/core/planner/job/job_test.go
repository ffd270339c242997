package job_test

import (
	"testing"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/job"
)

func TestHowManyEvictionsAJobSurvives(t *testing.T) {
	now := time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)
	spec := &model.PodSpec{Owner: model.OwnerJob, Workload: "/work"}
	const counted, tries = model.FailureCounted, 5
	for name, tt := range map[string]struct {
		job  model.Job
		want int
	}{
		"two retries":                      {model.Job{OnEviction: counted, Retries: 2}, 2},
		"a terminating pod is yet to fail": {model.Job{OnEviction: counted, Retries: 2, CountsWhenStopped: true}, 1},
		"evictions are ignored":            {model.Job{OnEviction: model.FailureIgnored}, tries},
		"the index has a retry":            {model.Job{OnEviction: counted, Retries: 9, IndexRetries: new(2)}, tries},
		"the index has none":               {model.Job{OnEviction: counted, Retries: 9, IndexRetries: new(1)}, 0},
		"the Job has a deadline":           {model.Job{OnEviction: model.FailureIgnored, HasDeadline: true}, 0},
	} {
		tt.job.Name = "work"
		checker := job.NewChecker(&model.Snapshot{Now: now, Jobs: []*model.Job{&tt.job}, Nodes: []*model.Node{{Pods: []*model.Pod{{Spec: spec, Deleted: now}}}}})
		planned := job.Evictions{}
		for range tries {
			checker.Add(planned, &model.Pod{Spec: spec, Started: now.Add(-time.Hour), IndexFailures: 1})
		}
		if got := planned[spec.Workload]; got != tt.want {
			t.Errorf("%s: got %d, want %d", name, got, tt.want)
		}
	}
	if cause := job.NewChecker(&model.Snapshot{}).Fatal(&model.Pod{Spec: spec}); cause.Reason != model.FailsJob {
		t.Errorf("the pod of an unknown Job may be evicted: %+v", cause)
	}
}
