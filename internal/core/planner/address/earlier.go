package address

import (
	"maps"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A nodeRecord is what an [Availability] has found out about one node.
type nodeRecord struct {
	allocations []model.AddressAllocation
	// cni indexes Availability.cnis.
	cni   int
	state *NodeState
}

// An earlierAvailability is the last one of a cache's snapshots. Most nodes' records still hold in the next.
type earlierAvailability struct{ atomic.Pointer[Availability] }

// kept returns what a later Availability reads of this one. That does not keep the snapshot alive.
func (av *Availability) kept() *Availability {
	s := &model.Snapshot{Pools: slices.Clone(av.snapshot.Pools), Network: av.snapshot.Network}
	return &Availability{snapshot: s, cnis: av.cnis, branches: av.branches, subnets: av.subnets, nodeIndex: av.nodeIndex, records: av.records}
}

// listRecords starts each node's record from an earlier Availability's, if the two have the same CNIs.
func (av *Availability) listRecords(earlier *Availability) {
	network := &av.snapshot.Network
	if earlier != nil && !slices.Equal(earlier.snapshot.Network.CNIs, network.CNIs) {
		earlier = nil
	}
	sameAllocations := earlier != nil && sameMap(earlier.snapshot.Network.Allocations, network.Allocations)
	av.records = make([]nodeRecord, len(av.nodeIndex.Nodes))
	for i, n := range av.nodeIndex.Nodes {
		r, known := earlier.recordOf(n.Node)
		if !known {
			r.cni = slices.IndexFunc(network.CNIs, func(cni *model.CNI) bool { return model.RulesHold(cni.NodeRules, labelsOf(n.Node)) })
			if r.cni < 0 {
				r.cni = len(network.CNIs)
			}
		}
		if !known || !sameAllocations {
			if now := network.Allocations[n.InstanceID]; !slices.Equal(now, r.allocations) {
				r.allocations, r.state = now, nil
			}
		}
		av.records[i] = r
	}
}

// sameMap reports whether two maps are one. Those of a snapshot are replaced, never changed.
func sameMap[M ~map[K]V, K comparable, V any](a, b M) bool {
	return reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer()
}

// recordOf may be called on nil.
func (av *Availability) recordOf(n *model.Node) (nodeRecord, bool) {
	if av != nil {
		if at, known := av.nodeIndex.Position(n); known {
			return av.records[at], true
		}
	}
	return nodeRecord{}, false
}

// stateOf returns nil for a node that has no [NodeState].
func (av *Availability) stateOf(n *model.Node) *NodeState {
	r, _ := av.recordOf(n)
	return r.state
}

// hasInputsOf reports whether another Availability was made for the same pools, subnets and CNIs.
func (av *Availability) hasInputsOf(other *Availability) bool {
	samePool := func(a, b *model.Pool) bool {
		return a.Name == b.Name && a.Class == b.Class && maps.Equal(a.Annotations, b.Annotations)
	}
	sameSubnet := func(a, b subnetState) bool { return a.ID == b.ID && a.Discovery == b.Discovery }
	return other != nil && av.branches == other.branches && (av.snapshot.Network.Allocations == nil) == (other.snapshot.Network.Allocations == nil) &&
		slices.EqualFunc(av.snapshot.Pools, other.snapshot.Pools, samePool) && slices.EqualFunc(av.subnets, other.subnets, sameSubnet) &&
		reflect.DeepEqual(av.cnis, other.cnis)
}

// stillHolds reports whether an earlier state is what [Availability.newNodeState] would return now.
// That depends on the time, and on what the nodes before it have left of the subnets.
func (av *Availability) stillHolds(st *NodeState) bool {
	return st.settled && !st.overflowing && !st.expectsPlannedPods(av.snapshot.Now) &&
		av.subnetsAt(st.assigned.cni, st.assigned.primary, st.pool, labelsOf(st.node)) == st.assigned && !av.cannotFillPrimary(st)
}
