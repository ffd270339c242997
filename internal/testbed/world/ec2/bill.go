package ec2

import (
	"cmp"
	"slices"
	"time"
)

// A Bill is what the account owes for a period, in dollars.
type Bill struct {
	// Committed is owed for Savings Plans and Reserved Instances, used or not.
	Committed float64
	// Uncovered is owed for spot instances, and for the other usage that no commitment covered.
	Uncovered float64
	// Unused is the part of Committed that covered nothing.
	Unused float64
	// AvoidablyUnused is the part of Unused that the same hour's uncovered usage would have taken up, had it
	// run on demand on types that the commitments cover. That usage is valued at its on-demand price.
	AvoidablyUnused float64
}

// Total returns all that is owed.
func (b Bill) Total() float64 { return b.Committed + b.Uncovered }

// Bill returns the bill for a period that has passed.
//
// Each clock hour stands alone. Its on-demand usage goes to zonal Reserved Instances, regional ones,
// EC2 Instance Savings Plans and Compute Savings Plans, in that order. If the period or a term includes
// only part of an hour, that part of the commitment is owed. Commitments that no instance of this account
// could use, such as those for Windows, are taken to be someone else's, and are left out.
func (a *Account) Bill(from, to time.Time) Bill {
	defer a.enter()()
	reserved := slices.DeleteFunc(slices.Clone(a.reservedInstances), func(r ReservedInstances) bool {
		return r.Platform != LinuxPlatform || r.Tenancy != DefaultTenancy
	})
	plans := slices.DeleteFunc(slices.Clone(a.savingsPlans), func(p SavingsPlan) bool {
		return p.Type != ComputePlan && (p.Type != InstancePlan || p.Region != a.Region())
	})
	// AWS does not say which of two equal commitments goes first. The one that ends first has fewer chances.
	slices.SortStableFunc(reserved, func(x, y ReservedInstances) int { return x.End.Compare(y.End) })
	slices.SortStableFunc(plans, func(x, y SavingsPlan) int { return x.End.Compare(y.End) })
	var terms []Term
	for _, r := range reserved {
		terms = append(terms, r.Term)
	}
	for _, p := range plans {
		terms = append(terms, p.Term)
	}

	var bill Bill
	for _, h := range a.billingHours(from, earlier(to, a.now), terms) {
		bill.add(h, slices.Concat(a.applyReserved(h, reserved, true), a.applyReserved(h, reserved, false),
			applyPlans(h, plans, InstancePlan), applyPlans(h, plans, ComputePlan)))
	}
	return bill
}

// A balance is one commitment's account for one hour, in dollars.
type balance struct {
	Term
	owed, unused float64
	// rateShare is what it spends on usage that costs one dollar on demand.
	rateShare float64
}

// add adds an hour to which its commitments have been applied.
func (b *Bill) add(h *billingHour, balances []*balance) {
	for _, u := range h.usage {
		b.Uncovered += u.hours * u.price
	}
	for _, c := range balances {
		b.Committed += c.owed
		b.Unused += c.unused
		// The usage is taken up as it goes, so that it fills only one commitment.
		for _, u := range h.usage {
			if u.capacityType != CapacityBlock && c.ActiveAt(u.from) {
				b.AvoidablyUnused += c.cover(u, u.listPrice*c.rateShare)
			}
		}
	}
}

// cover spends what is unused on a usage, at a rate in dollars an hour, and returns how much that was.
func (c *balance) cover(u *usage, rate float64) float64 {
	if rate <= 0 {
		return 0
	}
	spent := min(c.unused, u.hours*rate)
	c.unused, u.hours = c.unused-spent, max(0, u.hours-spent/rate)
	return spent
}

// applyReserved applies the zonal or the regional Reserved Instances. The usage is sorted smallest size first.
func (a *Account) applyReserved(h *billingHour, reserved []ReservedInstances, zonal bool) []*balance {
	var balances []*balance
	for _, r := range reserved {
		if zonal != (r.Zone != "") {
			continue
		}
		size, bought := a.normalizationFactor(r.Type), float64(r.Count)*h.hoursOf(r.Term)
		left := bought
		for _, u := range h.usage {
			if u.capacityType == OnDemand && r.ActiveAt(u.from) && r.covers(u.instanceType, u.zone) {
				taken := min(left, u.hours*u.size/size)
				left, u.hours = left-taken, max(0, u.hours-taken*size/u.size)
			}
		}
		c := &balance{Term: r.Term, owed: bought * r.DollarsPerHour, unused: left * r.DollarsPerHour}
		if listPrice := a.opts.Catalog.OnDemand[r.Type]; listPrice > 0 {
			c.rateShare = r.DollarsPerHour / listPrice
		}
		balances = append(balances, c)
	}
	return balances
}

// applyPlans applies the plans of one type together: the highest discount first, and then the lowest rate.
func applyPlans(h *billingHour, plans []SavingsPlan, planType string) []*balance {
	type match struct {
		plan           *balance
		usage          *usage
		discount, rate float64
	}
	var balances []*balance
	var matches []match
	for _, p := range plans {
		if p.Type != planType {
			continue
		}
		owed := p.DollarsPerHour * h.hoursOf(p.Term)
		c := &balance{Term: p.Term, owed: owed, unused: owed, rateShare: 1 - p.familyDiscount(p.Family)}
		balances = append(balances, c)
		for _, u := range h.usage {
			if discount, ok := p.DiscountOn(u.instanceType); ok && u.capacityType == OnDemand && p.ActiveAt(u.from) {
				matches = append(matches, match{c, u, discount, u.listPrice * (1 - discount)})
			}
		}
	}
	slices.SortStableFunc(matches, func(x, y match) int {
		return cmp.Or(cmp.Compare(y.discount, x.discount), cmp.Compare(x.rate, y.rate))
	})
	for _, m := range matches {
		m.plan.cover(m.usage, m.rate)
	}
	return balances
}
