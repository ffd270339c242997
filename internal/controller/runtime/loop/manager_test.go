package loop

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/clock"
)

func TestAReconcilerWaitsForEveryHoldAndIsRetriedAfterAPanic(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := NewManager(nil, NewSupervisor(prometheus.NewRegistry(), clock.RealClock{}, slog.New(slog.DiscardHandler)))
		calls := 0
		r := Reconciler{Reconcile: func(context.Context, string) (time.Time, error) {
			if calls++; calls == 1 {
				panic("a bug")
			}
			return time.Now().Add(time.Hour), nil
		}}
		for _, release := range []func(){m.Hold(), m.Hold()} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			if _, err := m.reconcile(ctx, r, "a"); calls > 0 || !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("while held there were %d calls; error: %v", calls, err)
			}
			cancel()
			release()
		}
		if _, err := m.reconcile(t.Context(), r, "a"); !errors.Is(err, errPanicked) {
			t.Errorf("a panic gave %v", err)
		}
		if result, err := m.reconcile(t.Context(), r, "a"); err != nil || result.RequeueAfter != time.Hour {
			t.Errorf("got %+v, %v", result, err)
		}
	})
}
