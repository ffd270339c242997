package disruption_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
)

var deploymentSize = regexp.MustCompile(`kind: Deployment\nmetadata: \{name: ([\w-]+).*\nspec:\n  replicas: (\d+)`)

// halveExample returns the steps that run an example workload, and then half of each of its Deployments.
func halveExample(t testing.TB, workload string) string {
	var steps strings.Builder
	steps.WriteString("  - apply: [" + workload + "]\n  - wait: {until: running}\n  - wait: {for: 5m}\n  - measure: true\n")
	for i, match := range deploymentSize.FindAllStringSubmatch(string(read(t, filepath.Join(workloads, workload))), -1) {
		replicas, _ := strconv.Atoi(match[2])
		fmt.Fprintf(&steps, "  - scale: {name: %s, replicas: %d}\n", match[1], (replicas+i%2)/2)
	}
	return steps.String()
}

// settledOverBound returns what a fleet costs an hour after the steps, as a multiple of its bound.
func settledOverBound(t *testing.T, seed uint64, steps string, maxVCPUs int, budget string, decide decider) float64 {
	t.Helper()
	w := simulate(t, compose(t, fmt.Sprintf(`version: 1
seed: %d
manifests: [cluster.yaml]
pools: {maxVCPUs: %d}
timeline:
%s  - wait: {for: 1h}
expect: {pending: 0, mostEvictionsOfOnePod: {max: 1}, noTaints: true, noLeaks: true}
`, seed+1, maxVCPUs, setBudgets("{nodes: "+budget+"}")+steps)), decide)
	w.expectationsMet()
	ratio := w.result.CostPerHour / planner.LowerBound(w.last)
	t.Logf("%.3f times the bound, after %d evictions of %d pods", ratio, w.result.Evictions, w.result.Running)
	return ratio
}

func TestAFleetSettlesNearItsBoundAfterScalingDownToHalf(t *testing.T) {
	const most = 1.10
	check := func(t *testing.T, seed uint64, steps string, maxVCPUs int, budget string) {
		if ratio := settledOverBound(t, seed, steps, maxVCPUs, budget, planner.Disrupt); ratio > most {
			t.Errorf("the fleet costs %.3f times its bound, want at most %.2f", ratio, most)
		}
	}
	for _, workload := range []string{"web.yaml", "spread.yaml"} {
		t.Run(workload, func(t *testing.T) {
			forEachSeed(t, func(t *testing.T, seed uint64, _ *rand.Rand) { check(t, seed, halveExample(t, workload), 32, "50%") })
		})
	}
	forEachSeed(t, func(t *testing.T, seed uint64, random *rand.Rand) {
		check(t, seed, growAndHalve(services(seed, 60, seed%2 == 1)), pick(random, 0, 16, 32, 32), pick(random, "10%", "50%", "50%", "100%"))
	})
	if ratio := settledOverBound(t, 0, halveExample(t, "web.yaml"), 32, "50%", neverConsolidates); ratio <= most {
		t.Errorf("a planner that never consolidates reaches %.3f times the bound", ratio)
	}
}

// Karpenter v1.14.1's figures in one run of the churn script, on a real control plane.
const peerEvictions, peerMeanCost = 173, 18.67

func TestChurnCostsAThirdOfThePeersEvictionsAndNoMoreMoney(t *testing.T) {
	misses := func(decide decider) (missed []string) {
		s := example(t, "churn")
		s.Timeline = append(s.Timeline, compose(t, "version: 1\ntimeline: [report: settled, wait: {for: 2h}]").Timeline...)
		w := simulate(t, s, decide)
		w.expectationsMet()
		reports := w.result.Reports
		mean, evictions := reports[len(reports)-2].MeanCostPerHour, reports[len(reports)-1].Evictions
		rested := w.result.CostPerHour / planner.LowerBound(w.last)
		t.Logf("%d evictions, $%.2f/h on average, and %.3f times the bound once every pod has rested", evictions, mean, rested)
		for figure, over := range map[string]bool{
			"evictions": evictions > peerEvictions/3, "mean cost": mean > peerMeanCost, "final cost": rested > 1.10,
		} {
			if over {
				missed = append(missed, figure)
			}
		}
		return missed
	}
	if missed := misses(planner.Disrupt); len(missed) > 0 {
		t.Errorf("too high: %v", missed)
	}
	if len(misses(neverConsolidates)) == 0 {
		t.Error("a planner that never consolidates passes too")
	}
}
