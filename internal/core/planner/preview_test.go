package planner_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

// nodesWithOnePod returns a c6a.xlarge for each name, with one pod that requests cpu.
func nodesWithOnePod(cpu string, names ...string) *model.Snapshot {
	s := plantest.Cluster(plantest.Pool("default").Types("c6a.xlarge"))
	web := plantest.Workload("web").CPU(cpu)
	for _, name := range names {
		s.Nodes = append(s.Nodes, plantest.Node(s, name, "c6a.xlarge", plantest.ZoneA, web.Pods(1)...))
	}
	return s
}

func TestAPreviewLaunchesForThePodsOfAnExpiredNode(t *testing.T) {
	s := nodesWithOnePod("3", "old")
	s.Nodes[0].Expires = s.Now
	p := planner.NewPreview(s)
	if removals := p.Removals(); len(removals) != 1 || removals[0].Cause.Reason != model.NodeExpired || len(p.Staying()) > 0 {
		t.Errorf("the removals are %+v, want the expired node once", removals)
	}
	if launches := p.Launches(); len(launches) != 1 || len(launches[0].Pods) != 1 {
		t.Errorf("%d launches, want one for the node's pod", len(launches))
	}
	if !s.Nodes[0].Deleted.IsZero() {
		t.Error("the preview changed its snapshot")
	}
}

func TestAPreviewKeepsAnExpiredNodeWhoseDrainCannotFinish(t *testing.T) {
	s := nodesWithOnePod("3", "old")
	s.Nodes[0].Expires, s.Nodes[0].Pods[0].DoNotDisrupt.Set = s.Now, true
	p := planner.NewPreview(s)
	if kept := p.Disrupt.Kept; len(p.Removals())+len(p.Launches()) > 0 || len(kept) != 1 || kept[0].Cause.Reason != model.DoNotDisrupt {
		t.Errorf("%d removals and %d launches; kept: %+v", len(p.Removals()), len(p.Launches()), kept)
	}

	s.Nodes[0].TerminationGrace = new(time.Hour)
	if p = planner.NewPreview(s); len(p.Removals()) != 1 || len(p.Launches()) != 1 {
		t.Errorf("with a terminationGracePeriod: %d removals and %d launches, want one of each", len(p.Removals()), len(p.Launches()))
	}
}

// Either of two nodes could run both pods, unless the case's change prevents it.
func TestTheEventualCostIgnoresWaitsButNotSettings(t *testing.T) {
	tests := []struct {
		name              string
		change            func(*model.Snapshot)
		planned, eventual float64 // in nodes
	}{
		{"nothing in the way", func(*model.Snapshot) {}, 1, 1},
		{"a budget of zero", func(s *model.Snapshot) { s.Pools[0].Disruption.Budgets = []model.Budget{{Nodes: "0"}} }, 2, 1},
		{"consolidateAfter has not passed", func(s *model.Snapshot) { s.Pools[0].Disruption.ConsolidateAfter = 2 * time.Hour }, 2, 1},
		{"a recent take-over", func(s *model.Snapshot) {
			s.Memory.Disruption.TakenOver, s.Nodes[0].Origin.Inherited, s.Nodes[1].Origin.Inherited = s.Now, true, true
		}, 2, 1},
		{"recently moved pods", func(s *model.Snapshot) {
			at := s.Now.Add(-time.Minute)
			s.Nodes[0].Pods[0].Created, s.Nodes[1].Pods[0].Created = at, at
			s.Memory.Disruption.Moves = []model.Relocation{{Workload: "default/web", Kind: model.OwnerDeployment, From: at, To: at, MilliCPU: 2000, LowerBound: 0.01}}
		}, 2, 1},
		{"consolidateAfter is Never", func(s *model.Snapshot) { s.Pools[0].Disruption.ConsolidateAfter = model.Never }, 2, 2},
		{"do-not-disrupt", func(s *model.Snapshot) { s.Nodes[0].DoNotDisrupt, s.Nodes[1].DoNotDisrupt = true, true }, 2, 2},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			s := nodesWithOnePod("1", "a", "b")
			tt.change(s)
			costs := planner.NewPreview(s).Costs()
			is := func(cost, nodes float64) bool { return math.Abs(cost-nodes*s.Nodes[0].Price) < 1e-9 }
			if !is(costs.CurrentBill.List, 2) || !is(costs.PlannedBill.List, tt.planned) || !is(costs.EventualBill.List, tt.eventual) {
				t.Errorf("got %+v, want the price of 2, %v and %v nodes", costs, tt.planned, tt.eventual)
			}
			if costs.LowerBound <= 0 || costs.LowerBound > costs.EventualBill.List {
				t.Errorf("the lower bound of %+v is out of range", costs)
			}
			if again := planner.NewPreview(s).Costs(); again.PlannedBill.List != costs.PlannedBill.List {
				t.Error("pricing the preview changed its snapshot")
			}
		})
	}
}

func TestOnlyARequirementThatRaisesTheLowerBoundIsCostly(t *testing.T) {
	for instanceType, want := range map[string]int{"r6a.xlarge": 1, "c6a.xlarge": 0} {
		s := plantest.Cluster(plantest.Pool("default").Types("c6a.xlarge", "r6a.xlarge"))
		s.Pools[0].Requirements = slices.DeleteFunc(s.Pools[0].Requirements, func(r model.Requirement) bool { return r.Key != model.LabelCapacityType })
		s.Pools[0].Requirements = append(s.Pools[0].Requirements, plantest.In(corev1.LabelInstanceTypeStable, instanceType))
		s.Nodes = append(s.Nodes, plantest.Node(s, "a", instanceType, plantest.ZoneA, plantest.Workload("web").CPU("3").Pods(1)...))
		costly := slices.DeleteFunc(planner.NewPreview(s).Costs().Requirements, func(c model.Cause) bool {
			return !strings.Contains(c.Detail, instanceType) || c.Figures.Saving <= 0
		})
		if len(costly) != want {
			t.Errorf("a pool of %s for pods that need only CPU: got %+v, want %d", instanceType, costly, want)
		}
	}
}
