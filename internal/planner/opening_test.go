package planner_test

import (
	"testing"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/model"
	"github.com/dovetail-autoscaler/dovetail/internal/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/planner/plantest"
)

// gatedFleet returns a snapshot whose launches have joined behind their gates.
func gatedFleet(t *testing.T, pods []*model.Pod) *model.Snapshot {
	t.Helper()
	s := plantest.Cluster(plantest.Pool("default").Types("m5.xlarge"))
	s.Pending = pods
	plan := provisionAll(t, s)
	s = plantest.Launched(s, plan)
	for i, n := range s.Nodes {
		if !plan.Launches[i].Gated {
			t.Fatalf("launch %d of %d is not gated", i, len(plan.Launches))
		}
		n.Name, n.Phase, n.GatedSince, n.ReadySince = n.Claim, model.Registered, s.Now, s.Now
	}
	return s
}

func wantOpenings(t *testing.T, s *model.Snapshot, nodes, nominees int) {
	t.Helper()
	plan := planner.Decide(s, model.Provision)
	got := 0
	for _, o := range plan.Openings {
		got += len(o.Nominate)
	}
	if len(plan.Openings) != nodes || got != nominees {
		t.Errorf("%d nodes open with %d nominees, want %d with %d", len(plan.Openings), got, nodes, nominees)
	}
}

func TestNodesLaunchedTogetherOpenTogether(t *testing.T) {
	s := gatedFleet(t, plantest.Workload("app").CPU("1").Pods(9))
	wantOpenings(t, s, 3, 9)

	s.Nodes[0].ReadySince = time.Time{}
	wantOpenings(t, s, 0, 0)
	s.Now = s.Now.Add(time.Minute)
	wantOpenings(t, s, 2, 6)
}

func TestEveryGateHasADeadline(t *testing.T) {
	s := gatedFleet(t, plantest.Workload("app").CPU("1").Pods(9))
	for _, n := range s.Nodes {
		n.ReadySince = time.Time{}
	}
	deadline := s.Now.Add(5 * time.Minute)
	s.Now = deadline.Add(-time.Second)
	wantOpenings(t, s, 0, 0)
	if wake := planner.Decide(s, model.Provision).Wake; !wake.Equal(deadline) {
		t.Errorf("the plan wakes at %v, want %v", wake, deadline)
	}
	s.Now = deadline
	wantOpenings(t, s, 3, 0)
}

func TestSpreadPodsAreNotNominatedIntoEachOthersWay(t *testing.T) {
	wantOpenings(t, gatedFleet(t, plantest.Workload("app").CPU("1").SpreadOver(plantest.Zone, 1).Pods(9)), 3, 3)
}

func TestNominationCanBeTurnedOff(t *testing.T) {
	s := gatedFleet(t, plantest.Workload("app").CPU("1").Pods(9))
	s.Options.NoNomination = true
	wantOpenings(t, s, 3, 0)

	s.Nodes = nil
	for _, l := range provisionAll(t, s).Launches {
		if l.Gated {
			t.Error("a launch is gated with nomination off")
		}
	}
}
