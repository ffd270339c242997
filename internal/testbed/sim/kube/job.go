package kube

import (
	"cmp"
	"math"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

const (
	defaultBackoffLimit = 6
	// After a failure a Job waits before it creates pods: 10s, 20s, 40s and so on, until a pod succeeds.
	firstJobBackoff, longestJobBackoff = 10 * time.Second, 10 * time.Minute
	// terminatedExitCode is that of a container which SIGTERM ends.
	terminatedExitCode = 143
)

// A job is what the Job controller knows of a Job beside its object. An Indexed
// Job runs as any other: no pod has an index, and no limit per index applies.
type job struct {
	*batchv1.Job
	// backoff is the wait that the last failure began, and retryAt its end.
	backoff time.Duration
	retryAt time.Time
	// outcome is the final condition, once that is certain. The Job gets it when its last pod has stopped.
	outcome *batchv1.JobCondition
	// published holds the counts that watchers last heard of.
	published [3]int32
}

// jobLabels returns the labels that the API server adds to a Job's template.
func jobLabels(j *batchv1.Job) labels.Set {
	if ptr.Deref(j.Spec.ManualSelector, false) {
		return nil
	}
	return labels.Set{batchv1.JobNameLabel: j.Name, "job-name": j.Name, batchv1.ControllerUidLabel: string(j.UID), "controller-uid": string(j.UID)}
}

// wantedActive returns how many active pods an unfinished Job wants, when it has so many.
func wantedActive(j *batchv1.Job, active int) int {
	parallelism := ptr.Deref(j.Spec.Parallelism, 1)
	switch {
	case ptr.Deref(j.Spec.Suspend, false):
		return 0
	case j.Spec.Completions != nil:
		return int(max(0, min(parallelism, *j.Spec.Completions-j.Status.Succeeded)))
	case j.Status.Succeeded > 0:
		// With no count of completions, the first success says that the work has run out.
		return active
	}
	return int(parallelism)
}

// waitsForTermination reports whether a deleted pod fails, and is replaced, only once it has stopped.
func (j *job) waitsForTermination() bool {
	return j.Spec.PodFailurePolicy != nil || ptr.Deref(j.Spec.PodReplacementPolicy, "") == batchv1.Failed
}

// countPod counts a pod once, when it has succeeded or failed. To be deleted is to fail.
func (j *job) countPod(p *pod, now time.Time) {
	switch {
	case p.counted:
	case p.Status.Phase == corev1.PodSucceeded:
		p.counted, j.backoff, j.retryAt = true, 0, time.Time{}
		j.Status.Succeeded++
	case p.gone, p.DeletionTimestamp != nil && !j.waitsForTermination():
		p.counted, j.backoff = true, min(max(firstJobBackoff, 2*j.backoff), longestJobBackoff)
		j.retryAt = now.Add(j.backoff)
		action := j.failureAction(p.Pod)
		if action != batchv1.PodFailurePolicyActionIgnore {
			j.Status.Failed++
		}
		if action == batchv1.PodFailurePolicyActionFailJob {
			j.decide(batchv1.JobFailed, batchv1.JobReasonPodFailurePolicy)
		}
	}
}

// failureAction returns the action of the first rule of the podFailurePolicy that matches a deleted pod.
func (j *job) failureAction(p *corev1.Pod) batchv1.PodFailurePolicyAction {
	for _, rule := range ptr.Deref(j.Spec.PodFailurePolicy, batchv1.PodFailurePolicy{}).Rules {
		if codes := rule.OnExitCodes; codes != nil && p.Status.Phase == corev1.PodRunning &&
			slices.Contains(codes.Values, terminatedExitCode) == (codes.Operator == batchv1.PodFailurePolicyOnExitCodesOpIn) {
			return rule.Action
		}
		for _, pattern := range rule.OnPodConditions {
			if slices.ContainsFunc(p.Status.Conditions, func(have corev1.PodCondition) bool {
				return have.Type == pattern.Type && have.Status == cmp.Or(pattern.Status, corev1.ConditionTrue)
			}) {
				return rule.Action
			}
		}
	}
	return batchv1.PodFailurePolicyActionCount
}

// decide sets the outcome, unless there is one.
func (j *job) decide(kind batchv1.JobConditionType, reason string) {
	if j.outcome == nil {
		j.outcome = &batchv1.JobCondition{Type: kind, Status: corev1.ConditionTrue, Reason: reason}
	}
}

func (j *job) backoffLimit() int32 {
	if j.Spec.BackoffLimitPerIndex != nil {
		return ptr.Deref(j.Spec.BackoffLimit, math.MaxInt32)
	}
	return ptr.Deref(j.Spec.BackoffLimit, defaultBackoffLimit)
}

// finalCondition returns a finished Job's Complete or Failed condition, or nil.
func finalCondition(j *batchv1.Job) *batchv1.JobCondition {
	for i, condition := range j.Status.Conditions {
		if condition.Type == batchv1.JobComplete || condition.Type == batchv1.JobFailed {
			return &j.Status.Conditions[i]
		}
	}
	return nil
}

func (c *Cluster) syncJob(w *workload) {
	j := w.job
	if finalCondition(j.Job) != nil {
		c.expireJob(w)
		return
	}
	active := w.countPods((*pod).live)
	c.decideOutcome(w, active)
	if w.replicas = wantedActive(j.Job, active); j.outcome != nil {
		w.replicas = 0
	}
	creatable := w.replicas
	if j.retryAt.After(c.clock.Now()) {
		creatable = 0
		w.sync.By(j.retryAt)
	} else if j.waitsForTermination() {
		creatable -= w.countPods(func(p *pod) bool { return !p.live() })
	}
	c.keepPods(w, min(w.replicas, max(active, creatable)))

	j.Status.Active = int32(w.countPods((*pod).live)) //nolint:gosec // It is a count of pods.
	if j.outcome != nil && w.countPods(func(*pod) bool { return true }) == 0 {
		c.finishJob(w)
	} else if counts := [3]int32{j.Status.Active, j.Status.Succeeded, j.Status.Failed}; counts != j.published {
		j.published = counts
		c.notify(j.Job, false)
	}
}

// decideOutcome checks a Job's limits and completions. Its deadline counts from when it last started or resumed.
func (c *Cluster) decideOutcome(w *workload, active int) {
	j := w.job
	if ptr.Deref(j.Spec.Suspend, false) {
		j.Status.StartTime = nil
	} else if j.Status.StartTime == nil {
		j.Status.StartTime = new(c.Stamp())
	}
	if j.Status.Failed > j.backoffLimit() {
		j.decide(batchv1.JobFailed, batchv1.JobReasonBackoffLimitExceeded)
	}
	if seconds := j.Spec.ActiveDeadlineSeconds; seconds != nil && j.Status.StartTime != nil {
		if deadline := j.Status.StartTime.Add(secondsOf(*seconds)); deadline.After(c.clock.Now()) {
			w.sync.By(deadline)
		} else {
			j.decide(batchv1.JobFailed, batchv1.JobReasonDeadlineExceeded)
		}
	}
	if active == 0 && j.Status.Succeeded >= ptr.Deref(j.Spec.Completions, 1) {
		j.decide(batchv1.JobComplete, batchv1.JobReasonCompletionsReached)
	}
}

// secondsOf converts a field of the API, which may hold more seconds than a duration can.
func secondsOf(seconds int64) time.Duration {
	return time.Duration(min(seconds, int64(math.MaxInt64/time.Second))) * time.Second
}

// finishJob takes a Job out of the workloads, so that observations do not grow with finished Jobs.
func (c *Cluster) finishJob(w *workload) {
	j := w.job
	j.outcome.LastTransitionTime = c.Stamp()
	j.Status.Conditions = append(j.Status.Conditions, *j.outcome)
	if j.outcome.Type == batchv1.JobComplete {
		j.Status.CompletionTime = new(c.Stamp())
		c.Record(j.Job, "Job", "Completed", "the Job has completed")
	} else {
		c.failedJobs++
		c.Record(j.Job, "Job", j.outcome.Reason, "the Job has failed")
	}
	delete(c.workloads, w.object)
	c.finishedJobs[w.object] = w
	c.notify(j.Job, false)
	c.syncOwningCronJob(j.Job)
	c.expireJob(w)
}

// expireJob deletes a finished Job after its ttlSecondsAfterFinished.
func (c *Cluster) expireJob(w *workload) {
	ttl := w.job.Spec.TTLSecondsAfterFinished
	if ttl == nil {
		return
	}
	if expiry := finalCondition(w.job.Job).LastTransitionTime.Add(secondsOf(int64(*ttl))); expiry.After(c.clock.Now()) {
		w.sync.By(expiry)
	} else {
		c.Delete(w.object)
	}
}
