package snapshot_test

import (
	"math"
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

func TestWhatAnEvictionDoesToAJob(t *testing.T) {
	const (
		ignoreDisruption = `{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}`
		failOn42         = `{action: FailJob, onExitCodes: {operator: In, values: [42]}}`
		failUnless1      = `{action: FailJob, onExitCodes: {operator: NotIn, values: [1]}}`
	)
	policy := func(rules string) string { return "podFailurePolicy: {rules: [" + rules + "]}," }
	for _, tt := range []struct {
		spec, status string
		action       model.FailureAction
		retries      int
	}{
		{"", "", model.FailureCounted, 6},
		{"backoffLimit: 3,", "failed: 1, uncountedTerminatedPods: {failed: [a]}", model.FailureCounted, 1},
		{"completionMode: Indexed, completions: 2, backoffLimitPerIndex: 1,", "", model.FailureCounted, math.MaxInt32},
		{policy(ignoreDisruption), "", model.FailureIgnored, 6},
		{policy(failOn42 + "," + ignoreDisruption), "", model.FailureIgnored, 6},
		{policy(ignoreDisruption + "," + failUnless1), "", model.FailureIgnored, 6},
		{policy(failUnless1 + "," + ignoreDisruption), "", model.FailureFatal, 6},
		// A container may catch SIGTERM and exit with any code.
		{policy(`{action: Ignore, onExitCodes: {operator: In, values: [137, 143]}}`), "", model.FailureCounted, 6},
	} {
		store := snapshot.NewStore()
		store.Set(read(t, `{apiVersion: batch/v1, kind: Job, metadata: {name: work}, status: {`+tt.status+`}, spec: {`+tt.spec+
			` template: {spec: {restartPolicy: Never, containers: [{name: app}]}}}}`)[0])
		if job := store.Snapshot(noon).Jobs[0]; job.OnEviction != tt.action || job.Retries != tt.retries {
			t.Errorf("%s: got the action %d with %d retries, want %d with %d", tt.spec, job.OnEviction, job.Retries, tt.action, tt.retries)
		}
	}
}
