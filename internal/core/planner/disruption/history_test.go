package disruption_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/cost"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/disruption"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

func TestPodsThatComeAndGoDoNotRewriteTheHistory(t *testing.T) {
	s := fullNodes(2)
	for i := range 60 {
		// One of these lapses at every step.
		at := s.Now.Add(time.Duration(i)*10*time.Second - cost.MoveMemory)
		s.Memory.Disruption.Moves = append(s.Memory.Disruption.Moves, model.Relocation{Workload: fmt.Sprint("default/old-", i), Kind: model.OwnerJob, From: at, To: at})
	}
	writes := 0
	for i := range 60 {
		s.Nodes[0].Pods = append(s.Nodes[0].Pods[:1], plantest.Workload(fmt.Sprint("job-", i)).Pods(1)...)
		if h := disruption.Step(s).History; h != nil {
			s.Memory.Disruption, writes = *h, writes+1
		}
		s.Now = s.Now.Add(10 * time.Second)
	}
	if writes > 0 {
		t.Errorf("the history changed %d times, although no node is leaving", writes)
	}
}

func TestAnOperationNamesABoundedNumberOfNodes(t *testing.T) {
	s := drifted(3200, "100%")
	s.Nodes[0].Pods[0].Spec.Requests["cpu"] = 1
	for _, op := range disruption.Step(s).History.Operations {
		if len(op.Nodes) != 500 || len(op.RemoveLater) != 2500 {
			t.Errorf("the operation has %d nodes, and %d for later", len(op.Nodes), len(op.RemoveLater))
		}
	}
}

func TestMovesUnderWayAreBoundedToo(t *testing.T) {
	now := plantest.Cluster().Now
	var evictions []model.Eviction
	for i := range 3000 {
		move := model.Relocation{Workload: fmt.Sprint("default/app-", i), Kind: model.OwnerDeployment, Evicted: now, To: now.Add(time.Minute)}
		evictions = append(evictions, model.Eviction{Move: move})
	}
	if moves := len(disruption.Record(model.History{}, evictions).Moves); moves != 2500 {
		t.Errorf("%d moves are remembered", moves)
	}
}

func TestAReleasedHistoryStillHolds(t *testing.T) {
	for stored, want := range map[string]model.Reason{
		`{"moves":[{"workload":"default/web","from":%[1]q,"to":%[1]q,"milliCPU":2000,"demand":"2f8k1"}]}`: model.RecentlyMoved,
		`{"setbacks":[{"pool":"default","failures":3,"why":"","until":%[1]q}]}`:                           model.ReplacementStalled,
	} {
		s := sparseNodes(2)
		at := s.Now.Add(time.Minute)
		s.Nodes[0].Pods[0].Created, s.Nodes[1].Pods[0].Created = at, at
		if err := json.Unmarshal(fmt.Appendf(nil, stored, at.Format(time.RFC3339)), &s.Memory.Disruption); err != nil {
			t.Fatal(err)
		}
		if holds := disruption.Step(s).Kept; len(holds) != 2 || slices.ContainsFunc(holds, func(h model.KeptNode) bool { return h.Cause.Reason != want }) {
			t.Errorf("want %s, got %+v", want, holds)
		}
	}
}
