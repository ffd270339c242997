package lowerbound_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

var midnight = time.Date(2026, time.January, 5, 0, 0, 0, 0, time.UTC)

// In every case the pods fill ten m5.large for half an hour, and then they are gone.
func TestTheBillIsBoundedByTheClockHour(t *testing.T) {
	const zone, half = "us-east-1a", 30 * time.Minute
	prices := ec2.New(ec2.Options{})
	list, spot := prices.Price("m5.large", zone, ec2.OnDemand), prices.Price("m5.large", zone, ec2.Spot)
	plan := func(nodes float64, end time.Time) func(*ec2.Account) {
		return func(a *ec2.Account) {
			a.AddSavingsPlan(ec2.SavingsPlan{Type: ec2.ComputePlan, DollarsPerHour: nodes * list / 2, Discount: 0.5, Term: ec2.Term{End: end}})
		}
	}
	reserve := func(instanceType, zone string) func(*ec2.Account) {
		return func(a *ec2.Account) {
			a.AddReservedInstances(ec2.ReservedInstances{Type: instanceType, Zone: zone, Count: 1, DollarsPerHour: 0.1})
		}
	}
	var never time.Time
	for _, tc := range []struct {
		name   string
		commit func(*ec2.Account)
		// start is the time after midnight, and fixed the number of m5.large in no pool.
		start time.Duration
		fixed int
		want  float64
	}{
		{"the busy half uses what the quiet half leaves", plan(5, never), 0, 0, 2.5 * list},
		{"but not that of the next clock hour", plan(5, never), half, 0, 2.5*list + 2.5*spot},
		{"an unused plan is owed", plan(50, never), 0, 0, 25 * list},
		{"a plan is owed until it ends", plan(4, midnight.Add(half)), 0, 0, list + 3*spot},
		{"a node of no pool is covered too", plan(5, never), 0, 1, 2.5*list + spot},
		{"a regional reservation covers other sizes", reserve("m5.2xlarge", ""), 0, 0, 0.1 + spot},
		{"a zonal one covers its type", reserve("m5.large", zone), 0, 0, 0.1 + 4*spot},
		{"but not in another zone", reserve("m5.large", "us-east-1b"), 0, 0, 0.1 + 5*spot},
	} {
		start := midnight.Add(tc.start)
		clock := clocktesting.NewFakePassiveClock(start)
		account := ec2.New(ec2.Options{Clock: clock})
		tc.commit(account)
		account.AddUnrelatedCommitments()
		busy := pods(t, 20, "cpu: 750m", "")
		tracker := track(account, cluster(t, "{key: karpenter.sh/capacity-type, operator: In, values: [spot, on-demand]}, "+onlyLarge), busy)
		o := &scenario.Observation{}
		for range tc.fixed {
			tracker.Set(decode[corev1.Node](t, `{metadata: {name: own}, spec: {providerID: "aws:///%s/i-1"}}`, zone), false)
			o.Instances = []record.Instance{{ID: "i-1", Type: "m5.large", Zone: zone, CapacityType: ec2.OnDemand, PricePerHour: list}}
		}
		tracker.Observe(o)
		clock.SetTime(start.Add(half))
		for _, pod := range busy {
			tracker.Set(pod, true)
		}
		tracker.Observe(o)
		wantPrice(t, tc.name, o.LeastBill(start, start.Add(time.Hour)), tc.want)
	}
}
