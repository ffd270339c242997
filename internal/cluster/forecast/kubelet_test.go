package forecast_test

import (
	"net/netip"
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
	settings := []string{"", "kubelet: {maxPods: 110}", "kubelet: {podsPerCore: 3, systemReserved: {memory: 100Mi}, evictionHard: {memory.available: 3%}}"}
	for alias, family := range map[string]string{"al2023": ec2.AL2023, "al2": ec2.AL2, "bottlerocket": ec2.Bottlerocket, "windows2022": ec2.Windows} {
		for _, fields := range settings {
			class := newClass(t, alias, fields)
			for i, predicted := range forecast.Class(catalog.Builtin(), class, forecast.DefaultOptions()).Types {
				small := predicted.Capacity[corev1.ResourceMemory] < 2*gibibyte
				if i%7 != 0 && !small || predicted.Allocatable[corev1.ResourceMemory] == 0 {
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
					Image: ec2.Image{Family: family, Arch: kind.Arch, Disks: []ec2.Disk{{GiB: 20}}}, Template: ec2.LaunchData{UserData: text, InstanceProfile: "node"},
				}, kubelet.Cluster{})
				if err != nil {
					t.Fatalf("%s on %s with %q: %v", predicted.Name, alias, fields, err)
				}
				actual := model.ResourcesOf(node.Allocatable)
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
