package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/bill"
)

// A Commitment is the cluster's share of a Savings Plan or of Reserved Instances, as the fleet
// uses it after the plan.
type Commitment struct {
	// Name is the entry's place in the users' file, such as savingsPlans[0].
	Name string               `json:"name"`
	Kind model.CommitmentKind `json:"kind"`
	// Description says what it covers, for people.
	Description   string    `json:"description"`
	Ends          time.Time `json:"ends,omitzero"`
	PerHour       float64   `json:"perHour"`
	UnusedPerHour float64   `json:"unusedPerHour"`
	// Use is the share that is used, from 0 to 1. It also tells of Reserved Instances that were paid upfront.
	Use       float64     `json:"use"`
	WhyUnused []WhyUnused `json:"whyUnused"`
}

// WhyUnused is one thing that keeps a commitment from being used.
type WhyUnused struct {
	Reason  model.Reason `json:"reason"`
	Message string       `json:"message"`
}

func commitmentsOf(costs *planner.Costs) []Commitment {
	return each(costs.PlannedBill.Commitments, func(use model.CommitmentUse) Commitment {
		causes := slices.DeleteFunc(slices.Clone(costs.Unused), func(c model.Cause) bool { return c.Subject != use.Name })
		return Commitment{
			Name: use.Name, Kind: use.Kind, Description: describeCommitment(use.Commitment), Ends: use.Ends,
			PerHour: round(use.PerHour), UnusedPerHour: round(use.Unused), Use: round(1 - use.Left/use.Amount),
			WhyUnused: each(causes, func(c model.Cause) WhyUnused { return WhyUnused{c.Reason, c.Detail} }),
		}
	})
}

func describeCommitment(c *model.Commitment) string {
	switch c.Kind {
	case model.ComputeSavingsPlan:
		return "Compute plan"
	case model.InstanceSavingsPlan:
		return c.Family + " plan"
	default:
		return fmt.Sprintf("%.0f %s in %s", c.Amount, c.InstanceType, cmp.Or(c.Zone, "any zone"))
	}
}

// endedCommitments explains the entries that the bill leaves out.
func (d *Decision) endedCommitments() []string {
	var notes []string
	for _, c := range d.Snapshot.Commitments {
		if !c.ActiveAt(d.Snapshot.Now) {
			notes = append(notes, fmt.Sprintf("the commitment %s ended on %s", c.Name, instant(c.Ends)))
		}
	}
	return notes
}

// CommitmentRows has one row for each commitment.
func (p *Plan) CommitmentRows() [][]string {
	return each(p.Commitments, func(c Commitment) []string {
		why := strings.Join(each(c.WhyUnused, func(w WhyUnused) string { return w.Message }), ". ")
		return []string{c.Name, c.Description, dollars(c.PerHour), percent(c.Use), dollars(c.UnusedPerHour), cmp.Or(why, "-")}
	})
}

// committedFleet returns some nodes and launches under the commitments.
func (d *Decision) committedFleet(nodes []*model.Node, launches []model.Launch) bill.Fleet {
	return bill.NewFleet(d.Snapshot).With(bill.OfFleet(nodes, launches)...)
}

// addedToBill returns how far a fleet's bill would fall without some of its instances.
func addedToBill(fleet bill.Fleet, instances []bill.Instance) float64 {
	return max(0, bill.ListPrice(instances)-fleet.Without(instances...).Covers(instances...))
}
