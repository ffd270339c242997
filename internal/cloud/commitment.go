package cloud

import (
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A Commitment is a Savings Plan, or one purchase of Reserved Instances, as AWS describes it.
// The cluster's share of it may be smaller.
type Commitment struct {
	ID   string               `json:"id"`
	Kind model.CommitmentKind `json:"kind"`
	// PerHour is a plan's commitment. For Reserved Instances it is the price of each, with the
	// upfront payment spread over the term.
	PerHour float64 `json:"perHour"`
	// Family is an instance plan's.
	Family string `json:"family,omitempty"`
	// Rates holds a plan's dollars an hour for Linux with shared tenancy in the cluster's region,
	// by instance type.
	Rates map[string]float64 `json:"rates,omitempty"`
	// InstanceType and Count are those of Reserved Instances, and Zone is set for zonal ones.
	InstanceType string `json:"instanceType,omitempty"`
	Count        int    `json:"count,omitempty"`
	Zone         string `json:"zone,omitempty"`
	// Ends is in the past for a commitment that was retired or returned. Such a plan has no Rates.
	Ends time.Time `json:"ends,omitzero"`
}

// IsPlan tells a Savings Plan from Reserved Instances.
func (c *Commitment) IsPlan() bool {
	return c.Kind == model.ComputeSavingsPlan || c.Kind == model.InstanceSavingsPlan
}

// CommitmentIDs names commitments by the service that knows them. The IDs of both look alike.
type CommitmentIDs struct {
	SavingsPlans, ReservedInstances []string
}

// Empty reports whether no commitment is named.
func (ids CommitmentIDs) Empty() bool { return len(ids.SavingsPlans)+len(ids.ReservedInstances) == 0 }

// An UnknownCommitment says why the inventory lacks a commitment. It is never staleness,
// because the rights to read commitments are optional.
type UnknownCommitment struct {
	ID     string        `json:"id"`
	Reason UnknownReason `json:"reason"`
	// Detail is the failed call with its error, AWS's name for the state, or what the
	// commitment is for. It is the same on every retry.
	Detail string `json:"detail,omitempty"`
	// Starts is when a commitment that has not begun is due to, if AWS says so.
	Starts time.Time `json:"starts,omitzero"`
}

// An UnknownReason is stored in saved clusters: never rename one.
type UnknownReason string

// Reasons why a commitment is not in the inventory.
const (
	CommitmentNotRead    UnknownReason = "NotRead"
	CommitmentReadFailed UnknownReason = "ReadFailed"
	CommitmentNotFound   UnknownReason = "NotFound"
	// CommitmentNotBegun is one that is queued or unpaid.
	CommitmentNotBegun UnknownReason = "NotBegun"
	// CommitmentNotApplicable covers no Linux instance with shared tenancy in the region.
	CommitmentNotApplicable UnknownReason = "NotApplicable"
)

// String describes u for an event or a note.
func (u UnknownCommitment) String() string {
	switch u.Reason {
	case CommitmentReadFailed:
		return u.ID + " cannot be read: " + u.Detail
	case CommitmentNotFound:
		return "AWS does not list " + u.ID + " for this account and region"
	case CommitmentNotBegun:
		return u.ID + " has not begun: its state is " + u.Detail
	case CommitmentNotApplicable:
		return u.ID + " does not apply to this cluster: " + u.Detail
	default:
		return u.ID + " has not been read from AWS yet"
	}
}

// Commitment returns the last good answer for an ID, or else nil and the reason.
func (inv *Inventory) Commitment(id string) (*Commitment, UnknownCommitment) {
	if i := slices.IndexFunc(inv.Commitments, func(c Commitment) bool { return c.ID == id }); i >= 0 {
		return &inv.Commitments[i], UnknownCommitment{}
	}
	if i := slices.IndexFunc(inv.UnknownCommitments, func(u UnknownCommitment) bool { return u.ID == id }); i >= 0 {
		return nil, inv.UnknownCommitments[i]
	}
	return nil, UnknownCommitment{ID: id, Reason: CommitmentNotRead}
}
