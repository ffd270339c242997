package snapshot

import (
	"cmp"
	"math"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// SetJob adds or updates a Job. It gives unset fields the API's defaults.
func (s *Store) SetJob(job *batchv1.Job) {
	value := jobOf(job)
	s.set(kindJob, job, func(k key) { s.markChanged(s.jobs.put(k, value)) })
}

// DeleteJob removes a Job.
func (s *Store) DeleteJob(job *batchv1.Job) {
	s.delete(kindJob, job, func(k key) { s.markChanged(s.jobs.put(k, nil)) })
}

// IsFinished reports whether a Job has completed or failed. Snapshots hold no such Job.
func IsFinished(job *batchv1.Job) bool {
	return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue
	})
}

func jobOf(job *batchv1.Job) *model.Job {
	if IsFinished(job) {
		return nil
	}
	spec, status := &job.Spec, &job.Status
	value := &model.Job{
		Namespace: job.Namespace, Name: job.Name, OnEviction: actionOnEviction(spec.PodFailurePolicy),
		HasDeadline:       spec.ActiveDeadlineSeconds != nil,
		CountsWhenStopped: spec.PodFailurePolicy != nil || ptr.Deref(spec.PodReplacementPolicy, "") == batchv1.Failed,
	}
	defaultLimit := int32(6)
	if spec.BackoffLimitPerIndex != nil {
		defaultLimit, value.IndexRetries = math.MaxInt32, new(int(*spec.BackoffLimitPerIndex))
	}
	uncounted := ptr.Deref(status.UncountedTerminatedPods, batchv1.UncountedTerminatedPods{}).Failed
	value.Retries = int(ptr.Deref(spec.BackoffLimit, defaultLimit)) - int(status.Failed) - len(uncounted)
	return value
}

// evictedExitCodes are those of a container that SIGKILL or SIGTERM ends.
var evictedExitCodes = []int32{137, 143}

// actionOnEviction follows a policy's rules in order. An evicted pod is sure to have the condition
// DisruptionTarget, but its exit code is not known, so a rule on that can only make matters worse.
func actionOnEviction(policy *batchv1.PodFailurePolicy) model.FailureAction {
	worst := model.FailureIgnored
	for _, rule := range ptr.Deref(policy, batchv1.PodFailurePolicy{}).Rules {
		action := model.FailureFatal
		switch rule.Action {
		case batchv1.PodFailurePolicyActionIgnore:
			action = model.FailureIgnored
		case batchv1.PodFailurePolicyActionCount:
			action = model.FailureCounted
		}
		if slices.ContainsFunc(rule.OnPodConditions, func(p batchv1.PodFailurePolicyOnPodConditionsPattern) bool {
			return p.Type == corev1.DisruptionTarget && cmp.Or(p.Status, corev1.ConditionTrue) == corev1.ConditionTrue
		}) {
			return max(worst, action)
		}
		if codes := rule.OnExitCodes; codes != nil && slices.ContainsFunc(evictedExitCodes, func(code int32) bool {
			return slices.Contains(codes.Values, code) == (codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn)
		}) {
			worst = max(worst, action)
		}
	}
	return max(worst, model.FailureCounted)
}
