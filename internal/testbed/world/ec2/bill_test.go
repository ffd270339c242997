package ec2_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// roundPrices makes the bills easy to work out on paper.
var roundPrices = map[string]float64{
	"m5.large": 1, "m5.xlarge": 2, "m5.2xlarge": 5, "m5.24xlarge": 10, "m5.metal": 48,
	"r5.4xlarge": 1, "c7i.large": 1, "c7i.metal-24xl": 48, "g5.xlarge": 1, "g5.2xlarge": 2,
}

// noon is when a billing test starts.
var noon = time.Date(2026, 7, 1, 12, 0, 0, 0, time.UTC)

func minute(n int) time.Time { return noon.Add(time.Duration(n) * time.Minute) }

func newBillingRig(t *testing.T) *rig {
	t.Helper()
	prices := *catalog.Builtin()
	prices.OnDemand = roundPrices
	r := newRig(t, ec2.Options{Catalog: &prices}, "10.0.0.0/24")
	r.clock.SetTime(noon)
	// Spot never costs more than on-demand, so this makes the two equal.
	r.SetSpotFactor("", "", 10)
	return r
}

// A run is some instances, written as "type@subnet", that run from one minute to another.
type run struct {
	count    int
	pool     string
	from, to int
	spot     bool
}

func allHour(count int, pool string) run { return run{count: count, pool: pool, to: 60} }

func (r *rig) play(minutes int, runs []run) {
	ending := map[int][]string{}
	for now := 0; now <= minutes; now++ {
		r.clock.SetTime(minute(now))
		for _, run := range runs {
			if run.from != now {
				continue
			}
			capacityType := ec2.OnDemand
			if run.spot {
				capacityType = ec2.Spot
			}
			result := r.fleet(capacityType, run.count, run.pool)
			if len(result.Launches) != run.count {
				r.t.Fatalf("launching %s: %s", run.pool, outcome(result))
			}
			for _, l := range result.Launches {
				ending[run.to] = append(ending[run.to], l.Instance.ID)
			}
		}
		if err := r.Terminate(ending[now]...); err != nil {
			r.t.Fatal(err)
		}
	}
}

func (r *rig) wantBill(from, to int, want ec2.Bill) {
	r.t.Helper()
	if diff := cmp.Diff(want, r.Bill(minute(from), minute(to)), cmpopts.EquateApprox(0, 1e-9)); diff != "" {
		r.t.Errorf("the bill for minutes %d to %d (-want +got):\n%s", from, to, diff)
	}
}

func compute(dollars, discount float64) ec2.SavingsPlan {
	return ec2.SavingsPlan{Type: ec2.ComputePlan, DollarsPerHour: dollars, Discount: discount}
}

func reserved(count int, typeAndZone string, dollars float64) ec2.ReservedInstances {
	instanceType, zone, _ := strings.Cut(typeAndZone, "@")
	return ec2.ReservedInstances{Type: instanceType, Zone: zone, Count: count, DollarsPerHour: dollars}
}

func TestBillOfOneHour(t *testing.T) {
	type plans = []ec2.SavingsPlan
	type purchases = []ec2.ReservedInstances
	// The instances and rates of the example in the Savings Plans user guide: $14 on demand, $11 at the plan's rates.
	guide := []run{allHour(4, "r5.4xlarge@a"), allHour(1, "m5.24xlarge@a")}
	guidePlan := func(dollars float64) ec2.SavingsPlan {
		p := compute(dollars, 0.18)
		p.Discounts = map[string]float64{"r5": 0.3}
		return p
	}
	r5Plan := ec2.SavingsPlan{Type: ec2.InstancePlan, Family: "r5", DollarsPerHour: 3, Discount: 0.4}
	byType := compute(0.5, 0.1)
	byType.Discounts = map[string]float64{"m5": 0.2, "m5.xlarge": 0.75}
	halfHour := compute(2, 0.5)
	halfHour.End = minute(30)

	for name, c := range map[string]struct {
		plans    plans
		reserved purchases
		runs     []run
		want     ec2.Bill
	}{
		"no commitment":                 {runs: guide, want: ec2.Bill{Uncovered: 14}},
		"a plan larger than all usage":  {plans: plans{guidePlan(50)}, runs: guide, want: ec2.Bill{Committed: 50, Unused: 39}},
		"the highest discount is first": {plans: plans{guidePlan(2)}, runs: guide, want: ec2.Bill{Committed: 2, Uncovered: 14 - 2/0.7}},
		"a type's discount wins over its family's": {
			plans: plans{byType}, runs: []run{allHour(1, "m5.large@a"), allHour(1, "m5.xlarge@a")},
			want: ec2.Bill{Committed: 0.5, Uncovered: 1},
		},
		"the better of two plans is first": {
			plans: plans{compute(1, 0.2), compute(1, 0.5)}, runs: []run{allHour(2, "m5.large@a")},
			want: ec2.Bill{Committed: 2, Unused: 1},
		},
		"Reserved Instances come before plans": {
			plans: plans{guidePlan(10)}, reserved: purchases{reserved(2, "r5.4xlarge", 0.5)}, runs: guide,
			want: ec2.Bill{Committed: 11, Unused: 10 - 2*0.7 - 8.2},
		},
		"an instance plan comes before a Compute plan, and keeps to its family": {
			plans: plans{guidePlan(4.1), r5Plan}, runs: guide,
			want: ec2.Bill{Committed: 7.1, Uncovered: 5, Unused: 0.6, AvoidablyUnused: 0.6},
		},
		"zonal comes before regional": {
			reserved: purchases{reserved(1, "m5.large", 0.6), reserved(1, "m5.large@us-east-1a", 0.6)},
			runs:     []run{allHour(1, "m5.large@a"), allHour(1, "m5.large@b")},
			want:     ec2.Bill{Committed: 1.2},
		},
		"zonal needs its type and zone": {
			reserved: purchases{reserved(1, "m5.large@us-east-1a", 0.6)},
			runs:     []run{allHour(1, "m5.xlarge@a"), allHour(1, "m5.large@b")},
			want:     ec2.Bill{Committed: 0.6, Uncovered: 3, Unused: 0.6, AvoidablyUnused: 0.6},
		},
		"regional covers part of a larger size": {
			reserved: purchases{reserved(1, "m5.large", 0.6)}, runs: []run{allHour(1, "m5.xlarge@b")},
			want: ec2.Bill{Committed: 0.6, Uncovered: 1},
		},
		"regional covers the smallest size first": {
			reserved: purchases{reserved(1, "m5.2xlarge", 3)}, runs: []run{allHour(1, "m5.2xlarge@a"), allHour(2, "m5.large@b")},
			want: ec2.Bill{Committed: 3, Uncovered: 2.5},
		},
		"metal counts as its size": {
			reserved: purchases{reserved(24, "m5.large", 0.5), reserved(12, "c7i.large", 0.5)},
			runs:     []run{allHour(1, "m5.metal@a"), allHour(1, "c7i.metal-24xl@a")},
			want:     ec2.Bill{Committed: 18, Uncovered: 24 + 36},
		},
		"a GPU family has no size flexibility": {
			reserved: purchases{reserved(3, "g5.xlarge", 0.6)}, runs: []run{allHour(1, "g5.2xlarge@a"), allHour(1, "g5.xlarge@b")},
			want: ec2.Bill{Committed: 1.8, Uncovered: 2, Unused: 1.2, AvoidablyUnused: 1.2},
		},
		"instances that run together share the hour's seconds": {
			reserved: purchases{reserved(1, "m5.large", 0.6)}, runs: []run{{count: 4, pool: "m5.large@a", from: 10, to: 25}},
			want: ec2.Bill{Committed: 0.6},
		},
		"spot is never covered, and could fill each dollar only once": {
			plans: plans{compute(5, 0.25)}, reserved: purchases{reserved(1, "m5.large", 0.6)},
			runs: []run{{count: 3, pool: "m5.large@a", to: 60, spot: true}},
			want: ec2.Bill{Committed: 5.6, Uncovered: 3, Unused: 5.6, AvoidablyUnused: 0.6 + 2*0.75},
		},
		"a term that ends is owed in part, and covers nothing after": {
			plans: plans{halfHour}, runs: []run{{count: 1, pool: "m5.large@a", from: 15, to: 60}},
			want: ec2.Bill{Committed: 1, Uncovered: 0.5, Unused: 0.875},
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newBillingRig(t)
			r.AddUnrelatedCommitments()
			for _, p := range c.plans {
				r.AddSavingsPlan(p)
			}
			for _, purchase := range c.reserved {
				r.AddReservedInstances(purchase)
			}
			r.play(60, c.runs)
			r.wantBill(0, 60, c.want)
		})
	}
}

func TestNothingCarriesOverToTheNextHour(t *testing.T) {
	r := newBillingRig(t)
	r.AddSavingsPlan(compute(1, 0.5))
	r.play(150, []run{{count: 4, pool: "m5.large@a", from: 60, to: 120}})
	r.wantBill(0, 120, ec2.Bill{Committed: 2, Uncovered: 2, Unused: 1})
	r.wantBill(45, 135, ec2.Bill{Committed: 1.5, Uncovered: 2, Unused: 0.5})
	r.wantBill(90, 600, ec2.Bill{Committed: 1, Uncovered: 1, Unused: 0.5}) // It stops at the present.
}

func TestBillFollowsSpotPrices(t *testing.T) {
	r := newBillingRig(t)
	r.play(40, []run{{count: 2, pool: "m5.large@a", to: 999, spot: true}})
	r.SetSpotFactor("", "", 1)
	r.clock.SetTime(minute(100))
	price := r.Price("m5.large", "us-east-1a", ec2.Spot)
	r.wantBill(10, 100, ec2.Bill{Uncovered: 2 * (0.5 + price)})
	_, spent := r.Spend()
	r.wantBill(0, 100, ec2.Bill{Uncovered: spent})
}
