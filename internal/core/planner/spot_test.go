package planner_test

import (
	"slices"
	"testing"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

// smallSpot allows spot nodes of at most 8 vCPUs.
func smallSpot() *plantest.PoolBuilder {
	return plantest.Pool("default").General().Spot().In("karpenter.k8s.aws/instance-cpu", "2", "4", "8")
}

// largestShare returns the largest share of the nodes' vCPUs that has one value of a key.
func largestShare(nodes []*model.Node, key func(*model.Node) string) (largest float64) {
	vCPUs, total := map[string]float64{}, 0.0
	for _, n := range nodes {
		vCPUs[key(n)], total = vCPUs[key(n)]+float64(n.VCPUs()), total+float64(n.VCPUs())
	}
	for _, amount := range vCPUs {
		largest = max(largest, amount/total)
	}
	return largest
}

func spotPoolOf(n *model.Node) string { return n.InstanceType() + n.Zone() }

func TestNoSpotPoolGetsOverAFifthOfFiftyNodes(t *testing.T) {
	pods := plantest.Workload("web").CPU("1").Memory("1Gi").Pods(350)
	for name, batch := range map[string]int{"at once": len(pods), "two nodes at a time": 14} {
		t.Run(name, func(t *testing.T) {
			s := plantest.Cluster(smallSpot())
			s.Daemons = plantest.Daemons()
			for pending := range slices.Chunk(pods, batch) {
				s.Pending = pending
				s = plantest.Settled(s, provisionAll(t, s))
			}
			cheapest := 50 * 0.4 * plantest.ListPrice("c6a.2xlarge")
			price, share, zone := planner.Provision(s).Cost, largestShare(s.Nodes, spotPoolOf), largestShare(s.Nodes, (*model.Node).Zone)
			if share > 0.2 || price > 1.03*cheapest || zone > 0.37 {
				t.Errorf("%d nodes cost %.3f times the cheapest, with %.2f in one spot pool and %.2f in one zone", len(s.Nodes), price/cheapest, share, zone)
			}
		})
	}
}

func TestSpotIsNotSpreadAtAHighPrice(t *testing.T) {
	s := plantest.Cluster(smallSpot().Types("c6a.2xlarge", "r5.2xlarge"))
	s.Pending = plantest.Workload("web").CPU("7").Pods(12)
	wantLaunches(t, provisionAll(t, s), byType, slices.Repeat([]string{"c6a.2xlarge"}, 12)...)
}

func TestFallbacksCannotCrowdASpotPool(t *testing.T) {
	s := plantest.Cluster(smallSpot())
	s.Pending = plantest.Workload("web").CPU("7").Pods(60)
	listed := map[string]int{}
	for _, l := range provisionAll(t, s).Launches {
		if len(l.Choices) < 15 {
			t.Errorf("a launch lists only %s", byChoices(l))
		}
		for _, c := range l.Choices {
			listed[c.Type.Name+l.Zone]++
		}
	}
	for pool, launches := range listed {
		if launches > 10 {
			t.Errorf("EC2 could put %d of 60 nodes in %s", launches, pool)
		}
	}
}

func TestAReclaimedSpotPoolIsAvoidedForAWhile(t *testing.T) {
	for name, tc := range map[string]struct {
		types []string
		until time.Duration
		want  string
	}{
		"as the planned type":         {[]string{"c6a.xlarge", "m5.xlarge"}, time.Minute, "m5.xlarge"},
		"as a fallback":               {[]string{"c6a.xlarge", "c5a.xlarge", "c5.xlarge"}, time.Minute, "c5a.xlarge c5.xlarge"},
		"no longer":                   {[]string{"c6a.xlarge", "m5.xlarge"}, 0, "c6a.xlarge m5.xlarge"},
		"not at over twice the price": {[]string{"c6a.xlarge", "m5.4xlarge"}, time.Minute, "c6a.xlarge"},
	} {
		t.Run(name, func(t *testing.T) {
			s := plantest.Cluster(plantest.Pool("default").Spot().Types(tc.types...).In(plantest.Zone, plantest.ZoneA))
			s.Memory.Reclaims = []model.Reclaim{{InstanceType: "c6a.xlarge", Zone: plantest.ZoneA, Until: s.Now.Add(tc.until)}}
			s.Pending = plantest.Workload("web").CPU("3").Pods(1)
			wantLaunches(t, provisionAll(t, s), byChoices, tc.want)
		})
	}
}

func withOnDemandShare(pool *plantest.PoolBuilder) *model.Snapshot {
	s := plantest.Cluster(pool.With(func(p *model.Pool) { p.OnDemandShare = 0.3 }))
	s.Daemons = plantest.Daemons()
	return s
}

func TestLaunchesKeepTheOnDemandShare(t *testing.T) {
	for seed := range uint64(6) {
		s := withOnDemandShare(spotOrOnDemand())
		pods := plantest.Services(seed, 20, seed%2 == 0)
		for pending := range slices.Chunk(pods, len(pods)/int(1+seed)+1) {
			s.Pending = pending
			s = plantest.Settled(s, provisionAll(t, s))
			if share := onDemandShare(s.Nodes); share < 0.3 {
				t.Errorf("seed %d: %.2f of the vCPUs are on-demand", seed, share)
			}
		}
		if share := onDemandShare(s.Nodes); share > 0.38 {
			t.Errorf("seed %d: in the end %.2f of the vCPUs are on-demand", seed, share)
		}
	}
}

func onDemandShare(nodes []*model.Node) float64 {
	onDemand, total := 0.0, 0.0
	for _, n := range nodes {
		if total += float64(n.VCPUs()); n.CapacityType() == model.OnDemand {
			onDemand += float64(n.VCPUs())
		}
	}
	return onDemand / total
}

func TestAnOnDemandShareThatCannotBeKeptIsReportedAndHoldsUpNoPod(t *testing.T) {
	s := withOnDemandShare(smallSpot())
	s.Pending = plantest.Workload("web").CPU("3").Pods(4)
	if notices := provisionAll(t, s).Notices; len(notices) != 1 || notices[0].Cause.Reason != model.OnDemandShareUnmet {
		t.Errorf("the notices are %+v", notices)
	}
}

func TestPodsThatNeedSpotDoNotKeepOthersFromTheOnDemandShare(t *testing.T) {
	s := withOnDemandShare(spotOrOnDemand())
	s.Pending = slices.Concat(plantest.Workload("any").CPU("1").Pods(60), plantest.Workload("batch").CPU("1").Select(model.LabelCapacityType, model.Spot).Pods(60))
	plan := provisionAll(t, s)
	if share := onDemandShare(plantest.Settled(s, plan).Nodes); share < 0.3 || len(plan.Notices) > 0 {
		t.Errorf("%.2f of the vCPUs are on-demand, with the notices %+v", share, plan.Notices)
	}
}
