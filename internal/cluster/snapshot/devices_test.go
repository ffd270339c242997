package snapshot_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const (
	gpuClass = `{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu}, spec: {selectors: [{cel: {expression: "device.driver == 'gpu.nvidia.com'"}}]}}`
	gpuNode  = `{apiVersion: v1, kind: Node, metadata: {name: one}, spec: {providerID: 'aws:///us-east-1a/i-1'}, status: {capacity: {cpu: 4}, allocatable: {cpu: 4}}}`
	gpuClaim = `{apiVersion: karpenter.sh/v1, kind: NodeClaim, metadata: {name: c, labels: {karpenter.sh/nodepool: default}, annotations: {karpenter.sh/requested-dra-drivers: 'gpu.nvidia.com, dra.net'}},
  spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}, requirements: []}, status: {providerID: 'aws:///us-east-1a/i-1'}}`
)

func claimTemplate(request string) string {
	return `{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: t, namespace: default}, spec: {spec: {devices: {requests: [{name: r, exactly: {` + request + `}}]}}}}`
}

func resourceClaim(name, request, status string) string {
	return fmt.Sprintf(`{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: %s, namespace: default}, spec: {devices: {requests: [{name: r, exactly: {%s}}]}}, status: {%s}}`, name, request, status)
}

func claimingPod(use, status string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: default}, spec: {containers: [{name: c}], resourceClaims: [{name: gpu, %s}]}, status: {%s}}`, use, status)
}

func gpuSlice(name string, generation, count int, devices ...string) string {
	for i, d := range devices {
		devices[i] = "{name: " + d + ", attributes: {type: {string: gpu}}}"
	}
	return fmt.Sprintf(`{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: %s}, spec: {driver: gpu.nvidia.com, nodeName: one, pool: {name: one, generation: %d, resourceSliceCount: %d}, devices: [%s]}}`,
		name, generation, count, strings.Join(devices, ", "))
}

// inBothOrders checks a store that has got the objects in their order, and one that has got them in reverse.
func inBothOrders(t *testing.T, documents []string, check func(*snapshot.Store)) {
	t.Helper()
	objects := read(t, documents...)
	for range 2 {
		store := snapshot.NewStore()
		for _, object := range objects {
			store.Set(object)
			store.Snapshot(noon)
		}
		check(store)
		slices.Reverse(objects)
	}
}

func TestAPodKeepsItsKeyOnceItsClaimIsMade(t *testing.T) {
	const use = "resourceClaimTemplateName: t"
	var keys []string
	for _, documents := range [][]string{
		{gpuClass, claimTemplate("deviceClassName: gpu"), claimingPod(use, "")},
		// The API server fills in the defaults, and the template need not be readable.
		{gpuClass, resourceClaim("p-gpu-x", "deviceClassName: gpu, allocationMode: ExactCount, count: 1", ""), claimingPod(use, "resourceClaimStatuses: [{name: gpu, resourceClaimName: p-gpu-x}]")},
	} {
		inBothOrders(t, documents, func(store *snapshot.Store) {
			spec := store.Snapshot(noon).Pending[0].Spec
			if keys = append(keys, spec.Key); spec.Blocker != nil || len(spec.ResourceClaims) != 1 {
				t.Errorf("the claims are %v, and the blocker is %v", spec.ResourceClaims, spec.Blocker)
			}
		})
	}
	if len(slices.Compact(keys)) != 1 {
		t.Errorf("the keys are %v", keys)
	}
}

func TestClaimsThatNoNodeCouldHelp(t *testing.T) {
	const held = "reservedFor: [{apiGroup: scheduling.k8s.io, resource: podgroups, name: g, uid: u}]"
	const fabric = `{apiVersion: resource.k8s.io/v1, kind: ResourceSlice, metadata: {name: f}, spec: {driver: fabric.example.com, allNodes: true, pool: {name: f, generation: 1, resourceSliceCount: 1}}}`
	for says, claim := range map[string]string{
		"no such ResourceClaim":       resourceClaim("other", "deviceClassName: gpu", ""),
		"no DeviceClass missing":      resourceClaim("c", "deviceClassName: missing", ""),
		"does not compile":            resourceClaim("c", "deviceClassName: gpu, selectors: [{cel: {expression: 'device.'}}]", ""),
		"partitions of a GPU":         resourceClaim("c", "deviceClassName: mig.nvidia.com", ""),
		"consumable capacity":         resourceClaim("c", "deviceClassName: gpu, capacity: {requests: {memory: 4Gi}}", ""),
		"admin access":                resourceClaim("c", "deviceClassName: gpu, adminAccess: true", ""),
		"a ComputeDomain":             resourceClaim("c", "deviceClassName: compute-domain-default-channel.nvidia.com", ""),
		"belong to no single node":    resourceClaim("c", `deviceClassName: gpu, selectors: [{cel: {expression: "device.driver == 'fabric.example.com'"}}]`, ""),
		"a reservation for podgroups": resourceClaim("c", "deviceClassName: gpu", held),
	} {
		inBothOrders(t, []string{gpuClass, fabric, claim, claimingPod("resourceClaimName: c", "")}, func(store *snapshot.Store) {
			if blocker := store.Snapshot(noon).Pending[0].Spec.Blocker; blocker == nil || !strings.Contains(blocker.Message(), says) {
				t.Errorf("the blocker is %v, want one that says %q", blocker, says)
			}
		})
	}
	inBothOrders(t, []string{gpuClass, resourceClaim("c", "deviceClassName: gpu", ""), claimingPod("resourceClaimName: c", "")}, func(store *snapshot.Store) {
		store.SetOptions(model.Options{IgnoreDeviceClaims: true})
		if blocker := store.Snapshot(noon).Pending[0].Spec.Blocker; blocker == nil || blocker.Reason != model.DynamicResources {
			t.Errorf("with claims ignored, the blocker is %v", blocker)
		}
	})
}

func TestOnlyCompletePoolsCount(t *testing.T) {
	for name, c := range map[string]struct {
		slices  []string
		devices int
	}{
		"none":                       {nil, 0},
		"one of two":                 {[]string{gpuSlice("a", 1, 2, "g0")}, 0},
		"both":                       {[]string{gpuSlice("a", 1, 2, "g0"), gpuSlice("b", 1, 2, "g1")}, 2},
		"one of each generation":     {[]string{gpuSlice("a", 1, 2, "g0"), gpuSlice("b", 2, 2, "g1")}, 0},
		"beside an older generation": {[]string{gpuSlice("a", 1, 1, "g0", "g1"), gpuSlice("b", 2, 1, "g0")}, 1},
	} {
		inBothOrders(t, append([]string{gpuNode, gpuClaim}, c.slices...), func(store *snapshot.Store) {
			n, awaited, devices := store.Snapshot(noon).Nodes[0], []string{"gpu.nvidia.com", "dra.net"}, 0
			if c.devices > 0 {
				awaited = awaited[1:]
			}
			for _, pool := range n.Devices {
				devices += len(pool.Devices)
			}
			if devices != c.devices || !slices.Equal(n.AwaitedDrivers, awaited) || !n.HasEFA() {
				t.Errorf("%s: the node has %d devices and awaits %v", name, devices, n.AwaitedDrivers)
			}
		})
	}
}

func TestAllocatedDevicesShowOnTheirNode(t *testing.T) {
	allocated := func(name, result string) string {
		return resourceClaim(name, "deviceClassName: gpu", "allocation: {devices: {results: [{request: r, driver: gpu.nvidia.com, pool: one, "+result+"}]}}, reservedFor: [{resource: pods, name: p, uid: u}]")
	}
	documents := []string{gpuNode, gpuSlice("a", 1, 1, "g0", "g1", "g2"), allocated("c", "device: g2"), allocated("monitor", "device: g0, adminAccess: true")}
	for class, allocatable := range map[string]int64{gpuClass: 0, strings.Replace(gpuClass, "spec: {", "spec: {extendedResourceName: nvidia.com/gpu, ", 1): 2} {
		inBothOrders(t, append(documents, class), func(store *snapshot.Store) {
			n := store.Snapshot(noon).Nodes[0]
			if diff := cmp.Diff([]model.DeviceAllocation{{Devices: []int{2}, Namespace: "default", Pods: []string{"p"}}}, n.DeviceAllocations); diff != "" {
				t.Errorf("allocations (-want +got):\n%s", diff)
			}
			if n.Capacity[awsv1.ResourceNVIDIAGPU] != 3 || n.Allocatable[awsv1.ResourceNVIDIAGPU] != allocatable {
				t.Errorf("limits count %v, and pods may request %v", n.Capacity, n.Allocatable)
			}
			if served := store.PublishedDevices("one").Resources; len(served) > 0 != (allocatable > 0) {
				t.Errorf("the devices serve %v", served)
			}
			if store.Delete(read(t, documents[2])[0]); len(store.Snapshot(noon).Nodes[0].DeviceAllocations) > 0 {
				t.Error("a deleted claim still holds its device")
			}
		})
	}
}

func TestDriversAreKnownByImageOrAnnotation(t *testing.T) {
	for _, c := range []struct{ container, image, annotation, want string }{
		{"gpus", "registry.k8s.io/dra-driver-nvidia/dra-driver-nvidia-gpu:v0.5.1", "", model.DriverNVIDIA},
		{"gpus", "mirror.example.com/nvidia/k8s-dra-driver-gpu:v25.8.0", "", model.DriverNVIDIA},
		{"compute-domains", "registry.k8s.io/dra-driver-nvidia/dra-driver-nvidia-gpu:v0.5.1", "", ""},
		{"dranet", "example.com/eks/dranet:v1.2.0", "", model.DriverEFA},
		{"driver", "public.ecr.aws/neuron/neuron-dra-driver:1.0.0", "", model.DriverNeuron},
		{"plugin", "example.com/dranet/device-plugin:1", "", ""},
		{"driver", "example.com/ours:1", "gpu.example.com", "gpu.example.com"},
	} {
		ds := &appsv1.DaemonSet{}
		ds.Spec.Template.Spec.Containers = []corev1.Container{{Name: c.container, Image: c.image}}
		if c.annotation != "" {
			ds.Annotations = map[string]string{"dovetail.sh/dra-driver": c.annotation}
		}
		if got := snapshot.DeviceDriverOf(ds); got != c.want {
			t.Errorf("%s in %s runs %q, want %q", c.image, c.container, got, c.want)
		}
	}
}

func TestNVIDIAsDriverIsExpectedBeforeItsLabelsAreSet(t *testing.T) {
	store := snapshot.NewStore()
	store.Set(read(t, `{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: d, namespace: default}, spec: {template: {spec: {
  containers: [{name: gpus, image: dra-driver-nvidia-gpu}], nodeSelector: {nvidia.com/gpu.present: 'true', team: ml}}}}}`)[0])
	rules := store.Snapshot(noon).Daemons[0].Spec.NodeRules
	for node, want := range map[string]bool{
		"team=ml,nvidia.com/gpu.present=true": true, "team=ml," + awsv1.LabelInstanceGPUManufacturer + "=nvidia": true,
		"team=ml," + awsv1.LabelInstanceGPUManufacturer + "=amd": false, awsv1.LabelInstanceGPUManufacturer + "=nvidia": false,
	} {
		set, err := labels.ConvertSelectorToLabelsMap(node)
		if err != nil || model.RulesHold(rules, set.Lookup) != want {
			t.Errorf("on a node with %s, the driver should run: %v (%v)", node, want, err)
		}
	}
}

func TestSharedGPUsAreNotIgnoredInSilence(t *testing.T) {
	for mode, notices := range map[string]int{"4": 1, "disabled": 0} {
		class, store := &awsv1.EC2NodeClass{}, snapshot.NewStore()
		class.Name, class.Annotations = "c", map[string]string{"karpenter.k8s.aws/nvidia-consumable-capacity": mode}
		if store.Set(class); len(store.Snapshot(noon).Notices) != notices {
			t.Errorf("%s gives the notices %v", mode, store.Snapshot(noon).Notices)
		}
	}
}

func TestABuffersPodsClaimDevices(t *testing.T) {
	store := snapshot.NewStore()
	pod := read(t, claimingPod("resourceClaimTemplateName: t", ""))[0].(*corev1.Pod)
	template := &corev1.PodTemplateSpec{Spec: pod.Spec}
	if blocker := store.BufferPodSpec(pod, template).Blocker; blocker == nil || blocker.Reason != model.ClaimNotReady {
		t.Errorf("without the template, the blocker is %v", blocker)
	}
	for _, object := range read(t, gpuClass, claimTemplate("deviceClassName: gpu")) {
		store.Set(object)
	}
	if spec := store.BufferPodSpec(pod, template); spec.Blocker != nil || len(spec.ResourceClaims) != 1 {
		t.Errorf("the claims are %v, and the blocker is %v", spec.ResourceClaims, spec.Blocker)
	}
}
