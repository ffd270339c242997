package cloud

import (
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
	InstanceType string    `json:"instanceType,omitempty"`
	Count        int       `json:"count,omitempty"`
	Zone         string    `json:"zone,omitempty"`
	Ends         time.Time `json:"ends,omitzero"`
}
