package awsemu

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

func (s *Server) templateHidden(t ec2.LaunchTemplate) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.account.Now().Sub(t.Created) < s.opts.TemplateLag+s.extraLag
}

func (s *Server) template(ref ec2.TemplateRef) (ec2.LaunchTemplate, error) {
	t, err := s.account.Template(ref)
	if err == nil && s.templateHidden(t) {
		return ec2.LaunchTemplate{}, ref.NotFound()
	}
	return t, err
}

func (s *Server) describeTemplates(req *request) (string, error) {
	name := func(t ec2.LaunchTemplate) string { return t.Name }
	l := listing[ec2.LaunchTemplate]{
		name: "launchTemplates", key: name, render: s.renderTemplate, maxPage: 200, alwaysPages: true,
		idParam: "LaunchTemplateName", notFound: "InvalidLaunchTemplateName.NotFoundException",
		tags:   func(t ec2.LaunchTemplate) ec2.Tags { return t.Tags },
		fields: map[string]func(ec2.LaunchTemplate) string{"launch-template-name": name},
	}
	if req.params.at("LaunchTemplateId") != nil {
		l.key, l.idParam, l.notFound = func(t ec2.LaunchTemplate) string { return t.ID }, "LaunchTemplateId", "InvalidLaunchTemplateId.NotFound"
	}
	return l.serve(s, req, slices.DeleteFunc(s.account.Templates(), s.templateHidden))
}

func (s *Server) renderTemplate(t ec2.LaunchTemplate) string {
	return text("launchTemplateId", t.ID) + text("launchTemplateName", t.Name) + timestamp("createTime", t.Created) +
		text("createdBy", s.caller()) + value("defaultVersionNumber", 1) + value("latestVersionNumber", 1) + tagSet(t.Tags)
}

func (s *Server) createTemplate(req *request) (string, error) {
	data, err := parseLaunchData(req.params.at("LaunchTemplateData"))
	if err != nil {
		return "", err
	}
	for key := range req.form {
		if name, ok := strings.CutPrefix(key, "LaunchTemplateData."); ok && name != "UserData" {
			data.Parameters[name] = req.form.Get(key)
		}
	}
	t, err := s.account.CreateTemplate(req.params.text("LaunchTemplateName"), req.params.tagSpecifications()["launch-template"], data)
	return element("launchTemplate", s.renderTemplate(t)), err
}

func parseLaunchData(p *params) (ec2.LaunchData, error) {
	userData, err := base64.StdEncoding.DecodeString(p.text("UserData"))
	if err != nil {
		return ec2.LaunchData{}, ec2.Errorf("InvalidUserData.Malformed", "Invalid BASE64 encoding of user data.")
	}
	arn := p.text("IamInstanceProfile.Arn")
	data := ec2.LaunchData{
		ImageID: p.text("ImageId"), UserData: string(userData),
		InstanceProfile: cmp.Or(p.text("IamInstanceProfile.Name"), arn[strings.LastIndex(arn, "/")+1:]),
		SecurityGroups:  p.texts("SecurityGroupId"), Tags: p.tagSpecifications(),
		Reservation:    p.text("CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId"),
		PlacementGroup: cmp.Or(p.text("Placement.GroupId"), p.text("Placement.GroupName")),
		Partition:      p.number("Placement.PartitionNumber"), Tenancy: p.text("Placement.Tenancy"),
		Parameters: map[string]string{},
	}
	for _, d := range p.list("BlockDeviceMapping") {
		data.Disks = append(data.Disks, ec2.Disk{
			Device: d.text("DeviceName"), GiB: int64(d.number("Ebs.VolumeSize")), Type: d.text("Ebs.VolumeType"),
			IOPS: int64(d.number("Ebs.Iops")), Throughput: int64(d.number("Ebs.Throughput")), KMSKey: d.text("Ebs.KmsKeyId"),
		})
	}
	interfaces := p.list("NetworkInterface")
	slices.SortStableFunc(interfaces, func(a, b *params) int {
		return cmp.Or(a.number("NetworkCardIndex")-b.number("NetworkCardIndex"), a.number("DeviceIndex")-b.number("DeviceIndex"))
	})
	for _, n := range interfaces {
		data.Interfaces = append(data.Interfaces, ec2.InterfaceSpec{
			Kind: n.text("InterfaceType"), Card: n.number("NetworkCardIndex"),
			Secondary: n.number("SecondaryPrivateIpAddressCount"), Prefixes: n.number("Ipv4PrefixCount"),
		})
	}
	if len(interfaces) > 0 {
		if data.SecurityGroups != nil {
			return data, ec2.Errorf("InvalidParameterCombination", "Network interfaces and an instance-level security groups may not be specified on the same request")
		}
		data.SecurityGroups = interfaces[0].texts("SecurityGroupId")
	}
	return data, nil
}

func (s *Server) deleteTemplate(req *request) (string, error) {
	t, err := s.template(req.params.templateRef())
	if err != nil {
		return "", err
	}
	return element("launchTemplate", s.renderTemplate(t)), s.account.DeleteTemplate(ec2.TemplateRef{ID: t.ID})
}
