package disruption_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/bill"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

var seeds = flag.Uint64("seeds", 2, "how many seeds each property is tried with")

func forEachSeed(t *testing.T, check func(t *testing.T, seed uint64, random *rand.Rand)) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { check(t, seed, rand.New(rand.NewPCG(seed, 4))) })
	}
}

func pick[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

// The witness checks budgets, PDBs, do-not-disrupt and the pace at every step.
func TestASteadyLoadConvergesAndNoPodMovesTwice(t *testing.T) {
	operations := 0
	forEachSeed(t, func(t *testing.T, seed uint64, random *rand.Rand) {
		all := services(seed, 30, seed%2 == 1)
		all[0].annotations = "karpenter.sh/do-not-disrupt: " + pick(random, `"true"`, "20m")
		steps := setBudgets(pick(random, `{nodes: "1"}`, "{nodes: 20%}", "{nodes: 100%}", `{nodes: 50%}, {nodes: "0", schedule: "*/20 * * * *", duration: 10m}`))
		steps += all[1].guard(pick(random, "0", "1"))
		for _, s := range all[2:10] {
			steps += s.guard(pick(random, "1", "2", "25%"))
		}
		w := simulate(t, compose(t, fmt.Sprintf(`version: 1
seed: %d
manifests: [cluster.yaml]
pools: {maxVCPUs: %d, consolidateAfter: %s}
controller: {env: {SUBNET_REFRESH_INTERVAL: 20m}}
nodes: {bootTime: 45s, podStartTime: 5s, podStopTime: %s}
timeline:
%s  - wait: {for: 6h}
expect: {pending: 0, lostPods: 0, steeredPods: 0, mostEvictionsOfOnePod: {max: 1}, noTaints: true, noLeaks: true}
`, seed, pick(random, 8, 16, 32), pick(random, "0s", "30s", "5m"), pick(random, "0s", "10s"), steps+growAndHalve(all))), planner.Disrupt)
		w.expectationsMet()
		operations += len(w.settledCosts)

		costs := append(slices.Clip(w.settledCosts), bill.Of(w.last, w.last.Nodes, nil).Total)
		for i := 1; i < len(costs); i++ {
			if costs[i] > costs[i-1]+1e-9 {
				t.Errorf("the settled cost rose: %v", costs)
			}
		}
		w.wantConverged()
	})
	if operations == 0 {
		t.Error("nothing was ever consolidated")
	}
}

// wantConverged fails the test if the planner would do more a day after the run, when every wait is over.
func (w *witness) wantConverged() {
	w.t.Helper()
	tomorrow := *w.last
	tomorrow.Now, tomorrow.Memory.Disruption.Target.NextSearch = tomorrow.Now.Add(25*time.Hour), time.Time{}
	if plan := planner.Disrupt(&tomorrow); len(plan.Launches)+len(plan.Removals)+len(plan.Reports)+len(plan.SoftTaint) > 0 {
		w.t.Errorf("with every wait over there is more to do: %+v", plan.Reports)
	}
}

// changeLoad returns the steps that scale three services at random, to between half and all of their size.
func changeLoad(random *rand.Rand, all []service) (steps string) {
	for range 3 {
		s := pick(random, all...)
		steps += s.scale(s.replicas - random.IntN(s.replicas/2+1))
	}
	return steps
}

// changePrices returns the steps that put each zone's spot prices within 3% of their usual level.
func changePrices(random *rand.Rand) (steps string) {
	for _, zone := range scenario.Zones[:3] {
		steps += fmt.Sprintf("  - price: {zone: %s, factor: %v}\n", zone, pick(random, 0.97, 1, 1.03))
	}
	return steps
}

// While the load changes, consolidation cannot tell a change of price from one of
// load, and a pod may move more than once. Both must end when the load stops changing.
func TestAfterAChangingLoadNoPodMovesAlthoughSpotPricesStillWobble(t *testing.T) {
	forEachSeed(t, func(t *testing.T, seed uint64, random *rand.Rand) {
		all := services(seed, 20, seed%2 == 1)
		var changing, steady string
		for range 8 {
			changing += changeLoad(random, all) + changePrices(random) + "  - wait: {for: 15m}\n"
		}
		for range 3 {
			steady += changePrices(random) + "  - wait: {for: 35m}\n"
		}
		w := simulate(t, compose(t, fmt.Sprintf(spotCluster+`%s%s  - wait: {for: 5h}
  - expect: {evictions: {min: 1}, lostPods: 0, mostEvictionsOfOnePod: {max: 4}}
  - measure: true
%sexpect: {pending: 0, evictions: 0, launches: 0, noTaints: true, noLeaks: true}
`, seed, growAndHalve(all), changing, steady)), planner.Disrupt)
		w.expectationsMet()
		w.wantConverged()
	})
}

// spotCluster starts a scenario in which spot may replace spot. It takes the seed.
const spotCluster = `version: 1
seed: %d
manifests: [cluster.yaml]
pools: {maxVCPUs: 16, capacityTypes: [spot]}
controller: {env: {FEATURE_GATES: SpotToSpotConsolidation=true, SUBNET_REFRESH_INTERVAL: 20m}}
timeline:
`

func TestSpotPricesThatWobbleMoveNoPodOfASteadyLoad(t *testing.T) {
	forEachSeed(t, func(t *testing.T, seed uint64, random *rand.Rand) {
		var wobble string
		for range 4 {
			wobble += changePrices(random) + "  - wait: {for: 35m}\n"
		}
		simulate(t, compose(t, fmt.Sprintf(spotCluster+`%s  - wait: {for: 3h30m}
  - expect: {removals: {min: 1}}
  - measure: true
%sexpect: {evictions: 0, launches: 0}
`, seed, growAndHalve(services(seed, 30, seed%2 == 1)), wobble)), planner.Disrupt).expectationsMet()
	})
}

func TestTheOrderOfObjectsChangesNoStep(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	decisions := func(plan model.DisruptionPlan) (lines []string) {
		for _, e := range plan.Evictions {
			lines = append(lines, "evict "+e.Pod.Name)
		}
		for _, l := range plan.Launches {
			lines = append(lines, "launch "+l.Choices[0].Type.Name+" in "+l.Zone)
		}
		for _, h := range plan.Kept {
			lines = append(lines, h.Node.Claim+": "+h.Cause.Message())
		}
		return append(lines, fmt.Sprint(plan.History))
	}
	text := "version: 1\nmanifests: [cluster.yaml]\npools: {maxVCPUs: 16}\ntimeline:\n" + growAndHalve(services(1, 20, true)) + "  - wait: {for: 30m}\nexpect: {evictions: {min: 1}}"
	simulate(t, compose(t, text), func(s *model.Snapshot) model.DisruptionPlan {
		plan := planner.Disrupt(s)
		if diff := cmp.Diff(decisions(plan), decisions(planner.Disrupt(shuffled(s, random)))); diff != "" {
			t.Fatalf("at %v (-first +shuffled):\n%s", s.Now, diff)
		}
		return plan
	}).expectationsMet()
}

func shuffled(s *model.Snapshot, random *rand.Rand) *model.Snapshot {
	other := *s
	other.Nodes, other.Pending = mix(s.Nodes, random), mix(s.Pending, random)
	for i, n := range other.Nodes {
		node := *n
		node.Pods, other.Nodes[i] = mix(n.Pods, random), &node
	}
	return &other
}

func mix[T any](values []T, random *rand.Rand) []T {
	mixed := make([]T, len(values))
	for i, j := range random.Perm(len(values)) {
		mixed[i] = values[j]
	}
	return mixed
}
