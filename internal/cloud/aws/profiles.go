package aws

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/fleet"
)

const noSuchEntity = "NoSuchEntity"

// EnsureProfile returns the class's instance profile, making one for a role.
//
// The profile in the status is kept while it holds the role, whoever named it.
func (p *Provider) EnsureProfile(ctx context.Context, class *awsv1.EC2NodeClass) (string, error) {
	if class.Spec.Role == "" {
		return value(class.Spec.InstanceProfile), nil
	}
	p.profilesMu.Lock()
	defer p.profilesMu.Unlock()
	name, role := fleet.ManagedProfile(p.opts.ClusterName, class)
	if current := class.Status.InstanceProfile; current != "" && current != name {
		profile, err := p.profile(ctx, current)
		if err != nil || holds(profile, role) {
			return current, err
		}
	}
	p.profiles.Set(name, nil, fleet.ProfileGrace)
	profile, err := p.profile(ctx, name)
	if err != nil || holds(profile, role) {
		return name, err
	}
	if profile == nil {
		err = p.createProfile(ctx, class, name)
	} else {
		err = p.removeRoles(ctx, *profile)
	}
	if err != nil {
		return "", err
	}
	_, err = call(ctx, p.api, "iam:AddRoleToInstanceProfile", p.api.iam.AddRoleToInstanceProfile,
		&iam.AddRoleToInstanceProfileInput{InstanceProfileName: &name, RoleName: &role})
	if hasCode(err, noSuchEntity) {
		return "", &cloud.Unusable{Reason: "RoleNotFound", Message: fmt.Sprintf("role %q cannot be put in an instance profile: %v", role, err)}
	}
	return name, err
}

func holds(profile *iamtypes.InstanceProfile, role string) bool {
	// IAM's names are the same in any case.
	return slices.ContainsFunc(value(profile).Roles, func(r iamtypes.Role) bool { return strings.EqualFold(value(r.RoleName), role) })
}

// profile returns nil if there is none of that name.
func (p *Provider) profile(ctx context.Context, name string) (*iamtypes.InstanceProfile, error) {
	out, err := call(ctx, p.api, "iam:GetInstanceProfile", p.api.iam.GetInstanceProfile, &iam.GetInstanceProfileInput{InstanceProfileName: &name})
	if err != nil {
		return nil, ignoreCode(err, noSuchEntity)
	}
	return out.InstanceProfile, nil
}

func (p *Provider) classProfilePath(class *awsv1.EC2NodeClass) string {
	return fleet.ProfilePath(p.region, p.opts.ClusterName) + string(class.UID) + "/"
}

func (p *Provider) createProfile(ctx context.Context, class *awsv1.EC2NodeClass, name string) error {
	tags := fleet.OwnedTags(p.opts.ClusterName, class)
	tags[awsv1.TagRegion] = p.region
	in := &iam.CreateInstanceProfileInput{InstanceProfileName: &name, Path: new(p.classProfilePath(class))}
	for _, tag := range tagList(tags) {
		in.Tags = append(in.Tags, iamtypes.Tag{Key: tag.Key, Value: tag.Value})
	}
	_, err := call(ctx, p.api, "iam:CreateInstanceProfile", p.api.iam.CreateInstanceProfile, in)
	return ignoreCode(err, "EntityAlreadyExists")
}

func (p *Provider) removeRoles(ctx context.Context, profile iamtypes.InstanceProfile) error {
	for _, role := range profile.Roles {
		_, err := call(ctx, p.api, "iam:RemoveRoleFromInstanceProfile", p.api.iam.RemoveRoleFromInstanceProfile,
			&iam.RemoveRoleFromInstanceProfileInput{InstanceProfileName: profile.InstanceProfileName, RoleName: role.RoleName})
		if err := ignoreCode(err, noSuchEntity); err != nil {
			return err
		}
	}
	return nil
}

func (p *Provider) deleteProfiles(ctx context.Context, profiles []iamtypes.InstanceProfile) error {
	var first error
	for _, profile := range profiles {
		err := p.removeRoles(ctx, profile)
		if err == nil {
			_, err = call(ctx, p.api, "iam:DeleteInstanceProfile", p.api.iam.DeleteInstanceProfile,
				&iam.DeleteInstanceProfileInput{InstanceProfileName: profile.InstanceProfileName})
		}
		first = cmp.Or(first, ignoreCode(err, noSuchEntity))
	}
	return first
}

// profilesUnder lists none where IAM is out of reach, or under the policy of
// older Karpenter releases, which does not allow listing.
func (p *Provider) profilesUnder(ctx context.Context, prefix string) ([]iamtypes.InstanceProfile, error) {
	if p.opts.IsolatedVPC {
		return nil, nil
	}
	pages := iam.NewListInstanceProfilesPaginator(p.api.iam, &iam.ListInstanceProfilesInput{PathPrefix: &prefix})
	found, err := list(ctx, p.api, "iam:ListInstanceProfiles", pages, func(page *iam.ListInstanceProfilesOutput) []iamtypes.InstanceProfile {
		return page.InstanceProfiles
	})
	if denied(err) {
		return nil, nil
	}
	// Deleting is final, so the filter is not left to the other side alone.
	return slices.DeleteFunc(found, func(profile iamtypes.InstanceProfile) bool { return !strings.HasPrefix(value(profile.Path), prefix) }), err
}

// Release deletes the launch templates and managed profiles of a class that has no NodeClaims left.
func (p *Provider) Release(ctx context.Context, class *awsv1.EC2NodeClass) error {
	owner := map[string]string{awsv1.TagEKSClusterName: p.opts.ClusterName, awsv1.TagNodeClass: class.Name}
	if err := p.deleteTemplates(ctx, tagFilters(owner), func(string) bool { return true }); err != nil {
		return err
	}
	p.profilesMu.Lock()
	defer p.profilesMu.Unlock()
	profiles, err := p.profilesUnder(ctx, p.classProfilePath(class))
	if err != nil {
		return err
	}
	// Older Karpenter releases made the profile outside that path.
	if name := class.Status.InstanceProfile; class.Spec.Role != "" && name != "" {
		current, err := p.profile(ctx, name)
		if err != nil {
			return err
		}
		tags := map[string]string{}
		for _, tag := range value(current).Tags {
			tags[value(tag.Key)] = value(tag.Value)
		}
		if tags[awsv1.TagNodeClass] == class.Name && tags[awsv1.TagClusterPrefix+p.opts.ClusterName] == awsv1.TagValueOwned {
			profiles = append(profiles, *current)
		}
	}
	return p.deleteProfiles(ctx, sortedUnique(profiles, func(p iamtypes.InstanceProfile) string { return value(p.InstanceProfileName) }))
}

// SweepProfiles deletes the cluster's managed profiles that are not named in
// keep, not new, and not attached to any of its instances.
func (p *Provider) SweepProfiles(ctx context.Context, keep map[string]bool) error {
	p.profilesMu.Lock()
	defer p.profilesMu.Unlock()
	profiles, err := p.profilesUnder(ctx, fleet.ProfilePath(p.region, p.opts.ClusterName))
	profiles = slices.DeleteFunc(profiles, func(profile iamtypes.InstanceProfile) bool {
		name := value(profile.InstanceProfileName)
		_, handedOut := p.profiles.Get(name)
		return keep[name] || handedOut || p.clock.Since(value(profile.CreateDate)) < fleet.ProfileGrace
	})
	if err != nil || len(profiles) == 0 {
		return err
	}
	instances, err := p.Instances(ctx)
	if err != nil {
		return err
	}
	return p.deleteProfiles(ctx, slices.DeleteFunc(profiles, func(profile iamtypes.InstanceProfile) bool {
		return slices.ContainsFunc(instances, func(i cloud.Instance) bool { return i.Profile == value(profile.InstanceProfileName) })
	}))
}
