package sim_test

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim"
)

const cheapZone = "us-east-1a"

var wideGapDays = flag.Int("wide-gap-days", 2, "how many days the tests of wide price gaps simulate")

// days runs the shared pool. Twice a day some teams scale, and later each zone's
// prices move by up to drift. The cheap zone is gap cheaper besides.
func days(t *testing.T, count int, mode string, gap, drift float64) *record.Result {
	const teams, roundsPerDay = 24, 2
	random := rand.New(rand.NewPCG(1, 1))
	var text strings.Builder
	text.WriteString(strings.Replace(oneTeam, "]", ", $HERE/testdata/shared-pool.yaml]", 1))
	fmt.Fprintf(&text, `pools: {annotations: {dovetail.sh/zone-balance: %q}}
controller: {env: {FEATURE_GATES: SpotToSpotConsolidation=true, SUBNET_REFRESH_INTERVAL: 6h}}
nodes: {bootTime: 45s, agentTime: 15s}
spotPriceFactors: {%s: %v}
timeline:
`, mode, cheapZone, (1-drift)*(1-gap))
	for i := range teams {
		text.WriteString(team(i, 4, podSizes[i%len(podSizes)]))
		if i%4 == 3 {
			text.WriteString("  - wait: {for: 5m}\n")
		}
	}
	for range count * roundsPerDay {
		text.WriteString("  - {after: 6h, report: scaled}\n")
		for _, zone := range scenario.Zones[:3] {
			fmt.Fprintf(&text, "  - price: {zone: %s, factor: %.3f}\n", zone, (1-drift+drift*random.Float64())*(1-map[string]float64{cheapZone: gap}[zone]))
		}
		text.WriteString("  - {after: 6h, report: repriced}\n")
		for range 4 {
			fmt.Fprintf(&text, "  - scale: {name: team-%d, replicas: %d}\n", random.IntN(teams), 2+random.IntN(6))
		}
	}
	text.WriteString("  - wait: {for: 6h}\nexpect: {pending: 0, lostPods: 0, noLeaks: true, noTaints: true}")
	result := meet(t, loadText(t, text.String()), sim.Options{})
	// New prices can make the packer try another type, and so find a large saving that it had missed.
	repriced := 0
	for pair := range slices.Chunk(result.Reports, 2) {
		repriced += pair[1].Evictions - pair[0].Evictions
	}
	if repriced > teams/4 {
		t.Errorf("changes of prices alone moved %d pods", repriced)
	}
	return result
}

func TestZonesStayEvenThroughAWeekOfScalingAndDriftingPrices(t *testing.T) {
	for _, c := range []struct {
		days int
		mode string
		gap  float64
		// lapses is how many reports may have over 40% in a zone. Preferred takes a saving that
		// exceeds its tolerance, and in this pool one small node moves a share by 3 points.
		lapses int
	}{{7, "Preferred", 0, 2}, {*wideGapDays, "Required", 0.2, 0}, {*wideGapDays, "Required", 0.4, 0}} {
		t.Run(fmt.Sprint(c.mode, "/", c.gap), func(t *testing.T) {
			result, largest := days(t, c.days, c.mode, c.gap, 0.03), 0.0
			for _, r := range result.Reports {
				share := slices.Max(slices.Collect(maps.Values(r.ZoneShares)))
				if largest = max(largest, share); share <= 0.4 {
					continue
				}
				if c.lapses--; c.lapses < 0 || share > 0.43 {
					t.Errorf("after %.0f h the vCPUs are shared as %v", r.Seconds/3600, r.ZoneShares)
				}
			}
			t.Logf("at most %.1f%% in one zone; %d evictions", 100*largest, result.Evictions)
		})
	}
}

func TestPreferredBalanceKeepsToItsPremium(t *testing.T) {
	for _, gap := range []float64{0.2, 0.4} {
		t.Run(fmt.Sprint(gap), func(t *testing.T) {
			highest := 0.0
			// Prices stand still, since a premium is judged when it is paid.
			for _, r := range days(t, *wideGapDays, "Preferred", gap, 0).Reports {
				inCheapZone := 0.0
				for _, e := range r.Fleet {
					if inCheapZone += e.CostPerHour; e.Zone != cheapZone {
						inCheapZone -= gap * e.CostPerHour
					}
				}
				highest = max(highest, r.CostPerHour/inCheapZone-1)
			}
			t.Logf("a premium of at most %.1f%%", 100*highest)
			// The tolerance is 5%. A pool that loses a node in the cheap zone afterwards ends a little above it.
			if highest > 0.055 || highest == 0 {
				t.Errorf("the pool paid %.1f%% more than in the cheap zone alone, want some and at most 5.5%%", 100*highest)
			}
		})
	}
}
