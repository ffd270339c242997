package disruption_test

import (
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/move"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

// A move that the estimate rules out gets no what-if.
func TestTheEstimateOfLaunchesIsNeverAboveTheirPrice(t *testing.T) {
	s := plantest.Cluster(plantest.Pool("default").General()).WithCache()
	s.Daemons = plantest.Daemons()
	tighter := 0
	for seed := range uint64(20) {
		pods := plantest.Services(seed, 1+int(seed%2), true)
		scheduler := scheduling.NewScheduler(s, pods)
		estimator := scheduler.CostEstimator()
		least, price := estimator.LowestPrice(pods), scheduler.Place(scheduling.Request{Pods: pods, Quick: true}).Price()
		if least > price+move.Epsilon {
			t.Errorf("seed %d: the estimate is $%.4f/h, and the launches cost $%.4f/h", seed, least, price)
		}
		if least > estimator.LowerBound(pods) {
			tighter++
		}
	}
	if tighter == 0 {
		t.Error("whole nodes never cost more than fractions")
	}
}

func TestTheEstimateOfLaunchesLeavesOutWhatIsNotBilled(t *testing.T) {
	spot := plantest.Pool("spot").General().Spot().Weight(10).With(func(p *model.Pool) { p.NodeOverhead.Amount = 0.5 })
	s := plantest.Cluster(spot, plantest.Pool("fallback").General()).WithCache()
	pods := plantest.Workload("web").CPU("1").Pods(1)
	scheduler := scheduling.NewScheduler(s, pods)
	placement := scheduler.Place(scheduling.Request{Pods: pods, Quick: true})
	price := placement.Launches()[0].Choices[0].Offering.Price
	if least := scheduler.CostEstimator().LowestPrice(pods); least == 0 || least > price+move.Epsilon {
		t.Errorf("the estimate is $%.4f/h, and the launch costs $%.4f/h", least, price)
	}
}
