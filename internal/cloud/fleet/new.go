package fleet

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// New makes the request for an order, less its tags and templates. It also
// returns the choice behind each option.
//
// One call buys in one market, and may name one capacity block and each type once
// in a zone. Later choices that break those rules are left out.
func New(order cloud.LaunchSpec) (Request, []model.Choice, error) {
	usable := slices.DeleteFunc(slices.Clone(order.Choices), func(c model.Choice) bool { return order.Subnets[c.Offering.Zone] == "" })
	if len(usable) == 0 {
		return Request{}, nil, errors.New("the order has no instance type in a zone with a subnet")
	}
	first := usable[0]
	r := Request{
		Token: fmt.Sprintf("dovetail-%s-%d", order.Claim.UID, order.Attempt),
		Claim: order.Claim.Name, Class: order.Class.Name,
		ClassVersion: ClassVersion(order.Class), NamedProfile: order.Class.Spec.Role == "",
		CapacityType: first.Offering.CapacityType, Market: MarketOf(first.Offering),
		Confined:    first.Type.Labels[awsv1.LabelPlacementGroupID] != "" || order.Dedicated,
		Prioritized: order.Claim.Annotations[karpv1.AnnotationPriceOverlayApplied] == "true",
	}
	// As with Karpenter, a launch that is short of its minValues goes without.
	if order.Class.Spec.Context != nil && order.Claim.Annotations[karpv1.AnnotationMinValuesRelaxed] != "true" {
		r.Context = *order.Class.Spec.Context
	}
	var kept []model.Choice
	types := map[string]bool{}
	for _, c := range usable {
		name, o := c.Type.Name, c.Offering
		if o.CapacityType != r.CapacityType || MarketOf(o) != r.Market || len(r.Matching(name, o.Zone, "")) > 0 || !types[name] && len(types) == model.MaxChoices {
			continue
		}
		types[name], kept = true, append(kept, c)
		r.Options = append(r.Options, Option{
			Type: name, VCPUs: c.Type.Capacity[corev1.ResourceCPU] / 1000, Zone: o.Zone, Subnet: order.Subnets[o.Zone],
			Image: c.Type.ImageID, Reservation: o.Reservation, Partition: PartitionOf(o),
		})
		if r.Market == CapacityBlock {
			break
		}
	}
	return r, kept, nil
}

// NewTagged is [New] with the tags of a cluster's resources. Its error is a [*cloud.LaunchError].
func NewTagged(spec cloud.LaunchSpec, cluster string) (Request, []model.Choice, error) {
	r, choices, err := New(spec)
	if err != nil {
		return r, nil, &cloud.LaunchError{Code: "NoChoices", Message: err.Error()}
	}
	r.Tags = OwnedTags(cluster, spec.Class)
	r.Tags[awsv1.TagNodePool] = spec.Claim.Labels[karpv1.LabelNodePool]
	return r, choices, nil
}

// Instance describes what the request made, from what CreateFleet tells of it.
func (r Request) Instance(id, instanceType, zone, subnet string, now time.Time) cloud.Instance {
	option := r.Options[0]
	if matches := r.Matching(instanceType, zone, subnet); len(matches) > 0 {
		option = matches[0]
	}
	return cloud.Instance{
		ID: id, Type: option.Type, Zone: option.Zone, Subnet: option.Subnet, ImageID: option.Image,
		CapacityType: r.CapacityType, Reservation: option.Reservation, Partition: option.Partition,
		State: cloud.StatePending, Tags: r.InstanceTags(), ClientToken: r.Token, LaunchTime: now,
	}
}

// PartitionOf returns an offering's partition of the placement group, or 0 if it has none.
func PartitionOf(o model.Offering) int {
	partition, _ := strconv.Atoi(o.Labels[awsv1.LabelPlacementGroupPartition]) // an absent label gives 0
	return partition
}

// MarketOf returns the market that an offering is bought in, or "" for the ordinary one.
func MarketOf(o model.Offering) Market {
	switch {
	case o.Labels[awsv1.LabelCapacityReservationType] == awsv1.ReservationTypeCapacityBlock:
		return CapacityBlock
	case o.Labels[awsv1.LabelCapacityReservationInterruptible] == "true":
		return Interruptible
	default:
		return ""
	}
}
