package provider

import (
	"context"
	"slices"
	"time"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/ami"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// A parameter is the image ID that an SSM parameter gave, or "" if there was no such parameter.
type parameter struct {
	image string
	until time.Time
}

// ResolveImages returns the best image for each kind of hardware, newest first.
func (p *Provider) ResolveImages(_ context.Context, class *awsv1.EC2NodeClass) ([]awsv1.AMI, error) {
	var candidates []ami.Candidate
	var err error
	if alias, ok := class.Alias(); ok {
		candidates, err = p.aliasImages(alias)
	} else {
		candidates, err = p.selectedImages(class.Spec.AMISelectorTerms)
	}
	if err != nil {
		return nil, err
	}
	return cloud.SelectedImages(class, ami.Choose(candidates))
}

func (p *Provider) aliasImages(alias awsv1.Alias) (candidates []ami.Candidate, err error) {
	if err := ami.Supported(alias.Family, cluster.Version); err != nil {
		return nil, &cloud.Unusable{Reason: "UnsupportedAlias", Message: err.Error()}
	}
	for _, published := range ami.Published(alias, cluster.Version) {
		known := p.parameters[published.Name]
		if now := p.clock.Now(); !now.Before(known.until) {
			if known.image, err = p.parameter(published.Name); err != nil {
				return nil, err
			}
			p.parameters[published.Name] = parameter{known.image, now.Add(ami.ParameterLife(known.image))}
		}
		found, err := p.images(func(image *ec2.Image) bool { return image.ID == known.image })
		if err != nil {
			return nil, err
		}
		for _, candidate := range found {
			for _, kind := range published.Kinds {
				candidate.Kind = kind
				candidates = append(candidates, candidate)
			}
		}
	}
	return candidates, nil
}

// parameter returns an SSM parameter's value, or "" if there is no such parameter.
func (p *Provider) parameter(name string) (string, error) {
	if err := p.call("ssm:GetParameter"); err != nil {
		return "", err
	}
	value, _ := p.account.Parameter(name) // its only error is that there is none
	return value, nil
}

func (p *Provider) selectedImages(terms []awsv1.AMISelectorTerm) (candidates []ami.Candidate, err error) {
	for _, term := range terms {
		if term.ID == "" && term.SSMParameter != "" {
			if term.ID, err = p.parameter(term.SSMParameter); err != nil {
				return nil, err
			}
		}
		found, err := p.images(func(image *ec2.Image) bool { return selectsImage(term, image) })
		if err != nil {
			return nil, err
		}
		candidates = append(candidates, found...)
	}
	return candidates, nil
}

func selectsImage(term awsv1.AMISelectorTerm, image *ec2.Image) bool {
	if term.ID != "" || term.Name == "" && len(term.Tags) == 0 {
		return term.ID == image.ID
	}
	owners := ami.Owners(term)
	return (term.Name == "" || ec2.Matches(term.Name, image.Name)) && ec2.HasTags(image.Tags, term.Tags) &&
		(owners == nil || slices.ContainsFunc(owners, image.OwnedBy))
}

func (p *Provider) images(match func(*ec2.Image) bool) (found []ami.Candidate, err error) {
	if err := p.call("ec2:DescribeImages"); err != nil {
		return nil, err
	}
	images := p.account.Images()
	for i := range images {
		if image := &images[i]; match(image) {
			found = append(found, ami.Candidate{
				ID: image.ID, Name: image.Name, Created: image.Created, Kind: ami.Kind{Arch: image.Arch},
				Deprecated: !image.Deprecated.IsZero() && !image.Deprecated.After(p.clock.Now()),
			})
		}
	}
	return found, nil
}
