package provider

import (
	"cmp"
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

const describeSubnets = "ec2:DescribeSubnets"

// ResolveSubnets returns the subnets that a class selects, by ID.
func (p *Provider) ResolveSubnets(_ context.Context, class *awsv1.EC2NodeClass) ([]awsv1.Subnet, error) {
	if err := p.call(describeSubnets); err != nil {
		return nil, err
	}
	var matched []awsv1.Subnet
	for _, s := range p.account.Subnets() {
		if slices.ContainsFunc(class.Spec.SubnetSelectorTerms, func(term awsv1.SubnetSelectorTerm) bool {
			return term.ID == s.ID || term.ID == "" && len(term.Tags) > 0 && ec2.HasTags(s.Tags, term.Tags)
		}) {
			matched = append(matched, awsv1.Subnet{ID: s.ID, Zone: s.Zone, ZoneID: ec2.ZoneID(s.Zone)})
		}
	}
	return cloud.SelectedSubnets(matched)
}

// ResolveSecurityGroups returns the groups that a class selects, by ID.
func (p *Provider) ResolveSecurityGroups(_ context.Context, class *awsv1.EC2NodeClass) ([]awsv1.SecurityGroup, error) {
	if err := p.call("ec2:DescribeSecurityGroups"); err != nil {
		return nil, err
	}
	var matched []awsv1.SecurityGroup
	for _, g := range p.account.SecurityGroups() {
		if slices.ContainsFunc(class.Spec.SecurityGroupSelectorTerms, func(term awsv1.SecurityGroupSelectorTerm) bool {
			switch {
			case term.ID != "":
				return term.ID == g.ID
			case term.Name != "":
				return ec2.Matches(term.Name, g.Name)
			default:
				return len(term.Tags) > 0 && ec2.HasTags(g.Tags, term.Tags)
			}
		}) {
			matched = append(matched, awsv1.SecurityGroup{ID: g.ID, Name: g.Name})
		}
	}
	return cloud.SelectedSecurityGroups(matched)
}

// ResolvePlacementGroup records the group that a class selects in its facts.
func (p *Provider) ResolvePlacementGroup(_ context.Context, class *awsv1.EC2NodeClass) error {
	var group cloud.PlacementGroup
	if selector := class.Spec.PlacementGroupSelector; selector != nil {
		if err := p.call("ec2:DescribePlacementGroups"); err != nil {
			return err
		}
		groups := p.account.PlacementGroups()
		i := slices.IndexFunc(groups, func(g ec2.PlacementGroup) bool {
			return g.ID == selector.ID || selector.ID == "" && g.Name == selector.Name
		})
		if i < 0 {
			return cloud.NoPlacementGroup(cmp.Or(selector.ID, selector.Name), false)
		}
		group = cloud.PlacementGroup{ID: groups[i].ID, Name: groups[i].Name, Strategy: groups[i].Strategy, Partitions: groups[i].Partitions}
	}
	p.UpdateClass(class.Name, func(facts *cloud.ClassFacts) { facts.PlacementGroup = group })
	p.noteSave()
	return nil
}

// Every reservation in the account takes only the launches that name it.
const matchCriteria = "targeted"

// ResolveReservations returns the active reservations that a class selects, by
// ID, and records their free counts in its facts.
func (p *Provider) ResolveReservations(ctx context.Context, class *awsv1.EC2NodeClass) ([]awsv1.CapacityReservation, error) {
	terms, now := class.Spec.CapacityReservationSelectorTerms, p.clock.Now()
	if err := p.call("ec2:DescribeCapacityReservations"); err != nil && len(terms) > 0 {
		return nil, err
	}
	var selected []awsv1.CapacityReservation
	free := map[string]int{}
	for _, r := range p.account.Reservations() {
		if r.ActiveAt(now) && slices.ContainsFunc(terms, func(term awsv1.CapacityReservationSelectorTerm) bool {
			return term.ID == r.ID || term.ID == "" && ec2.HasTags(r.Tags, term.Tags) &&
				cmp.Or(term.OwnerID, ec2.AccountID) == ec2.AccountID && cmp.Or(term.InstanceMatchCriteria, matchCriteria) == matchCriteria
		}) {
			selected, free[r.ID] = append(selected, reservation(r, now)), r.Count-r.Used
		}
	}
	if err := p.SetReservations(class, free, func(id string) (cloud.Instance, error) { return p.Instance(ctx, id) }, p.RefreshSubnets); err != nil {
		return nil, err
	}
	p.noteSave()
	slices.SortFunc(selected, func(a, b awsv1.CapacityReservation) int { return cmp.Compare(a.ID, b.ID) })
	return selected, nil
}

func reservation(r ec2.Reservation, now time.Time) awsv1.CapacityReservation {
	out := awsv1.CapacityReservation{
		ID: r.ID, OwnerID: ec2.AccountID, InstanceType: r.Type, AvailabilityZone: r.Zone, InstanceMatchCriteria: matchCriteria,
		Interruptible: r.Interruptible, ReservationType: awsv1.ReservationTypeDefault, State: awsv1.ReservationStateActive,
	}
	if r.Block {
		out.ReservationType = awsv1.ReservationTypeCapacityBlock
	}
	if !r.End.IsZero() {
		out.EndTime = new(metav1.NewTime(r.End.Truncate(time.Second)))
	}
	if cloud.Expiring(out, now) {
		out.State = awsv1.ReservationStateExpiring
	}
	return out
}
