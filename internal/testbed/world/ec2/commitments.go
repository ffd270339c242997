package ec2

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Types of Savings Plan. Only the first two cover instances.
const (
	ComputePlan   = "Compute"
	InstancePlan  = "EC2Instance"
	SageMakerPlan = "SageMaker"
)

// The platform and tenancy of every instance in the account.
const (
	LinuxPlatform  = "Linux/UNIX"
	DefaultTenancy = "default"
)

// defaultTerm is three years, as AWS counts them.
const defaultTerm = 3 * 365 * 24 * time.Hour

// A Term is when a commitment is in force, and how it is paid for. Without an End
// it lasts three years. Without a Start it has begun already.
type Term struct {
	Start, End time.Time
	// UpfrontShare is the part of the price, from 0 to 1, that was paid at the start.
	// The bill spreads it over the term.
	UpfrontShare float64
}

// ActiveAt reports whether a time is within the term.
func (t Term) ActiveAt(at time.Time) bool { return !at.Before(t.Start) && at.Before(t.End) }

// Length returns how long the term lasts.
func (t Term) Length() time.Duration { return t.End.Sub(t.Start) }

// StateAt returns the state that AWS gives a commitment: queued, active or retired.
func (t Term) StateAt(at time.Time) string {
	switch {
	case at.Before(t.Start):
		return "queued"
	case at.Before(t.End):
		return "active"
	}
	return "retired"
}

func (t Term) withDefaults(now time.Time) Term {
	now = now.Truncate(time.Second)
	if t.End.IsZero() {
		t.End = cmp.Or(t.Start, now).Add(defaultTerm)
	}
	if t.Start.IsZero() {
		t.Start = earlier(now, t.End.Add(-defaultTerm))
	}
	return t
}

// A SavingsPlan is a promise to spend an amount in every hour, at the plan's rates.
type SavingsPlan struct {
	ID, Type string
	// Family and Region bind an [InstancePlan]. Its region defaults to the account's.
	Family, Region string
	DollarsPerHour float64
	// Discount is the share of the on-demand price, from 0 to 1, that the plan's rates save.
	Discount float64
	// Discounts replaces Discount for the instance types and families that it names. It is shared.
	Discounts map[string]float64
	Term
}

// DiscountOn returns the plan's discount on an instance type, and whether the plan covers that type.
func (p SavingsPlan) DiscountOn(instanceType string) (float64, bool) {
	family := Family(instanceType)
	if p.Type != ComputePlan && (p.Type != InstancePlan || p.Family != family) {
		return 0, false
	}
	if discount, ok := p.Discounts[instanceType]; ok {
		return discount, true
	}
	return p.familyDiscount(family), true
}

func (p SavingsPlan) familyDiscount(family string) float64 {
	if discount, ok := p.Discounts[family]; ok {
		return discount
	}
	return p.Discount
}

// ReservedInstances is one purchase of Reserved Instances.
type ReservedInstances struct {
	ID, Type string
	// Zone is empty if they are regional.
	Zone  string
	Count int
	// DollarsPerHour is the price of each, with its part of any upfront payment.
	DollarsPerHour float64
	// Platform and Tenancy default to [LinuxPlatform] and [DefaultTenancy].
	Platform, Tenancy string
	Term
}

// Family returns an instance type's family, such as m6a for m6a.large.
func Family(instanceType string) string {
	family, _, _ := strings.Cut(instanceType, ".")
	return family
}

// AddSavingsPlan buys a plan, and returns it with an ID and its defaults.
func (a *Account) AddSavingsPlan(p SavingsPlan) SavingsPlan {
	defer a.enter()()
	p.ID, p.Term = cmp.Or(p.ID, a.nextCommitmentID()), p.withDefaults(a.now)
	if p.Type == InstancePlan {
		p.Region = cmp.Or(p.Region, a.Region())
	}
	a.savingsPlans = append(a.savingsPlans, p)
	return p
}

// AddReservedInstances buys Reserved Instances, and returns them with an ID and their defaults.
func (a *Account) AddReservedInstances(r ReservedInstances) ReservedInstances {
	defer a.enter()()
	r.ID, r.Term = cmp.Or(r.ID, a.nextCommitmentID()), r.withDefaults(a.now)
	r.Platform, r.Tenancy = cmp.Or(r.Platform, LinuxPlatform), cmp.Or(r.Tenancy, DefaultTenancy)
	a.reservedInstances = append(a.reservedInstances, r)
	return r
}

// nextCommitmentID draws no random number, so that runs with and without commitments make the same draws.
func (a *Account) nextCommitmentID() string {
	return fmt.Sprintf("c0aa17ed-0000-4000-8000-%012d", len(a.savingsPlans)+len(a.reservedInstances)+1)
}

// AddUnrelatedCommitments adds what a real account also lists, and a reader has to pass over: commitments
// that have ended, and those for another region, service, platform or tenancy. None of them is in the [Bill].
func (a *Account) AddUnrelatedCommitments() {
	ended := Term{End: a.Now().AddDate(0, -1, 0).Truncate(time.Second)}
	a.AddSavingsPlan(SavingsPlan{Type: ComputePlan, DollarsPerHour: 20, Discount: 0.27, Term: ended})
	a.AddSavingsPlan(SavingsPlan{Type: InstancePlan, Family: "m5", Region: a.OtherRegion(), DollarsPerHour: 4, Discount: 0.37})
	a.AddSavingsPlan(SavingsPlan{Type: SageMakerPlan, DollarsPerHour: 6, Discount: 0.25})
	a.AddReservedInstances(ReservedInstances{Type: "m5.large", Count: 8, DollarsPerHour: 0.06, Term: ended})
	a.AddReservedInstances(ReservedInstances{Type: "m5.large", Count: 3, DollarsPerHour: 0.152, Platform: "Windows"})
	a.AddReservedInstances(ReservedInstances{Type: "m5.large", Count: 2, DollarsPerHour: 0.064, Tenancy: "dedicated"})
}

// OtherRegion names a region that is not the account's.
func (a *Account) OtherRegion() string {
	if a.Region() == "us-west-2" {
		return "us-east-2"
	}
	return "us-west-2"
}

// HasCommitments reports whether the account has ever bought one.
func (a *Account) HasCommitments() bool {
	defer a.enter()()
	return len(a.savingsPlans)+len(a.reservedInstances) > 0
}

// SavingsPlans lists the plans in the order they were bought, whatever their state.
func (a *Account) SavingsPlans() []SavingsPlan {
	defer a.enter()()
	return slices.Clone(a.savingsPlans)
}

// ReservedInstances lists the purchases in the order they were made, whatever their state.
func (a *Account) ReservedInstances() []ReservedInstances {
	defer a.enter()()
	return slices.Clone(a.reservedInstances)
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// HoursInBoth returns for how many hours two periods overlap.
func HoursInBoth(from, to, otherFrom, otherTo time.Time) float64 {
	if otherFrom.After(from) {
		from = otherFrom
	}
	return max(0, earlier(to, otherTo).Sub(from).Hours())
}
