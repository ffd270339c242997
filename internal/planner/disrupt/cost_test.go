package disrupt_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/dovetail-autoscaler/dovetail/examples"
	"github.com/dovetail-autoscaler/dovetail/internal/planner"
)

var deploymentSize = regexp.MustCompile(`kind: Deployment\nmetadata: \{name: ([\w-]+).*\nspec:\n  replicas: (\d+)`)

// halve returns a scenario that runs an example workload, and then half of each of its Deployments.
func halve(t testing.TB, workload string, maxVCPUs int, budget string) string {
	var steps strings.Builder
	for i, match := range deploymentSize.FindAllStringSubmatch(string(read(t, filepath.Join(workloads, workload))), -1) {
		replicas, _ := strconv.Atoi(match[2])
		fmt.Fprintf(&steps, "  - scale: {name: %s, replicas: %d}\n", match[1], (replicas+i%2)/2)
	}
	return fmt.Sprintf(`version: 1
manifests: [cluster.yaml, %s]
pools: {maxVCPUs: %d}
timeline:
  - patch: {kind: NodePool, name: default, merge: {spec: {disruption: {budgets: [{nodes: %q}]}}}}
  - wait: {until: running}
  - wait: {for: 5m}
  - measure: true
%s  - wait: {for: 25m}
expect: {pending: 0, mostEvictionsOfOnePod: {max: 1}, noTaints: true, noLeaks: true}
`, workload, maxVCPUs, budget, steps.String())
}

func TestAFleetSettlesNearItsBoundAfterScalingDownToHalf(t *testing.T) {
	const most = 1.10
	for _, workload := range []string{"web.yaml", "spread.yaml"} {
		for budget, maxVCPUs := range map[string]int{"50%": 32, "10%": 32, "100%": 0, "20%": 16} {
			t.Run(fmt.Sprint(workload, "/", budget), func(t *testing.T) {
				w := simulate(t, compose(t, halve(t, workload, maxVCPUs, budget)), planner.Decide)
				w.expectationsMet()
				ratio := w.result.CostPerHour / planner.Floor(w.last)
				t.Logf("%.3f times the bound, after %d evictions of %d pods", ratio, w.result.Evictions, w.result.Running)
				t.Log("FRESH", fresh(w)/planner.Floor(w.last), w.result.Instances)
				if ratio > most {
					t.Errorf("the fleet costs %.3f times its bound, want at most %.2f", ratio, most)
				}
			})
		}
	}
	t.Run("not without consolidation", func(t *testing.T) {
		w := simulate(t, compose(t, halve(t, "web.yaml", 32, "50%")), neverConsolidates)
		if ratio := w.result.CostPerHour / planner.Floor(w.last); ratio <= most {
			t.Errorf("a planner that never consolidates reaches %.3f times the bound", ratio)
		}
	})
}

// Karpenter v1.14.1's figures on the churn script, in the sandbox.
const peerEvictions, peerMeanCost, peerFinalCost = 173, 18.67, 16.22

func TestChurnCostsAThirdOfThePeersEvictionsAndNoMoreMoney(t *testing.T) {
	misses := func(decide decider) (missed []string) {
		s, err := examples.Load("churn")
		if err != nil {
			t.Fatal(err)
		}
		w := simulate(t, s, decide)
		w.expectationsMet()
		r := w.result
		mean := r.Reports[len(r.Reports)-1].MeanCostPerHour
		t.Logf("%d evictions; $%.2f/h on average, $%.2f/h at the end", r.Evictions, mean, r.CostPerHour)
		for figure, over := range map[string]bool{
			"evictions": r.Evictions > peerEvictions/3, "mean cost": mean > peerMeanCost, "final cost": r.CostPerHour > peerFinalCost,
		} {
			if over {
				missed = append(missed, figure)
			}
		}
		return missed
	}
	if missed := misses(planner.Decide); len(missed) > 0 {
		t.Errorf("too high: %v", missed)
	}
	if len(misses(neverConsolidates)) == 0 {
		t.Error("a planner that never consolidates passes too")
	}
}
