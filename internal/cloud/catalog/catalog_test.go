package catalog_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
)

func TestEveryBuiltInTypeCanBeFoundAndCouldBeANode(t *testing.T) {
	c := catalog.Builtin()
	if len(c.Types) != 1159 {
		t.Errorf("got %d types", len(c.Types))
	}
	for i, listed := range c.Types {
		if found, ok := c.Type(listed.Name); !ok || found != &c.Types[i] {
			t.Errorf("%s is not found by its name", listed.Name)
		}
		if listed.Arch != "amd64" && listed.Arch != "arm64" || listed.VCPUs < 1 || listed.MemoryMiB < 512 || listed.Network.ENIs < 1 || listed.Network.IPv4PerENI < 2 {
			t.Errorf("%+v is implausible", listed)
		}
	}
	if _, ok := c.Type("m5"); ok {
		t.Error("found a type by the start of its name")
	}
}

func TestATypeHasItsPublishedSpecification(t *testing.T) {
	got, _ := catalog.Builtin().Type("m5.large")
	want := &catalog.InstanceType{
		Name: "m5.large", Arch: "amd64", VCPUs: 2, MemoryMiB: 8192, Spot: true, Hypervisor: "nitro", CPUManufacturer: "Intel", ClockGHz: 3.1,
		Zones:   []string{"us-east-1a", "us-east-1b", "us-east-1c", "us-east-1d", "us-east-1f"},
		Network: catalog.Network{ENIs: 3, IPv4PerENI: 10, Cards: 1, BaselineMbps: 750},
		EBS:     catalog.EBS{Optimized: "default", MaxMbps: 4750, Attachments: 27, SharedLimit: true},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if price := catalog.Builtin().OnDemand["m5.large"]; price != 0.096 {
		t.Errorf("got price %v", price)
	}
}
