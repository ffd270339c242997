package model

import "time"

// A CommitmentKind is a kind of committed spend. The values appear in metrics and JSON output.
type CommitmentKind string

// Kinds of commitment.
const (
	ZonalReservedInstances    CommitmentKind = "ZonalReservedInstances"
	RegionalReservedInstances CommitmentKind = "RegionalReservedInstances"
	InstanceSavingsPlan       CommitmentKind = "EC2InstanceSavingsPlan"
	ComputeSavingsPlan        CommitmentKind = "ComputeSavingsPlan"
)

// CommitmentKinds lists the kinds in the order in which AWS applies them.
var CommitmentKinds = []CommitmentKind{ZonalReservedInstances, RegionalReservedInstances, InstanceSavingsPlan, ComputeSavingsPlan}

// A Commitment is the cluster's share of a Savings Plan, or of some Reserved Instances.
type Commitment struct {
	// Name is the entry's place in the users' file, such as savingsPlans[0]. It is unique.
	Name string
	Kind CommitmentKind
	// PerHour is the dollars owed for each hour, used or not.
	PerHour float64
	// Amount is what instances can use: a plan's dollars an hour, or the number of Reserved Instances.
	Amount float64
	// Rates holds how much of Amount one instance uses, by instance type. For a reserved
	// m5.xlarge with size flexibility, m5.large has 0.5. If it is not nil, only its types are covered.
	Rates map[string]float64
	// Discount gives a plan's rates, where Rates is nil, as a share off the list price.
	Discount float64
	// Family is an instance plan's, InstanceType the type that was reserved, and Zone a zonal reservation's.
	Family, InstanceType, Zone string
	// Ends is when the term ends, or zero if that is not known.
	Ends time.Time
}

// ActiveAt reports whether the commitment's term has yet to end.
func (c *Commitment) ActiveAt(t time.Time) bool { return c.Ends.IsZero() || t.Before(c.Ends) }

// A Bill is what a fleet costs, in dollars an hour.
type Bill struct {
	// List is the fleet's price at list and spot prices.
	List float64
	// Total is what AWS charges: all the commitments, and the instances that they do not cover.
	Total float64
	// Unused is the part of Total that pays for no instance.
	Unused float64
	// Commitments has an entry for each active commitment, in the order in which AWS applies them.
	Commitments []CommitmentUse
}

// A CommitmentUse says how much of a commitment a fleet leaves over.
type CommitmentUse struct {
	*Commitment
	// Left is the part of Amount that is not used, and Unused the same in dollars an hour.
	Left, Unused float64
}
