// Package loop runs the controller's loops so that a bug in one does not stop
// the others.
//
// Planning is deterministic: if a panic ended the process, the next leader would
// meet the same cluster and end too. So a [Supervisor] logs and counts a panic,
// and tries the pass again later. A goroutine that hangs cannot be stopped from
// within the process, so that fails the liveness probe instead.
package loop

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/utils/clock"
)

const (
	// Timeout ends the context of a pass, and so its calls to an API that does not answer.
	Timeout = 3 * time.Minute
	// hungAfter lets a pass wait, until its own time is up, for a lock that
	// another pass then holds for the whole of its time.
	hungAfter = 2*Timeout + time.Minute

	firstBackoff, longestBackoff = time.Second, time.Minute
)

// ErrPanicked has controller-runtime retry a reconciliation that did not finish.
var ErrPanicked = errors.New("the reconciler panicked")

// A Supervisor contains panics and notices hangs. It is safe for concurrent use.
type Supervisor struct {
	clock  clock.Clock
	log    *slog.Logger
	panics *prometheus.CounterVec

	mu      sync.Mutex
	running map[*call]struct{}
}

// A call is work that has begun and not yet returned.
type call struct {
	loop  string
	began time.Time
}

// NewSupervisor returns a supervisor whose metric is registered.
func NewSupervisor(registry prometheus.Registerer, clk clock.Clock, log *slog.Logger) *Supervisor {
	return &Supervisor{
		clock: clk, log: log, running: map[*call]struct{}{},
		panics: promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
			Name: "dovetail_panics_total", Help: "Panics that the controller recovered from. Each is a bug, and the log has its stack.",
		}, []string{"loop"}),
	}
}

// Run calls pass and rest in turn until ctx ends. After a pass that panicked it
// backs off in place of rest, so a pass that did not finish must still be due.
// Rest only waits: it may take for ever, and a panic in it is not recovered.
func (s *Supervisor) Run(ctx context.Context, loop string, pass, rest func(context.Context)) {
	for backoff := firstBackoff; ctx.Err() == nil; {
		finished := s.Do(loop, func() {
			ctx, cancel := context.WithTimeout(ctx, Timeout)
			defer cancel()
			pass(ctx)
		})
		if finished {
			backoff = firstBackoff
			rest(ctx)
		} else {
			Sleep(ctx, s.clock, backoff)
			backoff = min(2*backoff, longestBackoff)
		}
	}
}

// Do calls work once, for a loop that a library runs. It returns false if work
// panicked. Work must release its locks with defer, and return within [Timeout].
func (s *Supervisor) Do(loop string, work func()) (finished bool) {
	defer s.track(loop)()
	return s.Recover(loop, work)
}

// Recover is [Supervisor.Do] for work that may rightly take longer than [Timeout].
func (s *Supervisor) Recover(loop string, work func()) (finished bool) {
	// The series exists from the first call on, so that a rate sees the first panic.
	panics := s.panics.WithLabelValues(loop)
	if p := catch(work); p != nil {
		panics.Inc()
		s.log.Error("recovered from a panic; please report this bug", "loop", loop, "panic", fmt.Sprint(p.value), "stack", string(p.stack))
		return false
	}
	return true
}

func (s *Supervisor) track(loop string) (done func()) {
	c := &call{loop: loop, began: s.clock.Now()}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running[c] = struct{}{}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.running, c)
	}
}

// Check is a liveness check. It fails while a pass goes on long after its
// context has ended. A loop that rests, backs off or has not started passes.
func (s *Supervisor) Check(*http.Request) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var hung []error
	for c := range s.running {
		if took := s.clock.Since(c.began); took > hungAfter {
			hung = append(hung, fmt.Errorf("loop %s has been in one pass for %s", c.loop, took.Round(time.Second)))
		}
	}
	err := errors.Join(hung...)
	if err != nil {
		// The probe's answer withholds the reason.
		s.log.Error("failing the liveness probe", "error", err)
	}
	return err
}

// Stopping reports whether a pass's context ended because the controller is
// stopping. A pass that ran out of time has failed, and should say so.
func Stopping(ctx context.Context) bool { return errors.Is(ctx.Err(), context.Canceled) }

// Sleep waits for d, or until ctx ends.
func Sleep(ctx context.Context, clk clock.Clock, d time.Duration) {
	timer := clk.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C():
	}
}
