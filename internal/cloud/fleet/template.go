package fleet

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const (
	// TemplatePrefix starts each launch template's name. It is Karpenter's, on which users' own IAM policies may rest.
	TemplatePrefix = awsv1.Group + "/"
	// TemplateLife is how long an unused template is kept. It exceeds the time for
	// which a stored request may be sent again.
	TemplateLife = 30 * time.Minute
	// maxTemplates is EC2's limit on the templates that one call may name.
	maxTemplates = 50
)

// A Variant holds all in which the launch templates of one request can differ.
type Variant struct {
	Image, Reservation string
	Pods               int64
	// Reserved spells out the results of the class's expressions for reservations.
	Reserved string
	// EFAs is how many fabric adapters the node's pods make it need.
	EFAs, Partition int
}

// VariantOf returns the variant of one of a launch's choices.
func VariantOf(spec cloud.LaunchSpec, choice model.Choice) Variant {
	v := Variant{
		Image: choice.Type.ImageID, Reservation: choice.Offering.Reservation,
		Pods: choice.Type.Capacity[corev1.ResourcePods], Partition: PartitionOf(choice.Offering),
	}
	if t := choice.Type; len(t.KubeReserved)+len(t.SystemReserved) > 0 {
		v.Reserved = fmt.Sprint(t.KubeReserved, t.SystemReserved) // maps print in the order of their keys
	}
	if cloud.WantsEFA(spec.Claim) {
		v.EFAs = int(choice.Type.Capacity[awsv1.ResourceEFA])
	}
	return v
}

// SetTemplates gives each option the template of the same index, and drops those
// past EC2's limit on templates. It returns one index for each template that is needed.
func (r *Request) SetTemplates(names []string) (needed []int) {
	var options []Option
	for i, name := range names {
		if !slices.ContainsFunc(needed, func(earlier int) bool { return names[earlier] == name }) {
			if len(needed) == maxTemplates {
				continue
			}
			needed = append(needed, i)
		}
		r.Options[i].Template = name
		options = append(options, r.Options[i])
	}
	r.Options = options
	return needed
}

// TemplateError says why a class is unusable, given EC2's definite answer to CreateLaunchTemplate.
func TemplateError(answer *cloud.CallError) *cloud.Unusable {
	if answer.Denied {
		return &cloud.Unusable{Reason: "CreateLaunchTemplateAuthCheckFailed", Message: answer.Error()}
	}
	return &cloud.Unusable{Reason: ReasonTemplateRefused, Message: answer.Error()}
}

// Disks returns the class's block devices, or else those of its image family.
func Disks(class *awsv1.EC2NodeClass) []awsv1.BlockDeviceMapping {
	if len(class.Spec.BlockDeviceMappings) > 0 {
		return class.Spec.BlockDeviceMappings
	}
	return class.Family().DefaultBlockDeviceMappings()
}

// VolumeGiB returns a volume's size, rounded up, or 0 if it has none.
func VolumeGiB(ebs awsv1.BlockDevice) int64 {
	const gibibyte = 1 << 30
	if ebs.VolumeSize == nil {
		return 0
	}
	return (ebs.VolumeSize.Value() + gibibyte - 1) / gibibyte
}

// An Interface is a network interface that an instance is launched with.
type Interface struct {
	// Kind is empty, and Card nil, for EC2's default.
	Kind   string
	Card   *int32
	Device int32
}

// Interfaces returns those that the class lists, else a fabric adapter on each
// of efas cards, else one plain interface.
func Interfaces(class *awsv1.EC2NodeClass, efas int) (list []Interface) {
	for _, n := range class.Spec.NetworkInterfaces {
		list = append(list, Interface{string(n.InterfaceType), &n.NetworkCardIndex, n.DeviceIndex})
	}
	if len(list) > 0 {
		return list
	}
	for card := range int32(efas) { //nolint:gosec // A type has a few dozen at most.
		// Device 0 is the instance's primary interface, and so on the first card alone.
		list = append(list, Interface{"efa", &card, min(card, 1)})
	}
	if len(list) > 0 {
		return list
	}
	return []Interface{{}}
}
