// Package eviction is the one way in which the controller evicts pods, whether for
// an operation, for a node that is being terminated or for want of an address.
package eviction

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/events"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// The delay between offers of one pod doubles from firstRetry to lastRetry, and
// starts again once no one has asked for forgetAfter.
const firstRetry, lastRetry, forgetAfter = time.Second, 10 * time.Second, time.Minute

// A Request asks for one pod to be evicted.
type Request struct {
	Pod *model.Pod
	// Node and NodeClaim name where it runs. NodeClaim may be empty.
	Node, NodeClaim string
	// Message is that of the pod's Evicted event.
	Message string
	// Harm, if it has a reason, is told in a warning once the pod has been evicted.
	Harm model.Cause
}

// A Result says what came of a [Request].
type Result struct {
	// Evicted reports that this call evicted the pod, or may have: a call that got no answer counts.
	Evicted bool
	// Refusal is the API server's error, or why it gave no answer. It is nil if
	// the pod was evicted, was gone already, or was not due to be offered again.
	Refusal error
	// RetryAt is the earliest time at which the pod will be offered again.
	RetryAt time.Time
}

// A Queue offers pods to the Eviction API. Each pod has one backoff, whoever asks:
// otherwise every change on a node would offer all its blocked pods again. A
// Queue is safe for concurrent use.
type Queue struct {
	api    state.API
	events *events.Recorder
	clock  clock.PassiveClock
	log    *slog.Logger

	mu sync.Mutex
	// retries holds a *retry by the pod's UID.
	retries *cache.Expiring
}

type retry struct {
	at      time.Time
	backoff wait.Backoff
}

// NewQueue returns an empty queue.
func NewQueue(api state.API, recorder *events.Recorder, clk clock.PassiveClock, log *slog.Logger) *Queue {
	return &Queue{api: api, events: recorder, clock: clk, log: log, retries: cache.NewExpiringWithClock(loop.ReadOnlyClock(clk))}
}

// Evict offers the pods in order, with up to atOnce calls under way. It returns a
// result for each. The error joins the refusals that are not a PDB's.
func (q *Queue) Evict(ctx context.Context, atOnce int, requests ...Request) ([]Result, error) {
	results, errs := make([]Result, len(requests)), make([]error, len(requests))
	calls := q.api.Group(atOnce)
	for i, r := range requests {
		calls.Go(func() error {
			results[i] = q.evict(ctx, r)
			if err := results[i].Refusal; err != nil && !apierrors.IsTooManyRequests(err) {
				errs[i] = fmt.Errorf("evicting pod %s/%s: %w", r.Pod.Namespace, r.Pod.Name, err)
			}
			return nil
		})
	}
	return results, errors.Join(calls.Wait(), errors.Join(errs...))
}

func (q *Queue) evict(ctx context.Context, r Request) Result {
	due, retryAt := q.take(r.Pod.UID)
	result := Result{RetryAt: retryAt}
	if !due {
		return result
	}
	name, pod := r.Pod.Namespace+"/"+r.Pod.Name, events.Pod(r.Pod)
	switch err := q.api.Writer.Evict(ctx, pod); {
	case err == nil:
		result.Evicted = true
		if r.Harm.Reason != "" {
			r.Message += "; " + r.Harm.Message()
			q.events.Send(events.Warning(pod, string(r.Harm.Reason), r.Harm.Message()))
			q.log.Warn("an eviction did harm", "pod", name, "reason", r.Harm.Reason, "why", r.Harm.Message())
		}
		q.events.Send(events.Normal(pod, "Evicted", r.Message))
		q.log.Info("evicted pod", "pod", name, "workload", r.Pod.Spec.Workload, "nodeclaim", r.NodeClaim, "node", r.Node)
	case !state.IsGone(err):
		result.Evicted, result.Refusal = !state.IsAnswer(err), err
		q.log.Debug("an eviction was put off", "pod", name, "why", err)
	}
	return result
}

// take reports whether a pod may be offered now, and when it next may be.
func (q *Queue) take(uid string) (due bool, next time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	r, now := &retry{backoff: loop.Backoff(firstRetry, lastRetry)}, q.clock.Now()
	if known, ok := q.retries.Get(uid); ok {
		r = known.(*retry)
	}
	if now.Before(r.at) {
		return false, r.at
	}
	r.at = now.Add(r.backoff.Step())
	q.retries.Set(uid, r, forgetAfter)
	return true, r.at
}
