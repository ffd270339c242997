// Package kubelet says whether an instance joins a cluster, and as what Node.
//
// [Boot] reads the instance's real user data as its image would. [Register]
// takes the settings as a value, for a caller that has no user data. Both are
// pure, and both use rules of their own, so that they can check a forecast.
// Shell and PowerShell are read only for the bootstrap command, never run.
//
// The package also builds the objects and statuses that a kubelet writes.
package kubelet

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// Settings is a kubelet's configuration. What is left unset takes the image's
// default, key by key in the maps.
type Settings struct {
	Labels                       map[string]string
	Taints                       []corev1.Taint
	MaxPods, PodsPerCore         int
	KubeReserved, SystemReserved corev1.ResourceList
	// EvictionHard maps a signal, such as memory.available, to a quantity or a percentage.
	EvictionHard map[string]string
	// ReservedCPUs lists CPUs by number, such as 0-1,4. They replace what else is reserved of CPU.
	ReservedCPUs string
	// NoLocalStorage says that localStorageCapacityIsolation is off.
	NoLocalStorage bool
	// RAID0 puts pods' storage on the instance's local disks.
	RAID0 bool
	// NameByID names the node by its instance ID, not its address.
	NameByID bool
	// NoGPUPlugin turns off the device plugin that the image has built in.
	NoGPUPlugin bool

	// reservedPods, if set, replaces the pod count that memory is reserved for.
	reservedPods int
}

// A Node is what a kubelet registers.
type Node struct {
	Name, ProviderID string
	// Labels includes those that the cloud controller manager adds.
	Labels                map[string]string
	Taints                []corev1.Taint
	MaxPods               int
	Capacity, Allocatable corev1.ResourceList
	// Devices is the part of both lists that a device plugin advertises, and
	// that a node without a working plugin lacks.
	Devices corev1.ResourceList
	// BuiltInPlugin is the resource whose device plugin the image itself runs, if any.
	BuiltInPlugin corev1.ResourceName
}

// A bootstrap is what an image reads from its user data.
type bootstrap struct {
	Settings
	cluster identity
	// script is the text that calls the bootstrap script, for an image that has one.
	script string
}

// Boot returns the Node that an instance registers, or why it never joins.
func Boot(instance ec2.Instance, cluster Cluster) (Node, error) {
	read, ok := map[string]func(ec2.Instance) (bootstrap, error){
		ec2.AL2023: readNodeadm, ec2.AL2: readBootstrapScript, ec2.Bottlerocket: readBottlerocket, ec2.Windows: readPowerShell,
	}[instance.Image.Family]
	if !ok {
		return Node{}, fmt.Errorf("image %s is of no known family", instance.Image.ID)
	}
	b, err := read(instance)
	if err == nil {
		err = b.checkCluster(cluster, instance, read)
	}
	if err != nil {
		return Node{}, fmt.Errorf("%s user data: %w", instance.Image.Family, err)
	}
	return Register(instance, b.Settings)
}

// Register returns the Node that an instance registers with these settings, or
// why its kubelet refuses to start.
func Register(instance ec2.Instance, s Settings) (Node, error) {
	if instance.Image.Broken {
		return Node{}, fmt.Errorf("image %s cannot start a kubelet", instance.Image.ID)
	}
	if err := errors.Join(checkLabels(s.Labels), checkTaints(s.Taints), checkLimits(s)); err != nil {
		return Node{}, err
	}
	node := Node{Name: instance.Name, ProviderID: instance.ProviderID(), Taints: slices.Clone(s.Taints)}
	if s.NameByID {
		node.Name = instance.ID
	}
	if hasGPUPlugin(instance.Image) && !s.NoGPUPlugin {
		node.BuiltInPlugin = NVIDIAResource
	}
	node.Labels = nodeLabels(instance, node.Name, s.Labels)
	if err := node.setResources(instance, s); err != nil {
		return Node{}, err
	}
	return node, nil
}

func nodeLabels(instance ec2.Instance, name string, own map[string]string) map[string]string {
	labels := map[string]string{corev1.LabelHostname: name}
	if labelsGPU(instance) {
		labels[gpuPresentLabel] = "true"
	}
	maps.Copy(labels, own)
	labels[corev1.LabelOSStable] = "linux"
	labels[corev1.LabelArchStable] = instance.Type.Arch
	labels[corev1.LabelInstanceTypeStable] = instance.Type.Name
	labels[corev1.LabelTopologyZone] = instance.Zone
	labels[corev1.LabelTopologyRegion] = strings.TrimRight(instance.Zone, "abcdefghijklmnopqrstuvwxyz")
	labels["topology.k8s.aws/zone-id"] = ec2.ZoneID(instance.Zone)
	if instance.Image.Family == ec2.Windows {
		labels[corev1.LabelOSStable] = "windows"
		for year, build := range map[string]string{"2019": "10.0.17763", "2022": "10.0.20348", "2025": "10.0.26100"} {
			if strings.Contains(instance.Image.Name, "Windows_Server-"+year) {
				labels[corev1.LabelWindowsBuild] = build
			}
		}
	}
	return labels
}

// selfLabels are the labels in Kubernetes's own domains that a kubelet may set.
var selfLabels = []string{
	corev1.LabelHostname, corev1.LabelOSStable, corev1.LabelArchStable, "beta.kubernetes.io/os", "beta.kubernetes.io/arch",
	corev1.LabelTopologyZone, corev1.LabelTopologyRegion, corev1.LabelFailureDomainBetaZone, corev1.LabelFailureDomainBetaRegion,
	corev1.LabelInstanceType,
}

func checkLabels(labels map[string]string) error {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if problems := append(validation.IsQualifiedName(key), validation.IsValidLabelValue(labels[key])...); len(problems) > 0 {
			return fmt.Errorf("node label %s=%s: %s", key, labels[key], problems[0])
		}
		domain, _, qualified := strings.Cut(key, "/")
		within := func(parent string) bool { return qualified && strings.HasSuffix("."+domain, "."+parent) }
		open := within("node.kubernetes.io") || within("kubelet.kubernetes.io") || slices.Contains(selfLabels, key)
		if (within("kubernetes.io") || within("k8s.io")) && !open {
			return fmt.Errorf("a kubelet may not give itself the label %s", key)
		}
	}
	return nil
}

func checkTaints(taints []corev1.Taint) error {
	effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	for i, t := range taints {
		if len(validation.IsQualifiedName(t.Key))+len(validation.IsValidLabelValue(t.Value)) > 0 || !slices.Contains(effects, t.Effect) {
			return fmt.Errorf("taint %q is not valid", t.ToString())
		}
		if slices.ContainsFunc(taints[:i], func(earlier corev1.Taint) bool { return earlier.MatchTaint(&t) }) {
			return fmt.Errorf("taint %q repeats a key and effect, so the API server refuses the Node", t.ToString())
		}
	}
	return nil
}
