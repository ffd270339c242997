package planner_test

import (
	"strings"
	"testing"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

func TestNoNodeIsBoughtForAClaimThatADrainCannotFree(t *testing.T) {
	for name, c := range map[string]struct {
		allowed   int
		protected bool
		deadline  time.Duration
		says      string
	}{
		"a PDB waits for the successor": {says: "a PDB allows no eviction"},
		"do-not-disrupt":                {allowed: 1, protected: true, says: "do-not-disrupt"},
		"the PDB lets the holder go":    {allowed: 1},
		"the drain has a deadline":      {deadline: time.Minute},
	} {
		pods := plantest.Workload("shared").CPU("1").Shares("model", oneGPU).Pods(2)
		s := withDrivers([]string{"g4dn.xlarge"}, pods[1:])
		s.PDBs = []*model.PDB{{Namespace: "default", Name: "b", Selector: plantest.App("shared").Labels, Allowed: c.allowed}}
		n := gpuNode(s, "n", "g4dn.xlarge", pods[0])
		n.Deleted, n.Pods[0].Ready, n.Pods[0].DoNotDisrupt.Set = s.Now, true, c.protected
		if c.deadline > 0 {
			n.Deadline = s.Now.Add(c.deadline)
		}
		plan := planner.Provision(s)
		switch {
		case c.says == "" && (len(plan.Launches) != 1 || len(plan.Unschedulable) > 0):
			t.Errorf("%s: launched %v and left %v", name, launchedTypes(plan), plan.Unschedulable)
		case c.says != "" && (len(plan.Launches) > 0 || len(plan.Unschedulable) != 1 || !strings.Contains(plan.Unschedulable[0].Cause.Message(), c.says)):
			t.Errorf("%s: launched %v and left %v", name, launchedTypes(plan), plan.Unschedulable)
		}
	}
}
