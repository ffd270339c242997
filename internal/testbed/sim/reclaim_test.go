package sim_test

import (
	"slices"
	"testing"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim"
)

const oneSpotPool = oneTeam + `pools: {capacityTypes: [spot], only: {node.kubernetes.io/instance-type: [c6a.xlarge], topology.kubernetes.io/zone: [us-east-1a]}}
timeline:
`

// keepingLast has a run leave its latest snapshot in last.
func keepingLast(last *model.Snapshot) sim.Options {
	return sim.Options{Planner: planner.Entrypoints{Disrupt: func(s *model.Snapshot) model.DisruptionPlan {
		*last = *s
		return planner.Disrupt(s)
	}}}
}

func wantAvoided(t *testing.T, m model.Memory, want time.Duration) {
	t.Helper()
	if r := m.Reclaims; len(r) != 1 || r[0].InstanceType != "c6a.xlarge" || r[0].Zone != "us-east-1a" || r[0].Until.Sub(r[0].Last) != want {
		t.Errorf("got %+v, want the one spot pool avoided for %v", r, want)
	}
}

func TestARebalanceRecommendationClosesItsNodeAndIsRemembered(t *testing.T) {
	s := loadText(t, oneSpotPool+team(0, 2, 500)+`  - {after: 5m, recommendRebalance: {count: 1}}
  - {after: 5m, restart: {kill: true}}
  - wait: {for: 5m}
expect: {nodes: 1, evictions: 0}`)
	var last model.Snapshot
	meet(t, s, keepingLast(&last))
	if n := last.Nodes[0]; !n.HasTaint(model.TaintClosed) || n.RebalanceRecommended.IsZero() {
		t.Errorf("the node was warned of at %v, and has the taints %v", n.RebalanceRecommended, n.Taints)
	}
	wantAvoided(t, last.Memory, time.Hour)
}

func TestTwoWavesOfInterruptionsDoubleTheWaitOnce(t *testing.T) {
	s := loadText(t, oneSpotPool+team(0, 3, 3000)+`  - wait: {until: running}
  - interrupt: {count: 3}
  - {after: 2h, restart: {kill: true}}
  - {after: 1m, interrupt: {count: 3}}
  - wait: {for: 10m}
expect: {running: 3}`)
	var last model.Snapshot
	meet(t, s, keepingLast(&last))
	wantAvoided(t, last.Memory, 2*time.Hour)
}

// EC2 picks the cheapest type that a launch lists, so the reclaimed pool must not be a fallback either.
func TestALargePoolAvoidsAReclaimedSpotPoolThatHasCapacityAgain(t *testing.T) {
	const back = 13 * 60
	result := meet(t, loadText(t, `version: 1
manifests: [$HERE/../../../examples/workloads/cluster.yaml, $HERE/testdata/manifests/app.yaml]
pools: {maxVCPUs: 8, capacityTypes: [spot]}
timeline:
  - scale: {name: app, replicas: 350}
  - {at: 10m, expect: {nodes: {min: 50, max: 60}, largestSpotPoolShare: {max: 0.2}}}
  - {reclaimSpotPool: {}, for: 3m}
  - {at: 20m, scale: {name: app, replicas: 420}}
  - {at: 65m, scale: {name: app, replicas: 490}}
  - {at: 75m, scale: {name: app, replicas: 560}}
expect: {within: 5m, running: 560, lostPods: 0, largestSpotPoolShare: {max: 0.2}}`), sim.Options{})
	var reclaimed record.Instance
	var launchedAt []float64
	for _, l := range result.Lifetimes {
		if l.Reason == "Interrupted" {
			reclaimed = l.Instance
		} else if l.Launched > back && l.Type == reclaimed.Type && l.Zone == reclaimed.Zone {
			launchedAt = append(launchedAt, l.Launched)
		}
	}
	if len(launchedAt) == 0 || slices.Min(launchedAt) < 70*60 {
		t.Errorf("%s in %s was launched again after %v seconds, want that only an hour after the notice", reclaimed.Type, reclaimed.Zone, launchedAt)
	}
}
