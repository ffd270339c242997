package disruption_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/disruption"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

// underWay taints the nodes, and gives them an operation that last made progress a while ago.
func underWay(s *model.Snapshot, reason model.Reason, stage model.Stage, ago time.Duration, nodes ...*model.Node) *model.Operation {
	op := model.Operation{ID: nodes[0].Claim + ".a", Reason: reason, Stage: stage, Since: s.Now.Add(-ago), Pools: []string{nodes[0].Pool}}
	for _, n := range nodes {
		n.Taints = append(n.Taints, corev1.Taint{Key: model.TaintDisrupted, Effect: corev1.TaintEffectNoSchedule})
		op.Nodes, op.Price = append(op.Nodes, n.Claim), op.Price+n.Price
		op.Pods, op.Left = op.Pods+len(n.Pods), op.Left+len(n.Pods)
	}
	h := &s.Memory.Disruption
	h.Operations = append(h.Operations, op)
	return &h.Operations[len(h.Operations)-1]
}

func outcomes(plan model.DisruptionPlan) (lines []string) {
	for _, r := range plan.Reports {
		lines = append(lines, fmt.Sprint(r.Event, " ", r.Operation.Reason))
	}
	return lines
}

func TestASlowOperationIsNotOfferedAgainWhatWasRefusedToIt(t *testing.T) {
	s := drifted(1, "1")
	s.Pools[0] = plantest.Cluster(plantest.Pool("default").Types("c6a.xlarge", "m6a.xlarge")).Pools[0]
	s.Pools[0].Hash = "new"
	underWay(s, model.NodeDrifted, model.StageWaiting, 10*time.Minute, s.Nodes[0]).Launched = 1
	refused := []model.Cooldown{{InstanceType: "c6a.xlarge", Until: s.Now.Add(-time.Minute)}}
	s.Memory = s.Memory.Cooled(refused, s.Now.Add(-4*time.Minute)).Cooled([]model.Cooldown{{Subnet: "other", Until: s.Now.Add(time.Minute)}}, s.Now)
	if launches := disruption.Step(s).Launches; len(launches) != 1 || launches[0].Choices[0].Type.Name != "m6a.xlarge" {
		t.Errorf("the launches are %+v", launches)
	}
}

func TestAnOperationForBalanceDoesNotFallBackToItsOwnZone(t *testing.T) {
	s := fullNodes(1)
	underWay(s, model.NodeUnbalanced, model.StageWaiting, time.Minute, s.Nodes[0]).Launched = 1
	for _, zone := range []string{plantest.ZoneB, plantest.ZoneC} {
		s.Memory.Cooldowns = append(s.Memory.Cooldowns, model.Cooldown{Zone: zone, Until: s.Now.Add(time.Minute)})
	}
	if got := outcomes(disruption.Step(s)); !slices.Equal(got, []string{"called-off Unbalanced"}) {
		t.Errorf("got %v", got)
	}
}

// stuckOnAPDB returns a drift operation whose second pod waits for the first one's successor to start.
func stuckOnAPDB(budget string, waited time.Duration) *model.Snapshot {
	s := drifted(2, budget)
	s.Nodes[1].Origin.PoolHash, s.Nodes[1].Pods[0].Ready = "new", false
	s.PDBs = []*model.PDB{{Namespace: "default", Name: "web", Selector: plantest.App("web").Labels}}
	op := underWay(s, model.NodeDrifted, model.StageEvicting, waited, s.Nodes[0])
	op.Evicted = 1
	spare := plantest.Node(s, "spare", "c6a.xlarge", plantest.ZoneA)
	spare.Operation, s.Nodes = op.ID, append(s.Nodes, spare)
	return s
}

func addNodes(s *model.Snapshot, count int, cpu string) []*model.Node {
	other := plantest.Workload("other").CPU(cpu)
	for i := range count {
		s.Nodes = append(s.Nodes, plantest.Node(s, fmt.Sprint("other-", i), "c6a.xlarge", plantest.ZoneA, other.Pods(1)...))
	}
	return s.Nodes[len(s.Nodes)-count:]
}

func TestAStuckOperationHoldsUpNoOtherReason(t *testing.T) {
	sparse := func(s *model.Snapshot) { addNodes(s, 2, "1500m") }
	expiring := func(s *model.Snapshot) {
		n := addNodes(s, 1, "3")[0]
		n.Created, n.Expires = s.Now.Add(-55*time.Minute), s.Now.Add(5*time.Minute)
	}
	alsoDrifted := func(s *model.Snapshot) {
		n := addNodes(s, 1, "3")[0]
		n.InstanceID, n.Origin.PoolHash = "i-other", "old"
	}
	for name, c := range map[string]struct {
		budget string
		waited time.Duration
		change func(*model.Snapshot)
		want   []string
	}{
		"an operation that makes progress goes first": {"100%", time.Minute, sparse, nil},
		"consolidation":                      {"100%", 3 * time.Minute, sparse, []string{"started Underutilized"}},
		"expiry":                             {"100%", 3 * time.Minute, expiring, []string{"started Expiring"}},
		"expiry gets the last of the budget": {"1", 3 * time.Minute, expiring, []string{"called-off Drifted", "started Expiring", "started Unneeded"}},
		"consolidation gets it later":        {"1", 6 * time.Minute, sparse, []string{"called-off Drifted", "started Underutilized", "started Unneeded"}},
		"but not yet":                        {"1", 3 * time.Minute, sparse, nil},
		"nor without a move to make":         {"1", 6 * time.Minute, func(*model.Snapshot) {}, nil},
		"nor if the pool would be above its limits": {"1", 6 * time.Minute, func(s *model.Snapshot) {
			sparse(s)
			s.Pools[0].Limits = model.Resources{model.ResourceNodes: 4}
		}, nil},
		"the same reason waits": {"100%", 3 * time.Minute, alsoDrifted, nil},
	} {
		s := stuckOnAPDB(c.budget, c.waited)
		c.change(s)
		if got := outcomes(disruption.Step(s)); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestAnExpiringNodeIsTriedAgainBeforeItsEnd(t *testing.T) {
	s := fullNodes(1)
	n := s.Nodes[0]
	n.Created, n.Expires = s.Now.Add(-55*time.Minute), s.Now.Add(5*time.Minute)
	underWay(s, model.NodeExpiring, model.StageWaiting, time.Minute, n).Launched = 1
	s.Memory.Cooldowns = []model.Cooldown{{Until: s.Now.Add(time.Minute)}}
	s.Memory.Disruption.Backoffs = []model.Backoff{{Pool: "default", Reason: model.NodeExpiring, Failures: 9, Until: s.Now}}
	if backoff := disruption.Step(s).History.Backoffs[0]; backoff.Failures != 10 || !backoff.Until.Before(n.Expires) {
		t.Errorf("the backoff is %+v, and the node expires at %v", backoff, n.Expires)
	}
}

func TestNodesThatCannotBeReplacedLeaveOtherReasonsTheirSearch(t *testing.T) {
	s := drifted(200, "1")
	s.Nodes[0].Pods[0].Spec.NodeRules = []model.NodeRule{{Terms: []model.NodeTerm{{plantest.In("disk", "own")}}}}
	addNodes(s, 2, "1500m")
	if got := outcomes(disruption.Step(s)); !slices.Equal(got, []string{"started Underutilized"}) {
		t.Errorf("got %v", got)
	}
}

func barePod() *model.Pod {
	return plantest.Workload("notebook").With(func(s *model.PodSpec) { s.Owner = model.OwnerNone }).Pods(1)[0]
}

func TestABarePodThatArrivesStopsAllButReplacement(t *testing.T) {
	for reason, stops := range map[model.Reason]bool{
		model.NodeEmpty: true, model.NodeUnneeded: true, model.NodeUnderutilized: true, model.NodeUnbalanced: true,
		model.NodeDrifted: false, model.NodeExpiring: false,
	} {
		s := drifted(1, "1")
		n, pod := s.Nodes[0], barePod()
		pod.DeletionCost, n.Pods = -1<<31, []*model.Pod{pod}
		s.Nodes = append(s.Nodes, plantest.Node(s, "spare", "c6a.xlarge", plantest.ZoneA))
		underWay(s, reason, model.StageEvicting, time.Minute, n).Evicted = 1
		plan := disruption.Step(s)
		if kept := len(plan.Evictions)+len(plan.Removals) == 0; kept != stops || stops && keptFor(plan, model.NoController) != 1 {
			t.Errorf("%s: keeping the pod is %v; the holds are %+v", reason, kept, plan.Kept)
		}
	}
}

// evicting returns a drift operation that is about to evict the pods.
func evicting(pods ...*model.Pod) *model.Snapshot {
	s := drifted(1, "1")
	old := s.Nodes[0]
	old.Pods = plantest.Node(s, "", "c6a.xlarge", plantest.ZoneA, pods...).Pods
	spare := plantest.Node(s, "spare", "c6a.xlarge", plantest.ZoneA)
	spare.Operation, s.Nodes = underWay(s, model.NodeDrifted, model.StageWaiting, time.Minute, old).ID, append(s.Nodes, spare)
	return s
}

func TestWorkloadsOfOneNameKeepTheirOwnPace(t *testing.T) {
	stateful := plantest.Workload("db").With(func(s *model.PodSpec) { s.Workload, s.Owner = "default/web", model.OwnerStatefulSet })
	s := evicting(slices.Concat(plantest.Workload("web").Pods(4), stateful.Pods(4))...)
	d := disruption.Step(s)
	if len(d.Evictions) != 2 || d.Evictions[0].Pod.Spec == d.Evictions[1].Pod.Spec {
		t.Fatalf("want one pod of each, got %+v", d.Evictions)
	}
	if moves := disruption.Record(*d.History, d.Evictions).Moves; len(moves) != 2 {
		t.Errorf("the moves are %+v", moves)
	}
}

func TestOnlyEvictionsThatWereNotRefusedBeginAnOperation(t *testing.T) {
	for accepted, want := range [][]string{{"called-off Drifted"}, nil} {
		s := evicting(plantest.Workload("web").Pods(4)...)
		s.PDBs = []*model.PDB{{Namespace: "default", Name: "all", Selector: labels.Everything(), Allowed: 1}}
		d := disruption.Step(s)
		s.Memory.Disruption = disruption.Record(*d.History, d.Evictions[:accepted])
		if h := s.Memory.Disruption; h.Operations[0].Evicted != accepted || len(h.Moves) != accepted {
			t.Errorf("with %d accepted, the history is %+v", accepted, h)
		}
		// A node that is not ready uses the budget up, which stops only an operation that has not begun.
		s.Nodes[1].Operation = ""
		addNodes(s, 1, "3")[0].ReadySince = time.Time{}
		if got := outcomes(disruption.Step(s)); !slices.Equal(got, want) {
			t.Errorf("with %d accepted, got %v, want %v", accepted, got, want)
		}
	}
}
