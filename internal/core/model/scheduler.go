package model

import (
	"cmp"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Reasons why an unbound pod is ignored. Subject is its scheduler.
const (
	// HeldByScheduler: the scheduler gives the reason Detail, and not Unschedulable.
	HeldByScheduler Reason = "HeldByScheduler"
	// NotTried: the scheduler has not reported on the pod.
	NotTried Reason = "NotTried"
)

// untriedWait is how long the default scheduler may take to try a new pod. In a
// burst it lags behind by thousands of pods.
const untriedWait = 2 * time.Minute

// Ignored returns why an unbound pod gets no node whatever it needs, or the zero Cause. A
// node helps only a pod that its scheduler has marked Unschedulable. The default scheduler
// is assumed to do so soon for any new pod that does not fit; other schedulers also delay
// pods for quotas and queues.
func (p *Pod) Ignored(now time.Time) Cause {
	scheduler := cmp.Or(p.Scheduler, corev1.DefaultSchedulerName)
	switch {
	case p.Unschedulable:
		return Cause{}
	case p.HeldFor != "":
		return Cause{Reason: HeldByScheduler, Subject: scheduler, Detail: p.HeldFor}
	case p.Scheduler == "" && (p.Created.IsZero() || now.Before(p.TriedBy())):
		return Cause{}
	default:
		return Cause{Reason: NotTried, Subject: scheduler}
	}
}

// TriedBy is when a working default scheduler will have tried the pod.
func (p *Pod) TriedBy() time.Time { return p.Created.Add(untriedWait) }

func (c Cause) schedulerMessage() string {
	switch {
	case c.Reason == HeldByScheduler:
		return fmt.Sprintf("scheduler %s holds the pod back with the reason %s; it gets a node once that reason is Unschedulable", c.Subject, c.Detail)
	case c.Subject == corev1.DefaultSchedulerName:
		return fmt.Sprintf("the default scheduler has not tried the pod within %s, so a node would not help; check that kube-scheduler runs", untriedWait)
	default:
		return fmt.Sprintf("the pod gets a node once its scheduler, %s, calls it Unschedulable; if that never happens, check spec.schedulerName and that the scheduler runs", c.Subject)
	}
}
