package aws

import (
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/fleet"
)

// ownedFilters selects the cluster's instances or launch templates.
func (p *Provider) ownedFilters() []types.Filter {
	return tagFilters(fleet.OwnedSelector(p.opts.ClusterName))
}

func filter(name string, values ...string) types.Filter {
	return types.Filter{Name: &name, Values: values}
}

// tagFilters selects what has all the tags. The value * stands for any.
func tagFilters(tags map[string]string) []types.Filter {
	var filters []types.Filter
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		if tags[key] == "*" {
			filters = append(filters, filter("tag-key", key))
		} else {
			filters = append(filters, filter("tag:"+key, tags[key]))
		}
	}
	return filters
}

func tagList(tags map[string]string) []types.Tag {
	var sorted []types.Tag
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		sorted = append(sorted, types.Tag{Key: &key, Value: new(tags[key])})
	}
	return sorted
}

func tagMap(tags []types.Tag) map[string]string {
	if len(tags) == 0 {
		return nil
	}
	m := make(map[string]string, len(tags))
	for _, t := range tags {
		m[value(t.Key)] = value(t.Value)
	}
	return m
}
