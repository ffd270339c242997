package loop_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/clock"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
)

// A rig runs in a synctest bubble, so its time is virtual.
type rig struct {
	*loop.Supervisor
	registry *prometheus.Registry
	log      bytes.Buffer
}

func newRig() *rig {
	r := &rig{registry: prometheus.NewRegistry()}
	r.Supervisor = loop.NewSupervisor(r.registry, clock.RealClock{}, slog.New(slog.NewTextHandler(&r.log, nil)))
	return r
}

func (r *rig) panics(t *testing.T, name string) float64 {
	t.Helper()
	families, err := r.registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, metric := range families[0].GetMetric() {
		if metric.GetLabel()[0].GetValue() == name {
			return metric.GetCounter().GetValue()
		}
	}
	t.Fatalf("loop %s has no series", name)
	return 0
}

func restFor(d time.Duration) func(context.Context) {
	return func(ctx context.Context) { loop.Sleep(ctx, clock.RealClock{}, d) }
}

func buggyPlanner() { panic("no such node") }

func TestAPanicIsLoggedCountedAndRetriedWithBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, began := newRig(), time.Now()
		ctx, stop := context.WithCancel(t.Context())
		var seconds []int
		r.Run(ctx, "disrupt", func(context.Context) {
			switch seconds = append(seconds, int(time.Since(began).Seconds())); len(seconds) {
			case 9:
			case 11:
				stop()
			default:
				buggyPlanner()
			}
		}, restFor(1000*time.Second))

		// The ninth pass works, so the tenth backs off from the start.
		if want := []int{0, 1, 3, 7, 15, 31, 63, 123, 183, 1183, 1184}; !slices.Equal(seconds, want) {
			t.Errorf("passes began at %v, want %v", seconds, want)
		}
		if got := r.panics(t, "disrupt"); got != 9 {
			t.Errorf("counted %v panics, want 9", got)
		}
		for _, want := range []string{"loop=disrupt", "no such node", "buggyPlanner"} {
			if !strings.Contains(r.log.String(), want) {
				t.Errorf("the log lacks %q:\n%s", want, &r.log)
			}
		}
	})
}

func TestAPanicInAGroupReachesThePassWithItsOwnStack(t *testing.T) {
	r, siblingRan := newRig(), false
	finished := r.Do("provision", func() {
		var calls loop.Group
		calls.SetLimit(1)
		calls.Go(func() error { buggyPlanner(); return nil })
		calls.Go(func() error { siblingRan = true; return nil })
		_ = calls.Wait()
	})
	if finished || !siblingRan || r.panics(t, "provision") != 1 || !strings.Contains(r.log.String(), "buggyPlanner") {
		t.Errorf("finished %t, the sibling ran %t, and the log is:\n%s", finished, siblingRan, &r.log)
	}

	var calls loop.Group
	calls.Go(func() error { return context.Canceled })
	if err := calls.Wait(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the call's error", err)
	}
}

func TestOnlyAPassThatHangsFailsTheCheck(t *testing.T) {
	awaitContext := func(ctx context.Context) { <-ctx.Done() }
	for name, c := range map[string]struct {
		pass, rest func(context.Context)
		hung       bool
	}{
		"idle":                   {pass: func(context.Context) {}, rest: awaitContext},
		"panicking":              {pass: func(context.Context) { buggyPlanner() }, rest: awaitContext},
		"an API never answers":   {pass: awaitContext, rest: restFor(time.Second)},
		"waits for another pass": {pass: func(context.Context) { time.Sleep(2 * loop.Timeout) }, rest: restFor(time.Second)},
		"ignores its context":    {pass: func(context.Context) { time.Sleep(time.Hour) }, rest: awaitContext, hung: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig()
				ctx, stop := context.WithTimeout(t.Context(), 30*time.Minute)
				defer stop()
				go r.Run(ctx, "suspect", c.pass, c.rest)
				go r.Run(ctx, "healthy", func(context.Context) {}, restFor(time.Second))
				var failure error
				for ; ctx.Err() == nil && failure == nil; time.Sleep(10 * time.Second) {
					failure = r.Check(nil)
				}
				if (failure != nil) != c.hung || c.hung && !strings.Contains(failure.Error(), "suspect") {
					t.Errorf("got %v, want a failure: %t", failure, c.hung)
				}
				time.Sleep(time.Hour)
				if err := r.Check(nil); err != nil {
					t.Errorf("after the pass has ended: %v", err)
				}
			})
		})
	}
}
