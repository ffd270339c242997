package forecast

import (
	"maps"
	"math"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/kubeletconfig"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const (
	mebibyte = 1 << 20
	gibibyte = 1 << 30

	// gravitonReserveMiB is the contiguous memory that arm64 kernels set aside.
	gravitonReserveMiB = 64
	// leastChargedMiB is the size below which the kernel's own needs stop shrinking.
	leastChargedMiB = 896
	windowsPods     = 110
	// hostNetworkPods are aws-node and kube-proxy, which need no address.
	hostNetworkPods = 2
)

// A sizer holds a class's settings, read once, that decide what its nodes hold.
type sizer struct {
	opts    Options
	family  awsv1.Family
	kubelet awsv1.KubeletConfiguration

	// expressions is nil if badExpression is set.
	expressions   *kubeletconfig.Expressions
	badExpression *cloud.Unusable
	// reservedCPUs lists the numbers of the CPUs that pods do not get, in order.
	reservedCPUs []int
	// ignoresStorage is set if the kubelet reports no ephemeral storage.
	ignoresStorage bool

	kubeReserved, systemReserved    model.Resources
	memoryEviction, storageEviction threshold
	disks                           disks
	interfaces                      interfaces
}

func newSizer(class *awsv1.EC2NodeClass, opts Options) *sizer {
	opts.VMMemoryOverhead, opts.ReservedENIs = max(0, opts.VMMemoryOverhead), max(0, opts.ReservedENIs)
	s := &sizer{opts: opts, family: class.Family(), disks: disksOf(class), interfaces: interfacesOf(class)}
	if class.Spec.Kubelet != nil {
		s.kubelet = *class.Spec.Kubelet
	}
	s.expressions, s.badExpression = kubeletconfig.Compile(&s.kubelet)
	s.reservedCPUs, _ = kubeletconfig.ReservedCPUs(&s.kubelet) // a class with a bad list is not ready
	s.ignoresStorage = kubeletconfig.IgnoresStorage(&s.kubelet)
	s.kubeReserved = reservation(s.kubelet.KubeReserved)
	s.systemReserved = reservation(s.kubelet.SystemReserved)
	usual := threshold{bytes: 100 * mebibyte}
	// The default reservation, which Windows does not make, otherwise covers its higher threshold.
	if _, stated := s.kubelet.KubeReserved[string(corev1.ResourceMemory)]; stated && s.family.IsWindows() {
		usual.bytes = 500 * mebibyte
	}
	s.memoryEviction = parseThreshold(s.kubelet.EvictionHard[awsv1.SignalMemoryAvailable], usual)
	s.storageEviction = parseThreshold(s.kubelet.EvictionHard[awsv1.SignalNodeFSAvailable], threshold{percent: 10})
	return s
}

// of also names a resource of which more is reserved than the type has, if there is one.
func (s *sizer) of(t *catalog.InstanceType, kubelet evaluated) (capacity, allocatable model.Resources, overReserved corev1.ResourceName) {
	memory, storage, pods := s.memory(t), s.disks.ephemeralStorage(t), kubelet.pods
	kubeReserved, systemReserved := withResults(s.kubeReserved, kubelet.KubeReserved), withResults(s.systemReserved, kubelet.SystemReserved)
	capacity = model.Resources{
		corev1.ResourceCPU:              int64(t.VCPUs) * 1000,
		corev1.ResourceMemory:           memory,
		corev1.ResourceEphemeralStorage: storage,
		corev1.ResourcePods:             int64(pods),
	}
	s.addExtended(capacity, t)

	allocatable = maps.Clone(capacity)
	holdBack := func(name corev1.ResourceName, kubeDefault, eviction int64) {
		kube, stated := kubeReserved[name]
		if !stated {
			kube = kubeDefault
		}
		allocatable[name] = capacity[name] - kube - systemReserved[name] - eviction
	}
	holdBack(corev1.ResourceCPU, defaultReservedCPU(t.VCPUs), 0)
	holdBack(corev1.ResourceMemory, s.defaultReservedMemory(t, pods), s.memoryEviction.of(memory))
	holdBack(corev1.ResourceEphemeralStorage, gibibyte, s.storageEviction.of(storage))
	if len(s.reservedCPUs) > 0 { // they take the place of both reservations
		allocatable[corev1.ResourceCPU] = int64(t.VCPUs-len(s.reservedCPUs)) * 1000
	}
	if s.ignoresStorage {
		delete(capacity, corev1.ResourceEphemeralStorage)
		delete(allocatable, corev1.ResourceEphemeralStorage)
	}
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
		// A file system is a little smaller than its disk.
		if left, ok := allocatable[name]; left < 0 || ok && left == 0 && name == corev1.ResourceEphemeralStorage {
			allocatable[name], overReserved = 0, name
		}
	}
	if t.EBS.Attachments > 0 {
		allocatable[model.EBSAttachments] = int64(s.volumeSlots(t))
	}
	return capacity, allocatable, overReserved
}

func (s *sizer) memory(t *catalog.InstanceType) int64 {
	size := t.MemoryMiB
	if t.Arch == archARM64 {
		size -= gravitonReserveMiB
	}
	return (size - int64(math.Ceil(float64(max(size, leastChargedMiB))*s.opts.VMMemoryOverhead))) * mebibyte
}

// pods returns the kubelet's limit on pods, given its maxPods or nil.
func (s *sizer) pods(t *catalog.InstanceType, maxPods *int32) int {
	pods := s.addressablePods(t, s.opts.ReservedENIs)
	if s.family.IsWindows() {
		pods = windowsPods
	}
	if maxPods != nil && *maxPods >= 0 {
		pods = int(*maxPods)
	}
	if perCore := s.kubelet.PodsPerCore; perCore != nil && *perCore > 0 && s.family != awsv1.FamilyBottlerocket {
		pods = min(pods, int(*perCore)*t.VCPUs)
	}
	return pods
}

// defaultReservedMemory follows the images' start-up scripts. Amazon Linux's go
// by the type's address limit, whatever the kubelet's pod limit is.
func (s *sizer) defaultReservedMemory(t *catalog.InstanceType, pods int) int64 {
	if s.family != awsv1.FamilyBottlerocket && !s.family.IsWindows() {
		pods = s.addressablePods(t, 0)
	}
	return int64(255+11*pods) * mebibyte
}

// defaultReservedCPU is 6% of the first core, 1% of the second, 0.5% of the
// next two and 0.25% of the rest, in millicores.
func defaultReservedCPU(vcpus int) int64 {
	cores := func(above, upTo int) int { return max(0, min(vcpus, upTo)-above) }
	return int64(60*cores(0, 1) + 10*cores(1, 2) + 5*cores(2, 4) + 5*cores(4, vcpus)/2)
}

// reservation leaves out what is negative or not a quantity. No kubelet starts
// with such a value, and it must not make a node look larger.
func reservation(amounts map[string]string) model.Resources {
	list := corev1.ResourceList{}
	for name, text := range amounts {
		if amount, err := awsv1.ParseKubeletQuantity(text); err == nil && amount.Sign() >= 0 {
			list[corev1.ResourceName(name)] = amount
		}
	}
	return model.ResourcesOf(list)
}

// A threshold is an eviction threshold. At most one of its fields is set.
type threshold struct {
	bytes   int64
	percent float64
}

// parseThreshold returns fallback for a text that the kubelet would refuse.
func parseThreshold(text string, fallback threshold) threshold {
	if number, ok := strings.CutSuffix(text, "%"); ok {
		percent, err := strconv.ParseFloat(number, 64)
		switch {
		case err != nil, math.IsNaN(percent), percent < 0, percent > 100:
			return fallback
		case percent == 100: // the kubelet's way to switch a signal off
			return threshold{}
		default:
			return threshold{percent: percent}
		}
	}
	amount, err := awsv1.ParseKubeletQuantity(text)
	if err != nil || amount.Sign() < 0 {
		return fallback
	}
	return threshold{bytes: model.ResourcesOf(corev1.ResourceList{corev1.ResourceMemory: amount})[corev1.ResourceMemory]}
}

func (t threshold) of(capacity int64) int64 {
	return t.bytes + int64(math.Ceil(float64(capacity)*t.percent/100))
}

// gpuResources maps a GPU's maker to the resource that its device plugin advertises.
var gpuResources = map[string]corev1.ResourceName{
	"nvidia": awsv1.ResourceNVIDIAGPU,
	"amd":    awsv1.ResourceAMDGPU,
	"habana": awsv1.ResourceHabanaGaudi,
}

// addExtended adds the extended resources of which the type has any.
func (s *sizer) addExtended(capacity model.Resources, t *catalog.InstanceType) {
	add := func(name corev1.ResourceName, amount int) {
		if amount > 0 {
			capacity[name] = int64(amount)
		}
	}
	if name, ok := gpuResources[slug(t.GPU.Manufacturer)]; ok {
		add(name, t.GPU.Count)
	}
	if slug(t.Neuron.Manufacturer) == "aws" { // EC2 lists other makers' accelerators alike
		add(awsv1.ResourceNeuron, t.Neuron.Count)
		add(awsv1.ResourceNeuronCore, t.Neuron.Count*t.Neuron.Cores)
	}
	add(awsv1.ResourceEFA, s.interfaces.efas(t))
	add(awsv1.ResourcePodENI, s.branchInterfaces(t))
	if s.family.IsWindows() {
		add(awsv1.ResourcePrivateIPv4Address, t.Network.IPv4PerENI-1)
	}
}
