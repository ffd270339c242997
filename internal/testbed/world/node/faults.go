package node

import (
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

// assign returns what an instance will never do. Call it once for each instance.
func (f *faults) assign(instance ec2.Instance) map[scenario.Milestone]bool {
	never := map[scenario.Milestone]bool{}
	for i, fault := range f.faults {
		matches := fault.Matches(instance.Image.ID, instance.Zone, instance.Type.Name) ||
			fault.Matches(instance.Image.Name, instance.Zone, instance.Type.Name)
		if matches && (fault.First == 0 || f.affected[i] < fault.First) {
			f.affected[i]++
			never[fault.Never] = true
		}
	}
	return never
}
