package autoscaler

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"reflect"
	"slices"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/ami"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/forecast"
	"github.com/dovetail-autoscaler/dovetail/internal/interval"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// resolveClasses gives each class the subnets and images that it selects, and validates it.
// Security groups and instance profiles are taken to exist.
func (a *Autoscaler) resolveClasses() {
	if a.down() {
		return
	}
	for _, class := range kube.List[*awsv1.EC2NodeClass](a.Cluster, awsv1.KindEC2NodeClass) {
		before := class.DeepCopy()
		stampHash(&class.ObjectMeta, class.Hash(a.inventory.Cluster.CABundle))
		if cmp.Or(a.failure("ec2:DescribeSubnets"), a.failure("ec2:DescribeImages")) != nil {
			a.classes.In(interval.LongestRetry)
		} else {
			class.Status.Subnets, class.Status.AMIs = a.selectSubnets(class), a.selectImages(class)
		}
		a.validate(class)
		if !reflect.DeepEqual(before, class) {
			a.Cluster.Changed(class)
		}
	}
}

func (a *Autoscaler) selectSubnets(class *awsv1.EC2NodeClass) []awsv1.Subnet {
	var selected []awsv1.Subnet
	for _, subnet := range a.inventory.Subnets {
		if forecast.SelectsSubnet(class, subnet) {
			selected = append(selected, awsv1.Subnet{ID: subnet.ID, Zone: subnet.Zone, ZoneID: subnet.ZoneID})
		}
	}
	return selected
}

func (a *Autoscaler) selectImages(class *awsv1.EC2NodeClass) []awsv1.AMI {
	alias, ok := class.Alias()
	if !ok {
		return ami.Choose(a.ownImages(class))
	}
	var candidates []ami.Candidate
	for _, parameter := range ami.Published(alias, kubernetesVersion) {
		id, err := a.Account.Parameter(parameter.Name)
		if err != nil {
			continue
		}
		for _, kind := range parameter.Kinds {
			candidates = append(candidates, ami.Candidate{ID: id, Name: parameter.Name, Kind: kind})
		}
	}
	return ami.Choose(candidates)
}

// ownImages makes up the images that terms other than an alias select: one for
// each architecture, with drivers for any hardware. Other terms give other
// images, so that an edit drifts the nodes.
func (a *Autoscaler) ownImages(class *awsv1.EC2NodeClass) []ami.Candidate {
	terms, _ := json.Marshal(class.Spec.AMISelectorTerms) // They hold only text.
	family := map[awsv1.Family]string{awsv1.FamilyAL2: ec2.AL2, awsv1.FamilyBottlerocket: ec2.Bottlerocket}[class.Family()]
	if class.Family().IsWindows() {
		family = ec2.Windows
	}
	var candidates []ami.Candidate
	for _, arch := range []string{"amd64", "arm64"} {
		image := ec2.Image{ID: fmt.Sprintf("ami-%08x-%s-%s", crc32.ChecksumIEEE(terms), class.Family(), arch), Arch: arch, Family: family, Variant: "gpu", AnyDiskSize: true}
		for _, term := range class.Spec.AMISelectorTerms {
			image.Name = cmp.Or(image.Name, term.ID, term.Name)
		}
		if !slices.ContainsFunc(a.Account.Images(), func(known ec2.Image) bool { return known.ID == image.ID }) {
			a.Account.AddImage(image)
		}
		candidates = append(candidates, ami.Candidate{ID: image.ID, Name: image.Name, Kind: ami.Kind{Arch: arch}})
	}
	return candidates
}
