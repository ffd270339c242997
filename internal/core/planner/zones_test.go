package planner_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/zonebalance"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

// A growth is a spot fleet that has grown in batches, with zone B the cheapest.
type growth struct {
	zones zonebalance.Zones
	// prices holds what the nodes of each zone cost.
	prices  map[string]float64
	notices []model.Notice
}

func grow(t *testing.T, seed uint64, gap float64, policy model.ZoneBalance, cooldowns ...model.Cooldown) growth {
	t.Helper()
	const batches = 6
	pool := plantest.Pool("default").In("karpenter.k8s.aws/instance-family", "c6a", "m5a", "m6a", "r5a").Capped().Spot()
	s := plantest.Cluster(pool.ScalePrices(plantest.ZoneB, 1-gap).With(func(p *model.Pool) { p.Balance = policy }))
	s.Daemons, s.Memory.Cooldowns = plantest.Daemons(), cooldowns
	pods := plantest.Services(seed, 30, false)
	g := growth{zones: zonebalance.Zones{}, prices: map[string]float64{}}
	for batch := range slices.Chunk(pods, len(pods)/batches+1) {
		s.Pending = batch
		plan := provisionAll(t, s)
		g.notices = append(g.notices, plan.Notices...)
		s = plantest.Settled(s, plan)
	}
	for _, n := range s.Nodes {
		g.zones[n.Zone()] += n.Capacity[corev1.ResourceCPU] / 1000
		g.prices[n.Zone()] += n.Price
	}
	return g
}

func (g growth) wantAtMost(t *testing.T, most float64) {
	t.Helper()
	if zone, share := g.zones.Top(); share > most {
		t.Errorf("%s holds %.0f%% of %v, want at most %.0f%%", zone, 100*share, g.zones, 100*most)
	}
}

func TestASmallPriceGapDoesNotPullAPoolIntoOneZone(t *testing.T) {
	for seed := range uint64(6) {
		g := grow(t, seed, 0.03, model.DefaultZoneBalance)
		g.wantAtMost(t, 0.4)
		if len(g.notices) > 0 {
			t.Errorf("seed %d: unexpected notice: %s", seed, g.notices[0].Cause.Message())
		}
	}
}

func TestWidePriceGaps(t *testing.T) {
	for _, gap := range []float64{0.2, 0.4} {
		grow(t, 1, gap, model.ZoneBalance{Mode: model.BalanceRequired}).wantAtMost(t, 0.4)

		off := grow(t, 1, gap, model.ZoneBalance{Mode: model.BalanceOff})
		if len(off.zones) != 1 {
			t.Errorf("gap %.1f: with balance off the zones are %v, want only the cheapest", gap, off.zones)
		}

		preferred := grow(t, 1, gap, model.DefaultZoneBalance)
		dearer := preferred.prices[plantest.ZoneA] + preferred.prices[plantest.ZoneC]
		premium := dearer * gap / (dearer*(1-gap) + preferred.prices[plantest.ZoneB])
		if premium < 0.02 || premium > 0.05 {
			t.Errorf("gap %.1f: Preferred pays %.1f%% for %v, want most of 5%%", gap, 100*premium, preferred.zones)
		}
		if len(preferred.notices) == 0 || !strings.Contains(preferred.notices[0].Cause.Message(), "tolerance of 5%") {
			t.Errorf("gap %.1f: the notices are %v, want one that says the tolerance is not enough", gap, preferred.notices)
		}
	}
}

func TestRequiredBalancePassesOverAZoneThatCannotLaunch(t *testing.T) {
	dead := model.Cooldown{Zone: plantest.ZoneC, Code: "InsufficientInstanceCapacity", Until: plantest.Now.Add(24 * time.Hour)}
	g := grow(t, 1, 0.2, model.ZoneBalance{Mode: model.BalanceRequired}, dead)
	g.wantAtMost(t, 0.6)
	if g.zones[plantest.ZoneC] > 0 {
		t.Errorf("the zones are %v, want nothing in the one that cannot launch", g.zones)
	}
}

func TestPodsRulesComeBeforeBalance(t *testing.T) {
	s := plantest.Cluster(plantest.Pool("default").Types("m5.xlarge").With(func(p *model.Pool) { p.Balance.Mode = model.BalanceRequired }))
	s.Pending = slices.Concat(plantest.Workload("held").CPU("3").Select(plantest.Zone, plantest.ZoneA).Pods(3), plantest.Workload("free").CPU("3").Pods(2))
	wantLaunches(t, provisionAll(t, s), byZone, plantest.ZoneA, plantest.ZoneA, plantest.ZoneA, plantest.ZoneB, plantest.ZoneC)
}
