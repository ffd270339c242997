package forecast

import (
	"maps"
	"math"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
)

// A labeller holds the labels that all of a class's nodes share.
type labeller map[string]string

func newLabeller(region string, class *awsv1.EC2NodeClass, opts Options) labeller {
	shared := labeller{
		corev1.LabelTopologyRegion: region,
		corev1.LabelOSStable:       string(corev1.Linux),
		awsv1.LabelInstanceTenancy: awsv1.TenancyDefault,
	}
	if family := class.Family(); family.IsWindows() {
		shared[corev1.LabelOSStable] = string(corev1.Windows)
		shared[corev1.LabelWindowsBuild] = family.WindowsBuild()
	}
	if opts.PlacementGroup != "" {
		shared[awsv1.LabelPlacementGroupID] = opts.PlacementGroup
	}
	return shared
}

// categoryAndGeneration skips a memory size between the two, as in u-6tb1.
var categoryAndGeneration = regexp.MustCompile(`^([a-z]+)(?:-[0-9]+tb)?([0-9]+)`)

func (shared labeller) of(t *catalog.InstanceType) map[string]string {
	const usualLabels = 24
	labels := make(map[string]string, usualLabels)
	maps.Copy(labels, shared)

	family, size, _ := strings.Cut(t.Name, ".")
	labels[corev1.LabelInstanceTypeStable] = t.Name
	labels[awsv1.LabelInstanceFamily] = family
	labels[awsv1.LabelInstanceSize] = size
	labels[awsv1.LabelInstanceCapabilityFlex] = strconv.FormatBool(isFlex(t))
	if parts := categoryAndGeneration.FindStringSubmatch(family); parts != nil {
		labels[awsv1.LabelInstanceCategory] = parts[1]
		labels[awsv1.LabelInstanceGeneration] = parts[2]
	}

	labels[corev1.LabelArchStable] = t.Arch
	labels[awsv1.LabelInstanceCPU] = strconv.Itoa(t.VCPUs)
	labels[awsv1.LabelInstanceCPUManufacturer] = slug(t.CPUManufacturer)
	labels[awsv1.LabelInstanceCPUSustainedClockSpeedMhz] = strconv.Itoa(int(math.Round(t.ClockGHz * 1000)))
	labels[awsv1.LabelInstanceMemory] = strconv.FormatInt(t.MemoryMiB, 10)
	labels[awsv1.LabelInstanceHypervisor] = t.Hypervisor
	labels[awsv1.LabelInstanceEncryptionInTransitSupported] = strconv.FormatBool(t.Network.EncryptionInTransit)
	addDeviceLabels(labels, t)
	return labels
}

func addDeviceLabels(labels map[string]string, t *catalog.InstanceType) {
	if t.LocalNVMe {
		labels[awsv1.LabelInstanceLocalNVMe] = strconv.FormatInt(t.LocalDiskGB, 10)
	}
	if t.EBS.Optimized == "default" {
		labels[awsv1.LabelInstanceEBSBandwidth] = strconv.Itoa(t.EBS.MaxMbps)
	}
	if t.Network.BaselineMbps > 0 {
		labels[awsv1.LabelInstanceNetworkBandwidth] = strconv.Itoa(t.Network.BaselineMbps)
	}
	// A type with a fraction of a GPU has a name but a count of 0.
	if gpu := t.GPU; gpu.Name != "" {
		labels[awsv1.LabelInstanceGPUName] = slug(gpu.Name)
		labels[awsv1.LabelInstanceGPUManufacturer] = slug(gpu.Manufacturer)
		labels[awsv1.LabelInstanceGPUCount] = strconv.Itoa(gpu.Count)
		labels[awsv1.LabelInstanceGPUMemory] = strconv.FormatInt(gpu.MemoryMiB, 10)
	}
	if neuron := t.Neuron; neuron.Count > 0 {
		labels[awsv1.LabelInstanceAcceleratorName] = slug(neuron.Name)
		labels[awsv1.LabelInstanceAcceleratorManufacturer] = slug(neuron.Manufacturer)
		labels[awsv1.LabelInstanceAcceleratorCount] = strconv.Itoa(neuron.Count)
	}
}

func isFlex(t *catalog.InstanceType) bool {
	return strings.Contains(t.Name, "-flex")
}

func slug(name string) string {
	return strings.ToLower(strings.ReplaceAll(name, " ", "-"))
}
