package stage

import (
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// NodeFaults deals a scenario's node faults out to machines as they launch.
type NodeFaults struct {
	faults []scenario.NodeFault
	// struck counts the machines that each fault has hit.
	struck []int
}

// NewNodeFaults returns faults that have hit no machine yet.
func NewNodeFaults(faults []scenario.NodeFault) *NodeFaults {
	return &NodeFaults{faults: faults, struck: make([]int, len(faults))}
}

// Of returns what a machine will never do. Call it once for each machine.
func (f *NodeFaults) Of(instance ec2.Instance) map[scenario.Milestone]bool {
	never := map[scenario.Milestone]bool{}
	for i, fault := range f.faults {
		matches := fault.Matches(instance.Image.ID, instance.Zone, instance.Type.Name) ||
			fault.Matches(instance.Image.Name, instance.Zone, instance.Type.Name)
		if matches && (fault.First == 0 || f.struck[i] < fault.First) {
			f.struck[i]++
			never[fault.Never] = true
		}
	}
	return never
}
