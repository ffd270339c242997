package aws

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/fleet"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const (
	createFleet        = "ec2:CreateFleet"
	terminateInstances = "ec2:TerminateInstances"
)

// Prepare makes the launch templates that a launch spec needs, and returns the request to send.
func (p *Provider) Prepare(ctx context.Context, spec cloud.LaunchSpec) (cloud.Request, error) {
	r, err := p.prepare(ctx, spec)
	if unusable, ok := errors.AsType[*cloud.Unusable](err); ok {
		return "", fleet.ClassLaunchError(spec.Class, unusable, p.clock.Now())
	}
	if err != nil {
		return "", err
	}
	p.sends.Unsent(r.Token)
	return r.Encode()
}

func (p *Provider) prepare(ctx context.Context, spec cloud.LaunchSpec) (fleet.Request, error) {
	r, choices, err := fleet.NewTagged(spec, p.opts.ClusterName)
	if err != nil {
		return r, err
	}
	templates, err := p.templatesFor(ctx, spec, choices, r.Tags)
	if err != nil {
		return r, err
	}
	names := make([]string, len(templates))
	for i, t := range templates {
		names[i] = *t.LaunchTemplateName
	}
	var needed []template
	for _, i := range r.SetTemplates(names) {
		needed = append(needed, templates[i])
	}
	return r, p.ensureTemplates(ctx, needed)
}

// Launch sends a prepared request. Sending it again returns the same instance.
func (p *Provider) Launch(ctx context.Context, request cloud.Request) (cloud.Launched, error) {
	r, err := fleet.Decode(request)
	if err != nil {
		return cloud.Launched{}, err
	}
	first := p.sends.First(r.Token)
	out, err := call(ctx, p.api, createFleet, p.api.fleets.CreateFleet, fleetInput(r))
	if err != nil {
		return p.launchFailed(ctx, r, first, err)
	}
	failures := fleetFailures(out.Errors)
	p.handleFailures(r, failures)
	for _, made := range out.Instances {
		if len(made.InstanceIds) > 0 {
			instance := p.launched(r, made)
			if first {
				p.TakeReservation(instance.Reservation)
			}
			p.zones.Set(instance.ID, instance.Zone, zoneLife)
			p.RefreshSubnets()
			return cloud.Launched{Instance: instance, Cooldowns: r.Cooldowns(failures, instance, p.clock.Now())}, nil
		}
	}
	if len(failures) == 0 {
		failures = []fleet.Failure{{Code: "EmptyFleet", Message: "EC2 made no instance and gave no reason"}}
	}
	return p.noInstance(ctx, r, first, failures)
}

// launchFailed turns the failure of a whole call into a launch error, if it is certain
// that the call has made no instance.
func (p *Provider) launchFailed(ctx context.Context, r fleet.Request, first bool, err error) (cloud.Launched, error) {
	if first && throttled(err) {
		p.sends.Unsent(r.Token) // EC2 has not read it
	}
	answer, definite := rejected(err)
	if answer == nil {
		return cloud.Launched{}, err
	}
	failure := fleet.Failure{Code: answer.Code, Message: answer.Message}
	switch {
	case !definite && !failure.Shortage():
		return cloud.Launched{}, err
	case answer.Code == "IdempotentParameterMismatch", answer.Code == "IdempotentCallInProgress":
		// EC2 has served a call with this token, or is serving one.
		earlier, lookupErr := p.InstancesOf(ctx, r.Claim)
		if len(earlier) == 0 {
			return cloud.Launched{}, errors.Join(err, lookupErr)
		}
		return cloud.Launched{Instance: earlier[0]}, nil
	}
	failures := []fleet.Failure{failure}
	p.handleFailures(r, failures)
	return p.noInstance(ctx, r, first, failures)
}

func (p *Provider) noInstance(ctx context.Context, r fleet.Request, first bool, failures []fleet.Failure) (cloud.Launched, error) {
	return p.sends.Failed(r, first, failures, func() ([]cloud.Instance, error) { return p.InstancesOf(ctx, r.Claim) })
}

// handleFailures corrects what the failures show to be out of date.
func (p *Provider) handleFailures(r fleet.Request, failures []fleet.Failure) {
	if slices.ContainsFunc(failures, fleet.Failure.Throttled) {
		p.api.limits.lower(createFleet)
	}
	if slices.ContainsFunc(failures, fleet.Failure.TemplateMissing) {
		for _, o := range r.Options {
			p.templates.Delete(o.Template)
		}
	}
	if slices.ContainsFunc(failures, fleet.Failure.SubnetFull) {
		p.RefreshSubnets()
	}
}

func fleetFailures(reported []types.CreateFleetError) []fleet.Failure {
	failures := make([]fleet.Failure, len(reported))
	for i, e := range reported {
		o, code := value(value(e.LaunchTemplateAndOverrides).Overrides), value(e.ErrorCode)
		failures[i] = fleet.Failure{
			Code: code, Message: explain("ec2:RunInstances", code, value(e.ErrorMessage)),
			Type: string(o.InstanceType), Zone: value(o.AvailabilityZone), Subnet: value(o.SubnetId),
		}
	}
	return failures
}

func (p *Provider) launched(r fleet.Request, made types.CreateFleetInstance) cloud.Instance {
	picked := value(value(made.LaunchTemplateAndOverrides).Overrides)
	zone, subnet := cmp.Or(made.AvailabilityZone, picked.AvailabilityZone), cmp.Or(made.SubnetId, picked.SubnetId)
	return r.Instance(made.InstanceIds[0], string(made.InstanceType), value(zone), value(subnet), p.clock.Now())
}

func fleetInput(r fleet.Request) *ec2.CreateFleetInput {
	in := &ec2.CreateFleetInput{
		Type: types.FleetTypeInstant, ClientToken: &r.Token,
		TargetCapacitySpecification: &types.TargetCapacitySpecificationRequest{TotalTargetCapacity: new(int32(1))},
		TagSpecifications: []types.TagSpecification{
			{ResourceType: types.ResourceTypeInstance, Tags: tagList(r.InstanceTags())},
			{ResourceType: types.ResourceTypeVolume, Tags: tagList(r.Tags)},
			{ResourceType: types.ResourceTypeFleet, Tags: tagList(r.Tags)},
		},
	}
	if r.Context != "" {
		in.Context = &r.Context
	}
	target, ranked := &in.TargetCapacitySpecification.DefaultTargetCapacityType, false
	switch {
	case r.CapacityType == model.Spot:
		*target, ranked = types.DefaultTargetCapacityTypeSpot, r.Prioritized
		in.SpotOptions = &types.SpotOptionsRequest{AllocationStrategy: types.SpotAllocationStrategy(r.Strategy())}
	case r.ReservationKind == fleet.CapacityBlock:
		*target = types.DefaultTargetCapacityTypeCapacityBlock
	case r.ReservationKind == fleet.Interruptible:
		*target = types.DefaultTargetCapacityTypeReservedCapacity
		in.ReservedCapacityOptions = &types.ReservedCapacityOptionsRequest{
			ReservationTypes: []types.FleetReservationType{types.FleetReservationTypeInterruptibleCapacityReservation},
		}
	default:
		*target, ranked = types.DefaultTargetCapacityTypeOnDemand, true
		in.OnDemandOptions = &types.OnDemandOptionsRequest{AllocationStrategy: types.FleetOnDemandAllocationStrategy(r.Strategy())}
	}
	in.LaunchTemplateConfigs = templateConfigs(r.Options, ranked)
	return in
}

func templateConfigs(options []fleet.Option, ranked bool) []types.FleetLaunchTemplateConfigRequest {
	var configs []types.FleetLaunchTemplateConfigRequest
	place := map[string]int{}
	for rank, o := range options {
		if _, ok := place[o.Template]; !ok {
			place[o.Template] = len(configs)
			configs = append(configs, types.FleetLaunchTemplateConfigRequest{
				LaunchTemplateSpecification: &types.FleetLaunchTemplateSpecificationRequest{LaunchTemplateName: &o.Template, Version: new(templateVersion)},
			})
		}
		// The zone is redundant, but an error names only what was sent.
		override := types.FleetLaunchTemplateOverridesRequest{InstanceType: types.InstanceType(o.Type), SubnetId: &o.Subnet, AvailabilityZone: &o.Zone}
		if ranked {
			override.Priority = new(float64(rank))
		}
		config := &configs[place[o.Template]]
		config.Overrides = append(config.Overrides, override)
	}
	return configs
}
