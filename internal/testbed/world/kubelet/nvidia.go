package kubelet

import (
	"regexp"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// gpuPresentLabel is one of the labels on which the chart of NVIDIA's DRA driver selects.
const gpuPresentLabel = "nvidia.com/gpu.present"

// before135 matches the names of Bottlerocket's images for Kubernetes 1.34 and earlier.
var before135 = regexp.MustCompile(`aws-k8s-1\.(2\d|3[0-4])-`)

// labelsGPU reports whether an image sets [gpuPresentLabel]. AL2023's nodeadm does if it finds
// an NVIDIA device on the PCI bus, and Bottlerocket's NVIDIA variants do from Kubernetes 1.35.
func labelsGPU(instance ec2.Instance) bool {
	if instance.Image.Family == ec2.AL2023 {
		return instance.Type.GPU.Manufacturer == "NVIDIA"
	}
	return hasGPUPlugin(instance.Image) && !before135.MatchString(instance.Image.Name)
}

// hasGPUPlugin reports whether an image has NVIDIA's device plugin built in.
func hasGPUPlugin(image ec2.Image) bool {
	return image.Family == ec2.Bottlerocket && image.Variant == "nvidia"
}
