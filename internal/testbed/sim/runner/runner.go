// Package runner runs the controller's loops and reconcilers from the simulator's
// event queue, one call at a time, so that a run can be repeated.
//
// It keeps the promises of [loop.Runner], but recovers no panic: in a test, a bug should be loud.
package runner

import (
	"context"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/eventqueue"
)

// shortestWait keeps work that asks for another call at once from stopping the clock.
const shortestWait = time.Millisecond

// A Runner is the [loop.Runner] of one simulated process.
type Runner struct {
	clock *eventqueue.Queue
	log   *slog.Logger
	// watches holds what each change to an object of a Go type sets off.
	watches map[reflect.Type][]func(loop.Change)
	stops   []func(context.Context)
	stopped bool

	holds int
	// held lists the work that came due while there were holds.
	held []*eventqueue.Timer
}

// New returns a runner. Its work begins with the queue's next step.
func New(clock *eventqueue.Queue, log *slog.Logger) *Runner {
	return &Runner{clock: clock, log: log, watches: map[reflect.Type][]func(loop.Change){}}
}

// Hold implements [loop.Runner].
func (r *Runner) Hold() (release func()) {
	r.holds++
	return sync.OnceFunc(func() {
		if r.holds--; r.holds == 0 {
			for _, timer := range r.held {
				timer.In(0)
			}
			r.held = nil
		}
	})
}

// newTimer returns a timer that does work only while the process may.
func (r *Runner) newTimer(early bool, work func()) (timer *eventqueue.Timer) {
	timer = r.clock.NewTimer(func() {
		switch {
		case r.stopped:
		case r.holds > 0 && !early:
			r.held = append(r.held, timer)
		default:
			work()
		}
	})
	return timer
}

// requeue sets a timer for a time that work asked for, if it did.
func (r *Runner) requeue(timer *eventqueue.Timer, at time.Time) {
	if !at.IsZero() {
		timer.In(max(at.Sub(r.clock.Now()), shortestWait))
	}
}

// AddLoop implements [loop.Runner].
func (r *Runner) AddLoop(l loop.Loop) {
	var timer *eventqueue.Timer
	var next loop.Next
	// waiting is false during a pass, and changed true from a change until the next pass begins.
	var waiting, changed bool
	timer = r.newTimer(l.Early, func() {
		waiting, changed = false, false
		next = l.Pass(context.Background())
		if waiting = true; changed {
			r.requeue(timer, next.AfterChange(r.clock.Now()))
		} else {
			r.requeue(timer, next.At)
		}
	})
	timer.In(0)
	if l.Watch != nil {
		l.Watch(func() {
			if waiting && !changed {
				r.requeue(timer, next.AfterChange(r.clock.Now()))
			}
			changed = true
		})
	}
	if l.WatchUrgent != nil {
		l.WatchUrgent(func() { timer.In(0) })
	}
	if l.Stop != nil {
		r.stops = append(r.stops, l.Stop)
	}
}

// AddReconciler implements [loop.Runner].
func (r *Runner) AddReconciler(reconciler loop.Reconciler) {
	timers, retries := map[string]*eventqueue.Timer{}, loop.NewRetryLimiter[string]()
	var add loop.Queue
	reconcile := func(name string) {
		delete(timers, name)
		requeueAt, err := reconciler.Reconcile(context.Background(), name)
		if err != nil {
			r.log.Error("Reconciler error", "controller", reconciler.Name, "name", name, "error", err)
			add(name, retries.When(name))
			return
		}
		retries.Forget(name)
		if !requeueAt.IsZero() {
			add(name, max(requeueAt.Sub(r.clock.Now()), shortestWait))
		}
	}
	add = func(name string, delay time.Duration) {
		if timers[name] == nil {
			timers[name] = r.newTimer(false, func() { reconcile(name) })
		}
		timers[name].In(delay)
	}
	for _, w := range reconciler.Watches {
		kind := reflect.TypeOf(w.Kind)
		r.watches[kind] = append(r.watches[kind], func(c loop.Change) { w.Enqueue(context.Background(), c, add) })
	}
	if reconciler.Source != nil {
		reconciler.Source(add)
	}
}

// Enqueue passes what the cache saw to the reconcilers that watch its kind.
func (r *Runner) Enqueue(change loop.Change) {
	for _, enqueue := range r.watches[reflect.TypeOf(change.Object())] {
		enqueue(change)
	}
}

// Stop ends all work, and calls each loop's Stop.
func (r *Runner) Stop() {
	r.stopped = true
	for _, stop := range r.stops {
		stop(context.Background())
	}
}
