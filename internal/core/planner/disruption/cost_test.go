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
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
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

// settledOverBound returns what a fleet costs once it has come to rest after the steps, as a multiple of its bound.
func settledOverBound(t *testing.T, seed uint64, steps string, maxVCPUs int, budget string, decide decider) float64 {
	t.Helper()
	w := simulate(t, compose(t, fmt.Sprintf(`version: 1
seed: %d
manifests: [cluster.yaml]
pools: {maxVCPUs: %d}
timeline:
%s  - wait: {for: 4h}
expect: {pending: 0, mostEvictionsOfOnePod: {max: 1}, noTaints: true, noLeaks: true}
`, seed+1, maxVCPUs, setBudgets("{nodes: "+budget+"}")+steps)), decide)
	w.expectationsMet()
	ratio := w.result.CostPerHour / planner.LowerBound(w.last)
	t.Logf("%.3f times the bound, after %d evictions of %d pods", ratio, w.result.Evictions, w.result.Running)
	return ratio
}

func TestAWorkloadThatArrivesAtOnceRunsNearItsBoundWithNoEviction(t *testing.T) {
	for _, c := range []struct {
		workload string
		maxVCPUs int
	}{{"web.yaml", 0}, {"web.yaml", 32}, {"spread.yaml", 0}, {"spread.yaml", 32}, {"batch.yaml", 0}} {
		t.Run(fmt.Sprint(c.workload, c.maxVCPUs), func(t *testing.T) {
			steps := "  - apply: [" + c.workload + "]\n  - {after: 4h, expect: {evictions: 0}}\n"
			if ratio := settledOverBound(t, 0, steps, c.maxVCPUs, "10%", planner.Disrupt); ratio > 1.05 {
				t.Errorf("the fleet costs %.3f times its bound", ratio)
			}
		})
	}
}

// The limits hold for the ten seeds whose figures docs/benchmarks.md gives, and not just for the default two.
func TestAFleetSettlesNearItsBoundAfterScalingDownToHalf(t *testing.T) {
	const mostInOneRun, mostOnAverage = 1.20, 1.10
	var sum, runs float64
	check := func(t *testing.T, seed uint64, steps string, maxVCPUs int, budget string) {
		ratio := settledOverBound(t, seed, steps, maxVCPUs, budget, planner.Disrupt)
		if sum, runs = sum+ratio, runs+1; ratio > mostInOneRun {
			t.Errorf("the fleet costs %.3f times its bound, want at most %.2f", ratio, mostInOneRun)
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
	if t.Logf("%.3f times the bound on average", sum/runs); sum/runs > mostOnAverage {
		t.Errorf("want an average of at most %.2f", mostOnAverage)
	}
	if ratio := settledOverBound(t, 0, halveExample(t, "web.yaml"), 32, "50%", neverConsolidates); ratio <= mostInOneRun {
		t.Errorf("a planner that never consolidates reaches %.3f times the bound", ratio)
	}
}

// The example churn scales four Deployments and drains a node within five minutes.
// The test then waits an hour, so that it also counts the evictions that were put off.
func TestAfterChurnAFleetSettlesNearItsBoundHavingEvictedAThirdOfItsPodsAtMost(t *testing.T) {
	const mostOverBound = 1.15
	run := func(t *testing.T, seed uint64, decide decider) (overBound float64, result *record.Result) {
		s := example(t, "churn")
		s.Seed = int64(seed) + 1
		s.Timeline = append(s.Timeline, compose(t, "version: 1\ntimeline: [wait: {for: 1h}]").Timeline...)
		w := simulate(t, s, decide)
		w.expectationsMet()
		overBound = w.result.CostPerHour / planner.LowerBound(w.last)
		t.Logf("%.3f times the bound, after %d evictions of %d pods", overBound, w.result.Evictions, w.result.Running)
		return overBound, w.result
	}
	forEachSeed(t, func(t *testing.T, seed uint64, _ *rand.Rand) {
		if overBound, result := run(t, seed, planner.Disrupt); overBound > mostOverBound || result.Evictions > result.Running/3 {
			t.Errorf("want at most %.2f times the bound and %d evictions", mostOverBound, result.Running/3)
		}
	})
	if overBound, _ := run(t, 0, neverConsolidates); overBound <= mostOverBound {
		t.Error("a planner that never consolidates passes too")
	}
}
