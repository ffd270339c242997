package sim_test

import (
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim"
)

// The types have unlike proportions, so a full node of any one has no alternative.
func TestReplacementsKeepMinValues(t *testing.T) {
	s := loadText(t, oneTeam+"timeline:\n"+team(0, 12, 500)+`  - wait: {until: running}
  - measure: true
  - patch: {kind: NodePool, merge: {spec: {template: {spec: {requirements: [
      {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]},
      {key: node.kubernetes.io/instance-type, operator: In, values: [c5.xlarge, r5.large, c5.4xlarge, r5.2xlarge], minValues: 2}]}}}}}
  - {after: 1h, expect: {running: 12, instanceTypes: [c5.*, r5.*]}}
  - scale: {name: team-0, replicas: 40}
  - wait: {for: 1h}
  - scale: {name: team-0, replicas: 7}
  - wait: {for: 3h}
expect: {running: 7}`)
	replacements := 0
	check := func(launches []model.Launch) {
		for _, l := range launches {
			if len(l.Choices) < 2 {
				t.Errorf("a launch lists only %s", l.Choices[0].Type.Name)
			}
		}
	}
	meet(t, s, sim.Options{Planner: planner.Entrypoints{Provision: func(s *model.Snapshot) model.ProvisionPlan {
		plan := planner.Provision(s)
		check(plan.Launches)
		return plan
	}, Disrupt: func(s *model.Snapshot) model.DisruptionPlan {
		plan := planner.Disrupt(s)
		check(plan.Launches)
		replacements += len(plan.Launches)
		return plan
	}}})
	if replacements < 2 {
		t.Errorf("only %d replacements were launched", replacements)
	}
}
