package termination

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/events"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/drain"
)

const (
	podsAtOnce            = 16
	firstRetry, lastRetry = time.Second, 10 * time.Second
)

// apply carries out a step. It returns when to try again what may have been
// refused, or zero. Failures are reported here, since none may hold up a deadline.
func (r *Reconciler) apply(ctx context.Context, node *corev1.Node, step drain.Step) time.Time {
	var calls loop.Group
	calls.SetLimit(podsAtOnce)
	now := r.Clock.Now()
	var retry time.Time
	for _, deletion := range step.Delete {
		retry = now.Add(firstRetry)
		calls.Go(func() error { return r.deletePod(ctx, deletion) })
	}
	for _, pod := range step.Evict {
		due, next := r.evictions.try(pod.UID, now)
		retry = state.Earliest(retry, next)
		if due {
			calls.Go(func() error { return r.evict(ctx, node, pod) })
		}
	}
	if err := calls.Wait(); err != nil {
		r.Log.Error("draining node", "node", node.Name, "error", err)
	}
	for _, wait := range step.Awaited {
		switch wait.Why {
		case drain.Protected:
			r.Events.Send(events.Warning(node, "FailedDraining", "Waiting for pod "+nameOf(wait.Pod)+", which has karpenter.sh/do-not-disrupt"))
		case drain.Returned:
			r.Events.Send(events.Warning(node, "FailedDraining", "Waiting for pod "+nameOf(wait.Pod)+", which tolerates karpenter.sh/disrupted and has a PDB"))
		case drain.Terminating, drain.LaterWave:
		}
	}
	return retry
}

func (r *Reconciler) evict(ctx context.Context, node *corev1.Node, pod *model.Pod) error {
	err := state.Evict(ctx, r.Core, pod)
	switch {
	case err == nil:
		r.Events.Send(events.Normal(events.Pod(pod), "Evicted", "Evicted because node "+node.Name+" is being removed"))
		r.Log.Info("evicted pod", "pod", nameOf(pod), "workload", pod.Spec.Workload, "node", node.Name)
		return nil
	case isGone(err):
		return nil
	}
	r.Events.Send(events.Warning(node, "FailedDraining", fmt.Sprintf("Cannot evict pod %s yet: %v", nameOf(pod), err)))
	if apierrors.IsTooManyRequests(err) {
		return nil
	}
	return fmt.Errorf("evicting pod %s: %w", nameOf(pod), err)
}

func (r *Reconciler) deletePod(ctx context.Context, d drain.Deletion) error {
	options := metav1.NewPreconditionDeleteOptions(d.Pod.UID)
	options.GracePeriodSeconds = ptr.To(int64(d.Grace / time.Second))
	err := r.Core.Pods(d.Pod.Namespace).Delete(ctx, d.Pod.Name, *options)
	switch {
	case err == nil:
		r.Events.Send(events.Normal(events.Pod(d.Pod), "Disrupted", "Deleted so as to be gone when its node's terminationGracePeriod ends"))
	case !isGone(err):
		return fmt.Errorf("deleting pod %s: %w", nameOf(d.Pod), err)
	}
	return nil
}

// isGone includes a conflict: the name now belongs to another pod.
func isGone(err error) bool { return apierrors.IsNotFound(err) || apierrors.IsConflict(err) }

func nameOf(pod *model.Pod) string { return pod.Namespace + "/" + pod.Name }

// sample words a list that may be long.
func sample(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// A pacer spaces out the evictions of each pod. Without it, every change on a
// node would offer all of its blocked pods again.
type pacer struct {
	mu    sync.Mutex
	pods  map[string]backoff
	swept time.Time
}

type backoff struct {
	next time.Time
	wait time.Duration
}

// try reports whether a pod's turn has come, and when its next one is.
func (p *pacer) try(uid string, now time.Time) (due bool, next time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.pods == nil {
		p.pods = map[string]backoff{}
	}
	if now.Sub(p.swept) > time.Minute {
		maps.DeleteFunc(p.pods, func(_ string, b backoff) bool { return now.Sub(b.next) > time.Minute })
		p.swept = now
	}
	b := p.pods[uid]
	if now.Before(b.next) {
		return false, b.next
	}
	b.wait = min(max(2*b.wait, firstRetry), lastRetry)
	b.next = now.Add(b.wait)
	p.pods[uid] = b
	return true, b.next
}
