package planner_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

func spreadOverZones() []*model.Pod {
	return plantest.Workload("app").CPU("1").SpreadOver(plantest.Zone, 1).Pods(9)
}

// reserveAll carries out a plan's reservations, and returns how many nodes and pods it changed.
func reserveAll(s *model.Snapshot) (nodes, pods int) {
	for _, r := range planner.Provision(s).Reservations {
		if r.Node.ReservedSince.IsZero() {
			r.Node.ReservedSince, nodes = s.Now, nodes+1
		}
		for _, p := range r.Tolerate {
			p.ReservedOn, pods = r.Node.Claim, pods+1
		}
	}
	return nodes, pods
}

func wantReserved(t *testing.T, s *model.Snapshot, nodes, pods int) {
	t.Helper()
	if gotNodes, gotPods := reserveAll(s); gotNodes != nodes || gotPods != pods {
		t.Errorf("%d nodes and %d pods are changed, want %d and %d", gotNodes, gotPods, nodes, pods)
	}
}

func bindReserved(s *model.Snapshot, n *model.Node) {
	s.Pending = slices.DeleteFunc(s.Pending, func(p *model.Pod) bool {
		if p.ReservedOn == n.Claim {
			n.Pods = append(n.Pods, p)
		}
		return p.ReservedOn == n.Claim
	})
}

func TestNodesStayReservedUntilThePodsThatMustSpreadAreBound(t *testing.T) {
	s := taintedFleet(t, spreadOverZones())
	wantOpenings(t, s, 0, 0)
	wantReserved(t, s, 3, 9)
	wantReserved(t, s, 0, 0)

	var zones []string
	for _, p := range s.Pending {
		zones = append(zones, s.Nodes[slices.IndexFunc(s.Nodes, func(n *model.Node) bool { return n.Claim == p.ReservedOn })].Zone())
	}
	if diff := cmp.Diff(slices.Repeat(zones[:3], 3), zones); diff != "" {
		t.Errorf("pods do not take turns by zone (-want +got):\n%s", diff)
	}

	bindReserved(s, s.Nodes[0])
	wantOpenings(t, s, 0, 0)
	wantReserved(t, s, 0, 0)
	bindReserved(s, s.Nodes[1])
	bindReserved(s, s.Nodes[2])
	wantOpenings(t, s, 3, 0)
}

func TestAReservationGoesOnWhereACrashLeftIt(t *testing.T) {
	s := taintedFleet(t, spreadOverZones())
	s.Pending[8].ReservedOn, s.Pending[7].ReservedOn, s.Pending[6].ReservedOn = s.Nodes[0].Claim, s.Nodes[0].Claim, "gone"
	wantReserved(t, s, 3, 7)
}

func TestReservedNodesWaitForASlowSiblingButNotForPodsThatDoNotBind(t *testing.T) {
	s := taintedFleet(t, spreadOverZones())
	slow := s.Nodes[2]
	slow.ReadySince = time.Time{}
	wantReserved(t, s, 2, 6)
	s.Now = s.Now.Add(2 * time.Minute)
	wantOpenings(t, s, 0, 0)

	slow.ReadySince = s.Now
	wantOpenings(t, s, 0, 0)
	wantReserved(t, s, 1, 3)
	requeueAt := planner.Provision(s).RequeueAt
	if waited := requeueAt.Sub(s.Now); waited != 30*time.Second {
		t.Errorf("the nodes wait %s more", waited)
	}
	// More nominees than the skew allows would keep each other off a node.
	s.Now = requeueAt
	wantOpenings(t, s, 3, 3)
}

func TestPodsThatMustSpreadStayEvenWhenSomeAreDeletedDuringTheBoot(t *testing.T) {
	for _, key := range []string{plantest.Zone, plantest.Hostname} {
		s := taintedFleet(t, plantest.Workload("app").CPU("1").SpreadOver(key, 1).Pods(9))
		s.Pending = s.Pending[:6]
		var got []int
		for _, r := range planner.Provision(s).Reservations {
			got = append(got, len(r.Tolerate))
		}
		if diff := cmp.Diff([]int{2, 2, 2}, got); diff != "" {
			t.Errorf("over %s, pods for each node (-want +got):\n%s", key, diff)
		}
	}
}
