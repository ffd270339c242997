package disruption_test

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/disruption"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

// sparseNodes returns nodes of which each could take the pods of two more.
func sparseNodes(count int) *model.Snapshot {
	s := fullNodes(count)
	s.Nodes[0].Pods[0].Spec.Requests[corev1.ResourceCPU] = 1000
	return s
}

func TestPodsThatKeepBeingMovedCostMoreToMove(t *testing.T) {
	for name, c := range map[string]struct {
		earlier int
		ago     time.Duration
		chosen  int
	}{
		"moved once":         {0, time.Hour, 1},
		"moved ten times":    {9, time.Hour, 0},
		"their streak ended": {9, 5 * time.Hour, 1},
	} {
		s := sparseNodes(2)
		at := s.Now.Add(-c.ago)
		s.Nodes[0].Pods[0].Created, s.Nodes[1].Pods[0].Created = at, at
		s.Memory.Disruption.Moves = []model.Relocation{{Workload: "default/web", From: at, To: at, Earlier: c.earlier}}
		plan := disruption.Step(s)
		if chosen := len(plan.Taint); chosen != c.chosen || chosen == 0 && keptFor(plan, model.SavingTooSmall) != 2 {
			t.Errorf("%s: %d nodes are chosen, and the others are kept by %+v", name, chosen, plan.Kept)
		}
	}
}

func TestASweepWaitsAMinuteAtMostForANodeThatIsNeverQuiet(t *testing.T) {
	s := sparseNodes(6)
	for waited := time.Duration(0); waited <= time.Minute; waited += 20 * time.Second {
		s.Nodes[0].QuietSince = s.Now
		d := disruption.Step(s)
		if began := len(d.Taint) > 0; began != (waited == time.Minute) {
			t.Fatalf("after %v, %d nodes are chosen", waited, len(d.Taint))
		}
		if d.History != nil {
			s.Memory.Disruption = *d.History
		}
		s.Now = s.Now.Add(20 * time.Second)
	}
}

func TestANodeIsReplacedInTheLastTenthOfItsLifeButAtMostADayEarly(t *testing.T) {
	for _, c := range []struct {
		life, left time.Duration
		replaced   int
	}{
		{20 * time.Hour, 121 * time.Minute, 0},
		{20 * time.Hour, 2 * time.Hour, 1},
		{720 * time.Hour, 25 * time.Hour, 0},
		{720 * time.Hour, 24 * time.Hour, 1},
	} {
		s := fullNodes(1)
		s.Nodes[0].Created, s.Nodes[0].Expires = s.Now.Add(c.left-c.life), s.Now.Add(c.left)
		if chosen := len(disruption.Step(s).Taint); chosen != c.replaced {
			t.Errorf("with %v of %v left, %d nodes are replaced", c.left, c.life, chosen)
		}
	}
}

func TestACapacityBlockIsUsedNearlyToItsEnd(t *testing.T) {
	for left, want := range map[time.Duration]int{10 * time.Hour: 0, 20 * time.Minute: 1} {
		s := fullNodes(1)
		n := s.Nodes[0]
		n.Labels["karpenter.k8s.aws/capacity-reservation-type"] = "capacity-block"
		n.Created, n.Expires = s.Now.Add(-7*24*time.Hour), s.Now.Add(left)
		if chosen := len(disruption.Step(s).Taint); chosen != want {
			t.Errorf("with %v left, %d nodes are replaced", left, chosen)
		}
	}
}

func TestAMuchCheaperZoneAloneMovesNoPod(t *testing.T) {
	for mode, moves := range map[model.BalanceMode]bool{model.BalancePreferred: false, model.BalanceOff: true} {
		s := plantest.Cluster(plantest.Pool("default").Types("c6a.4xlarge").ScalePrices(plantest.ZoneA, 0.6))
		s.Pools[0].Balance.Mode = mode
		web := plantest.Workload("web").CPU("14")
		for i := range 9 {
			zone := []string{plantest.ZoneA, plantest.ZoneB, plantest.ZoneC}[i%3]
			s.Nodes = append(s.Nodes, plantest.Node(s, fmt.Sprint("node-", i), "c6a.4xlarge", zone, web.Pods(1)...))
		}
		if chosen := len(disruption.Step(s).Taint); chosen > 0 != moves {
			t.Errorf("balance %s: %d nodes are replaced", mode, chosen)
		}
	}
}
