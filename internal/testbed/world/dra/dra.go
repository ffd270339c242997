// Package dra says what the drivers of dynamic resource allocation publish on an
// instance: NVIDIA's GPU driver, DRANET and the Neuron driver.
//
// Its rules follow the drivers' source and manuals, and slices read from real nodes.
// They are pure and share nothing with the product, so that they can check its forecast.
// Values that differ from node to node, such as a GPU's UUID, are made from the instance's ID.
// GPUs are published whole: there are no MIG partitions, and no device is shared by capacity.
package dra

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/kubelet"
)

// A Driver is a DRA driver, with the device plugin that it replaces.
type Driver struct {
	Name string
	// Resources are what the device plugin advertises for the same devices.
	Resources []corev1.ResourceName
	// Devices returns an instance's devices, and whether the driver starts there at all.
	Devices func(ec2.Instance) (devices []resourcev1.Device, starts bool)

	// images and pluginImage are the last parts of repositories' names, which a mirror keeps.
	images      []string
	pluginImage string
	// pluginName is in the name that the plugin's chart gives its DaemonSet.
	pluginName string
}

// Drivers lists those that are modelled.
var Drivers = []*Driver{
	{
		Name: "gpu.nvidia.com", Resources: []corev1.ResourceName{kubelet.NVIDIAResource}, Devices: gpus,
		images: []string{"dra-driver-nvidia-gpu", "k8s-dra-driver-gpu"}, pluginImage: "k8s-device-plugin", pluginName: "nvidia-device-plugin",
	},
	{
		Name: "dra.net", Resources: []corev1.ResourceName{kubelet.EFAResource}, Devices: networkDevices,
		images: []string{"dranet"}, pluginImage: "aws-efa-k8s-device-plugin", pluginName: "efa-k8s-device-plugin",
	},
	{
		Name: "neuron.aws.com", Resources: []corev1.ResourceName{kubelet.NeuronResource, kubelet.NeuronCoreResource}, Devices: neuronDevices,
		images: []string{"neuron-dra-driver"}, pluginImage: "neuron-device-plugin", pluginName: "neuron-device-plugin",
	},
}

// RunsIn reports whether a daemon's pod runs the driver.
func (d *Driver) RunsIn(pod *corev1.PodSpec) bool {
	return slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool {
		// NVIDIA's image also holds its driver for compute domains, which publishes no GPU.
		return slices.Contains(d.images, imageName(c.Image)) && !strings.HasPrefix(c.Name, "compute-domain")
	})
}

// PluginRunsIn reports whether a daemon's pod runs the device plugin.
func (d *Driver) PluginRunsIn(pod *corev1.PodSpec) bool {
	return slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool { return imageName(c.Image) == d.pluginImage })
}

// RestoreImages gives a saved DaemonSet, which has no images, that of the driver that it is
// annotated with, or of the device plugin that it is named after.
func RestoreImages(set *appsv1.DaemonSet) {
	for _, d := range Drivers {
		for i := range set.Spec.Template.Spec.Containers {
			switch c := &set.Spec.Template.Spec.Containers[i]; {
			case set.Annotations[dovetail.AnnotationDRADriver] == d.Name:
				c.Image = d.images[0]
			case strings.Contains(set.Name, d.pluginName):
				c.Image = d.pluginImage
			}
		}
	}
}

// imageName returns c for a.io/b/c:1@sha256:2.
func imageName(reference string) string {
	reference, _, _ = strings.Cut(reference, "@")
	name, _, _ := strings.Cut(path.Base(reference), ":")
	return name
}

// Slices returns a node's pool, with at most perSlice devices in each slice. A pool without devices has one empty slice.
func (d *Driver) Slices(node *corev1.Node, devices []resourcev1.Device, perSlice int) []*resourcev1.ResourceSlice {
	parts := slices.Collect(slices.Chunk(devices, perSlice))
	if len(parts) == 0 {
		parts = append(parts, nil)
	}
	pool := make([]*resourcev1.ResourceSlice, len(parts))
	for i, part := range parts {
		pool[i] = &resourcev1.ResourceSlice{
			TypeMeta: metav1.TypeMeta{APIVersion: resourcev1.SchemeGroupVersion.String(), Kind: "ResourceSlice"},
			ObjectMeta: metav1.ObjectMeta{
				Name:            fmt.Sprintf("%s-%s-%.4x", node.Name, d.Name, digest(node.Spec.ProviderID, "slice", i)),
				OwnerReferences: kubelet.OwnedBy(node),
			},
			Spec: resourcev1.ResourceSliceSpec{
				Driver: d.Name, NodeName: new(node.Name), Devices: part,
				Pool: resourcev1.ResourcePool{Name: node.Name, Generation: 1, ResourceSliceCount: int64(len(parts))},
			},
		}
	}
	return pool
}

// digest returns bytes that identify the nth of something on an instance.
func digest(instance, what string, n int) []byte {
	sum := sha256.Sum256(fmt.Append(nil, instance, what, n))
	return sum[:]
}

type attributes = map[resourcev1.QualifiedName]resourcev1.DeviceAttribute

func text(value string) resourcev1.DeviceAttribute {
	return resourcev1.DeviceAttribute{StringValue: &value}
}

func version(value string) resourcev1.DeviceAttribute {
	return resourcev1.DeviceAttribute{VersionValue: &value}
}

func number(value int) resourcev1.DeviceAttribute {
	return resourcev1.DeviceAttribute{IntValue: new(int64(value))}
}

func flag(value bool) resourcev1.DeviceAttribute {
	return resourcev1.DeviceAttribute{BoolValue: &value}
}
