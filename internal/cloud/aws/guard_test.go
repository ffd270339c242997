package aws_test

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/clock"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

func TestAPanicInTheBackgroundIsAFailedCall(t *testing.T) {
	var buggy atomic.Bool
	bug := func() {
		if buggy.Load() {
			panic("a bug")
		}
	}
	loops := loop.NewSupervisor(prometheus.NewRegistry(), clock.RealClock{}, slog.New(slog.DiscardHandler))
	r := newFixture(t, func(s *setup) {
		s.provider.Recover = func(work func()) bool { return loops.Recover("aws", work) }
		s.provider.Kubernetes.DNS = func(context.Context) (string, error) { bug(); return "10.100.0.10", nil }
		s.provider.Leading = func() error { bug(); return nil }
	})
	instance := r.launch(r.spec(r.class(""), model.OnDemand, "m5.large"))
	stale := func() bool {
		return slices.ContainsFunc(r.Inventory().Stale, func(s cloud.Staleness) bool { return s.Source == cloud.SourceCluster })
	}

	buggy.Store(true)
	r.await("the read to show as stale", time.Minute, stale)
	if err := r.Terminate(r.ctx, instance.ID); err == nil || !strings.Contains(err.Error(), "a bug") {
		t.Errorf("a batched call gave %v", err)
	}

	buggy.Store(false)
	r.await("the read to be tried again", time.Minute, func() bool { return !stale() })
	check(r.Terminate(r.ctx, instance.ID))
}
