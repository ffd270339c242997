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
