package node_test

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/node"
)

const gpuDriver, gpuPlugin = "mirror.example:5000/dra-driver-nvidia-gpu:v1@sha256:0", "nvcr.io/nvidia/k8s-device-plugin:v1"

func (r *rig) DaemonSets() (sets []*appsv1.DaemonSet) {
	for _, image := range r.daemons {
		set := &appsv1.DaemonSet{}
		set.Spec.Template.Spec.Containers = []corev1.Container{{Image: image}}
		sets = append(sets, set)
	}
	return sets
}

func (r *rig) CreateResourceSlice(slice *resourcev1.ResourceSlice) error {
	if !metav1.IsControlledBy(slice, r.object) {
		r.t.Errorf("the slice's owners are %v", slice.OwnerReferences)
	}
	text := fmt.Sprintf("1 of %d slices:", slice.Spec.Pool.ResourceSliceCount)
	for _, device := range slice.Spec.Devices {
		text += fmt.Sprint(" ", device.Name, "=", new(device.Capacity["memory"].Value))
	}
	return r.write(text, func() {})
}

func (r *rig) DeleteResourceSlice(string) error { return r.write("deletes a slice", func() {}) }

func bindDaemon(name, image string) func(*rig) {
	return func(r *rig) {
		pod := r.bind(name, always, "")
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: "DaemonSet", Name: name, Controller: new(true)}}
		pod.Spec.HostNetwork, pod.Spec.Containers[0].Image = true, image
	}
}

func TestDrivers(t *testing.T) {
	const slice = "1 of 1 slices: gpu-0=15Gi"
	one, start := setup{instanceType: "g4dn.xlarge", daemons: []string{gpuDriver}}, bindDaemon("driver", gpuDriver)
	with := func(instanceType string, perSlice int, faults ...scenario.NodeFault) setup {
		return setup{instanceType: instanceType, daemons: one.daemons, devicesPerSlice: perSlice, faults: faults}
	}
	stop := func(r *rig) { r.dropPod("driver") }
	for name, c := range map[string]testCase{
		"a node without the driver's pod shows its GPU in neither way": {setup: one},
		"the driver publishes agentTime after it starts": {
			setup: one, timeline: timeline{60: start}, want: []string{"62s driver Running", "72s " + slice},
		},
		"a device plugin beside it advertises the GPU": {
			setup: one, timeline: timeline{60: bindDaemon("plugin", gpuPlugin)}, want: []string{"62s plugin Running", "62s Ready=True with GPU"},
		},
		"another driver leaves the GPU to a plugin that need not be listed": {
			setup: setup{instanceType: one.instanceType, daemons: []string{"dranet"}}, want: []string{"50s Ready=True with GPU"},
		},
		"a pod that is no daemon publishes nothing": {
			setup: one, timeline: timeline{60: func(r *rig) { start(r); r.pod("driver").OwnerReferences = nil }}, want: []string{"62s driver Running"},
		},
		"slices appear one after another": {
			setup: with("g4dn.12xlarge", 3), timeline: timeline{60: start},
			want: []string{"62s driver Running", "72s 1 of 2 slices: gpu-0=15Gi gpu-1=15Gi gpu-2=15Gi", "82s 1 of 2 slices: gpu-3=15Gi"},
		},
		"a write that fails is tried again": {
			setup: one, timeline: timeline{60: start, 70: func(r *rig) { r.apiDown = true }, 80: func(r *rig) { r.apiDown = false }},
			want: []string{"62s driver Running", "80s " + slice},
		},
		"slices outlast a restart of the driver": {
			setup: one, timeline: timeline{60: start, 80: stop, 100: start}, want: []string{"62s driver Running", "72s " + slice, "102s driver Running"},
		},
		"slices go after the driver, and come back with it": {
			setup: one, timeline: timeline{60: start, 80: stop, 150: start},
			want: []string{"62s driver Running", "72s " + slice, "110s deletes a slice", "152s driver Running", "162s " + slice},
		},
		"a fault keeps it from publishing": {
			setup: with(one.instanceType, 0, fault(scenario.PublishDevices)...), timeline: timeline{60: start}, want: []string{"62s driver Running"},
		},
		"a fault changes its devices, and one for another driver does not": {
			setup: with("g4dn.12xlarge", 0,
				scenario.NodeFault{Devices: &scenario.DeviceFault{Driver: "dra.net", Missing: 9}},
				scenario.NodeFault{Devices: &scenario.DeviceFault{
					Driver: "gpu.nvidia.com", Missing: 2, Capacity: map[resourcev1.QualifiedName]resource.Quantity{"memory": resource.MustParse("8Gi")},
				}}),
			timeline: timeline{60: start}, want: []string{"62s driver Running", "72s 1 of 1 slices: gpu-0=8Gi gpu-1=8Gi"},
		},
	} {
		c.from, c.state = 45, node.Ready
		t.Run(name, c.run)
	}
}
