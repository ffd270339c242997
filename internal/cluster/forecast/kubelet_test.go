package forecast_test

import (
	"net/netip"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/userdata"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/forecast"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/kubelet"
)

// The simulated kubelet works from the user data, by rules of its own.
func TestNoNodeBootsWithLessThanWasForecast(t *testing.T) {
	cluster := cloud.Cluster{Name: "demo", Endpoint: "https://api.example", CABundle: "Y2E=", ServiceCIDR: "10.100.0.0/16"}
	settings := []string{"", "kubelet: {maxPods: 110}", "kubelet: {podsPerCore: 3, systemReserved: {memory: 100Mi}, evictionHard: {memory.available: 3%}}",
		"kubelet: {maxPods: 'min(110, max_pods * 2)', kubeReserved: {cpu: 55 + vcpus, memory: 'min(memory_mib / 4, 255 + 11 * max_pods)'}, systemReserved: {memory: 1 + vcpus}}",
		"kubelet: {kubeReserved: {cpu: 1500m, memory: 1Gi, ephemeral-storage: vcpus / 2}}",
	}
	further := []string{
		"kubelet: {reservedSystemCPUs: '0-1,3', kubeReserved: {cpu: '2'}}",
		"kubelet: {mergeDefaultEvictionSettings: true, evictionHard: {nodefs.available: 5%}, localStorageCapacityIsolation: false}",
	}
	diskGiB := map[string]int64{ec2.AL2023: 20, ec2.AL2: 20, ec2.Bottlerocket: 20, ec2.Windows: 50}
	for alias, family := range map[string]string{"al2023": ec2.AL2023, "al2": ec2.AL2, "bottlerocket": ec2.Bottlerocket, "windows2022": ec2.Windows} {
		disk := diskGiB[family]
		for _, fields := range slices.Concat(settings, map[string][]string{"al2023": further}[alias]) {
			class := newClass(t, alias, fields)
			for i, predicted := range forecast.Class(catalog.Builtin(), class, forecast.DefaultOptions()).Types {
				small := predicted.Capacity[corev1.ResourceMemory] < 2*gibibyte
				if i%7 != 0 && !small || len(predicted.Offerings) == 0 {
					continue
				}
				spec := cloud.LaunchSpec{Claim: &karpv1.NodeClaim{}, Class: class}
				text, err := userdata.Render(userdata.For(spec, model.Choice{Type: predicted}, cluster))
				if err != nil {
					t.Fatal(err)
				}
				kind, _ := catalog.Builtin().Type(predicted.Name)
				node, err := kubelet.Boot(ec2.Instance{
					Type: kind, Zone: "us-east-1a", Name: "node", Address: netip.MustParseAddr("10.0.0.9"), LaunchTime: time.Unix(1, 0),
					Image: ec2.Image{Family: family, Arch: kind.Arch, Disks: []ec2.Disk{{GiB: disk}}}, Template: ec2.LaunchData{UserData: text, InstanceProfile: "node"},
				}, kubelet.Cluster{})
				if err != nil {
					t.Fatalf("%s on %s with %q: %v", predicted.Name, alias, fields, err)
				}
				actual := model.ResourcesOf(node.Allocatable)
				same(t, "has storage", predicted.Allocatable[corev1.ResourceEphemeralStorage] > 0, actual[corev1.ResourceEphemeralStorage] > 0)
				for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods} {
					if actual[name] < predicted.Allocatable[name] {
						t.Errorf("%s on %s with %q has %d of %s; forecast %d", predicted.Name, alias, fields, actual[name], name, predicted.Allocatable[name])
					}
				}
			}
		}
	}
}

func TestNoNodeWithEFABootsWithLessMemoryThanWasForecast(t *testing.T) {
	const stated = "networkInterfaces: [{networkCardIndex: 0, deviceIndex: 0, interfaceType: interface}, {networkCardIndex: 0, deviceIndex: 1, interfaceType: efa-only}]"
	checked := 0
	for alias, family := range map[string]string{"al2023": ec2.AL2023, "bottlerocket": ec2.Bottlerocket} {
		for _, fields := range []string{"", stated} {
			for _, predicted := range forecast.Class(catalog.Builtin(), newClass(t, alias, fields), forecast.DefaultOptions()).Types {
				kind, _ := catalog.Builtin().Type(predicted.Name)
				if kind.Network.EFAInterfaces == 0 {
					continue
				}
				node, err := kubelet.Register(ec2.Instance{
					Type: kind, Image: ec2.Image{Family: family}, Template: ec2.LaunchData{Interfaces: []ec2.InterfaceSpec{{Kind: ec2.KindEFA}}},
				}, kubelet.Settings{})
				if err != nil {
					t.Fatal(err)
				}
				checked++
				if have, want := node.Allocatable.Memory().Value(), predicted.WithEFA().Allocatable[corev1.ResourceMemory]; have < want {
					t.Errorf("%s on %s with %q has %d of memory; forecast %d", predicted.Name, alias, fields, have, want)
				}
			}
		}
	}
	same(t, "some types were checked", checked > 100, true)
}

func TestKubeletSettingsDecideWhatATypeOffers(t *testing.T) {
	// An m5.xlarge has 4 vCPUs, 16,384 MiB, and 4 interfaces of 15 addresses.
	for _, c := range []struct {
		kubelet          string
		pods, cpu, mebis int64
	}{
		{"{}", 58, 3920, 15391},
		{"{maxPods: 'min(110, max_pods)'}", 58, 3920, 15391},
		{"{maxPods: '(default_enis - 1) * (ips_per_eni - 1) + 2'}", 44, 3920, 15391},
		{"{maxPods: max_pods - 1, podsPerCore: 5}", 19, 3920, 15391},
		{"{maxPods: '500', podsPerCore: 10, kubeReserved: {cpu: max_pods * 10}}", 40, 3600, 15391},
		{"{maxPods: 100, kubeReserved: {memory: 255 + 11 * max_pods}}", 100, 3920, 16284 - 1360},
		{"{kubeReserved: {cpu: 100m}, systemReserved: {cpu: vcpus, memory: memory_mib / 16}}", 58, 3890, 15391 - 1024},
		{"{reservedSystemCPUs: '0,2', systemReserved: {cpu: 500m}}", 58, 2000, 15391},
	} {
		got := forecastOf(newClass(t, "al2023", "kubelet: "+c.kubelet), "m5.xlarge", forecast.Options{}).Allocatable
		same(t, c.kubelet, []int64{got[corev1.ResourcePods], got[corev1.ResourceCPU], got[corev1.ResourceMemory] / mebibyte}, []int64{c.pods, c.cpu, c.mebis})
	}
}

func TestATypeThatCannotHonourTheClassIsNotForSale(t *testing.T) {
	for fields, listed := range map[string]bool{
		"enclaveOptions: {enabled: true}":                          false,
		"kubelet: {reservedSystemCPUs: '2'}":                       false,
		"kubelet: {maxPods: 100 / (vcpus - 2)}":                    true,
		"kubelet: {systemReserved: {memory: vcpus - 3}}":           true,
		"kubelet: {systemReserved: {memory: 8Gi}}":                 true,
		"kubelet: {kubeReserved: {cpu: '3'}}":                      true,
		"kubelet: {kubeReserved: {ephemeral-storage: 40 / vcpus}}": true,
	} {
		class := newClass(t, "al2023", fields)
		small := forecastOf(class, "m5.large", forecast.Options{})
		same(t, fields+": m5.large is listed", small != nil, listed)
		same(t, fields+": m5.large is for sale", small != nil && len(small.Offerings) > 0, false)
		same(t, fields+": m5.xlarge is for sale", len(forecastOf(class, "m5.xlarge", forecast.Options{}).Offerings) > 0, true)
	}
}

func TestALoweredPodLimitLeavesTheReservationsAsForecast(t *testing.T) {
	class := newClass(t, "al2023", "kubelet: {maxPods: max_pods + 1, kubeReserved: {cpu: 80m, memory: 16 * max_pods}}")
	choice := model.Choice{Type: forecastOf(class, "m5.large", forecast.Options{})}
	got := userdata.For(cloud.LaunchSpec{Claim: &karpv1.NodeClaim{}, Class: class, MaxPods: 12}, choice, cloud.Cluster{}).Kubelet
	same(t, "maxPods", string(got.Settings()["maxPods"]), "12")
	same(t, "kubeReserved", got.KubeReserved, map[string]string{"cpu": "80m", "memory": "480Mi"})
	same(t, "the class's own", class.Spec.Kubelet.KubeReserved["memory"], "16 * max_pods")
}
