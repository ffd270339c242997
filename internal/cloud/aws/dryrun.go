package aws

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/fleet"
)

// throttledRetries gives the rate limit time to find the rate that RunInstances allows.
const throttledRetries = 4

// DryRun checks that a launch would work. The class's status must list its groups, images and profile.
func (p *Provider) DryRun(ctx context.Context, spec cloud.LaunchSpec) error {
	// A validation that started afresh after throttling might never reach its later dry runs.
	err := p.try(ctx, spec)
	for n := 0; throttled(err) && n < throttledRetries; n++ {
		err = p.try(ctx, spec)
	}
	return err
}

func (p *Provider) try(ctx context.Context, spec cloud.LaunchSpec) error {
	if p.opts.DisableDryRun {
		_, err := p.templatesFor(ctx, spec, spec.Choices, nil)
		return err
	}
	r, err := p.prepare(ctx, spec)
	if err != nil {
		return err
	}
	in := fleetInput(r)
	in.DryRun, in.ClientToken = new(true), nil
	_, err = call(ctx, p.api, createFleet, p.api.ec2.CreateFleet, in)
	if err := p.dryRunResult(r, err); err != nil {
		return err
	}
	// A fleet's dry run does not check the right to start its instances.
	_, err = call(ctx, p.api, "ec2:RunInstances", p.api.ec2.RunInstances, dryRunInput(r))
	return p.dryRunResult(r, err)
}

func dryRunInput(r fleet.Request) *ec2.RunInstancesInput {
	o := r.Options[0]
	in := &ec2.RunInstancesInput{
		DryRun: new(true), MinCount: new(int32(1)), MaxCount: new(int32(1)), InstanceType: types.InstanceType(o.Type),
		LaunchTemplate:    &types.LaunchTemplateSpecification{LaunchTemplateName: &o.Template, Version: new(templateVersion)},
		NetworkInterfaces: []types.InstanceNetworkInterfaceSpecification{{DeviceIndex: new(int32(0)), SubnetId: &o.Subnet}},
	}
	for _, kind := range []types.ResourceType{types.ResourceTypeInstance, types.ResourceTypeVolume, types.ResourceTypeNetworkInterface} {
		in.TagSpecifications = append(in.TagSpecifications, types.TagSpecification{ResourceType: kind, Tags: tagList(r.Tags)})
	}
	return in
}

// dryRunResult reads the answer to a dry run.
func (p *Provider) dryRunResult(r fleet.Request, err error) error {
	answer, definite := rejected(err)
	if answer == nil {
		return err
	}
	failure := fleet.Failure{Code: answer.Code, Message: answer.Message}
	switch {
	case answer.Code == dryRunPassed, failure.Shortage():
		return nil
	case !definite:
		return err
	}
	p.handleFailures(r, []fleet.Failure{failure})
	return r.DryRunError(answer)
}
