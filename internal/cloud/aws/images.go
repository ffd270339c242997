package aws

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/ami"
)

// ResolveImages returns the best image for each kind of hardware, newest first.
func (p *Provider) ResolveImages(ctx context.Context, class *awsv1.EC2NodeClass) ([]awsv1.AMI, error) {
	var candidates []ami.Candidate
	var err error
	if alias, ok := class.Alias(); ok {
		candidates, err = p.aliasImages(ctx, alias)
	} else {
		candidates, err = p.selectedImages(ctx, class.Spec.AMISelectorTerms)
	}
	if err != nil {
		return nil, err
	}
	return cloud.SelectedImages(class, ami.Choose(candidates))
}

func (p *Provider) aliasImages(ctx context.Context, alias awsv1.Alias) ([]ami.Candidate, error) {
	cluster, err := p.clusterWith(ctx, func(c cloud.Cluster) bool { return c.Version != "" })
	if err != nil {
		return nil, err
	}
	if err := ami.Supported(alias.Family, cluster.Version); err != nil {
		return nil, &cloud.Unusable{Reason: "UnsupportedAlias", Message: err.Error()}
	}
	published := map[string]ami.Parameter{}
	for _, parameter := range ami.Published(alias, cluster.Version) {
		id, err := p.cachedParameter(ctx, parameter.Name)
		if err != nil {
			return nil, err
		}
		if id != "" {
			published[id] = parameter
		}
	}
	images, err := p.imagesByID(ctx, slices.Sorted(maps.Keys(published)))
	if err != nil {
		return nil, err
	}
	var candidates []ami.Candidate
	for id, parameter := range published {
		i := slices.IndexFunc(images, func(image ami.Candidate) bool { return image.ID == id })
		if i < 0 || images[i].Deprecated {
			p.parameters.Delete(parameter.Name) // the release may have been withdrawn
		}
		if i < 0 {
			continue
		}
		for _, kind := range parameter.Kinds {
			images[i].Kind = kind
			candidates = append(candidates, images[i])
		}
	}
	return candidates, nil
}

func (p *Provider) cachedParameter(ctx context.Context, name string) (string, error) {
	if id, ok := p.parameters.Get(name); ok {
		return id.(string), nil
	}
	id, err := p.parameter(ctx, name)
	if err == nil {
		p.parameters.Set(name, id, ami.ParameterLife(id))
	}
	return id, err
}

// parameter returns an SSM parameter's value, or "" if there is no such parameter.
func (p *Provider) parameter(ctx context.Context, name string) (string, error) {
	out, err := call(ctx, p.api, "ssm:GetParameter", p.api.ssm.GetParameter, &ssm.GetParameterInput{Name: &name})
	switch {
	case hasCode(err, "ParameterNotFound"):
		return "", nil
	case err != nil:
		return "", err
	default:
		return strings.TrimSpace(value(value(out.Parameter).Value)), nil
	}
}

func (p *Provider) selectedImages(ctx context.Context, terms []awsv1.AMISelectorTerm) ([]ami.Candidate, error) {
	var ids []string
	var candidates []ami.Candidate
	for _, term := range terms {
		switch {
		case term.ID != "":
			ids = append(ids, term.ID)
		case term.SSMParameter != "":
			id, err := p.parameter(ctx, term.SSMParameter)
			if err != nil {
				return nil, err
			}
			if strings.HasPrefix(id, "ami-") {
				ids = append(ids, id)
			}
		case term.Name == "" && len(term.Tags) == 0:
			return nil, &cloud.Unusable{Reason: "AMINotFound", Message: "a term of amiSelectorTerms has no alias, id, name, tags or ssmParameter"}
		default:
			found, err := p.describeImages(ctx, searchFor(term))
			if err != nil {
				return nil, err
			}
			candidates = append(candidates, found...)
		}
	}
	found, err := p.imagesByID(ctx, ids)
	return append(candidates, found...), err
}

func searchFor(term awsv1.AMISelectorTerm) *ec2.DescribeImagesInput {
	in := &ec2.DescribeImagesInput{Filters: tagFilters(term.Tags), Owners: ami.Owners(term)}
	if term.Name != "" {
		in.Filters = append(in.Filters, filter("name", term.Name))
	}
	return in
}

func (p *Provider) imagesByID(ctx context.Context, ids []string) ([]ami.Candidate, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	return p.describeImages(ctx, &ec2.DescribeImagesInput{Filters: []types.Filter{filter("image-id", ids...)}})
}

func (p *Provider) describeImages(ctx context.Context, in *ec2.DescribeImagesInput) ([]ami.Candidate, error) {
	in.Filters = append(in.Filters, filter("state", string(types.ImageStateAvailable)))
	in.IncludeDeprecated, in.MaxResults = new(true), new(int32(pageSize))
	return list(ctx, p.api, "ec2:DescribeImages", ec2.NewDescribeImagesPaginator(p.api.ec2, in), func(page *ec2.DescribeImagesOutput) (all []ami.Candidate) {
		for _, image := range page.Images {
			if arch := architectures[string(image.Architecture)]; arch != "" {
				retired := imageTime(image.DeprecationTime)
				all = append(all, ami.Candidate{
					ID: value(image.ImageId), Name: value(image.Name), Created: imageTime(image.CreationDate),
					Deprecated: !retired.IsZero() && !retired.After(p.clock.Now()), Kind: ami.Kind{Arch: arch},
				})
			}
		}
		return all
	})
}

// imageTime returns the zero time for a date that is absent.
func imageTime(text *string) time.Time {
	t, _ := time.Parse(time.RFC3339, value(text))
	return t
}
