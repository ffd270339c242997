package provider

import (
	"context"
	"errors"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/fleet"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

const (
	createFleet  = "ec2:CreateFleet"
	runInstances = "ec2:RunInstances"
)

// Prepare makes the launch templates that a launch needs, and returns the request to send.
func (p *Provider) Prepare(_ context.Context, spec cloud.LaunchSpec) (cloud.Request, error) {
	r, err := p.prepare(spec)
	if unusable, ok := errors.AsType[*cloud.Unusable](err); ok {
		return "", fleet.ClassLaunchError(spec.Class, unusable, p.clock.Now())
	}
	if err != nil {
		return "", err
	}
	p.sends.Unsent(r.Token)
	return r.Encode()
}

func (p *Provider) prepare(spec cloud.LaunchSpec) (fleet.Request, error) {
	r, choices, err := fleet.NewTagged(spec, cluster.Name)
	if err != nil {
		return r, err
	}
	names := templateNames(spec, r, choices)
	for _, i := range r.SetTemplates(names) {
		if err := p.ensureTemplate(names[i], spec, choices[i], r.Tags); err != nil {
			return r, err
		}
	}
	return r, nil
}

// Launch sends a prepared request. Sending it again, from any provider, returns the same instance.
func (p *Provider) Launch(ctx context.Context, request cloud.Request) (cloud.Launched, error) {
	r, err := fleet.Decode(request)
	if err != nil {
		return cloud.Launched{}, err
	}
	first := p.sends.First(r.Token)
	failed := func(failures ...fleet.Failure) (cloud.Launched, error) {
		p.handleFailures(r, failures)
		return p.sends.Failed(r, first, failures, func() ([]cloud.Instance, error) { return p.InstancesOf(ctx, r.Claim) })
	}
	if outage := p.opts.Outages.failure(createFleet); outage != nil {
		if outage.Denied {
			return failed(fleet.Failure{Code: outage.Code, Message: outage.Message})
		}
		if first && outage.Code == ec2.CodeThrottled {
			p.sends.Unsent(r.Token)
		}
		return cloud.Launched{}, outage
	}
	result, err := p.account.CreateFleetIf(fleetRequest(r), p.mayRun)
	if err != nil {
		e := answer(createFleet, err)
		return failed(fleet.Failure{Code: e.Code, Message: e.Message})
	}
	var failures []fleet.Failure
	for _, e := range result.Errors {
		failures = append(failures, fleet.Failure{Code: e.Code, Message: e.Message, Type: e.Override.Type, Zone: e.Override.Zone, Subnet: e.Override.Subnet})
	}
	if len(result.Launches) == 0 {
		return failed(failures...)
	}
	made := result.Launches[0].Instance
	instance := r.Instance(made.ID, made.Type.Name, made.Zone, made.Subnet, p.clock.Now())
	if first {
		p.TakeReservation(instance.Reservation)
	}
	p.RefreshSubnets()
	if !result.Repeated && p.opts.Launched != nil {
		p.opts.Launched(made)
	}
	return cloud.Launched{Instance: instance, Cooldowns: r.Cooldowns(failures, instance, p.clock.Now())}, nil
}

// mayRun is the check of the caller's right to RunInstances, which a fleet makes for each pool.
func (p *Provider) mayRun(ec2.Override) error {
	if outage := p.opts.Outages.failure(runInstances); outage != nil && outage.Denied {
		return &ec2.Error{Code: outage.Code, Message: outage.Message}
	}
	return nil
}

// handleFailures corrects what the failures show to be out of date.
func (p *Provider) handleFailures(r fleet.Request, failures []fleet.Failure) {
	if slices.ContainsFunc(failures, fleet.Failure.TemplateMissing) {
		for _, o := range r.Options {
			delete(p.templates, o.Template)
		}
	}
	if slices.ContainsFunc(failures, fleet.Failure.SubnetFull) {
		p.RefreshSubnets()
	}
}

func fleetRequest(r fleet.Request) ec2.FleetRequest {
	request := ec2.FleetRequest{
		ClientToken: r.Token, CapacityType: ec2.OnDemand, Strategy: r.Strategy(), Count: 1, Tags: map[string]ec2.Tags{"instance": r.InstanceTags()},
	}
	switch {
	case r.CapacityType == model.Spot:
		request.CapacityType = ec2.Spot
	case r.ReservationKind == fleet.CapacityBlock:
		request.CapacityType = ec2.CapacityBlock
	}
	for rank, o := range r.Options {
		// Only the strategies that follow the request's order read a priority.
		request.Overrides = append(request.Overrides, ec2.Override{
			Template: ec2.TemplateRef{Name: o.Template}, Type: o.Type, Zone: o.Zone, Subnet: o.Subnet, Priority: new(float64(rank)),
		})
	}
	return request
}

// DryRun checks that a launch would work.
func (p *Provider) DryRun(_ context.Context, spec cloud.LaunchSpec) error {
	if p.opts.DisableDryRun {
		_, err := launchData(spec, spec.Choices[0], nil)
		return err
	}
	r, err := p.prepare(spec)
	if err != nil {
		return err
	}
	for _, action := range []string{createFleet, runInstances} {
		if outage := p.opts.Outages.failure(action); outage != nil && outage.Denied {
			return r.DryRunError(outage)
		} else if outage != nil {
			return outage
		}
	}
	o := r.Options[0]
	template, err := p.account.Template(ec2.TemplateRef{Name: o.Template})
	if err == nil {
		err = p.account.DryRun(ec2.LaunchSpec{Type: o.Type, Subnet: o.Subnet, Data: template.Data})
	}
	if err == nil {
		return nil
	}
	e := answer(runInstances, err)
	p.handleFailures(r, []fleet.Failure{{Code: e.Code, Message: e.Message}})
	return r.DryRunError(e)
}
