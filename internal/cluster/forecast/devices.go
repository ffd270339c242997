package forecast

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"sync"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// EC2 tells how many devices a type has, but not what their drivers call them or how they are
// wired. The tables here hold what the drivers have published on real instances, as Karpenter
// 1.15 records it. A type that they lack gets only the attributes that EC2's answer gives.

type gpuProduct struct {
	name, architecture, capability string
	memoryMiB                      int64
}

// gpuProducts is keyed by instance family, or by type where a family's differ.
var gpuProducts = map[string]gpuProduct{
	"p3":      {"Tesla V100-SXM2-16GB", "Volta", "7.0.0", 16384},
	"p3dn":    {"Tesla V100-SXM2-32GB", "Volta", "7.0.0", 32768},
	"g4dn":    {"Tesla T4", "Turing", "7.5.0", 15360},
	"g5g":     {"NVIDIA T4G", "Turing", "7.5.0", 15360},
	"p4d":     {"NVIDIA A100-SXM4-40GB", "Ampere", "8.0.0", 40960},
	"p4de":    {"NVIDIA A100-SXM4-80GB", "Ampere", "8.0.0", 81920},
	"g5":      {"NVIDIA A10G", "Ampere", "8.6.0", 23028},
	"g6":      {"NVIDIA L4", "Ada Lovelace", "8.9.0", 23034},
	"gr6":     {"NVIDIA L4", "Ada Lovelace", "8.9.0", 23034},
	"g6e":     {"NVIDIA L40S", "Ada Lovelace", "8.9.0", 46068},
	"p5":      {"NVIDIA H100 80GB HBM3", "Hopper", "9.0.0", 81152},
	"p5e":     {"NVIDIA H200", "Hopper", "9.0.0", 143360},
	"p5en":    {"NVIDIA H200", "Hopper", "9.0.0", 143360},
	"p6-b200": {"NVIDIA B200", "Blackwell", "10.0.0", 182784},
	"p6-b300": {"NVIDIA B300 SXM6 AC", "Blackwell", "10.3.0", 274432},
	"g7":      {"NVIDIA RTX PRO 4500 Blackwell Server Edition", "Blackwell", "12.0.0", 32160},
	"g7e":     {"NVIDIA RTX PRO 6000 Blackwell Server Edition", "Blackwell", "12.0.0", 97280},
}

// A pcieLayout says how many GPUs are behind each PCIe root, and whether the EFAs are shared out
// among the same roots.
type pcieLayout struct {
	gpusPerRoot int
	withEFAs    bool
}

// pcieLayouts is keyed like gpuProducts. In any other type, each device has a root of its own.
var pcieLayouts = map[string]pcieLayout{
	"p3dn": {8, true}, "g4dn": {8, true}, "g4dn.metal": {2, false}, "g5": {8, true}, "g5g": {2, false},
	"p4d": {2, true}, "p4de": {2, true}, "p5en": {2, true}, "p6-b200": {2, true}, "g7e": {2, true},
	"p5": {1, true}, "p5e": {1, true}, "p6-b300": {1, true},
}

const (
	attributePCIeRoot = "resource.kubernetes.io/pcieRoot"
	// unknownVersion stands for a version that is known only after boot. A selector that asks
	// for a least version does not match it, so no node is bought on a guess.
	unknownVersion = "0.0.0"
	// neuronsInGrid is the number of Neuron devices in the types that connect them in groups.
	neuronsInGrid = 16
)

// hardware holds all that a type's devices depend on.
type hardware struct {
	gpus, efas, neurons int
	gpu                 gpuProduct
	layout              pcieLayout
	// neuronType is the instance type, which only the Neuron driver publishes.
	neuronType string
}

// devicesByHardware lets types and classes share their devices.
var devicesByHardware sync.Map

// devicesOf returns what the drivers would publish on a node of a type, if all of them ran.
func devicesOf(t *catalog.InstanceType, capacity model.Resources) model.Devices {
	h := hardware{gpus: int(capacity[awsv1.ResourceNVIDIAGPU]), efas: int(capacity[awsv1.ResourceEFA]), neurons: int(capacity[awsv1.ResourceNeuron])}
	if strings.HasPrefix(t.Name, "inf1.") { // Neuron's drivers have dropped the first generation.
		h.neurons = 0
	}
	if h == (hardware{}) {
		return nil
	}
	if family, _, _ := strings.Cut(t.Name, "."); h.gpus > 0 {
		// Drivers report up to a sixteenth less memory than EC2 does.
		h.gpu = cmp.Or(gpuProducts[family], gpuProduct{memoryMiB: t.GPU.MemoryMiB * 15 / 16})
		h.layout = cmp.Or(pcieLayouts[t.Name], pcieLayouts[family], pcieLayout{gpusPerRoot: 1})
		// Which roots have the EFAs of a class that attaches only some is not known.
		h.layout.withEFAs = h.layout.withEFAs && h.efas == t.Network.EFAInterfaces
	}
	if h.neurons > 0 {
		h.neuronType = t.Name
	}
	devices, known := devicesByHardware.Load(h)
	if !known {
		devices, _ = devicesByHardware.LoadOrStore(h, h.devices())
	}
	return devices.(model.Devices)
}

type attributes = map[resourcev1.QualifiedName]resourcev1.DeviceAttribute

func text(value string) resourcev1.DeviceAttribute {
	return resourcev1.DeviceAttribute{StringValue: &value}
}

func semver(value string) resourcev1.DeviceAttribute {
	return resourcev1.DeviceAttribute{VersionValue: &value}
}

func integer(value int) resourcev1.DeviceAttribute {
	return resourcev1.DeviceAttribute{IntValue: new(int64(value))}
}

func (h hardware) devices() (pools model.Devices) {
	add := func(driver, name string, count int, describe func(int) resourcev1.Device) {
		var devices []resourcev1.Device
		for i := range count {
			devices = append(devices, describe(i))
			devices[i].Name = fmt.Sprintf("%s-%d", name, i)
		}
		if count > 0 {
			pools = append(pools, model.NewDevicePool(driver, devices, nil))
		}
	}
	add(model.DriverEFA, "efa", h.efas, h.efa)
	add(model.DriverNVIDIA, "gpu", h.gpus, h.nvidiaGPU)
	add(model.DriverNeuron, "neuron", h.neurons, h.neuron)
	return pools
}

func (h hardware) nvidiaGPU(i int) resourcev1.Device {
	a := attributes{
		"type": text("gpu"), "driverVersion": semver(unknownVersion), "cudaDriverVersion": semver(unknownVersion),
		attributePCIeRoot: text(strconv.Itoa(i / h.layout.gpusPerRoot)),
	}
	if p := h.gpu; p.name != "" {
		a["productName"], a["architecture"], a["cudaComputeCapability"] = text(p.name), text(p.architecture), semver(p.capability)
		if a["brand"] = text("Nvidia"); p.architecture == "Volta" {
			a["brand"] = text("Tesla")
		}
	}
	memory := resourcev1.DeviceCapacity{Value: *resource.NewQuantity(h.gpu.memoryMiB*mebibyte, resource.BinarySI)}
	return resourcev1.Device{Attributes: a, Capacity: map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{"memory": memory}}
}

func (h hardware) efa(i int) resourcev1.Device {
	a := attributes{
		"dra.net/pciDevice": text("Elastic Fabric Adapter (EFA)"), "dra.net/pciVendor": text("Amazon.com, Inc."), "dra.net/rdma": {BoolValue: new(true)},
		attributePCIeRoot: text("efa-" + strconv.Itoa(i)),
	}
	if h.layout.withEFAs {
		roots := (h.gpus + h.layout.gpusPerRoot - 1) / h.layout.gpusPerRoot
		a[attributePCIeRoot] = text(strconv.Itoa(i * roots / h.efas))
	}
	h.addDeviceGroups(a, i*h.neurons/h.efas)
	return resourcev1.Device{Attributes: a}
}

func (h hardware) neuron(i int) resourcev1.Device {
	a := attributes{
		"instanceType": text(h.neuronType), "resourceType": text("neuron_device"), "deviceId": integer(i),
		"neuronDriverVersion": text(unknownVersion), "draDriverVersion": semver(unknownVersion),
	}
	if h.neurons == neuronsInGrid && strings.HasPrefix(h.neuronType, "trn") {
		a["topology_x"], a["topology_y"], a["topology4_id"], a["topology8_id"] = integer(i/4), integer(i%4), integer(i/4), integer(i/8)
	}
	h.addDeviceGroups(a, i)
	return resourcev1.Device{Attributes: a}
}

// addDeviceGroups puts a device in the groups of connected Neuron devices that one of them is in.
// An EFA is in those of the first Neuron device that it serves.
func (h hardware) addDeviceGroups(a attributes, neuron int) {
	if h.neurons != neuronsInGrid || !strings.HasPrefix(h.neuronType, "trn") {
		return
	}
	for _, size := range []int{1, 4, 8, 16} {
		a[resourcev1.QualifiedName(fmt.Sprintf("resource.aws.com/devicegroup%d_id", size))] = text(strconv.Itoa(neuron / size))
	}
}
