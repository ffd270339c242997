package kubelet_test

import (
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/kubelet"
)

func TestWhichImagesLabelTheirGPUs(t *testing.T) {
	for _, c := range []struct{ instanceType, family, image, want string }{
		{"g5.xlarge", ec2.AL2023, "", "true"},
		{"m5.large", ec2.AL2023, "", ""},
		{"g5.xlarge", ec2.AL2, "", ""},
		{"g5.xlarge", ec2.Bottlerocket, "bottlerocket-aws-k8s-1.34-nvidia-x86_64", ""},
		{"g5.xlarge", ec2.Bottlerocket, "bottlerocket-aws-k8s-1.35-nvidia-x86_64", "true"},
	} {
		kind, _ := catalog.Builtin().Type(c.instanceType)
		node, err := kubelet.Register(ec2.Instance{Type: kind, Image: ec2.Image{Family: c.family, Name: c.image, Variant: "nvidia"}}, kubelet.Settings{})
		if got := node.Labels["nvidia.com/gpu.present"]; err != nil || got != c.want {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestBottlerocketRunsItsGPUPluginUnlessToldNotTo(t *testing.T) {
	kind, _ := catalog.Builtin().Type("g5.xlarge")
	for settings, want := range map[string]bool{"": true, "[settings.kubelet-device-plugins.nvidia]\nenabled = false": false} {
		instance := ec2.Instance{Type: kind, Image: ec2.Image{Family: ec2.Bottlerocket, Variant: "nvidia"}}
		instance.Template.UserData = "[settings.kubernetes]\ncluster-name = 'c'\napi-server = 'https://api'\ncluster-certificate = 'Q0E='\n" + settings
		node, err := kubelet.Boot(instance, kubelet.Cluster{Name: "c"})
		if got := node.BuiltInPlugin == kubelet.NVIDIAResource; err != nil || got != want {
			t.Errorf("%q: got %t, %v", settings, got, err)
		}
	}
}
