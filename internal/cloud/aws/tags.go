package aws

import (
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
)

// ownedTags returns the tags of everything made for a class. The standard IAM
// policy's conditions, and Karpenter, look for them.
func (p *Provider) ownedTags(class *awsv1.EC2NodeClass) map[string]string {
	tags := map[string]string{}
	maps.Copy(tags, class.Spec.Tags)
	tags[awsv1.TagClusterPrefix+p.opts.ClusterName] = awsv1.TagValueOwned
	tags[awsv1.TagEKSClusterName] = p.opts.ClusterName
	tags[awsv1.TagNodeClass] = class.Name
	return tags
}

// ownedFilters selects the cluster's instances or launch templates.
func (p *Provider) ownedFilters() []types.Filter {
	return tagFilters(map[string]string{awsv1.TagEKSClusterName: p.opts.ClusterName, awsv1.TagNodePool: "*", awsv1.TagNodeClass: "*"})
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
