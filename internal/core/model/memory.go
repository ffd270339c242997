package model

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Memory is the history that bears on decisions. It is saved in the cluster.
type Memory struct {
	Cooldowns      []Cooldown      `json:"cooldowns,omitempty"`
	Disruption     History         `json:"disruption,omitzero"`
	Observations   Observations    `json:"experience,omitzero"`
	SuspectSubnets []SuspectSubnet `json:"suspectSubnets,omitempty"`
	Arrivals       []Arrival       `json:"arrivals,omitempty"`
	RefusedSurges  []RefusedSurge  `json:"refusedSurges,omitempty"`
	Reclaims       []Reclaim       `json:"reclaims,omitempty"`
	// Commitments is the last good text of the users' file, which stays in force while that is bad.
	Commitments string `json:"commitments,omitempty"`
}

// An Arrival stands for the pods that needed new nodes of one pool at about the same time. Requests
// sums up those that had to wait.
type Arrival struct {
	Pool string `json:"pool"`
	// At is when the first pods were created, and Last when the last were.
	At       time.Time `json:"at"`
	Last     time.Time `json:"last"`
	Requests Resources `json:"requests"`
}

// A Cooldown rules out the launches that match all of its non-empty fields.
type Cooldown struct {
	Class        string `json:"class,omitempty"`
	InstanceType string `json:"instanceType,omitempty"`
	Zone         string `json:"zone,omitempty"`
	CapacityType string `json:"capacityType,omitempty"`
	Subnet       string `json:"subnet,omitempty"`
	Image        string `json:"image,omitempty"`
	Reservation  string `json:"reservation,omitempty"`
	// QuotaGroup names a vCPU quota, as [QuotaGroup] does.
	QuotaGroup string `json:"quotaGroup,omitempty"`
	// MinVCPUs exempts smaller types, which may still fit in a quota.
	MinVCPUs int64 `json:"minVCPUs,omitempty"`

	// ClassVersion identifies the settings of Class that EC2 rejected. The cool-down is
	// removed once those settings change.
	ClassVersion string `json:"classVersion,omitempty"`
	// ClassError reports that those settings are at fault, whatever the instance type.
	ClassError bool `json:"classError,omitempty"`

	// Code is the AWS error code or other cause, for messages.
	Code string `json:"code"`
	// Message is EC2's error message, where the code says too little.
	Message string    `json:"message,omitempty"`
	Until   time.Time `json:"until"`
}

// Cause describes why the cool-down was set.
func (c *Cooldown) Cause() string {
	if c.Message == "" {
		return c.Code
	}
	return c.Code + " (" + c.Message + ")"
}

// CodeZonalShift is the code of the cool-down of a zone that the cluster is shifted away from.
const CodeZonalShift = "ZonalShift"

// Covers reports whether the cool-down concerns a choice of a class in a subnet.
func (c *Cooldown) Covers(class, subnet string, choice Choice) bool {
	is := func(want, have string) bool { return want == "" || want == have }
	o := choice.Offering
	return is(c.Class, class) && is(c.Subnet, subnet) && is(c.InstanceType, choice.Type.Name) && is(c.Image, choice.Type.ImageID) &&
		is(c.Zone, o.Zone) && is(c.CapacityType, o.CapacityType) && is(c.Reservation, o.Reservation) &&
		is(c.QuotaGroup, QuotaGroup(choice.Type.Name)) && choice.Type.Capacity[corev1.ResourceCPU] >= 1000*c.MinVCPUs
}

// QuotaGroup names the EC2 vCPU quota that an instance type counts against.
func QuotaGroup(instanceType string) string {
	end := 0
	for end < len(instanceType) && instanceType[end] >= 'a' && instanceType[end] <= 'z' {
		end++
	}
	switch category := instanceType[:end]; category {
	case "g", "gr", "vt":
		return "G and VT"
	case "p", "f", "x", "inf", "trn", "dl", "hpc", "u", "mac":
		return category
	default:
		return "Standard"
	}
}
