package aws

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const (
	describeInstances = "ec2:DescribeInstances"
	instanceNotFound  = "InvalidInstanceID.NotFound"
	// zoneLife outlasts a zonal outage, in which no listing brings new instances into the inventory.
	zoneLife = 24 * time.Hour
)

func (p *Provider) zoneOf(id string) string {
	if zone, ok := p.zones.Get(id); ok {
		return zone.(string)
	}
	listed := p.Inventory().Instances
	if i, ok := slices.BinarySearchFunc(listed, id, func(in cloud.Instance, id string) int { return strings.Compare(in.ID, id) }); ok {
		return listed[i].Zone
	}
	return ""
}

// Instance returns one instance, or [cloud.ErrNotFound].
func (p *Provider) Instance(ctx context.Context, id string) (cloud.Instance, error) {
	return p.lookups.do(ctx, id)
}

// describeByID names the instances rather than filtering for them, which goes
// on working while another zone is down.
func (p *Provider) describeByID(ctx context.Context, ids []string) (map[string]cloud.Instance, error) {
	instances, err := p.describe(ctx, &ec2.DescribeInstancesInput{InstanceIds: ids})
	found := make(map[string]cloud.Instance, len(instances))
	for _, instance := range instances {
		found[instance.ID] = instance
	}
	return found, err
}

// Instances lists all the cluster's instances that are not yet terminated, or fails.
func (p *Provider) Instances(ctx context.Context) ([]cloud.Instance, error) {
	live := filter("instance-state-name", "pending", "running", "stopping", "stopped", cloud.StateShuttingDown)
	return p.listInstances(ctx, live)
}

// InstancesOf lists the instances of a NodeClaim that are not yet terminated.
func (p *Provider) InstancesOf(ctx context.Context, claim string) ([]cloud.Instance, error) {
	instances, err := p.listInstances(ctx, filter("tag:"+awsv1.TagNodeClaim, claim))
	return notTerminated(instances), err
}

func (p *Provider) listInstances(ctx context.Context, filters ...types.Filter) ([]cloud.Instance, error) {
	return p.describe(ctx, &ec2.DescribeInstancesInput{Filters: append(p.ownedFilters(), filters...), MaxResults: sdk.Int32(pageSize)})
}

func notTerminated(instances []cloud.Instance) []cloud.Instance {
	return slices.DeleteFunc(instances, func(i cloud.Instance) bool { return i.State == cloud.StateTerminated })
}

func (p *Provider) describe(ctx context.Context, input *ec2.DescribeInstancesInput) ([]cloud.Instance, error) {
	pages := ec2.NewDescribeInstancesPaginator(p.api.ec2, input)
	instances, err := list(ctx, p.api, describeInstances, pages, func(page *ec2.DescribeInstancesOutput) (all []cloud.Instance) {
		for _, reservation := range page.Reservations {
			for _, described := range reservation.Instances {
				all = append(all, p.instance(described))
			}
		}
		return all
	})
	return sortedUnique(instances, func(i cloud.Instance) string { return i.ID }), err
}

func (p *Provider) instance(in types.Instance) cloud.Instance {
	placement := value(in.Placement)
	out := cloud.Instance{
		ID: value(in.InstanceId), Type: string(in.InstanceType),
		Zone: value(placement.AvailabilityZone), Subnet: value(in.SubnetId),
		CapacityType: model.OnDemand, ImageID: value(in.ImageId), State: string(value(in.State).Name),
		PlacementGroup: value(placement.GroupId), Partition: count(placement.PartitionNumber),
		Tags: tagMap(in.Tags), ClientToken: value(in.ClientToken), LaunchTime: value(in.LaunchTime),
		StateCode: value(value(in.StateReason).Code), StateMessage: value(value(in.StateReason).Message),
	}
	// An instance that drifted into an open reservation was not launched as reserved.
	targeted := value(in.CapacityReservationSpecification).CapacityReservationPreference == types.CapacityReservationPreferenceCapacityReservationsOnly
	switch {
	case in.InstanceLifecycle == types.InstanceLifecycleTypeSpot || in.SpotInstanceRequestId != nil:
		out.CapacityType = model.Spot
	case p.opts.ReservedCapacity && targeted && value(in.CapacityReservationId) != "":
		out.CapacityType, out.Reservation = model.Reserved, *in.CapacityReservationId
	}
	if arn := value(value(in.IamInstanceProfile).Arn); arn != "" {
		out.Profile = path.Base(arn)
	}
	for _, group := range in.SecurityGroups {
		out.SecurityGroups = append(out.SecurityGroups, value(group.GroupId))
	}
	slices.Sort(out.SecurityGroups)
	for _, eni := range in.NetworkInterfaces {
		own := min(1, len(eni.PrivateIpAddresses))
		out.Allocations = append(out.Allocations, model.AddressAllocation{
			Subnet: value(eni.SubnetId), Interfaces: own, Secondary: len(eni.PrivateIpAddresses) - own, Prefixes: len(eni.Ipv4Prefixes),
		})
	}
	return out
}

// Terminate ends an instance. It is idempotent, and may return [cloud.ErrNotFound].
func (p *Provider) Terminate(ctx context.Context, id string) error {
	_, err := p.terminations.do(ctx, id)
	if !denied(err) {
		return err
	}
	// The policy goes by an instance's tags, and one that is gone has none.
	switch instance, lookupErr := p.Instance(ctx, id); {
	case errors.Is(lookupErr, cloud.ErrNotFound):
		return cloud.ErrNotFound
	case lookupErr == nil && instance.State == cloud.StateTerminated:
		return nil
	default:
		return err
	}
}

func (p *Provider) terminateByID(ctx context.Context, ids []string) (map[string]struct{}, error) {
	out, err := call(ctx, p.api, terminateInstances, p.api.ec2.TerminateInstances, &ec2.TerminateInstancesInput{InstanceIds: ids})
	if err != nil {
		return nil, err
	}
	ending := map[string]struct{}{}
	for _, change := range out.TerminatingInstances {
		ending[value(change.InstanceId)] = struct{}{}
		if value(change.PreviousState).Name != value(change.CurrentState).Name {
			p.RefreshSubnets()
		}
	}
	// Silence about an instance must not pass for its absence.
	if len(ending) < len(ids) {
		return ending, &cloud.CallError{Action: terminateInstances, Message: "the answer leaves out an instance"}
	}
	return ending, nil
}

// Tag adds tags to an instance, or returns [cloud.ErrNotFound].
func (p *Provider) Tag(ctx context.Context, id string, tags map[string]string) error {
	if len(tags) == 0 {
		return nil
	}
	_, err := call(ctx, p.api, "ec2:CreateTags", p.api.ec2.CreateTags, &ec2.CreateTagsInput{Resources: []string{id}, Tags: tagList(tags)})
	if hasCode(err, instanceNotFound) {
		return cloud.ErrNotFound
	}
	return err
}
