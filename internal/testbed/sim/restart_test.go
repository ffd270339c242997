package sim_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim"
)

// A cool-down is saved within a minute, or when the process is told to stop.
func TestARestartLosesWhatWasNotSaved(t *testing.T) {
	for restart, remembered := range map[string]bool{
		"{restart: {}}":                           true,
		"{restart: {kill: true}}":                 false,
		"{after: 1m, restart: {kill: true}}":      true,
		"{restart: {program: apiserver}}":         true,
		"{stopController: {kill: true}, for: 1s}": false,
	} {
		s := loadText(t, oneTeam+`timeline:
  - shortage: {zones: [us-east-1a]}
  - apply: [{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {nodeSelector: {topology.kubernetes.io/zone: us-east-1a}, containers: [{name: a}]}}]
  - expect: {within: 10s, events: [{reason: InsufficientCapacityError}]}
  - delete: {kind: Pod, name: a}
  - recover: true
  - `+restart+`
  - wait: {for: 20s}
`+team(0, 1, 100)+"expect: {within: 1m, running: 1}")
		var last model.Memory
		meet(t, s, sim.Options{Planner: planner.Entrypoints{Provision: func(s *model.Snapshot) model.ProvisionPlan {
			last = s.Memory
			return planner.Provision(s)
		}}})
		if got := slices.ContainsFunc(last.Cooldowns, func(c model.Cooldown) bool { return c.Zone == "us-east-1a" }); got != remembered {
			t.Errorf("%s: the shortage is remembered: %t", restart, got)
		}
	}
}

// Whenever the process dies, the next one finishes its launches, its operation and its drains.
func TestAKillAtAnyMomentLeaksNothingAndRepeats(t *testing.T) {
	for second := 0; second < 60; second += 7 {
		s := loadText(t, oneTeam+`pools: {maxVCPUs: 8, consolidateAfter: 0s}
controller: {cacheLag: 1500ms}
timeline:
`+team(0, 12, 1500)+fmt.Sprintf(`  - {after: %[1]dms, restart: {kill: true}}
  - wait: {until: running}
  - scale: {name: team-0, replicas: 5}
  - {after: %[2]ds, restart: {kill: true}}
  - wait: {for: 45m}
expect: {running: 5, lostPods: 0, costPerHour: {max: 0.5}, removals: {min: 1}, noLeaks: true, noTaints: true}`, 2000+150*second, second))
		if diff := cmp.Diff(meet(t, s, sim.Options{}), meet(t, s, sim.Options{})); diff != "" {
			t.Errorf("killed after %d s, two runs differ (-first +second):\n%s", second, diff)
		}
	}
}
