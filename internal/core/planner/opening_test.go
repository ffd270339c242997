package planner_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

// taintedFleet returns a snapshot whose launches have joined with the opening taint.
func taintedFleet(t *testing.T, pods []*model.Pod) *model.Snapshot {
	t.Helper()
	s := plantest.Cluster(plantest.Pool("default").Types("m5.xlarge"))
	s.Pending = pods
	plan := provisionAll(t, s)
	s = plantest.Launched(s, plan)
	for i, n := range s.Nodes {
		if !plan.Launches[i].OpeningTaint {
			t.Fatalf("launch %d of %d has no opening taint", i, len(plan.Launches))
		}
		n.Name, n.Phase, n.OpeningTaintSince, n.ReadySince = n.Claim, model.Registered, s.Now, s.Now
	}
	return s
}

func wantOpenings(t *testing.T, s *model.Snapshot, nodes, nominees int) {
	t.Helper()
	plan := planner.Provision(s)
	got := 0
	for _, o := range plan.Openings {
		got += len(o.Nominate)
	}
	if len(plan.Openings) != nodes || got != nominees {
		t.Errorf("%d nodes open with %d nominees, want %d with %d", len(plan.Openings), got, nodes, nominees)
	}
}

func TestNodesLaunchedTogetherOpenTogether(t *testing.T) {
	s := taintedFleet(t, plantest.Workload("app").CPU("1").Pods(9))
	wantOpenings(t, s, 3, 9)

	s.Nodes[0].ReadySince = time.Time{}
	wantOpenings(t, s, 0, 0)
	s.Now = s.Now.Add(time.Minute)
	wantOpenings(t, s, 2, 6)
}

func TestEveryOpeningTaintHasADeadline(t *testing.T) {
	s := taintedFleet(t, plantest.Workload("app").CPU("1").Pods(9))
	for _, n := range s.Nodes {
		n.ReadySince = time.Time{}
	}
	deadline := s.Now.Add(5 * time.Minute)
	s.Now = deadline.Add(-time.Second)
	wantOpenings(t, s, 0, 0)
	if requeueAt := planner.Provision(s).RequeueAt; !requeueAt.Equal(deadline) {
		t.Errorf("the plan requeues at %v, want %v", requeueAt, deadline)
	}
	s.Now = deadline
	wantOpenings(t, s, 3, 0)
}

func TestNominationCanBeTurnedOff(t *testing.T) {
	s := taintedFleet(t, plantest.Workload("app").CPU("1").Pods(9))
	s.Options.NoNomination = true
	wantOpenings(t, s, 3, 0)

	s.Nodes = nil
	for _, l := range provisionAll(t, s).Launches {
		if l.OpeningTaint {
			t.Error("a launch has the opening taint with nomination off")
		}
	}
}

func TestTheOpeningTaintLetsDaemonsOnFirstAndWaitsForThemOnlySoLong(t *testing.T) {
	s := plantest.Cluster(plantest.Pool("default").Types("m5.xlarge"))
	agent := plantest.Workload("agent").CPU("1")
	s.Daemons, s.Pending = []*model.Daemon{agent.Daemon()}, plantest.Workload("app").CPU("1").Pods(2)
	if provisionAll(t, s).Launches[0].OpeningTaint {
		t.Error("a lone node has the opening taint although its daemon tolerates everything")
	}
	s.Daemons[0].Spec.Tolerations = nil
	plan := provisionAll(t, s)
	if !plan.Launches[0].OpeningTaint {
		t.Fatal("a lone node has no opening taint for a daemon that tolerates nothing")
	}
	s = plantest.Launched(s, plan)
	n := s.Nodes[0]
	s.Now = s.Now.Add(time.Minute)
	n.Name, n.Phase, n.OpeningTaintSince, n.ReadySince, n.QuietSince = n.Claim, model.Initialized, s.Now, s.Now, s.Now
	if plan = planner.Provision(s); len(plan.Cordons) != 1 || len(plan.Openings) > 0 {
		t.Fatalf("%d nodes are cordoned and %d opened", len(plan.Cordons), len(plan.Openings))
	}
	n.AdmitsDaemons = true
	wantOpenings(t, s, 0, 0)
	late := *s
	late.Now = planner.Provision(s).RequeueAt
	if wantOpenings(t, &late, 1, 2); late.Now.Sub(s.Now) != 30*time.Second {
		t.Errorf("the node waited %s for a daemon that never came", late.Now.Sub(s.Now))
	}
	n.Pods = agent.Pods(1)
	wantOpenings(t, s, 1, 2)
}

func TestTheOpeningTaintLetsADaemonOnThatTheNodeMayNeedToTurnReady(t *testing.T) {
	s := taintedFleet(t, plantest.Workload("app").CPU("1").Pods(9))
	for _, n := range s.Nodes {
		n.ReadySince = time.Time{}
	}
	s.Daemons = []*model.Daemon{plantest.Workload("cni").CPU("10m").Daemon()}
	s.Daemons[0].Spec.HostNetwork = true
	for want, tolerations := range map[int][]corev1.Toleration{
		0: nil,
		3: {{Key: corev1.TaintNodeNotReady, Operator: corev1.TolerationOpExists}},
	} {
		s.Daemons[0].Spec.Tolerations = tolerations
		if got := len(planner.Provision(s).Cordons); got != want {
			t.Errorf("with the tolerations %v, %d nodes are cordoned, want %d", tolerations, got, want)
		}
	}
}
