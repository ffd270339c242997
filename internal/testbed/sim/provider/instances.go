package provider

import (
	"cmp"
	"context"
	"slices"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/fleet"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

const describeInstances = "ec2:DescribeInstances"

// Instance returns one instance, or [cloud.ErrNotFound].
func (p *Provider) Instance(_ context.Context, id string) (cloud.Instance, error) {
	in, err := p.find(describeInstances, id)
	if err != nil {
		return cloud.Instance{}, err
	}
	return p.describe(&in), nil
}

// find returns the instance that a call names.
func (p *Provider) find(action, id string) (ec2.Instance, error) {
	if err := p.call(action); err != nil {
		return ec2.Instance{}, err
	}
	in, err := p.account.Instance(id)
	if err != nil || !in.ListedAt(p.clock.Now()) {
		return ec2.Instance{}, cloud.ErrNotFound
	}
	if action == describeInstances && slices.Contains(p.opts.Outages.failedZones, in.Zone) {
		return ec2.Instance{}, internalError(action)
	}
	return in, nil
}

// Instances lists the cluster's instances that are not yet terminated, by ID.
func (p *Provider) Instances(context.Context) ([]cloud.Instance, error) { return p.list(p.owned) }

// InstancesOf lists those of them that were launched for a NodeClaim.
func (p *Provider) InstancesOf(_ context.Context, claim string) ([]cloud.Instance, error) {
	return p.list(ec2.MergeTags(p.owned, ec2.Tags{awsv1.TagNodeClaim: claim}))
}

func (p *Provider) list(tags ec2.Tags) ([]cloud.Instance, error) {
	if err := p.call(describeInstances); err != nil {
		return nil, err
	}
	if len(p.opts.Outages.failedZones) > 0 {
		return nil, internalError(describeInstances)
	}
	listed := make([]cloud.Instance, 0, len(p.Inventory().Instances)+1)
	p.account.VisitInstances(func(in *ec2.Instance) {
		if ec2.HasTags(in.Tags, tags) {
			listed = append(listed, p.describe(in))
		}
	})
	slices.SortFunc(listed, func(a, b cloud.Instance) int { return cmp.Compare(a.ID, b.ID) })
	return listed, nil
}

// aborted lists the cluster's instances that EC2 lately ended at their launch.
func (p *Provider) aborted() []cloud.Instance {
	var ended []cloud.Instance
	for _, in := range p.account.Aborted() {
		if ec2.HasTags(in.Tags, p.owned) && in.ListedAt(p.clock.Now()) {
			ended = append(ended, p.describe(&in))
		}
	}
	return fleet.Aborted(ended)
}

// describe returns what DescribeInstances tells of an instance.
func (p *Provider) describe(in *ec2.Instance) cloud.Instance {
	out := cloud.Instance{
		ID: in.ID, Type: in.Type.Name, Zone: in.Zone, CapacityType: model.OnDemand, ImageID: in.Image.ID, State: in.State,
		PlacementGroup: in.Template.PlacementGroup, Partition: in.Template.Partition,
		Tags: in.Tags, ClientToken: in.ClientToken, LaunchTime: in.LaunchTime,
	}
	switch {
	case in.CapacityType == ec2.Spot:
		out.CapacityType = model.Spot
	case p.opts.ReservedCapacity && in.Reservation != "":
		out.CapacityType, out.Reservation = model.Reserved, in.Reservation
	}
	if reason := in.StateReason; reason != nil {
		out.StateCode, out.StateMessage = reason.Code, reason.Error()
	}
	// A terminated instance has lost its place in the network.
	if in.State == ec2.Terminated {
		return out
	}
	out.Subnet, out.Profile, out.SecurityGroups = in.Subnet, in.Template.InstanceProfile, in.Template.SecurityGroups
	for i := range in.Interfaces {
		if eni := &in.Interfaces[i]; eni.Kind != ec2.KindBranch {
			allocation := model.AddressAllocation{Subnet: eni.Subnet, Secondary: len(eni.Secondary), Prefixes: len(eni.Prefixes)}
			if eni.Address.IsValid() {
				allocation.Interfaces = 1
			}
			out.Allocations = append(out.Allocations, allocation)
		}
	}
	return out
}

// Terminate ends an instance. It is idempotent, and may return [cloud.ErrNotFound].
func (p *Provider) Terminate(_ context.Context, id string) error {
	const action = "ec2:TerminateInstances"
	in, err := p.find(action, id)
	if err != nil || in.State == ec2.ShuttingDown || in.State == ec2.Terminated {
		return err
	}
	if err := p.account.Terminate(id); err != nil {
		return answer(action, err)
	}
	p.RefreshSubnets()
	if p.opts.Terminated != nil {
		p.opts.Terminated(id)
	}
	return nil
}

// Tag adds tags to an instance, or returns [cloud.ErrNotFound].
func (p *Provider) Tag(_ context.Context, id string, tags map[string]string) error {
	const action = "ec2:CreateTags"
	if len(tags) == 0 {
		return nil
	}
	if _, err := p.find(action, id); err != nil {
		return err
	}
	if err := p.account.TagInstance(id, tags); err != nil {
		return answer(action, err)
	}
	return nil
}
