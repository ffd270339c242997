package aws

import (
	"cmp"
	"context"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
)

// ResolveSubnets returns the subnets that a class selects, by ID.
func (p *Provider) ResolveSubnets(ctx context.Context, class *awsv1.EC2NodeClass) ([]awsv1.Subnet, error) {
	var s search
	for _, term := range class.Spec.SubnetSelectorTerms {
		s.add("subnet-id", term.ID, term.Tags)
	}
	var selected []awsv1.Subnet
	for _, filters := range s {
		found, err := p.listSubnets(ctx, filters)
		if err != nil {
			return nil, err
		}
		for _, subnet := range found {
			selected = append(selected, awsv1.Subnet{ID: subnet.ID, Zone: subnet.Zone, ZoneID: subnet.ZoneID})
			if counted := p.Inventory().Subnets; counted != nil && !slices.ContainsFunc(counted, func(c catalog.Subnet) bool { return c.ID == subnet.ID }) {
				p.RefreshSubnets()
			}
		}
	}
	return cloud.SelectedSubnets(selected)
}

// ResolveSecurityGroups returns the groups that a class selects, by ID.
func (p *Provider) ResolveSecurityGroups(ctx context.Context, class *awsv1.EC2NodeClass) ([]awsv1.SecurityGroup, error) {
	var s search
	for _, term := range class.Spec.SecurityGroupSelectorTerms {
		if term.ID != "" {
			s.add("group-id", term.ID, nil)
		} else {
			s.add("group-name", term.Name, term.Tags)
		}
	}
	var selected []awsv1.SecurityGroup
	for _, filters := range s {
		pages := ec2.NewDescribeSecurityGroupsPaginator(p.api.ec2, &ec2.DescribeSecurityGroupsInput{Filters: filters, MaxResults: new(int32(pageSize))})
		found, err := list(ctx, p.api, "ec2:DescribeSecurityGroups", pages, func(page *ec2.DescribeSecurityGroupsOutput) []types.SecurityGroup {
			return page.SecurityGroups
		})
		if err != nil {
			return nil, err
		}
		for _, group := range found {
			selected = append(selected, awsv1.SecurityGroup{ID: value(group.GroupId), Name: value(group.GroupName)})
		}
	}
	return cloud.SelectedSecurityGroups(selected)
}

// A search holds the filters of each call that a list of selector terms needs.
type search [][]types.Filter

// add selects by a field if it has a value, and else by tags. Values of one field share a call.
func (s *search) add(field, value string, tags map[string]string) {
	if value == "" {
		if len(tags) > 0 { // a call with no filter would list the whole account
			*s = append(*s, tagFilters(tags))
		}
		return
	}
	for _, filters := range *s {
		if len(filters) == 1 && *filters[0].Name == field {
			filters[0].Values = append(filters[0].Values, value)
			return
		}
	}
	*s = append(*s, []types.Filter{filter(field, value)})
}

// ResolvePlacementGroup records the group that a class selects in its facts.
func (p *Provider) ResolvePlacementGroup(ctx context.Context, class *awsv1.EC2NodeClass) error {
	var group cloud.PlacementGroup
	if selector := class.Spec.PlacementGroupSelector; selector != nil {
		in := &ec2.DescribePlacementGroupsInput{Filters: []types.Filter{filter("state", string(types.PlacementGroupStateAvailable))}}
		if selector.ID != "" {
			in.GroupIds = []string{selector.ID}
		} else {
			in.GroupNames = []string{selector.Name}
		}
		out, err := call(ctx, p.api, "ec2:DescribePlacementGroups", p.api.ec2.DescribePlacementGroups, in)
		unknown := hasCode(err, "InvalidPlacementGroup.Unknown", "InvalidPlacementGroupId.Malformed")
		if err != nil && !unknown {
			return err
		}
		if unknown || len(out.PlacementGroups) == 0 {
			return cloud.NoPlacementGroup(cmp.Or(selector.ID, selector.Name), !unknown)
		}
		found := out.PlacementGroups[0]
		group = cloud.PlacementGroup{ID: value(found.GroupId), Name: value(found.GroupName), Strategy: string(found.Strategy)}
		if found.Strategy == types.PlacementStrategyPartition {
			group.Partitions = count(found.PartitionCount)
		}
	}
	p.UpdateClass(class.Name, func(facts *cloud.ClassFacts) { facts.PlacementGroup = group })
	return nil
}
