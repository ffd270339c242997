package planner_test

import (
	"maps"
	"slices"
	"testing"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
)

// underRoot returns a pool as a driver would publish it, with a real name for its PCIe root.
func underRoot(pool *model.DevicePool, root string) *model.DevicePool {
	devices := slices.Clone(pool.Devices)
	for i := range devices {
		devices[i].Attributes = maps.Clone(devices[i].Attributes)
		devices[i].Attributes[pcieRoot] = resourcev1.DeviceAttribute{StringValue: &root}
	}
	return model.NewDevicePool(pool.Driver, devices, nil)
}

func TestRealAndForecastDevicesAreAlignedWithEachOther(t *testing.T) {
	const aligned = "g4dn.8xlarge"
	for name, c := range map[string]struct {
		// A node of the type has published its GPU and its EFA under these roots, unless they are empty.
		instanceType, gpu, efa string
		want                   []string
	}{
		"the GPU was seen on a type without an EFA": {"g4dn.xlarge", "pci0000:00", "", []string{aligned}},
		"only the EFA is published yet":             {aligned, "", "pci0000:00", nil},
		"only the GPU is published yet":             {aligned, "pci0000:00", "", nil},
		"both are published":                        {aligned, "pci0000:00", "pci0000:00", nil},
		"the EFA is not where it was forecast":      {"g4dn.12xlarge", "pci0000:00", "pci0000:24", []string{"p4d.24xlarge"}},
	} {
		s := withDrivers([]string{"g4dn.xlarge", aligned, "g4dn.12xlarge", "p4d.24xlarge"}, claiming("a", alignedEFA, 1))
		n, forecast := gpuNode(s, "n", c.instanceType), s.Pools[0].Class.Type(c.instanceType).Devices
		n.Devices, n.ReadySince = nil, s.Now
		if c.efa != "" {
			n.Devices = append(n.Devices, underRoot(forecast.Of(model.DriverEFA), c.efa))
		}
		if c.gpu != "" {
			n.Devices = append(n.Devices, underRoot(forecast.Of(model.DriverNVIDIA), c.gpu))
		}
		if forecast.Of(model.DriverEFA) != nil {
			n.DeviceDrivers = []string{model.DriverEFA, model.DriverNVIDIA}
		}
		if plan := planner.Provision(s); !slices.Equal(launchedTypes(plan), c.want) || len(plan.Unschedulable) > 0 {
			t.Errorf("%s: launched %v, want %v; unschedulable: %v", name, launchedTypes(plan), c.want, plan.Unschedulable)
		}
	}
}
