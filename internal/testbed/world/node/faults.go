package node

import (
	"maps"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// faults assigns a scenario's node faults to instances as they launch.
type faults struct {
	faults []scenario.NodeFault
	// affected counts the instances that have each fault.
	affected []int
}

func newFaults(list []scenario.NodeFault) *faults {
	return &faults{faults: list, affected: make([]int, len(list))}
}

// assign returns what an instance will never do, and how its devices differ. Call it once for each instance.
func (f *faults) assign(instance ec2.Instance) (never map[scenario.Milestone]bool, devices []*scenario.DeviceFault) {
	never = map[scenario.Milestone]bool{}
	for i, fault := range f.faults {
		matches := fault.Matches(instance.Image.ID, instance.Zone, instance.Type.Name) ||
			fault.Matches(instance.Image.Name, instance.Zone, instance.Type.Name)
		if matches && (fault.First == 0 || f.affected[i] < fault.First) {
			f.affected[i]++
			if never[fault.Never] = true; fault.Devices != nil {
				devices = append(devices, fault.Devices)
			}
		}
	}
	return never, devices
}

// withFaults edits a driver's devices, and returns those that are left.
func withFaults(devices []resourcev1.Device, driver string, faults []*scenario.DeviceFault) []resourcev1.Device {
	for _, fault := range faults {
		if fault.Driver != driver {
			continue
		}
		devices = devices[:max(0, len(devices)-fault.Missing)]
		for i := range devices {
			device := &devices[i]
			maps.Copy(device.Attributes, fault.Attributes)
			if device.Capacity == nil && len(fault.Capacity) > 0 {
				device.Capacity = map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{}
			}
			for name, amount := range fault.Capacity {
				device.Capacity[name] = resourcev1.DeviceCapacity{Value: amount}
			}
		}
	}
	return devices
}
