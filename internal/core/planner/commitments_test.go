package planner_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/bill"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

// commitmentKinds makes commitments that cover some dollars an hour at list prices. The family
// varies with the seed, and is seldom the one that the planner would have picked.
var commitmentKinds = []struct {
	name string
	make func(seed uint64, covers float64) []*model.Commitment
}{
	{"compute", func(_ uint64, covers float64) []*model.Commitment {
		return []*model.Commitment{plantest.ComputePlan(covers)}
	}},
	{"instance", func(seed uint64, covers float64) []*model.Commitment {
		return []*model.Commitment{plantest.InstancePlan(family(seed), covers)}
	}},
	{"regional", func(seed uint64, covers float64) []*model.Commitment {
		return []*model.Commitment{reserved(family(seed)+".2xlarge", covers, "")}
	}},
	{"zonal", func(seed uint64, covers float64) []*model.Commitment {
		return []*model.Commitment{reserved(family(seed)+".8xlarge", covers, plantest.ZoneB)}
	}},
	{"mix", func(seed uint64, covers float64) []*model.Commitment {
		return []*model.Commitment{
			plantest.ComputePlan(covers / 4), plantest.InstancePlan(family(seed), covers/4),
			reserved(family(seed+1)+".2xlarge", covers/4, ""), reserved(family(seed+1)+".4xlarge", covers/4, plantest.ZoneB),
		}
	}},
	{"rates", func(_ uint64, covers float64) []*model.Commitment {
		plan := plantest.ComputePlan(covers)
		plan.Rates = map[string]float64{}
		for _, t := range plantest.Pool("").Build().Class.Types {
			plan.Rates[t.Name] = plantest.ListPrice(t.Name) * (0.8 - 0.02*float64((t.Name[0]+3*t.Name[1]+7*t.Name[2])%8))
		}
		return []*model.Commitment{plan}
	}},
}

func family(seed uint64) string { return []string{"m6a", "r6i", "c6i", "m5", "r5a"}[seed%5] }

func reserved(instanceType string, covers float64, zone string) *model.Commitment {
	return plantest.Reserved(instanceType, max(1, int(math.Round(covers/plantest.ListPrice(instanceType)))), zone)
}

func allowingSpot(s *model.Snapshot) *model.Snapshot {
	s.Pools[0] = plantest.Pool("").With(func(p *model.Pool) { *p = *s.Pools[0] }).In(model.LabelCapacityType, model.OnDemand, model.Spot).Build()
	return s
}

// committed returns a generated workload with commitments for a share of its on-demand price.
// Every second one may run on spot.
func committed(seed uint64, workload func(uint64) *model.Snapshot, commitments func(uint64, float64) []*model.Commitment, share float64) *model.Snapshot {
	s := workload(seed)
	s.Commitments = commitments(seed, share*planner.LowerBound(s))
	if seed/2%2 == 0 {
		allowingSpot(s)
	}
	return s
}

func billOf(s *model.Snapshot, plan model.ProvisionPlan) model.Bill {
	return bill.Of(s, s.Nodes, plan.Launches)
}

// BenchmarkCommitments plans twenty workloads of each kind, under each kind and size of commitment.
func BenchmarkCommitments(b *testing.B) {
	for _, workload := range workloadKinds {
		for _, kind := range commitmentKinds {
			for _, share := range []float64{0.25, 0.5, 1.2} {
				b.Run(fmt.Sprintf("%s/%s/%.0f%%", workload.name, kind.name, 100*share), func(b *testing.B) {
					ratios := make([]float64, 8)
					for b.Loop() {
						for i := range ratios {
							s := committed(100+uint64(i), workload.make, kind.make, share)
							plan := planner.Provision(s)
							ratios[i] = billOf(s, plan).Total / plan.LowerBound
						}
					}
					b.Logf("%.3f", ratios)
					slices.Sort(ratios)
					b.ReportMetric(ratios[len(ratios)/2], "median-bill/bound")
					b.ReportMetric(ratios[len(ratios)-1], "worst-bill/bound")
				})
			}
		}
	}
}

// BenchmarkPlanningWithCommitments reports how many times as long a plan takes as without them.
func BenchmarkPlanningWithCommitments(b *testing.B) {
	for _, workload := range []string{"web", "spread", "batch", "large"} {
		for _, spot := range []bool{false, true} {
			for _, kind := range commitmentKinds {
				b.Run(fmt.Sprintf("%s/spot=%t/%s", workload, spot, kind.name), func(b *testing.B) {
					without := example(b, workload, false)
					commitments := kind.make(1, planner.LowerBound(without)/2)
					if spot {
						allowingSpot(without)
					}
					with := *without
					with.Commitments = commitments
					var took [2]time.Duration
					for b.Loop() {
						for i, s := range []*model.Snapshot{without, &with} {
							began := time.Now()
							planner.Provision(s)
							took[i] += time.Since(began)
						}
					}
					b.ReportMetric(took[1].Seconds()/took[0].Seconds(), "times-as-long")
				})
			}
		}
	}
}
