package planner_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

// bufferedCluster has that many empty nodes, and keeps room for two pods that each fill one.
func bufferedCluster(nodes int, pool *plantest.PoolBuilder) *model.Snapshot {
	s := plantest.Cluster(pool.Types("m5.large"))
	for _, name := range []string{"a", "b", "c"}[:nodes] {
		s.Nodes = append(s.Nodes, plantest.Node(s, name, "m5.large", plantest.ZoneA))
	}
	s.BufferPods = plantest.Workload(model.BufferPrefix + "web").CPU("1500m").With(func(spec *model.PodSpec) { spec.Owner = model.OwnerBuffer }).Pods(2)
	return s
}

func TestBufferGivesWayToRealPodsAndIsRefilled(t *testing.T) {
	s := bufferedCluster(2, plantest.Pool("default"))
	buffer := s.BufferPods[0].Spec.Workload
	if plan := planner.Provision(s); len(plan.Launches)+len(plan.Assignments) > 0 || plan.BufferPodsPlaced[buffer] != 2 {
		t.Fatalf("with room for the buffer: %d launches, %d assignments, placed %v", len(plan.Launches), len(plan.Assignments), plan.BufferPodsPlaced)
	}
	s.Pending = plantest.Workload("web").CPU("1500m").Pods(1)
	plan := planner.Provision(s)
	if len(plan.Assignments) != 1 || plan.Assignments[0].Pods[0] != s.Pending[0] || len(plan.Launches) != 1 || plan.BufferPodsPlaced[buffer] != 1 {
		t.Fatalf("with a real pod: assignments %v, %d launches, placed %v", plan.Assignments, len(plan.Launches), plan.BufferPodsPlaced)
	}
	if plan = planner.Provision(plantest.Launched(s, plan)); len(plan.Launches) > 0 {
		t.Errorf("%d more launches while the first is on its way", len(plan.Launches))
	}
}

func TestBufferThatGetsNoNodeIsToldWhy(t *testing.T) {
	plan := planner.Provision(bufferedCluster(1, plantest.Pool("default").Limit(model.ResourceNodes, "1")))
	told := slices.ContainsFunc(plan.Notices, func(n model.Notice) bool {
		return n.Kind == "CapacityBuffer" && n.Name == "default/web" && n.Cause.Reason == model.LimitReached
	})
	if !told || len(plan.Launches)+len(plan.Unschedulable) > 0 {
		t.Errorf("notices %+v, %d launches, %d unschedulable", plan.Notices, len(plan.Launches), len(plan.Unschedulable))
	}
}

func TestOnlyEmptyNodesBeyondTheBufferAreRemoved(t *testing.T) {
	s := bufferedCluster(3, plantest.Pool("default").With(func(p *model.Pool) { p.Disruption.Budgets = []model.Budget{{Nodes: "100%"}} }))
	if going := planner.Disrupt(s).Taint; len(going) != 1 {
		t.Errorf("%d of 3 nodes go, want 1", len(going))
	}
}

func TestBufferPodsKeepOffALeavingNodeThatTheyTolerate(t *testing.T) {
	s := bufferedCluster(2, plantest.Pool("default"))
	s.BufferPods[0].Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	s.Nodes[0].Taints = []corev1.Taint{{Key: model.TaintDisrupted, Effect: corev1.TaintEffectNoSchedule}}
	if plan := planner.Provision(s); len(plan.Launches) != 1 {
		t.Errorf("%d launches, want 1", len(plan.Launches))
	}
}
