package planner_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

func capNodes(s *model.Snapshot, nodes int64, selector ...model.Requirement) *model.Snapshot {
	s.CapacityQuotas = []*model.CapacityQuota{{Name: "team", Selector: selector, Limits: model.Resources{model.ResourceNodes: nodes}}}
	return s
}

// wholeNodes returns pods that each fill an m5.large.
func wholeNodes(name string, count int) []*model.Pod {
	return plantest.Workload(name).CPU("1500m").Pods(count)
}

func largeOnly(name string) *plantest.PoolBuilder { return plantest.Pool(name).Types("m5.large") }

func TestWhichNodesCountAgainstACap(t *testing.T) {
	for name, c := range map[string]struct {
		change   func(*model.Node)
		launches int
	}{
		"a running node":             {func(*model.Node) {}, 1},
		"another's node":             {func(n *model.Node) { n.Claim, n.Pool = "", "" }, 1},
		"a virtual kubelet":          {func(n *model.Node) { n.Labels["type"] = "virtual-kubelet" }, 2},
		"a node in another zone":     {func(n *model.Node) { n.Labels[corev1.LabelTopologyZone] = "elsewhere" }, 2},
		"a deleted node, once empty": {func(n *model.Node) { n.Deleted, n.Pods = plantest.Now, nil }, 1},
		"a deleted node with a pod":  {func(n *model.Node) { n.Deleted = plantest.Now }, 2},
		"a node that another drains": {func(n *model.Node) {
			n.Taints, n.QuietSince = []corev1.Taint{{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}}, plantest.Now
		}, 1},
	} {
		s := capNodes(plantest.Cluster(largeOnly("default")), 2,
			model.Requirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpNotIn, Values: []string{"elsewhere"}})
		s.Nodes, s.Pending = []*model.Node{plantest.Node(s, "a", "m5.large", plantest.ZoneA, wholeNodes("old", 1)...)}, wholeNodes("web", 5)
		c.change(s.Nodes[0])
		if got := len(planner.Provision(s).Launches); got != c.launches {
			t.Errorf("beside %s: %d launches, want %d", name, got, c.launches)
		}
	}
}

func TestHeldPodsAreToldTheCapAndItsNumbers(t *testing.T) {
	s := plantest.Cluster(largeOnly("default"))
	s.Options.MaxCostPerHour, s.Pending = 0.2, wholeNodes("web", 3)
	plan := planner.Provision(s)
	if len(plan.Launches) != 2 || len(plan.Unschedulable) != 1 {
		t.Fatalf("%d launches, and left pending %+v", len(plan.Launches), plan.Unschedulable)
	}
	message := plan.Unschedulable[0].Cause.Message()
	for _, want := range []string{"--max-cost-per-hour caps cost at $0.2/h", "$0.192/h in use", "m5.large, needs a cap of $0.288/h"} {
		if !strings.Contains(message, want) {
			t.Errorf("%q lacks %q", message, want)
		}
	}
}

func TestTheHigherPriorityGetsWhatACapLeavesInAnyPool(t *testing.T) {
	s := capNodes(plantest.Cluster(largeOnly("first").Weight(10), largeOnly("second")), 2)
	urgent := plantest.Workload("urgent").CPU("1500m").With(func(spec *model.PodSpec) {
		spec.Priority, spec.NodeRules = 100, []model.NodeRule{{Terms: []model.NodeTerm{{plantest.In(model.LabelPool, "second")}}}}
	}).Pods(1)
	s.Pending = append(wholeNodes("batch", 3), urgent...)
	if plan := planner.Provision(s); len(plan.Launches) != 2 || len(plan.Unschedulable) != 1 || plan.Unschedulable[0].Pods[0] == urgent[0] {
		t.Errorf("%d launches, and left pending %+v", len(plan.Launches), plan.Unschedulable)
	}
}

func TestPodsStaticPoolsAndBuffersShareACap(t *testing.T) {
	static := func(p *model.Pool) { p.Replicas = new(int64(2)) }
	s := capNodes(plantest.Cluster(largeOnly("default"), largeOnly("one").With(static), largeOnly("two").With(static)), 4)
	s.Options.StaticCapacity, s.Pending = true, wholeNodes("web", 1)
	if got := len(planner.Provision(s).Launches); got != 4 {
		t.Errorf("a pod and two static pools: %d launches, want 4", got)
	}
	if got := len(planner.Provision(capNodes(bufferedCluster(0, plantest.Pool("default")), 1)).Launches); got != 1 {
		t.Errorf("a buffer: %d launches, want 1", got)
	}
}

func TestEveryTypeThatALaunchListsFitsTheCap(t *testing.T) {
	pool := plantest.Pool("default").Types("m5.large", "m5.xlarge", "m5.2xlarge").
		Require(model.Requirement{Key: corev1.LabelInstanceTypeStable, Operator: corev1.NodeSelectorOpExists, MinValues: 2})
	s := plantest.Cluster(pool)
	s.Pending = wholeNodes("web", 1)
	for limit, launches := range map[int64]int{3000: 0, 4000: 1} {
		s.CapacityQuotas = []*model.CapacityQuota{{Name: "team", Limits: model.Resources{corev1.ResourceCPU: limit}}}
		if plan := planner.Provision(s); len(plan.Launches) != launches {
			t.Errorf("under a cap of %dm: %d launches, want %d", limit, len(plan.Launches), launches)
		}
	}
}

func TestAGPUCountsAlthoughItsNodeDoesNotReportIt(t *testing.T) {
	const gpu = "nvidia.com/gpu"
	s := plantest.Cluster(plantest.Pool("default").Types("g5.xlarge"))
	n := plantest.Node(s, "a", "g5.xlarge", plantest.ZoneA)
	n.Capacity = model.Resources{}
	if got := s.Share(&model.Limit{Cap: "gpus", Resource: gpu}, n); got != 1 {
		t.Errorf("the node counts as %d GPUs, want 1", got)
	}
}
