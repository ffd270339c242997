package dra_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/dra"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

var nvidia, dranet, neuron = dra.Drivers[0], dra.Drivers[1], dra.Drivers[2]

// instanceOf returns an instance with every kernel driver, and an interface of one kind on each network card.
func instanceOf(t *testing.T, name, kind string) ec2.Instance {
	t.Helper()
	instanceType, ok := catalog.Builtin().Type(name)
	if !ok {
		t.Fatalf("no type %s", name)
	}
	instance := ec2.Instance{ID: "i-1", Type: instanceType, Image: ec2.Image{Family: ec2.AL2023, Variant: "gpu"}}
	for card := range instanceType.Network.Cards {
		instance.Interfaces = append(instance.Interfaces, ec2.Interface{Kind: kind, Card: card})
	}
	return instance
}

// sharing counts a driver's devices that have the same attribute as another device.
func sharing(driver *dra.Driver, instance ec2.Instance, attribute resourcev1.QualifiedName, with resourcev1.Device) (n int) {
	devices, _ := driver.Devices(instance)
	for _, device := range devices {
		if value := device.Attributes[attribute].StringValue; value != nil && *value == *with.Attributes[attribute].StringValue {
			n++
		}
	}
	return n
}

func TestEFAsUnderEachGPUsRoot(t *testing.T) {
	for name, want := range map[string]int{
		"g4dn.8xlarge": 1, "g4dn.metal": 0, "g5.48xlarge": 1, "g6.8xlarge": 0, "g6e.48xlarge": 0, "g7e.48xlarge": 1,
		"p4d.24xlarge": 1, "p5.4xlarge": 1, "p5.48xlarge": 4, "p5en.48xlarge": 4, "p6-b200.48xlarge": 2,
	} {
		instance := instanceOf(t, name, ec2.KindEFAOnly)
		gpus, _ := nvidia.Devices(instance)
		if len(gpus) != instance.Type.GPU.Count {
			t.Errorf("%s has %d GPUs", name, len(gpus))
		}
		for _, gpu := range gpus {
			if got := sharing(dranet, instance, "resource.kubernetes.io/pcieRoot", gpu); got != want {
				t.Errorf("%s: %s has %d EFAs, want %d", name, gpu.Name, got, want)
			}
		}
	}
}

func TestNeuronGroupsHoldTheirEFAs(t *testing.T) {
	instance := instanceOf(t, "trn1.32xlarge", ec2.KindEFA)
	devices, _ := neuron.Devices(instance)
	if len(devices) != 16 {
		t.Fatalf("got %d devices", len(devices))
	}
	for size, want := range map[int][2]int{1: {2, 1}, 4: {4, 2}, 8: {8, 4}, 16: {16, 8}} {
		group := resourcev1.QualifiedName(fmt.Sprintf("resource.aws.com/devicegroup%d_id", size))
		for _, device := range devices {
			if got := [2]int{sharing(neuron, instance, group, device), sharing(dranet, instance, group, device)}; got != want {
				t.Errorf("%s shares its %s with %v Neuron devices and EFAs, want %v", device.Name, group, got, want)
			}
		}
	}
}

func TestDRANETPublishesWhatIsAttached(t *testing.T) {
	for kind, want := range map[string]string{ec2.KindInterface: "map[ec20:3]", ec2.KindEFA: "map[ec20:3 efa0:4]", ec2.KindEFAOnly: "map[efa0:4]"} {
		devices, _ := dranet.Devices(instanceOf(t, "p4d.24xlarge", kind))
		got := map[string]int{}
		for _, device := range devices {
			got[*device.Attributes["dra.net/pciSubsystem"].StringValue]++
		}
		if fmt.Sprint(got) != want {
			t.Errorf("four interfaces of the kind %s give %v, want %s", kind, got, want)
		}
	}
}

func TestADriverNeedsItsKernelDriverAndItsOwnContainer(t *testing.T) {
	instance := instanceOf(t, "g5.xlarge", ec2.KindInterface)
	instance.Image.Variant = "standard"
	if _, starts := nvidia.Devices(instance); starts {
		t.Error("the GPU driver starts on a standard image")
	}
	if nvidia.RunsIn(&corev1.PodSpec{Containers: []corev1.Container{{Name: "compute-domains", Image: "nvcr.io/nvidia/k8s-dra-driver-gpu:v25.8.0"}}}) {
		t.Error("the driver for compute domains counts as that for GPUs")
	}
}

func TestEveryTypesDevicesHaveValidNamesOfTheirOwn(t *testing.T) {
	for _, instanceType := range catalog.Builtin().Types {
		kind := ec2.KindInterface
		if instanceType.Network.EFAInterfaces > 0 {
			kind = ec2.KindEFA
		}
		for _, driver := range dra.Drivers {
			devices, _ := driver.Devices(instanceOf(t, instanceType.Name, kind))
			seen := map[string]bool{}
			for _, device := range devices {
				if seen[device.Name] || len(validation.IsDNS1123Label(device.Name)) > 0 {
					t.Errorf("%s has the device %s", instanceType.Name, device.Name)
				}
				seen[device.Name] = true
			}
		}
	}
}
