package disruption_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/disruption"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

func drifted(count int, budget string) *model.Snapshot {
	s := fullNodes(count)
	s.Pools[0].Hash, s.Pools[0].Disruption.Budgets = "new", []model.Budget{{Nodes: budget}}
	for _, n := range s.Nodes {
		n.InstanceID, n.Origin.PoolHash = "i-"+n.Claim, "old"
	}
	return s
}

func TestANodeThatCannotBeReplacedLeavesTheOperationItsSize(t *testing.T) {
	s := drifted(6, "4")
	s.Nodes[0].Pods[0].Spec = plantest.Workload("local").Select("disk", "own").Pods(1)[0].Spec
	if got := len(disruption.Step(s).Taint); got != 4 {
		t.Errorf("the operation has %d nodes, want the budget's 4", got)
	}
}

func TestNodesThatKeepFailingLetTheOthersGoFirst(t *testing.T) {
	s := drifted(3, "1")
	for _, n := range s.Nodes[:2] {
		s.Memory.Disruption.Operations = []model.Operation{{
			ID: n.Claim + ".a", Reason: model.NodeDrifted, Stage: model.StageWaiting, Since: s.Now, Nodes: []string{n.Claim}, Launched: 1,
		}}
		s.Now = s.Now.Add(21 * time.Minute)
		s.Memory.Disruption = *disruption.Step(s).History
	}
	s.Now = s.Now.Add(10 * time.Minute)
	if taint := disruption.Step(s).Taint; len(taint) != 1 || taint[0].Node != s.Nodes[2] {
		t.Errorf("the next operation is %+v, want the node that has not been tried", taint)
	}
}

func TestARollOutWaitsAnHourForPodsThatStartSlowly(t *testing.T) {
	for _, c := range []struct {
		starting bool
		waited   time.Duration
		givesUp  bool
	}{{false, 11 * time.Minute, true}, {true, 59 * time.Minute, false}, {true, 61 * time.Minute, true}} {
		s := drifted(2, "1")
		old, successor := s.Nodes[0], s.Nodes[1]
		old.Taints = append(old.Taints, corev1.Taint{Key: model.TaintDisrupted, Effect: corev1.TaintEffectNoSchedule})
		successor.Origin.PoolHash, successor.Pods[0].Ready = "new", !c.starting
		s.Nodes = append(s.Nodes, plantest.Node(s, "spare", "c6a.xlarge", plantest.ZoneA))
		s.PDBs = []*model.PDB{{Namespace: "default", Name: "all", Selector: labels.Everything()}}
		s.Memory.Disruption.Operations = []model.Operation{{
			ID: old.Claim + ".a", Reason: model.NodeDrifted, Stage: model.StageEvicting, Since: s.Now.Add(-c.waited),
			Nodes: []string{old.Claim}, Pods: 2, Left: 1, Evicted: 1,
		}}
		if got := len(disruption.Step(s).RemoveTaint) > 0; got != c.givesUp {
			t.Errorf("%+v: giving up is %v", c, got)
		}
	}
}

func TestRoomIsHeldOnlyForPodsThatWillLeaveAnExpiredNode(t *testing.T) {
	closed := []*model.PDB{{Namespace: "default", Name: "all", Selector: labels.Everything(), NeverAllows: true}}
	for name, c := range map[string]struct {
		change func(*model.Snapshot)
		want   int
	}{
		"nothing holds it":     {func(*model.Snapshot) {}, 1},
		"it is protected":      {func(s *model.Snapshot) { s.Nodes[0].Pods[0].DoNotDisrupt.Set = true }, 0},
		"its PDB never allows": {func(s *model.Snapshot) { s.PDBs = closed }, 0},
		"it was interrupted":   {func(s *model.Snapshot) { s.PDBs, s.Nodes[0].Expires = closed, s.Now.Add(time.Hour) }, 1},
		"a deadline ends that": {func(s *model.Snapshot) { s.PDBs, s.Nodes[0].Deadline = closed, s.Now.Add(time.Hour) }, 1},
	} {
		s := fullNodes(1)
		s.Nodes[0].Deleted, s.Nodes[0].Expires = s.Now, s.Now
		c.change(s)
		if pods, _ := disruption.Displaced(s); len(pods) != c.want {
			t.Errorf("%s: room is held for %d pods, want %d", name, len(pods), c.want)
		}
	}
}

func TestAnOperationsOwnEvictionsOnACordonedNodeAreNoOneElsesDrain(t *testing.T) {
	s := fullNodes(1)
	n := s.Nodes[0]
	s.Pending, n.QuietSince = plantest.Workload("other").Pods(1), s.Now
	for _, c := range []struct {
		taint string
		want  int
	}{{corev1.TaintNodeUnschedulable, 1}, {model.TaintDisrupted, 0}} {
		n.Taints = append(n.Taints, corev1.Taint{Key: c.taint, Effect: corev1.TaintEffectNoSchedule})
		if _, draining := disruption.Displaced(s); len(draining) != c.want {
			t.Errorf("with %s, %d nodes count as drained, want %d", c.taint, len(draining), c.want)
		}
	}
}
