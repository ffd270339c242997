package kube

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // A CronJob's time zone must work on a machine that has no zone files.

	"github.com/robfig/cron/v3"
	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/eventqueue"
)

const defaultSuccessfulJobsHistory, defaultFailedJobsHistory = 3, 1

// A cronJob is what the CronJob controller knows of a CronJob beside its object.
type cronJob struct {
	*batchv1.CronJob
	schedule cron.Schedule
	location *time.Location
	// due is the latest scheduled time that has passed without a Job, and next the first to come. Either may be zero.
	due, next time.Time
	// jobs is in order of creation.
	jobs []*batchv1.Job
	sync *eventqueue.Timer
}

// parseSchedule reads a CronJob's schedule and time zone. The control plane's own zone is UTC.
func parseSchedule(spec *batchv1.CronJobSpec) (cron.Schedule, *time.Location, error) {
	if strings.Contains(spec.Schedule, "TZ") {
		return nil, nil, errors.New("spec.schedule: put the time zone in spec.timeZone")
	}
	schedule, err := cron.ParseStandard(spec.Schedule)
	if err != nil {
		return nil, nil, fmt.Errorf("spec.schedule: %w", err)
	}
	zone := ptr.Deref(spec.TimeZone, "UTC")
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "" || strings.EqualFold(zone, "Local") {
		return nil, nil, fmt.Errorf("spec.timeZone: %q is not a zone such as Europe/Paris", zone)
	}
	return schedule, location, nil
}

func (c *Cluster) cronJobChanged(object *batchv1.CronJob) {
	schedule, location, err := parseSchedule(&object.Spec)
	if err != nil {
		c.Warn(fmt.Sprintf("CronJob %s: %v", nameOf(object), err))
		return
	}
	if !metav1.HasAnnotation(object.Spec.JobTemplate.Spec.Template.ObjectMeta, scenario.RunTimeAnnotation) {
		c.Warn(fmt.Sprintf("the pods of CronJob %s never finish: give them the annotation %s", nameOf(object), scenario.RunTimeAnnotation))
	}
	cj := c.cronJobs[object.UID]
	if cj == nil {
		cj = &cronJob{CronJob: object}
		cj.sync = c.clock.NewTimer(func() { c.syncCronJob(cj) })
		c.cronJobs[object.UID] = cj
	}
	since := ptr.Deref(object.Status.LastScheduleTime, object.CreationTimestamp)
	cj.schedule, cj.location = schedule, location
	cj.due, cj.next = time.Time{}, schedule.Next(since.In(location))
	cj.sync.In(0)
}

func (c *Cluster) cronJobGone(object *batchv1.CronJob) {
	if cj := c.cronJobs[object.UID]; cj != nil {
		delete(c.cronJobs, object.UID)
		for _, j := range cj.jobs {
			c.Delete(j)
		}
	}
}

// syncOwningCronJob tells a Job's CronJob, if it has one, that the Job has finished or is gone.
func (c *Cluster) syncOwningCronJob(object Object) {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil && c.cronJobs[owner.UID] != nil {
		c.cronJobs[owner.UID].sync.In(0)
	}
}

// syncCronJob starts a Job for the latest scheduled time. A time that was missed,
// through suspension or a Job that was still running, is made up for until startingDeadlineSeconds.
func (c *Cluster) syncCronJob(cj *cronJob) {
	if !c.Holds(cj.CronJob) {
		return
	}
	now := c.clock.Now()
	for !cj.next.IsZero() && !cj.next.After(now) {
		cj.due, cj.next = cj.next, cj.schedule.Next(cj.next.In(cj.location))
	}
	cj.sync.By(cj.next.In(now.Location()))
	cj.jobs = slices.DeleteFunc(cj.jobs, func(j *batchv1.Job) bool { return !c.Holds(j) })
	c.trimHistory(cj, batchv1.JobComplete, ptr.Deref(cj.Spec.SuccessfulJobsHistoryLimit, defaultSuccessfulJobsHistory))
	c.trimHistory(cj, batchv1.JobFailed, ptr.Deref(cj.Spec.FailedJobsHistoryLimit, defaultFailedJobsHistory))

	running := slices.DeleteFunc(slices.Clone(cj.jobs), func(j *batchv1.Job) bool { return finalCondition(j) != nil })
	switch deadline := cj.Spec.StartingDeadlineSeconds; {
	case cj.due.IsZero(), ptr.Deref(cj.Spec.Suspend, false):
		return
	case deadline != nil && now.Sub(cj.due) > secondsOf(*deadline):
		return
	case cj.Spec.ConcurrencyPolicy == batchv1.ForbidConcurrent && len(running) > 0:
		return
	case cj.Spec.ConcurrencyPolicy == batchv1.ReplaceConcurrent:
		for _, j := range running {
			c.Delete(j)
		}
	}
	c.startJob(cj)
}

// trimHistory deletes the oldest Jobs that have a final condition, beyond so many.
func (c *Cluster) trimHistory(cj *cronJob, kind batchv1.JobConditionType, limit int32) {
	for _, j := range slices.Backward(cj.jobs) {
		if condition := finalCondition(j); condition != nil && condition.Type == kind {
			if limit--; limit < 0 {
				c.Delete(j)
			}
		}
	}
}

// startJob names a Job after the minute that it is for, so no minute gets two.
func (c *Cluster) startJob(cj *cronJob) {
	template := cj.Spec.JobTemplate.DeepCopy()
	j := &batchv1.Job{TypeMeta: metav1.TypeMeta{APIVersion: "batch/v1", Kind: "Job"}, Spec: template.Spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: cj.Namespace, Name: fmt.Sprintf("%s-%d", cj.Name, cj.due.Unix()/60), Labels: template.Labels, Annotations: template.Annotations,
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(cj.CronJob, cj.GroupVersionKind())},
	}}
	cj.Status.LastScheduleTime, cj.due = new(metav1.NewTime(cj.due.UTC())), time.Time{}
	if Get[Object](c, "Job", j.Namespace, j.Name) == nil {
		c.Create(j)
		cj.jobs = append(cj.jobs, j)
	}
	c.notify(cj.CronJob, false)
}
