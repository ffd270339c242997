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

// New makes the request for a launch spec, less its tags and templates. It also
// returns the choice behind each option.
//
// One call takes one capacity type and kind of reservation, and may name one capacity
// block and each type once in a zone. Later choices that break those rules are left out.
func New(spec cloud.LaunchSpec) (Request, []model.Choice, error) {
	usable := slices.DeleteFunc(slices.Clone(spec.Choices), func(c model.Choice) bool { return spec.Subnets[c.Offering.Zone] == "" })
	if len(usable) == 0 {
		return Request{}, nil, errors.New("the launch has no instance type in a zone with a subnet")
	}
	first := usable[0]
	r := Request{
		Token: fmt.Sprintf("dovetail-%s-%d", spec.Claim.UID, spec.Attempt),
		Claim: spec.Claim.Name, Class: spec.Class.Name,
		ClassVersion: ClassVersion(spec.Class), NamedProfile: spec.Class.Spec.Role == "",
		CapacityType: first.Offering.CapacityType, ReservationKind: ReservationKindOf(first.Offering),
		Confined:    first.Type.Labels[awsv1.LabelPlacementGroupID] != "" || spec.Dedicated,
		Prioritized: spec.Claim.Annotations[karpv1.AnnotationPriceOverlayApplied] == "true",
	}
	// As with Karpenter, a launch that is short of its minValues goes without.
	if spec.Class.Spec.Context != nil && spec.Claim.Annotations[karpv1.AnnotationMinValuesRelaxed] != "true" {
		r.Context = *spec.Class.Spec.Context
	}
	var kept []model.Choice
	types := map[string]bool{}
	for _, c := range usable {
		name, o := c.Type.Name, c.Offering
		if o.CapacityType != r.CapacityType || ReservationKindOf(o) != r.ReservationKind || len(r.Matching(name, o.Zone, "")) > 0 || !types[name] && len(types) == model.MaxChoices {
			continue
		}
		types[name], kept = true, append(kept, c)
		r.Options = append(r.Options, Option{
			Type: name, VCPUs: c.Type.Capacity[corev1.ResourceCPU] / 1000, Zone: o.Zone, Subnet: spec.Subnets[o.Zone],
			Image: c.Type.ImageID, Reservation: o.Reservation, Partition: PartitionOf(o),
		})
		if r.ReservationKind == CapacityBlock {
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

// ReservationKindOf returns an offering's kind of reservation, or "" if it is launched in the ordinary way.
func ReservationKindOf(o model.Offering) ReservationKind {
	switch {
	case o.Labels[awsv1.LabelCapacityReservationType] == awsv1.ReservationTypeCapacityBlock:
		return CapacityBlock
	case o.Labels[awsv1.LabelCapacityReservationInterruptible] == "true":
		return Interruptible
	default:
		return ""
	}
}
