package planner_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

func staticCluster(replicas int64, pool *plantest.PoolBuilder) *model.Snapshot {
	s := plantest.Cluster(pool.Types("m5.large").Taint("dedicated").With(func(p *model.Pool) { p.Replicas = &replicas }))
	s.Daemons, s.Options.StaticCapacity = plantest.Daemons(), true
	return s
}

func TestStaticPoolHoldsItsReplicas(t *testing.T) {
	s := staticCluster(6, plantest.Pool("static"))
	s.Pending = plantest.Workload("web").CPU("1500m").Tolerate("dedicated").Pods(7)
	plan := planner.Provision(s)
	zones := map[string]int{}
	for _, l := range plan.Launches {
		zones[l.Zone]++
	}
	if len(plan.Launches) != 6 || zones[plantest.ZoneA] != 2 || zones[plantest.ZoneB] != 2 {
		t.Fatalf("launches by zone are %v, want two in each", zones)
	}
	s = plantest.Launched(s, plan)
	if plan = planner.Provision(s); len(plan.Launches)+len(plan.Removals) > 0 || len(plan.Assignments) != 6 {
		t.Errorf("a full pool has %d launches, %d removals and %d assignments", len(plan.Launches), len(plan.Removals), len(plan.Assignments))
	}
	s.Nodes[0].Taints = []corev1.Taint{{Key: model.TaintDisrupted, Effect: corev1.TaintEffectNoSchedule}}
	if plan = planner.Provision(s); len(plan.Launches) != 1 {
		t.Errorf("a node that is being replaced brings %d launches, want 1", len(plan.Launches))
	}
}

func TestStaticPoolSaysWhatHoldsItBack(t *testing.T) {
	limited := staticCluster(3, plantest.Pool("static").Limit(model.ResourceNodes, "2"))
	off := staticCluster(3, plantest.Pool("static"))
	off.Options.StaticCapacity = false
	for _, tt := range []struct {
		s        *model.Snapshot
		launches int
		reason   model.Reason
	}{{limited, 2, model.LimitReached}, {off, 0, model.StaticCapacityOff}} {
		plan := planner.Provision(tt.s)
		if len(plan.Launches) != tt.launches || !slices.ContainsFunc(plan.Notices, func(n model.Notice) bool { return n.Cause.Reason == tt.reason }) {
			t.Errorf("got %d launches and notices %+v, want %d and %s", len(plan.Launches), plan.Notices, tt.launches, tt.reason)
		}
	}
}

func TestStaticPoolShrinksWhereItIsMissedLeast(t *testing.T) {
	s := staticCluster(1, plantest.Pool("static"))
	app := plantest.Workload("app").CPU("100m")
	for name, pods := range map[string]int{"protected": 0, "busy": 3, "quiet": 1, "empty": 0} {
		n := plantest.Node(s, name, "m5.large", plantest.ZoneA, app.Pods(pods)...)
		n.DoNotDisrupt, s.Nodes = name == "protected", append(s.Nodes, n)
	}
	var removed []string
	for _, removal := range planner.Provision(s).Removals {
		removed = append(removed, removal.Node.Claim)
	}
	if want := []string{"empty", "quiet", "busy"}; !slices.Equal(removed, want) {
		t.Errorf("removed %v, want %v", removed, want)
	}
}
