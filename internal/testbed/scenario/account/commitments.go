package account

import (
	"fmt"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// AddCommitments has the account buy valid commitments for a run that starts at a time. If there
// are any, it also gets unrelated ones, which the controller has to pass over.
func AddCommitments(account *ec2.Account, c *scenario.Commitments, start time.Time, warn func(string)) {
	if c == nil || len(c.SavingsPlans)+len(c.ReservedInstances) == 0 {
		return
	}
	term := func(list string, i int, c scenario.Commitment) ec2.Term {
		t := ec2.Term{Start: c.Starts.In(start), End: c.Ends.In(start)}
		if !t.End.IsZero() && !t.End.After(start) {
			warn(fmt.Sprintf("the account's %s[%d] ends at %s, and the run starts at %s", list, i, t.End.UTC().Format(time.RFC3339), start.UTC().Format(time.RFC3339)))
		}
		return t
	}
	for i, p := range c.SavingsPlans {
		discounts := make(map[string]float64, len(p.Discounts))
		for name, discount := range p.Discounts {
			discounts[name] = float64(discount)
		}
		account.AddSavingsPlan(ec2.SavingsPlan{
			ID: p.ID, Type: p.Type, Family: p.Family, DollarsPerHour: *p.DollarsPerHour,
			Discount: float64(*p.Discount), Discounts: discounts, Term: term("savingsPlans", i, p.Commitment),
		})
	}
	for i, r := range c.ReservedInstances {
		account.AddReservedInstances(ec2.ReservedInstances{
			ID: r.ID, Type: r.InstanceType, Zone: r.Zone, Count: r.Count, DollarsPerHour: *r.DollarsPerHour, Term: term("reservedInstances", i, r.Commitment),
		})
	}
	account.AddUnrelatedCommitments()
}
