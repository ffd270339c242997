package provider

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/utils/ptr"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/fleet"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/userdata"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// templateNames names each choice's launch template by all that goes into it. Package
// aws names one by its content, which would mean rendering user data for every launch.
func templateNames(spec cloud.LaunchSpec, r fleet.Request, choices []model.Choice) []string {
	node := userdata.For(spec, choices[0], cluster)
	shared, _ := json.Marshal(struct { //nolint:errchkjson // These types always encode.
		Class, Version, PlacementGroup string
		Labels, Tags                   map[string]string
		Taints                         string
		MaxPods                        int
		Dedicated                      bool
	}{r.Class, r.ClassVersion, choices[0].Type.Labels[awsv1.LabelPlacementGroupID], node.Labels, r.Tags, fmt.Sprint(node.Taints), spec.MaxPods, spec.Dedicated})
	named := map[fleet.Variant]string{}
	names := make([]string, len(choices))
	for i, choice := range choices {
		v := fleet.VariantOf(spec, choice)
		if named[v] == "" {
			digest := sha256.Sum256(fmt.Append(slices.Clip(shared), v))
			named[v] = fmt.Sprintf("%s%x", fleet.TemplatePrefix, digest[:16])
		}
		names[i] = named[v]
	}
	return names
}

func (p *Provider) ensureTemplate(name string, spec cloud.LaunchSpec, choice model.Choice, tags ec2.Tags) error {
	const action = "ec2:CreateLaunchTemplate"
	if _, known := p.templates[name]; !known {
		data, err := launchData(spec, choice, tags)
		if err != nil {
			return err
		}
		if outage := p.opts.Outages.failure(action); outage != nil && outage.Denied {
			return fleet.TemplateError(outage)
		} else if outage != nil {
			return outage
		}
		if _, err := p.account.CreateTemplate(name, tags, data); err != nil && ec2.Code(err) != ec2.CodeTemplateExists {
			return fleet.TemplateError(answer(action, err))
		}
	}
	p.templates[name] = p.clock.Now()
	return nil
}

// launchData returns those settings of a launch template that have an effect in the account.
func launchData(spec cloud.LaunchSpec, choice model.Choice, tags ec2.Tags) (ec2.LaunchData, error) {
	userData, err := userdata.Render(userdata.For(spec, choice, cluster))
	if err != nil {
		return ec2.LaunchData{}, &cloud.Unusable{Reason: fleet.ReasonUserDataInvalid, Message: err.Error()}
	}
	class, variant := spec.Class, fleet.VariantOf(spec, choice)
	data := ec2.LaunchData{
		ImageID: variant.Image, UserData: userData, InstanceProfile: class.Status.InstanceProfile, Disks: disks(class),
		Tags: map[string]ec2.Tags{"network-interface": tags}, Reservation: variant.Reservation,
		PlacementGroup: choice.Type.Labels[awsv1.LabelPlacementGroupID], Partition: variant.Partition,
	}
	if spec.Dedicated {
		data.Tenancy = awsv1.TenancyDedicated
	}
	for _, group := range class.Status.SecurityGroups {
		data.SecurityGroups = append(data.SecurityGroups, group.ID)
	}
	interfaces := fleet.Interfaces(class, variant.EFAs)
	slices.SortStableFunc(interfaces, func(a, b fleet.Interface) int {
		return cmp.Or(cmp.Compare(ptr.Deref(a.Card, 0), ptr.Deref(b.Card, 0)), cmp.Compare(a.Device, b.Device))
	})
	for _, n := range interfaces {
		eni := ec2.InterfaceSpec{Kind: n.Kind, Card: int(ptr.Deref(n.Card, 0))}
		if n.Kind != ec2.KindEFAOnly {
			eni.Prefixes = int(ptr.Deref(class.Spec.IPPrefixCount, 0))
		}
		data.Interfaces = append(data.Interfaces, eni)
	}
	return data, nil
}

func disks(class *awsv1.EC2NodeClass) (list []ec2.Disk) {
	for _, mapping := range fleet.Disks(class) {
		ebs := ptr.Deref(mapping.EBS, awsv1.BlockDevice{})
		list = append(list, ec2.Disk{
			Device: ptr.Deref(mapping.DeviceName, ""), GiB: fleet.VolumeGiB(ebs), Type: ptr.Deref(ebs.VolumeType, ""),
			IOPS: ptr.Deref(ebs.IOPS, 0), Throughput: ptr.Deref(ebs.Throughput, 0), KMSKey: ptr.Deref(ebs.KMSKeyID, ""),
		})
	}
	return list
}

func (p *Provider) deleteTemplates(tags ec2.Tags, unwanted func(name string) bool) error {
	const action = "ec2:DeleteLaunchTemplate"
	if err := p.call("ec2:DescribeLaunchTemplates"); err != nil {
		return err
	}
	for _, t := range p.account.Templates() {
		if !ec2.HasTags(t.Tags, tags) || !unwanted(t.Name) {
			continue
		}
		delete(p.templates, t.Name)
		if err := p.call(action); err != nil {
			return err
		}
		if err := p.account.DeleteTemplate(ec2.TemplateRef{Name: t.Name}); err != nil {
			return answer(action, err)
		}
	}
	return nil
}
