package provider

import (
	"cmp"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/inventory"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/eventqueue"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// followCommitments reads the wanted commitments now and then, and at once when their IDs change.
func (p *Provider) followCommitments() {
	retry := inventory.Retry{Limit: inventory.LongestCommitmentRetry}
	var timer *eventqueue.Timer
	timer = p.clock.NewTimer(func() {
		if ids := p.WantedCommitments(); p.running && !ids.Empty() {
			timer.In(retry.After(p.readCommitments(ids), p.NextCommitmentRead()))
			p.noteSave()
		}
	})
	p.OnCommitmentsWanted(func() { timer.In(0) })
}

// readCommitments stores an answer for each ID, and returns an error if any call failed.
func (p *Provider) readCommitments(ids cloud.CommitmentIDs) (failure error) {
	var found []cloud.Commitment
	var unknown []cloud.UnknownCommitment
	readEach := func(ids []string, read func(id string) (cloud.Commitment, cloud.UnknownCommitment, error)) {
		for _, id := range ids {
			c, why, err := read(id)
			if err != nil {
				failure, why = err, cloud.UnknownCommitment{Reason: cloud.CommitmentReadFailed, Detail: err.Error()}
			}
			if c.ID, why.ID = id, id; why.Reason == "" {
				found = append(found, c)
			} else {
				unknown = append(unknown, why)
			}
		}
	}
	readEach(ids.ReservedInstances, p.readReservedInstances)
	readEach(ids.SavingsPlans, p.readSavingsPlan)
	p.SetCommitments(found, unknown)
	return failure
}

func (p *Provider) readReservedInstances(id string) (c cloud.Commitment, why cloud.UnknownCommitment, err error) {
	all := p.account.ReservedInstances()
	at := slices.IndexFunc(all, func(r ec2.ReservedInstances) bool { return r.ID == id })
	if err := p.call("ec2:DescribeReservedInstances"); err != nil || at < 0 {
		return c, cloud.UnknownCommitment{Reason: cloud.CommitmentNotFound}, err
	}
	r := all[at]
	c = cloud.Commitment{Kind: model.RegionalReservedInstances, PerHour: r.DollarsPerHour, InstanceType: r.Type, Count: r.Count, Zone: r.Zone, Ends: r.End}
	switch {
	case r.Platform != ec2.LinuxPlatform:
		why = notApplicable("it is for " + r.Platform)
	case r.Tenancy != ec2.DefaultTenancy:
		why = notApplicable("it is for " + r.Tenancy + " tenancy")
	case r.Zone != "":
		c.Kind = model.ZonalReservedInstances
	}
	return c, cmp.Or(why, p.notBegun(r.Term)), nil
}

func (p *Provider) readSavingsPlan(id string) (c cloud.Commitment, why cloud.UnknownCommitment, err error) {
	all := p.account.SavingsPlans()
	at := slices.IndexFunc(all, func(plan ec2.SavingsPlan) bool { return plan.ID == id })
	if err := p.call("savingsplans:DescribeSavingsPlans"); err != nil || at < 0 {
		return c, cloud.UnknownCommitment{Reason: cloud.CommitmentNotFound}, err
	}
	plan := all[at]
	c = cloud.Commitment{Kind: model.ComputeSavingsPlan, PerHour: plan.DollarsPerHour, Family: plan.Family, Ends: plan.End}
	switch {
	case plan.Type == ec2.InstancePlan && plan.Region != p.account.Region():
		why = notApplicable("it is for " + plan.Region)
	case plan.Type == ec2.InstancePlan:
		c.Kind = model.InstanceSavingsPlan
	case plan.Type != ec2.ComputePlan:
		why = notApplicable("it is a " + plan.Type + " plan")
	}
	if why = cmp.Or(why, p.notBegun(plan.Term)); why.Reason != "" || !plan.ActiveAt(p.clock.Now()) {
		return c, why, nil
	}
	c.Rates = map[string]float64{}
	for name, price := range p.account.Catalog().OnDemand {
		if discount, covered := plan.DiscountOn(name); covered && price > 0 {
			c.Rates[name] = price * (1 - discount)
		}
	}
	return c, why, p.call("savingsplans:DescribeSavingsPlanRates")
}

func notApplicable(detail string) cloud.UnknownCommitment {
	return cloud.UnknownCommitment{Reason: cloud.CommitmentNotApplicable, Detail: detail}
}

// notBegun is zero for a term that has begun.
func (p *Provider) notBegun(t ec2.Term) cloud.UnknownCommitment {
	if now := p.clock.Now(); now.Before(t.Start) {
		return cloud.UnknownCommitment{Reason: cloud.CommitmentNotBegun, Detail: t.StateAt(now), Starts: t.Start}
	}
	return cloud.UnknownCommitment{}
}
