package aws

import (
	"cmp"
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
)

// ResolveReservations returns the active reservations that a class selects, by
// ID, and records their free counts in its facts.
func (p *Provider) ResolveReservations(ctx context.Context, class *awsv1.EC2NodeClass) ([]awsv1.CapacityReservation, error) {
	var selected []awsv1.CapacityReservation
	free := map[string]int{}
	for _, term := range class.Spec.CapacityReservationSelectorTerms {
		pages := ec2.NewDescribeCapacityReservationsPaginator(p.api.ec2, reservationSearch(term))
		found, err := list(ctx, p.api, "ec2:DescribeCapacityReservations", pages, func(page *ec2.DescribeCapacityReservationsOutput) []types.CapacityReservation {
			return page.CapacityReservations
		})
		// A reservation that has ended is soon unknown.
		if err != nil && !hasCode(err, "InvalidCapacityReservationId.NotFound") {
			return nil, err
		}
		for _, r := range found {
			selected = append(selected, reservation(r, p.clock.Now()))
			free[value(r.CapacityReservationId)] = count(r.AvailableInstanceCount)
		}
	}
	if err := p.SetReservations(class, free, func(id string) (cloud.Instance, error) { return p.Instance(ctx, id) }, p.RefreshSubnets); err != nil {
		return nil, err
	}
	return sortedUnique(selected, func(r awsv1.CapacityReservation) string { return r.ID }), nil
}

func reservationSearch(term awsv1.CapacityReservationSelectorTerm) *ec2.DescribeCapacityReservationsInput {
	in := &ec2.DescribeCapacityReservationsInput{Filters: []types.Filter{filter("state", string(types.CapacityReservationStateActive))}}
	if term.ID != "" {
		in.CapacityReservationIds = []string{term.ID}
		return in
	}
	in.Filters, in.MaxResults = append(in.Filters, tagFilters(term.Tags)...), new(int32(pageSize))
	if term.OwnerID != "" {
		in.Filters = append(in.Filters, filter("owner-id", term.OwnerID))
	}
	if term.InstanceMatchCriteria != "" {
		in.Filters = append(in.Filters, filter("instance-match-criteria", term.InstanceMatchCriteria))
	}
	return in
}

func reservation(in types.CapacityReservation, now time.Time) awsv1.CapacityReservation {
	out := awsv1.CapacityReservation{
		ID: value(in.CapacityReservationId), OwnerID: value(in.OwnerId),
		InstanceType: value(in.InstanceType), AvailabilityZone: value(in.AvailabilityZone),
		InstanceMatchCriteria: string(in.InstanceMatchCriteria), Interruptible: value(in.Interruptible),
		ReservationType: cmp.Or(string(in.ReservationType), awsv1.ReservationTypeDefault), State: awsv1.ReservationStateActive,
	}
	if in.EndDate != nil {
		out.EndTime = new(metav1.NewTime(in.EndDate.Truncate(time.Second)))
	}
	if cloud.Expiring(out, now) {
		out.State = awsv1.ReservationStateExpiring
	}
	return out
}
