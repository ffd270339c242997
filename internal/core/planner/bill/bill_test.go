package bill_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	clocktesting "k8s.io/utils/clock/testing"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/commitment"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/bill"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

func node(instanceType, zone, capacityType string, price float64) *model.Node {
	return &model.Node{Price: price, Labels: map[string]string{
		corev1.LabelInstanceTypeStable: instanceType, corev1.LabelTopologyZone: zone, model.LabelCapacityType: capacityType,
	}}
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-6 }

func TestWhichNodesACommitmentCovers(t *testing.T) {
	with := func(change func(*model.Node)) *model.Node {
		n := node("m5.large", plantest.ZoneA, model.OnDemand, 0.096)
		change(n)
		return n
	}
	labelled := func(key, value string) *model.Node { return with(func(n *model.Node) { n.Labels[key] = value }) }
	for name, tc := range map[string]struct {
		node              *model.Node
		byPlan, byReserve bool
	}{
		"on-demand":                  {with(func(*model.Node) {}), true, true},
		"of a managed node group":    {with(func(n *model.Node) { delete(n.Labels, model.LabelCapacityType) }), true, true},
		"in another zone":            {labelled(corev1.LabelTopologyZone, plantest.ZoneB), true, false},
		"of another size":            {labelled(corev1.LabelInstanceTypeStable, "m5.xlarge"), true, false},
		"with Windows":               {labelled(corev1.LabelOSStable, "windows"), true, false},
		"dedicated":                  {labelled(awsv1.LabelInstanceTenancy, awsv1.TenancyDedicated), true, false},
		"of a family that starts so": {labelled(corev1.LabelInstanceTypeStable, "m5a.large"), false, false},
		"spot":                       {labelled(model.LabelCapacityType, model.Spot), false, false},
		"in a capacity reservation":  {labelled(model.LabelCapacityType, model.Reserved), false, false},
		"with no price":              {with(func(n *model.Node) { n.Price = 0 }), false, false},
		"that is being deleted":      {with(func(n *model.Node) { n.Deleted = plantest.Now }), false, false},
	} {
		t.Run(name, func(t *testing.T) {
			for c, want := range map[*model.Commitment]bool{plantest.InstancePlan("m5", 1): tc.byPlan, plantest.Reserved("m5.large", 1, plantest.ZoneA): tc.byReserve} {
				b := bill.Of(&model.Snapshot{Commitments: []*model.Commitment{c}}, []*model.Node{tc.node}, nil)
				if used := !near(b.Unused, c.PerHour); used != want || want && !near(b.Total, c.PerHour) || !want && !near(b.Total, c.PerHour+b.List) {
					t.Errorf("under %s the bill is %+v", c.Kind, b)
				}
			}
		})
	}
}

func TestAHigherDiscountTakesThePlaceOfALowerOne(t *testing.T) {
	plan := &model.Commitment{Kind: model.ComputeSavingsPlan, PerHour: 0.8, Amount: 0.8, Rates: map[string]float64{"a.large": 0.8, "b.large": 0.4}}
	low, high := bill.Instance{Type: "a.large", Price: 1, List: 1, OnDemand: true}, bill.Instance{Type: "b.large", Price: 1, List: 1, OnDemand: true}
	fleet := bill.NewFleet(&model.Snapshot{Commitments: []*model.Commitment{plan}}).With(low)
	// The plan covers the new instance, and then only half of the old one.
	if covered, least := fleet.Covers(high), fleet.LeastPrice()(high); !near(covered, 0.5) || !near(least, 0.5) || !near(fleet.Covers(low), 0) {
		t.Errorf("%g is covered, and the least price is %g", covered, least)
	}
}

// The modelled account shares no code with the planner, or with its reader of the users' file.
func TestTheBillIsTheModelledAccounts(t *testing.T) {
	types := []string{"m5.large", "m5.2xlarge", "m5.metal", "r6i.large", "r6i.4xlarge", "c6a.xlarge", "g5.xlarge", "g5.2xlarge"}
	zones := []string{plantest.ZoneA, plantest.ZoneB}
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 4)) //nolint:gosec // The test must repeat.
		clock := clocktesting.NewFakeClock(plantest.Now)
		account := ec2.New(ec2.Options{Clock: clock})
		for i, zone := range zones {
			must(account.AddSubnet(ec2.SubnetSpec{ID: zone, Zone: zone, CIDR: fmt.Sprintf("10.%d.0.0/20", i)}))
		}
		must(account.CreateTemplate("template", nil, ec2.LaunchData{ImageID: account.AddImage(ec2.Image{}).ID}))

		file := "version: 1\nsavingsPlans:\n"
		for i := range 1 + rng.IntN(3) {
			plan := ec2.SavingsPlan{Type: ec2.ComputePlan, DollarsPerHour: 0.1 + 2*rng.Float64(), Discount: 0.2 + 0.1*float64(i)}
			if rng.IntN(2) == 0 {
				plan.Type, plan.Family = ec2.InstancePlan, ec2.Family(types[rng.IntN(len(types))])
			}
			account.AddSavingsPlan(plan)
			file += fmt.Sprintf("- {type: %s, family: %s, dollarsPerHour: %g, discount: %g}\n", plan.Type, plan.Family, plan.DollarsPerHour, plan.Discount)
		}
		file += "reservedInstances:\n"
		for _, at := range rng.Perm(len(types))[:1+rng.IntN(3)] {
			reserved := ec2.ReservedInstances{Type: types[at], Count: 1 + rng.IntN(3), Zone: []string{"", "", plantest.ZoneA}[rng.IntN(3)]}
			reserved.DollarsPerHour = 0.6 * plantest.ListPrice(reserved.Type)
			account.AddReservedInstances(reserved)
			file += fmt.Sprintf("- {instanceType: %s, zone: %s, count: %d, dollarsPerHour: %g}\n", reserved.Type, reserved.Zone, reserved.Count, reserved.DollarsPerHour)
		}
		var nodes []*model.Node
		for range rng.IntN(15) {
			kind, zone, capacityType := types[rng.IntN(len(types))], zones[rng.IntN(2)], []string{ec2.OnDemand, ec2.OnDemand, ec2.Spot}[rng.IntN(3)]
			override := ec2.Override{Template: ec2.TemplateRef{Name: "template"}, Type: kind, Subnet: zone}
			must(account.CreateFleet(ec2.FleetRequest{CapacityType: capacityType, Count: 1, Overrides: []ec2.Override{override}}))
			nodes = append(nodes, node(kind, zone, capacityType, account.Price(kind, zone, capacityType)))
		}
		parsed, problems := commitment.Parse(file)
		if len(problems) > 0 {
			t.Fatal(problems)
		}
		commitments, _ := parsed.Resolve(&cloud.Inventory{Catalog: catalog.Builtin()})

		clock.Step(time.Hour)
		want, got := account.Bill(plantest.Now, clock.Now()), bill.Of(&model.Snapshot{Now: plantest.Now, Commitments: commitments}, nodes, nil)
		if !near(got.Total, want.Total()) || !near(got.Unused, want.Unused) {
			t.Errorf("seed %d: %.4f with %.4f unused; the account bills %.4f with %.4f unused, under\n%s", seed, got.Total, got.Unused, want.Total(), want.Unused, file)
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
