package provider_test

import (
	"math"
	"testing"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

func (f *fixture) wantUnknown(id string, want cloud.UnknownReason) {
	f.t.Helper()
	if _, got := f.Inventory().Commitment(id); got.Reason != want {
		f.t.Errorf("%s: got the reason %q, want %q", id, got.Reason, want)
	}
}

func TestCommitmentsAreReadByID(t *testing.T) {
	f := newFixture(t)
	f.account.AddSavingsPlan(ec2.SavingsPlan{ID: "m5", Type: ec2.InstancePlan, Family: "m5", DollarsPerHour: 3, Discount: 0.25})
	f.account.AddSavingsPlan(ec2.SavingsPlan{ID: "queued", Type: ec2.ComputePlan, DollarsPerHour: 1, Term: ec2.Term{Start: f.clock.Now().Add(20 * time.Minute)}})
	f.account.AddReservedInstances(ec2.ReservedInstances{ID: "zonal", Type: "m5.large", Zone: zone, Count: 2, DollarsPerHour: 0.06})
	f.account.AddReservedInstances(ec2.ReservedInstances{ID: "windows", Type: "m5.large", Count: 2, Platform: "Windows"})

	endOutage := f.outages.Add(&scenario.Outage{Calls: scenario.Patterns{"*Rates"}, Error: scenario.Denied})
	f.WantCommitments(cloud.CommitmentIDs{SavingsPlans: []string{"m5", "queued", "typo"}, ReservedInstances: []string{"zonal", "windows"}})
	f.wait(time.Second)
	f.wantUnknown("m5", cloud.CommitmentReadFailed)
	f.wantUnknown("queued", cloud.CommitmentNotBegun)
	f.wantUnknown("typo", cloud.CommitmentNotFound)
	f.wantUnknown("windows", cloud.CommitmentNotApplicable)
	if c, _ := f.Inventory().Commitment("zonal"); c == nil || c.Kind != model.ZonalReservedInstances || c.Count != 2 {
		t.Errorf("the Reserved Instances are %+v", c)
	}

	endOutage()
	f.wait(25 * time.Minute)
	f.wantUnknown("queued", "")
	f.outages.Add(&scenario.Outage{})
	f.restart()
	if c, _ := f.Inventory().Commitment("m5"); c == nil || math.Abs(c.Rates["m5.large"]-0.072) > 1e-9 || c.Rates["c5.large"] != 0 {
		t.Errorf("after a restart in an outage, the plan is %+v", c)
	}
}
