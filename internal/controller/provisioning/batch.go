package provisioning

import (
	"sync"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
)

// A batch is the window in which pending pods gather to be planned together.
// Only a pod that the scheduler has failed to place opens it, but any new pod of
// the default scheduler's keeps it open: that lags behind a burst that is still being created.
type batch struct {
	idle, longest time.Duration

	mu           sync.Mutex
	opened, last time.Time
}

// open starts the window, or extends it if it has started.
func (b *batch) open(now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.opened.IsZero() {
		b.opened = now
	}
	b.last = now
}

// extend keeps an open window open.
func (b *batch) extend(now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.last = now
}

// start returns when the window opened, or zero if none is open.
func (b *batch) start() time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.opened
}

// end returns when the window ends, or zero if none is open.
func (b *batch) end() time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.endLocked()
}

func (b *batch) endLocked() time.Time {
	if b.opened.IsZero() {
		return time.Time{}
	}
	return loop.Earliest(b.last.Add(b.idle), b.opened.Add(b.longest))
}

// take closes the window if it has ended, and reports whether it did.
func (b *batch) take(now time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !loop.Reached(b.endLocked(), now) {
		return false
	}
	b.opened = time.Time{}
	return true
}
