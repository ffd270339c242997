package provider

import (
	"errors"
	"slices"
	"strings"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// Outages holds the outages in force. They are the world's, and so outlive any
// [Provider]. The zero value has none.
type Outages struct {
	active      []*scenario.Outage
	failedZones []string
}

// Add makes the calls that an outage matches fail, and returns what ends that.
func (o *Outages) Add(outage *scenario.Outage) (end func()) {
	own := new(*outage) // a step that repeats may overlap itself
	o.active = append(o.active, own)
	return func() {
		o.active = slices.DeleteFunc(o.active, func(other *scenario.Outage) bool { return other == own })
	}
}

// FailZone makes the reads of instances that cover a zone fail, and returns what ends that.
func (o *Outages) FailZone(zone string) (end func()) {
	o.failedZones = append(o.failedZones, zone)
	return func() {
		at := slices.Index(o.failedZones, zone)
		o.failedZones = slices.Delete(o.failedZones, at, at+1)
	}
}

func internalError(action string) *cloud.CallError {
	return &cloud.CallError{Action: action, Code: ec2.CodeInternal, Message: "An internal error has occurred"}
}

// failure returns the error that a call would meet now, or nil.
func (o *Outages) failure(action string) *cloud.CallError {
	i := slices.IndexFunc(o.active, func(outage *scenario.Outage) bool { return outage.Calls.Allow(action) })
	if i < 0 {
		return nil
	}
	switch o.active[i].Error {
	case scenario.Denied:
		denial := &cloud.CallError{Action: action, Code: "AccessDenied", Message: "the controller's IAM policy must allow " + action, Denied: true}
		if strings.HasPrefix(action, "ec2:") {
			denial.Code = "UnauthorizedOperation"
		}
		return denial
	case scenario.Throttled:
		return &cloud.CallError{Action: action, Code: ec2.CodeThrottled, Message: "Request limit exceeded."}
	default:
		return internalError(action)
	}
}

// call returns the error of the first of some calls that an outage fails.
func (p *Provider) call(actions ...string) error {
	for _, action := range actions {
		if failure := p.opts.Outages.failure(action); failure != nil {
			return failure
		}
	}
	return nil
}

// answer words the account's error as that of a call.
func answer(action string, err error) *cloud.CallError {
	if e, ok := errors.AsType[*ec2.Error](err); ok {
		return &cloud.CallError{Action: action, Code: e.Code, Message: e.Message}
	}
	return &cloud.CallError{Action: action, Message: err.Error(), Err: err}
}
