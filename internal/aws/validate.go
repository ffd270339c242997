package aws

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/aws/fleet"
	"github.com/dovetail-autoscaler/dovetail/internal/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/forecast"
	"github.com/dovetail-autoscaler/dovetail/internal/model"
)

// trialPool stands for the pool in the tags of a dry run, where the policy wants one.
const trialPool = "validation"

// Validate checks a class's tags and user data, and tries a launch as a dry run.
// The class's status must list its subnets, groups, images and profile.
func (p *Provider) Validate(ctx context.Context, class *awsv1.EC2NodeClass) error {
	for _, key := range slices.Sorted(maps.Keys(class.Spec.Tags)) {
		if awsv1.IsRestrictedTag(key) {
			return &cloud.Unusable{Reason: "TagValidationFailed", Message: fmt.Sprintf("spec.tags may not set %q, which the controller owns", key)}
		}
	}
	order, err := p.trialOrder(class)
	if err != nil {
		return err
	}
	if p.opts.DisableDryRun {
		_, err := p.templatesFor(ctx, order, order.Choices, nil)
		return err
	}
	r, err := p.prepare(ctx, order)
	if err != nil {
		return err
	}
	in := fleetInput(r)
	in.DryRun, in.ClientToken = new(true), nil
	_, err = call(ctx, p.api, createFleet, p.api.ec2.CreateFleet, in)
	if err := p.verdict(class, r, "CreateFleetAuthCheckFailed", err); err != nil {
		return err
	}
	// A fleet's dry run does not check the right to start its instances.
	_, err = call(ctx, p.api, "ec2:RunInstances", p.api.ec2.RunInstances, dryRunInput(r))
	return p.verdict(class, r, "RunInstancesAuthCheckFailed", err)
}

// trialOrder asks for a type that the class's nodes already have, since a policy
// may allow only some, or else for a common one.
func (p *Provider) trialOrder(class *awsv1.EC2NodeClass) (cloud.Order, error) {
	inventory := p.Inventory()
	usable := forecast.Class(cmp.Or(inventory.Catalog, catalog.Builtin()), class, forecast.DefaultOptions()).Types
	if len(usable) == 0 || len(class.Status.Subnets) == 0 {
		return cloud.Order{}, &cloud.Unusable{Reason: "NoInstanceTypes", Message: "no instance type suits the class's images, network interfaces and CPU options"}
	}
	liked := map[string]int{"m5.large": 1, "m6g.large": 1}
	for _, instance := range inventory.Instances {
		if instance.Tags[awsv1.TagNodeClass] == class.Name {
			liked[instance.Type] = 2
		}
	}
	subnet := class.Status.Subnets[0]
	order := cloud.Order{
		Claim: &karpv1.NodeClaim{}, Class: class, Subnets: map[string]string{subnet.Zone: subnet.ID},
		Choices: []model.Choice{{
			Type:     slices.MaxFunc(usable, func(a, b *model.InstanceType) int { return liked[a.Name] - liked[b.Name] }),
			Offering: model.Offering{Zone: subnet.Zone, CapacityType: model.OnDemand},
		}},
	}
	order.Claim.Name = trialPool
	order.Claim.Labels = map[string]string{karpv1.LabelNodePool: trialPool, awsv1.LabelNodeClass: class.Name}
	return order, nil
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

// verdict reads the answer to a dry run. A complaint other than a denial or a
// missing profile may concern only the type that was tried, and so passes.
func (p *Provider) verdict(class *awsv1.EC2NodeClass, r fleet.Request, deniedReason string, err error) error {
	answer, definite := rejected(err)
	if !definite {
		return err
	}
	failure := fleet.Failure{Code: answer.Code, Message: answer.Message}
	switch {
	case answer.Denied:
		return &cloud.Unusable{Reason: deniedReason, Message: answer.Error()}
	case failure.ProfileMissing() && class.Spec.Role == "":
		return &cloud.Unusable{Reason: "InstanceProfileNotFound", Message: answer.Error()}
	case failure.ProfileMissing(), failure.TemplateMissing():
		// What was just made takes some seconds to be known everywhere.
		p.react(r, []fleet.Failure{failure})
		return err
	default:
		return nil
	}
}
