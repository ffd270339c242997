package provider

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/fleet"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// EnsureProfile returns the class's instance profile, making one for a role. The
// profile in the status is kept while it holds the role.
func (p *Provider) EnsureProfile(_ context.Context, class *awsv1.EC2NodeClass) (string, error) {
	const create = "iam:CreateInstanceProfile"
	if class.Spec.Role == "" {
		return ptr.Deref(class.Spec.InstanceProfile, ""), nil
	}
	if err := p.call("iam:GetInstanceProfile"); err != nil {
		return "", err
	}
	name, role := fleet.ManagedProfile(cluster.Name, class)
	for _, candidate := range []string{class.Status.InstanceProfile, name} {
		if profile, err := p.account.Profile(candidate); err == nil && strings.EqualFold(profile.Role, role) {
			return candidate, nil
		}
	}
	if err := p.call(create, "iam:AddRoleToInstanceProfile"); err != nil {
		return "", err
	}
	_, err := p.account.CreateProfile(name, p.profilePath()+string(class.UID)+"/", fleet.OwnedTags(cluster.Name, class))
	if err := cmp.Or(err, p.account.AddRole(name, role)); err != nil {
		return "", answer(create, err)
	}
	return name, nil
}

func (p *Provider) profilePath() string { return fleet.ProfilePath(p.account.Region(), cluster.Name) }

// Release deletes the launch templates and managed profiles of a class that has no NodeClaims left.
func (p *Provider) Release(_ context.Context, class *awsv1.EC2NodeClass) error {
	owner := ec2.Tags{awsv1.TagEKSClusterName: cluster.Name, awsv1.TagNodeClass: class.Name}
	if err := p.deleteTemplates(owner, func(string) bool { return true }); err != nil {
		return err
	}
	return p.deleteProfiles(p.profilePath()+string(class.UID)+"/", func(ec2.InstanceProfile) bool { return true })
}

// SweepProfiles deletes the cluster's managed profiles that are not named in
// keep, not new, and not attached to any of its instances.
func (p *Provider) SweepProfiles(ctx context.Context, keep map[string]bool) error {
	instances, err := p.Instances(ctx)
	if err != nil {
		return err
	}
	return p.deleteProfiles(p.profilePath(), func(profile ec2.InstanceProfile) bool {
		return !keep[profile.Name] && p.clock.Since(profile.Created) >= fleet.ProfileGrace &&
			!slices.ContainsFunc(instances, func(in cloud.Instance) bool { return in.Profile == profile.Name })
	})
}

// deleteProfiles deletes none under a policy that does not allow listing them.
func (p *Provider) deleteProfiles(path string, unwanted func(ec2.InstanceProfile) bool) error {
	const action = "iam:DeleteInstanceProfile"
	if outage := p.opts.Outages.failure("iam:ListInstanceProfiles"); outage != nil && outage.Denied {
		return nil
	} else if outage != nil {
		return outage
	}
	for _, profile := range p.account.Profiles() {
		if !strings.HasPrefix(profile.Path, path) || !unwanted(profile) {
			continue
		}
		if err := p.call("iam:RemoveRoleFromInstanceProfile", action); err != nil {
			return err
		}
		if err := cmp.Or(p.account.RemoveRole(profile.Name, profile.Role), p.account.DeleteProfile(profile.Name)); err != nil {
			return answer(action, err)
		}
	}
	return nil
}
