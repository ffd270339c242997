package snapshot

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// driverImages holds a part of the name of each known driver's image. Mirrors keep those names.
var driverImages = []struct{ part, driver string }{
	{"dra-driver-nvidia-gpu", model.DriverNVIDIA}, {"k8s-dra-driver-gpu", model.DriverNVIDIA},
	{"dranet", model.DriverEFA},
	{"neuron-dra-driver", model.DriverNeuron},
}

// DeviceDriverOf returns the DRA driver that a DaemonSet runs, or "".
func DeviceDriverOf(ds *appsv1.DaemonSet) string {
	if driver, stated := ds.Annotations[dovetail.AnnotationDRADriver]; stated {
		return strings.TrimSpace(driver)
	}
	for _, c := range ds.Spec.Template.Spec.Containers {
		// NVIDIA's image also runs another driver, and that driver's daemons.
		if strings.HasPrefix(c.Name, "compute-domain") {
			continue
		}
		for _, image := range driverImages {
			if strings.Contains(c.Image[strings.LastIndex(c.Image, "/")+1:], image.part) {
				return image.driver
			}
		}
	}
	return ""
}

// marksNVIDIANode reports whether a label is one that nodes with NVIDIA GPUs get after they boot, from
// their image, Node Feature Discovery or the GPU Operator.
func marksNVIDIANode(label string) bool {
	return label == "nvidia.com/gpu.present" || strings.HasPrefix(label, "nvidia.com/gpu.deploy.") ||
		strings.HasPrefix(label, "feature.node.kubernetes.io/pci-") && strings.HasSuffix(label, "10de.present")
}

// withNVIDIANodes lets the driver's rules also match a node that has NVIDIA GPUs and has yet to get
// such labels.
func withNVIDIANodes(rules []model.NodeRule) []model.NodeRule {
	rules = slices.Clone(rules)
	for i, rule := range rules {
		for _, term := range rule.Terms {
			early := slices.Clone(term)
			for j, r := range term {
				if marksNVIDIANode(r.Key) && r.Allows("true", true) && !r.Allows("", false) {
					early[j] = model.Requirement{Key: awsv1.LabelInstanceGPUManufacturer, Operator: corev1.NodeSelectorOpIn, Values: []string{"nvidia"}}
				}
			}
			if !slices.EqualFunc(early, term, func(a, b model.Requirement) bool { return a.Key == b.Key }) {
				rules[i].Terms = append(slices.Clip(rules[i].Terms), early)
			}
		}
	}
	return rules
}

// annotationSharedGPUs tells Karpenter how NVIDIA's driver divides a GPU among claims.
const annotationSharedGPUs = awsv1.Group + "/nvidia-consumable-capacity"

func sharedGPUNotices(class *awsv1.EC2NodeClass) []model.Notice {
	mode := class.Annotations[annotationSharedGPUs]
	if mode == "" || mode == "disabled" {
		return nil
	}
	return []model.Notice{badSetting("EC2NodeClass", class.Name, annotationSharedGPUs, mode, "Dovetail does not model consumable capacity, and plans a whole GPU for each claim")}
}
