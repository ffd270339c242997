// Package loop describes the controller's work apart from what runs it.
//
// All work is a [Loop] or a [Reconciler]: a function that does one step, starts
// no timer and says when to call it again. A [Runner] makes the calls. In a
// cluster that is a [Manager], with goroutines and the wall clock. The simulator
// has a runner of its own, which makes the same calls from its event queue.
package loop

import (
	"context"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Debounce is how long a loop waits after a change, so that a burst of changes costs one pass.
const Debounce = 50 * time.Millisecond

// A Runner runs loops and reconcilers in the leader. Call its methods before it starts.
type Runner interface {
	AddLoop(Loop)
	AddReconciler(Reconciler)
	// Hold keeps all reconcilers, and all loops that are not Early, from starting
	// until release is first called.
	Hold() (release func())
}

// A Loop is work on the cluster as a whole. Its first pass is at the start.
type Loop struct {
	// Name labels the loop's panics.
	Name string
	Pass func(context.Context) Next
	// Watch, if set, is called once with a function that reports a change. That
	// function does not block, and any goroutine may call it.
	Watch func(changed func())
	// WatchUrgent is like Watch, for the rare changes that do not wait for [Next.NotBefore].
	WatchUrgent func(changed func())
	// Early loops do not wait for a [Runner.Hold].
	Early bool
	// Stop, if set, is called after the last pass, when the process is told to stop.
	Stop func(context.Context)
}

// Next says when a loop's next pass is.
type Next struct {
	// At is its time if nothing changes. Zero means never.
	At time.Time
	// NotBefore is the earliest time to which a change may bring it forward.
	NotBefore time.Time
}

// AfterChange returns the time of the next pass, given a change at now.
func (n Next) AfterChange(now time.Time) time.Time {
	due := now.Add(Debounce)
	if due.Before(n.NotBefore) {
		due = n.NotBefore
	}
	return Earliest(n.At, due)
}

// A Reconciler works on the objects of one cluster-scoped kind, by name.
type Reconciler struct {
	// Name labels controller-runtime's metrics.
	Name string
	// PanicLabel labels its panics. It defaults to "reconcile".
	PanicLabel string
	// Workers is how many objects may be reconciled at once.
	Workers int
	Watches []Watch
	// Source, if set, is called once with the queue, for work that no object announces.
	Source func(Queue)
	// Reconcile returns when to call it again for that name, or zero. After an
	// error it is called again as [NewRetryLimiter] says.
	Reconcile func(ctx context.Context, name string) (time.Time, error)
}

// A Watch turns the changes to objects of one kind into work.
type Watch struct {
	Kind    client.Object
	Enqueue func(context.Context, Change, Queue)
}

// A Change is what an informer saw. Its objects are the cache's own.
type Change struct {
	// Old is nil for a new object, and New for one that is gone.
	Old, New client.Object
	// Initial marks an object that was there when the watch began.
	Initial bool
}

// Object returns the latest state that was seen.
func (c Change) Object() client.Object {
	if c.New == nil {
		return c.Old
	}
	return c.New
}

// A Queue asks for a name to be reconciled within a delay.
type Queue func(name string, delay time.Duration)

// For reconciles each object of a kind when it changes.
func For(kind client.Object) Watch {
	return Watch{Kind: kind, Enqueue: func(_ context.Context, c Change, add Queue) { add(c.Object().GetName(), 0) }}
}

// ForIf is [For] for a reconciler that has work only while an object meets a condition. Most
// changes then wake no worker.
func ForIf[T client.Object](kind T, condition func(T) bool) Watch {
	return Watch{Kind: kind, Enqueue: func(_ context.Context, c Change, add Queue) {
		if object, exists := c.New.(T); exists && condition(object) {
			add(object.GetName(), 0)
		}
	}}
}

// Map reconciles the names that a changed object leads to, both as it was and as it is.
func Map[T client.Object](kind T, names func(context.Context, T) []string) Watch {
	return Watch{Kind: kind, Enqueue: func(ctx context.Context, c Change, add Queue) {
		for _, object := range []client.Object{c.Old, c.New} {
			if object == nil {
				continue
			}
			for _, name := range names(ctx, object.(T)) {
				add(name, 0)
			}
		}
	}}
}

// NewRetryLimiter returns the delays after a reconciler's errors. They stay short enough to keep deadlines.
func NewRetryLimiter[T comparable]() workqueue.TypedRateLimiter[T] {
	return workqueue.NewTypedItemExponentialFailureRateLimiter[T](250*time.Millisecond, 15*time.Second)
}

// WhenSpecChanges returns the watch without the updates that leave metadata.generation alone.
func (w Watch) WhenSpecChanges() Watch {
	return Watch{Kind: w.Kind, Enqueue: func(ctx context.Context, c Change, add Queue) {
		if c.Old == nil || c.New == nil || c.Old.GetGeneration() != c.New.GetGeneration() {
			w.Enqueue(ctx, c, add)
		}
	}}
}
