package aws_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/aws"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/awsemu"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

var commitmentActions = []string{"ec2:DescribeReservedInstances", "savingsplans:*"}

func mayReadCommitments(s *setup) { s.server.Policy.Grant = commitmentActions }

// buyOneOfEach adds the plan sp and the Reserved Instances ri.
func (r *fixture) buyOneOfEach() cloud.CommitmentIDs {
	r.account.AddSavingsPlan(ec2.SavingsPlan{ID: "sp", Type: ec2.ComputePlan, DollarsPerHour: 12.5, Discount: 0.25})
	r.account.AddReservedInstances(ec2.ReservedInstances{ID: "ri", Type: "m5.large", Count: 4, DollarsPerHour: 0.06})
	return cloud.CommitmentIDs{SavingsPlans: []string{"sp"}, ReservedInstances: []string{"ri"}}
}

// awaitCommitment waits until a commitment is unknown for a reason, or with no reason is known.
func (r *fixture) awaitCommitment(id string, reason cloud.UnknownReason, step time.Duration) {
	r.t.Helper()
	r.await(id+" "+string(reason), step, func() bool { _, unknown := r.Inventory().Commitment(id); return unknown.Reason == reason })
}

// surveyed returns what a command finds that reads the account once.
func (r *fixture) surveyed(ids cloud.CommitmentIDs) *cloud.Inventory {
	r.Provider = must(aws.New(r.ctx, r.options))
	r.WantCommitments(ids)
	return must(r.Survey(r.ctx, nil))
}

func TestCommitmentsAreReadWithTheClustersRates(t *testing.T) {
	r := newAccount(t, mayReadCommitments)
	term := ec2.Term{End: r.clock.Now().AddDate(1, 0, 0), UpfrontShare: 0.5}
	r.account.AddSavingsPlan(ec2.SavingsPlan{ID: "a", Type: ec2.InstancePlan, Family: "m5", DollarsPerHour: 3, Discount: 0.5, Term: term})
	r.account.AddReservedInstances(ec2.ReservedInstances{ID: "b", Type: "m5.large", Zone: zoneB, Count: 4, DollarsPerHour: 0.061, Term: term})
	r.account.AddReservedInstances(ec2.ReservedInstances{ID: "c", Type: "c5.large", Count: 1, DollarsPerHour: 0.05, Term: term})
	r.buyOneOfEach()
	got := r.surveyed(cloud.CommitmentIDs{SavingsPlans: []string{"a"}, ReservedInstances: []string{"c", "b"}}).Commitments
	if diff := cmp.Diff([]cloud.Commitment{
		{ID: "a", Kind: model.InstanceSavingsPlan, Family: "m5", PerHour: 3, Rates: map[string]float64{"m5.large": 0.048, "m5.xlarge": 0.096}, Ends: term.End},
		{ID: "b", Kind: model.ZonalReservedInstances, InstanceType: "m5.large", Zone: zoneB, Count: 4, PerHour: 0.061, Ends: term.End},
		{ID: "c", Kind: model.RegionalReservedInstances, InstanceType: "c5.large", Count: 1, PerHour: 0.05, Ends: term.End},
	}, got, cmpopts.EquateApprox(0, 1e-9)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestAComputePlansRatesAreReadPageByPage(t *testing.T) {
	r := newAccount(t, mayReadCommitments, func(s *setup) { s.account.Catalog = catalog.Builtin() })
	inventory := r.surveyed(r.buyOneOfEach())
	plan, unknown := inventory.Commitment("sp")
	if plan == nil {
		t.Fatal(unknown)
	}
	rates := map[string]float64{}
	for name, price := range catalog.Builtin().OnDemand {
		rates[name] = 0.75 * price
	}
	if diff := cmp.Diff(rates, plan.Rates, cmpopts.EquateApprox(0, 1e-6)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestCommitmentsThatCoverNothingSayWhy(t *testing.T) {
	r := newAccount(t, mayReadCommitments)
	r.account.AddUnrelatedCommitments()
	r.account.AddSavingsPlan(ec2.SavingsPlan{Type: ec2.ComputePlan, DollarsPerHour: 1, Term: ec2.Term{Start: r.clock.Now().AddDate(0, 1, 0)}})
	ids := cloud.CommitmentIDs{SavingsPlans: []string{"mistyped"}}
	for _, p := range r.account.SavingsPlans() {
		ids.SavingsPlans = append(ids.SavingsPlans, p.ID)
	}
	for _, purchase := range r.account.ReservedInstances() {
		ids.ReservedInstances = append(ids.ReservedInstances, purchase.ID)
	}
	r.buyOneOfEach()
	inventory := r.surveyed(ids)
	var got []string
	for _, id := range slices.Concat(ids.SavingsPlans, ids.ReservedInstances, []string{"sp"}) {
		if c, unknown := inventory.Commitment(id); c != nil && c.Ends.Before(r.clock.Now()) {
			got = append(got, "ended")
		} else {
			got = append(got, strings.Replace(unknown.String(), id, "ID", 1))
		}
	}
	const other = "ID does not apply to this cluster: it is "
	want(t, "reasons", got, []string{
		"AWS does not list ID for this account and region", "ended", other + "for us-west-2", other + "a SageMaker plan", "ID has not begun: its state is queued",
		"ended", other + "for Windows", other + "for dedicated tenancy", "ID has not been read from AWS yet",
	})

	active, failures := r.ActiveCommitments(r.ctx)
	if len(failures) > 0 || len(active) != 2 || active[0].ID != "ri" || active[1].ID != "sp" {
		t.Errorf("the active ones are %+v; failures: %v", active, failures)
	}
}

func TestOnlyTheServicesOfWantedCommitmentsAreCalled(t *testing.T) {
	r := newAccount(t, mayReadCommitments)
	ids := r.buyOneOfEach()
	calls := func() (actions []string) {
		for _, call := range r.server.Calls() {
			if strings.Contains(call.Action, "SavingsPlan") || strings.Contains(call.Action, "ReservedInstances") {
				actions = append(actions, call.Action)
			}
		}
		return actions
	}
	r.surveyed(cloud.CommitmentIDs{})
	want(t, "calls with no ID", calls(), nil)
	r.surveyed(cloud.CommitmentIDs{ReservedInstances: ids.ReservedInstances})
	want(t, "calls with no plan", calls(), []string{"ec2:DescribeReservedInstances"})
}

func TestADeniedReadOfCommitmentsIsNoStaleness(t *testing.T) {
	r := newFixture(t, func(s *setup) { s.server.Policy.Grant = commitmentActions[:1] })
	r.WantCommitments(r.buyOneOfEach())
	r.awaitCommitment("sp", cloud.CommitmentReadFailed, 0)
	inventory := r.Inventory()
	if detail := inventory.UnknownCommitments[0].Detail; !strings.Contains(detail, "must allow savingsplans:DescribeSavingsPlans") {
		t.Errorf("the cause is %q", detail)
	}
	want(t, "commitments of the other service", len(inventory.Commitments), 1)
	want(t, "stale sources", inventory.Stale, nil)

	r.server.SetPolicy(awsemu.Policy{Grant: commitmentActions})
	r.awaitCommitment("sp", "", time.Second)
}

func TestCommitmentsOutliveARestartDuringAnOutage(t *testing.T) {
	for _, kind := range []awsemu.FaultKind{awsemu.ServerError, awsemu.EmptyList} {
		t.Run(string(kind), func(t *testing.T) {
			r := newFixture(t, mayReadCommitments)
			ids := r.buyOneOfEach()
			r.WantCommitments(ids)
			r.awaitCommitment("sp", "", 0)
			before := r.Inventory().Commitments
			r.stop()
			check(r.store.Save(r.ctx, must(r.Export())))

			r.fail(kind, commitmentActions...)
			r.start()
			r.WantCommitments(cloud.CommitmentIDs{}) // as before the ConfigMap has been read
			r.ready()
			r.WantCommitments(ids)
			r.await("the read to fail", 0, func() bool { return len(r.Inventory().UnknownCommitments) == 2 })
			want(t, "commitments", r.Inventory().Commitments, before)
		})
	}
}

func TestAQueuedPlanIsReadAgainWhenItBegins(t *testing.T) {
	r := newFixture(t, mayReadCommitments)
	const wait = 10 * time.Minute
	r.account.AddSavingsPlan(ec2.SavingsPlan{ID: "next", Type: ec2.ComputePlan, DollarsPerHour: 1, Term: ec2.Term{Start: r.clock.Now().Add(wait)}})
	r.WantCommitments(cloud.CommitmentIDs{SavingsPlans: []string{"next"}})
	r.awaitCommitment("next", cloud.CommitmentNotBegun, 0)
	want(t, "wait for the next read", r.NextCommitmentRead(), wait)
	r.awaitCommitment("next", "", time.Minute)
}
