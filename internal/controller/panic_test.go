package controller_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/process"
)

// panics returns a loop's count of recovered panics.
func (p *replica) panics(t *testing.T, loop string) float64 {
	families, err := p.metrics.Gather()
	must(t, err)
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			if family.GetName() == "dovetail_panics_total" && metric.GetLabel()[0].GetValue() == loop {
				return metric.GetCounter().GetValue()
			}
		}
	}
	return 0
}

func TestAPanicInOneScopeLeavesTheOthersWorking(t *testing.T) {
	r := newRig(t, "two-pods.yaml")
	var mended, purchaseFailed atomic.Bool
	var provisions atomic.Int32
	bug := func() {
		if !mended.Load() {
			panic("a bug in the planner")
		}
	}
	buggy := taps{planner: planner.Entrypoints{
		Provision: func(s *model.Snapshot) model.ProvisionPlan { provisions.Add(1); return planner.Provision(s) },
		Disrupt:   func(s *model.Snapshot) model.DisruptionPlan { bug(); return planner.Disrupt(s) },
		Addresses: func(s *model.Snapshot) model.AddressPlan { bug(); return planner.Addresses(s) },
	}}

	shadow := r.start(r.account(), buggy, "--shadow")
	r.await("shadow mode plans for pods while its search panics", func() bool { return provisions.Load() > 0 && shadow.panics(t, "disrupt") >= 2 })
	shadow.stop()

	ports, release, err := process.ReservePorts(1)
	must(t, err)
	t.Cleanup(release)
	buggy.planner.Provision = func(s *model.Snapshot) model.ProvisionPlan {
		plan := planner.Provision(s)
		if len(plan.Launches) > 0 && !purchaseFailed.Swap(true) {
			panic("a bug in the first purchase")
		}
		return plan
	}
	p := r.start(r.account(), buggy, "--disable-leader-election", "--bind-address=127.0.0.1", fmt.Sprint("--health-probe-port=", ports[0]))
	r.await("both pods run", func() bool { return r.running() == 2 })
	r.await("each panic is counted", func() bool {
		return p.panics(t, "provision") == 1 && p.panics(t, "disrupt") >= 2 && p.panics(t, "addresses") >= 2
	})
	if !strings.Contains(r.logged(), "panic_test.go") {
		t.Error("the log has no stack")
	}
	response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/healthz/loops", ports[0]))
	must(t, err)
	must(t, response.Body.Close())
	if response.StatusCode != http.StatusOK {
		t.Errorf("the liveness probe got %s", response.Status)
	}

	mended.Store(true)
	r.scale(1)
	r.await("the empty node goes", func() bool { return len(r.claims()) == 1 })
}
