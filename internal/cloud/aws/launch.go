package aws

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/fleet"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const (
	createFleet        = "ec2:CreateFleet"
	terminateInstances = "ec2:TerminateInstances"
	// unsentFor outlasts the time between preparing a request and sending it.
	unsentFor = 10 * time.Minute
	// maxTemplatesAFleet is EC2's limit on the templates that one call may name.
	maxTemplatesAFleet = 50
)

// Prepare makes the launch templates that an order needs, and returns the request to send.
func (p *Provider) Prepare(ctx context.Context, order cloud.LaunchSpec) (cloud.Request, error) {
	r, err := p.prepare(ctx, order)
	if unusable, ok := errors.AsType[*cloud.Unusable](err); ok {
		return "", fleet.ClassRefusal(order.Class, unusable, p.clock.Now())
	}
	if err != nil {
		return "", err
	}
	p.unsent.Set(r.Token, nil, unsentFor)
	return r.Encode()
}

func (p *Provider) prepare(ctx context.Context, order cloud.LaunchSpec) (fleet.Request, error) {
	r, choices, err := fleet.New(order)
	if err != nil {
		return r, &cloud.LaunchError{Code: "NoChoices", Message: err.Error()}
	}
	r.Tags = p.ownedTags(order.Class)
	r.Tags[awsv1.TagNodePool] = order.Claim.Labels[karpv1.LabelNodePool]
	templates, err := p.templatesFor(ctx, order, choices, r.Tags)
	if err != nil {
		return r, err
	}
	var distinct []template
	var options []fleet.Option
	for i, t := range templates {
		if !slices.ContainsFunc(distinct, func(other template) bool { return *other.LaunchTemplateName == *t.LaunchTemplateName }) {
			if len(distinct) == maxTemplatesAFleet {
				continue
			}
			distinct = append(distinct, t)
		}
		r.Options[i].Template = *t.LaunchTemplateName
		options = append(options, r.Options[i])
	}
	r.Options = options
	return r, p.ensureTemplates(ctx, distinct)
}

// Launch sends a prepared request. Sending it again returns the same instance.
func (p *Provider) Launch(ctx context.Context, request cloud.Request) (cloud.Launched, error) {
	r, err := fleet.Decode(request)
	if err != nil {
		return cloud.Launched{}, err
	}
	_, first := p.unsent.Get(r.Token)
	p.unsent.Delete(r.Token)
	out, err := call(ctx, p.api, createFleet, p.api.fleets.CreateFleet, fleetInput(r))
	if err != nil {
		return p.launchFailed(ctx, r, first, err)
	}
	failures := fleetFailures(out.Errors)
	p.react(r, failures)
	for _, made := range out.Instances {
		if len(made.InstanceIds) > 0 {
			instance := p.launched(r, made)
			if first {
				p.takeReservation(instance.Reservation)
			}
			p.zones.Set(instance.ID, instance.Zone, zoneLife)
			p.RefreshSubnets()
			return cloud.Launched{Instance: instance, Cooldowns: r.Cooldowns(failures, instance, p.clock.Now())}, nil
		}
	}
	if len(failures) == 0 {
		failures = []fleet.Failure{{Code: "EmptyFleet", Message: "EC2 made no instance and gave no reason"}}
	}
	return p.refuse(ctx, r, first, failures)
}

// launchFailed turns the failure of a whole call into a refusal, if it is certain
// that the call has made no instance.
func (p *Provider) launchFailed(ctx context.Context, r fleet.Request, first bool, err error) (cloud.Launched, error) {
	if first && throttled(err) {
		p.unsent.Set(r.Token, nil, unsentFor) // EC2 has not read it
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
	p.react(r, failures)
	return p.refuse(ctx, r, first, failures)
}

// refuse words a call that made no instance. If the request was sent before, it
// first looks for the instance of an earlier call: EC2 may turn down a replay, as
// after a change of policy, and does not promise to list the instance again.
func (p *Provider) refuse(ctx context.Context, r fleet.Request, first bool, failures []fleet.Failure) (cloud.Launched, error) {
	refusal := r.Refusal(failures, p.clock.Now())
	if first {
		return cloud.Launched{}, refusal
	}
	earlier, err := p.InstancesOf(ctx, r.Claim)
	switch {
	case len(earlier) > 0:
		return cloud.Launched{Instance: earlier[0]}, nil
	case p.mayStillAppear(r.Token) || err != nil:
		return cloud.Launched{}, errors.Join(&cloud.CallError{Action: createFleet, Code: refusal.Code, Message: refusal.Message}, err)
	default:
		return cloud.Launched{}, refusal
	}
}

// appearsWithin is how long a launched instance is given to show in EC2's reads.
const appearsWithin = time.Minute

// mayStillAppear reports whether a replay was first turned down so lately that
// an instance from an earlier try could be missing from a read.
func (p *Provider) mayStillAppear(token string) bool {
	if since, doubted := p.doubted.Get(token); doubted {
		return p.clock.Since(since.(time.Time)) < appearsWithin
	}
	p.doubted.Set(token, p.clock.Now(), time.Hour)
	return true
}

// react mends what the failures show to be wrong on our side.
func (p *Provider) react(r fleet.Request, failures []fleet.Failure) {
	if slices.ContainsFunc(failures, fleet.Failure.Throttled) {
		p.api.pace.slow(createFleet)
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
	option := r.Options[0]
	zone, subnet := cmp.Or(made.AvailabilityZone, picked.AvailabilityZone), cmp.Or(made.SubnetId, picked.SubnetId)
	if matches := r.Matching(string(made.InstanceType), value(zone), value(subnet)); len(matches) > 0 {
		option = matches[0]
	}
	return cloud.Instance{
		ID: made.InstanceIds[0], Type: option.Type, Zone: option.Zone, Subnet: option.Subnet, ImageID: option.Image,
		CapacityType: r.CapacityType, Reservation: option.Reservation, Partition: option.Partition,
		State: string(types.InstanceStateNamePending), Tags: instanceTags(r), ClientToken: r.Token, LaunchTime: p.clock.Now(),
	}
}

// instanceTags names the claim from the start, so that a lost launch can be found.
func instanceTags(r fleet.Request) map[string]string {
	tags := map[string]string{awsv1.TagNodeClaim: r.Claim}
	maps.Copy(tags, r.Tags)
	return tags
}

func fleetInput(r fleet.Request) *ec2.CreateFleetInput {
	in := &ec2.CreateFleetInput{
		Type: types.FleetTypeInstant, ClientToken: &r.Token,
		TargetCapacitySpecification: &types.TargetCapacitySpecificationRequest{TotalTargetCapacity: new(int32(1))},
		TagSpecifications: []types.TagSpecification{
			{ResourceType: types.ResourceTypeInstance, Tags: tagList(instanceTags(r))},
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
		in.SpotOptions = &types.SpotOptionsRequest{AllocationStrategy: types.SpotAllocationStrategyPriceCapacityOptimized}
		if ranked {
			in.SpotOptions.AllocationStrategy = types.SpotAllocationStrategyCapacityOptimizedPrioritized
		}
	case r.Market == fleet.CapacityBlock:
		*target = types.DefaultTargetCapacityTypeCapacityBlock
	case r.Market == fleet.Interruptible:
		*target = types.DefaultTargetCapacityTypeReservedCapacity
		in.ReservedCapacityOptions = &types.ReservedCapacityOptionsRequest{
			ReservationTypes: []types.FleetReservationType{types.FleetReservationTypeInterruptibleCapacityReservation},
		}
	default:
		// The plan's order holds more than price, such as the zone that evens out the pool.
		*target, ranked = types.DefaultTargetCapacityTypeOnDemand, true
		in.OnDemandOptions = &types.OnDemandOptionsRequest{AllocationStrategy: types.FleetOnDemandAllocationStrategyPrioritized}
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
