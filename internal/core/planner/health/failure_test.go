package health_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

func web(n int) []*model.Pod { return plantest.Workload("web").CPU("1500m").Pods(n) }

func twoTypes() *plantest.PoolBuilder { return plantest.Pool("default").Types("m5.large", "m6i.large") }

func oneChoice() *plantest.PoolBuilder {
	return plantest.Pool("default").Types("m5.large").In(plantest.Zone, plantest.ZoneA)
}

func TestSlowNodeIsAwaited(t *testing.T) {
	l := newLoop(t, twoTypes(), web(1)...)
	n := l.buyOne()
	l.Now = l.Now.Add(13 * time.Minute)
	l.join(n, model.Registered)
	l.Now = l.Now.Add(15 * time.Minute)
	if more := l.settle(); len(more) > 0 || len(l.Nodes) != 1 || len(l.Memory.Observations.Breakers) > 0 {
		t.Errorf("a node within its timeouts was given up on: %+v", l.Memory.Observations)
	}
}

func TestNodeThatNeverJoinsIsReplacedAtOnceByAnotherChoice(t *testing.T) {
	l := newLoop(t, twoTypes(), web(1)...)
	first := l.buyOne()
	if waited := l.awaitAction(); waited != 15*time.Minute {
		t.Errorf("waited %s for it to join", waited)
	}
	if second := l.buyOne(); len(l.Nodes) != 1 || second.Zone() == first.Zone() || second.InstanceType() == first.InstanceType() {
		t.Errorf("a %s in %s followed a %s in %s", second.InstanceType(), second.Zone(), first.InstanceType(), first.Zone())
	}
}

func TestRetriesSlowDownProbeWithOneNodeAndRecover(t *testing.T) {
	l := newLoop(t, oneChoice(), web(3)...)
	l.settle()
	l.awaitAction()
	if again := l.settle(); len(again) != 3 {
		t.Fatalf("the first failure was followed by %d launches, want 3 of the only choice", len(again))
	}
	var pauses []time.Duration
	for range 5 {
		l.awaitAction()
		if len(l.settle()) > 0 || len(l.Nodes) > 0 {
			t.Fatal("launches did not pause")
		}
		if u := l.plan.Unschedulable; len(u) != 1 || len(u[0].Pods) != 3 || !strings.Contains(u[0].Cause.Message(), "did not join the cluster within 15m0s") {
			t.Fatalf("the pods are told %+v", u)
		}
		pauses = append(pauses, l.awaitAction().Round(time.Minute))
		l.buyOne()
	}
	if want := []time.Duration{2 * time.Minute, 4 * time.Minute, 8 * time.Minute, 15 * time.Minute, 15 * time.Minute}; !slices.Equal(pauses, want) {
		t.Errorf("pauses are %v, want %v", pauses, want)
	}
	probe := l.Nodes[0]
	l.join(probe, model.Initialized)
	l.bind(probe)
	if rest := l.settle(); len(rest) != 2 || len(l.Memory.Observations.Breakers) > 0 {
		t.Errorf("after a success %d nodes were bought, with breakers %+v", len(rest), l.Memory.Observations.Breakers)
	}
}

// tripped returns a loop whose launches are pausing.
func tripped(t *testing.T, pool *plantest.PoolBuilder, prepare func(*loop)) *loop {
	l := newLoop(t, pool, web(1)...)
	prepare(l)
	for range 2 {
		l.buyOne()
		l.awaitAction()
	}
	if l.settle(); len(l.plan.Unschedulable) != 1 || l.plan.Unschedulable[0].Cause.Reason != model.LaunchesFailing {
		t.Fatalf("launches are not pausing: %+v", l.plan)
	}
	return l
}

func TestBreakerHoldsUpOnlyItsOwnPods(t *testing.T) {
	l := tripped(t, oneChoice(), func(*loop) {})
	l.Pending = append(l.Pending, plantest.Workload("other").CPU("1500m").Pods(1)...)
	l.buyOne()
}

func TestEditEndsThePause(t *testing.T) {
	l := tripped(t, oneChoice(), func(*loop) {})
	edited := *l.Pools[0]
	edited.Hash = "edited"
	l.Pools = []*model.Pool{&edited}
	l.buyOne()
}

func TestANewVersionOfTheHashDoesNotEndThePause(t *testing.T) {
	setHashes := func(l *loop, fields model.DriftFields) {
		class := *l.Pools[0].Class
		class.DriftFields, l.Pools[0].Class = fields, &class
	}
	l := tripped(t, oneChoice(), func(l *loop) { setHashes(l, model.DriftFields{Hash: "v5"}) })
	setHashes(l, model.DriftFields{Hash: "v6", EarlierHash: "v5"})
	if open := learned(l).Breakers; len(open) != 1 || !strings.HasSuffix(open[0].Revision, "/v6") {
		t.Errorf("the breakers are %+v", open)
	}
}

func TestOutageBlamesNoOffering(t *testing.T) {
	l := tripped(t, twoTypes(), func(l *loop) {
		class := *l.Pools[0].Class
		class.Stale, l.Pools[0].Class = true, &class
	})
	if avoided := l.Memory.Observations.Avoided; len(avoided) > 0 {
		t.Errorf("blamed %+v", avoided)
	}
	if message := l.plan.Unschedulable[0].Cause.Message(); !strings.Contains(message, "AWS calls are failing") {
		t.Errorf("the pod is told %q", message)
	}
}

func TestNodeThatNeverInitializes(t *testing.T) {
	tests := map[string]struct {
		change  func(*loop, *model.Node)
		removed bool
	}{
		"is removed":                   {func(*loop, *model.Node) {}, true},
		"is kept for debugging":        {func(_ *loop, n *model.Node) { n.DoNotDisrupt = true }, false},
		"is kept if the pool says so":  {func(l *loop, _ *model.Node) { l.Pools[0].StartTimeouts.Startup = model.Never }, false},
		"is kept if inherited in use":  {func(l *loop, n *model.Node) { n.Origin.Inherited = true; l.bind(n) }, false},
		"is kept just after a reboot":  {func(_ *loop, n *model.Node) { n.Rebooted = n.Created.Add(29 * time.Minute) }, false},
		"is removed if inherited idle": {func(_ *loop, n *model.Node) { n.Origin.Inherited = true }, true},
	}
	for name, tt := range tests {
		l := newLoop(t, twoTypes(), web(1)...)
		n := l.buyOne()
		l.join(n, model.Registered)
		n.Starting = true
		tt.change(l, n)
		l.Now = n.Created.Add(30 * time.Minute)
		removals := planner.Provision(l.Snapshot).Removals
		if tt.removed != (len(removals) == 1) || tt.removed && !strings.Contains(removals[0].Cause.Message(), "startup taint") {
			t.Errorf("%s: got %+v", name, removals)
		}
	}
}

func TestNodesThatCannotTakeTheirPodAreNotBoughtForEver(t *testing.T) {
	l := newLoop(t, oneChoice(), web(1)...)
	for range 2 {
		n := l.buyOne()
		l.join(n, model.Initialized)
		n.Taints = []corev1.Taint{{Key: "example.com/added-by-user-data", Effect: corev1.TaintEffectNoSchedule}}
	}
	if more := l.settle(); len(more) > 0 || l.plan.Unschedulable[0].Cause.Reason != model.LaunchesFailing {
		t.Errorf("bought %d more; the pod is told %+v", len(more), l.plan.Unschedulable)
	}
	l.Now = l.Now.Add(10 * time.Minute)
	if removals := planner.Provision(l.Snapshot).Removals; len(removals) != 2 {
		t.Errorf("%d of the 2 useless nodes are removed", len(removals))
	}
}

func TestNodeThatTheSchedulerPassesOverMakesWayForAnotherType(t *testing.T) {
	l := newLoop(t, twoTypes(), web(1)...)
	first := l.buyOne()
	l.join(first, model.Initialized)
	if len(l.settle()) > 0 {
		t.Fatal("the scheduler was given no time")
	}
	l.awaitAction()
	if second := l.buyOne(); len(l.Nodes) != 1 || second.InstanceType() == first.InstanceType() {
		t.Errorf("a %s followed a %s", second.InstanceType(), first.InstanceType())
	}
}

func TestOnlyANodeThatWasToTakeTheWaitingPodsIsBlamedForThem(t *testing.T) {
	taint := func(key string) []corev1.Taint {
		return []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}}
	}
	tests := map[string]struct {
		change func(*model.Node)
		blamed bool
	}{
		"a replacement":           {func(n *model.Node) { n.Operation = "old.1" }, false},
		"emptied by an operation": {func(n *model.Node) { n.Taints = taint(model.TaintDisrupted) }, false},
		"drained by its owner":    {func(n *model.Node) { n.Taints, n.HadPods = taint(corev1.TaintNodeUnschedulable), true }, false},
		"cordoned from the start": {func(n *model.Node) { n.Taints = taint(corev1.TaintNodeUnschedulable) }, true},
	}
	for name, tt := range tests {
		l := newLoop(t, twoTypes(), web(1)...)
		n := l.buyOne()
		l.join(n, model.Initialized)
		tt.change(n)
		l.Now = l.Now.Add(10 * time.Minute)
		if l.settle(); tt.blamed != (len(l.Memory.Observations.Avoided) > 0) {
			t.Errorf("%s: got %+v", name, l.Memory.Observations)
		}
	}
}

func TestNodeThatAScaleDownLeavesOverIsNotBlamed(t *testing.T) {
	l := newLoop(t, twoTypes(), web(2)...)
	for _, n := range l.settle() {
		l.join(n, model.Initialized)
	}
	l.Pending = l.Pending[:1]
	if l.settle(); len(l.Nodes) != 2 || len(l.Memory.Observations.Avoided)+len(l.Memory.Observations.Breakers) > 0 {
		t.Errorf("with %d nodes, got %+v", len(l.Nodes), l.Memory.Observations)
	}
}

func TestFailingZoneGetsOnlyThePodsThatNeedIt(t *testing.T) {
	l := newLoop(t, twoTypes(), web(4)...)
	for i, zone := range []string{plantest.ZoneA, plantest.ZoneA, plantest.ZoneB, plantest.ZoneB, plantest.ZoneB, plantest.ZoneC, plantest.ZoneC, plantest.ZoneC} {
		n := plantest.Node(l.Snapshot, string(rune('a'+i)), "m5.large", zone, web(1)...)
		if zone == plantest.ZoneA {
			n.ReadySince, n.Conditions = time.Time{}, []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionUnknown}}
		}
		l.Nodes = append(l.Nodes, n)
	}
	l.Pending = append(l.Pending, plantest.Workload("db").CPU("1500m").Select(plantest.Zone, plantest.ZoneA).Pods(1)...)
	bought := l.settle()
	inA := slices.DeleteFunc(slices.Clone(bought), func(n *model.Node) bool { return n.Zone() != plantest.ZoneA })
	if len(bought) != 5 || len(inA) != 1 || !l.noticed(model.ZoneUnhealthy) {
		t.Errorf("bought %d nodes, %d of them in the failing zone; notices: %+v", len(bought), len(inA), l.plan.Notices)
	}
}

func TestInstancesThatEndBeforeJoiningTripTheBreaker(t *testing.T) {
	l := newLoop(t, oneChoice(), web(1)...)
	for range 2 {
		l.buyOne().Ended = true
		l.Now = l.Now.Add(10 * time.Second)
	}
	if len(l.settle()) > 0 || len(l.Nodes) > 0 {
		t.Fatal("launches did not pause")
	}
	if u := l.plan.Unschedulable; len(u) != 1 || !strings.Contains(u[0].Cause.Message(), "was terminated before it joined") {
		t.Errorf("the pod is told %+v", u)
	}
}
