// Package scheduling finds room for pods: on the nodes there are, and on the
// cheapest new ones. It holds every rule by which kube-scheduler filters nodes.
//
// A [Scheduler] is a snapshot compiled for questions of the form "where would these
// pods go, if those nodes were gone?". [Scheduler.Place] answers one and leaves the
// World as it was, so provisioning and every what-if of consolidation share the
// same rules. A placement goes through four steps:
//
//  1. Pods take the seats that were promised to them.
//  2. One at a time, in an order that the scheduler could follow, each pod
//     takes a seat on a node or is held to a domain, such as a zone.
//  3. Package packing buys nodes for the pods without a seat.
//  4. The pods are replayed against the fleet as it then stands.
//
// A World is not safe for concurrent use.
package scheduling

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/address"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// A Scheduler is a snapshot, compiled. Its costly parts are built on first use.
type Scheduler struct {
	snapshot *model.Snapshot
	// dims names the dimensions of every vector.
	dims []corev1.ResourceName
	// specsToPlace holds the shapes that may be placed.
	specsToPlace []*model.PodSpec
	daemons      []*model.Daemon

	// existing is in the order in which seats are taken: running nodes first.
	existing   []*nodeInfo
	nodeInfoOf map[*model.Node]*nodeInfo
	boundPodIndex

	lazySelectorIndex *selectorIndex
	lazyOfferTable    *offerTable
	lazyAddresses     *address.Availability
	lazyNominations   *Nominations
	feasibleSets      map[string]*feasibleSet
}

// NewScheduler compiles a snapshot. Only the given pods may be placed in it: their
// requests decide which resources are tracked.
func NewScheduler(s *model.Snapshot, pods []*model.Pod) *Scheduler {
	sch := &Scheduler{
		snapshot:      s,
		daemons:       slices.Clone(s.Daemons),
		nodeInfoOf:    make(map[*model.Node]*nodeInfo, len(s.Nodes)),
		boundPodIndex: boundPodIndex{specs: map[*model.PodSpec]*specInfo{}},
		feasibleSets:  map[string]*feasibleSet{},
	}
	slices.SortFunc(sch.daemons, func(a, b *model.Daemon) int {
		return cmp.Or(cmp.Compare(a.Spec.Workload, b.Spec.Workload), cmp.Compare(a.Class, b.Class), cmp.Compare(a.Spec.Key, b.Spec.Key))
	})
	sch.chooseDims(pods)
	sch.listExistingNodes()
	// Most decisions have no pod to place, and need not look at the running ones.
	if len(pods) > 0 {
		sch.indexBoundPods()
		sch.countLocalVolumes()
	}
	return sch
}

// The dimensions that every world has.
const (
	dimCPU = iota
	dimMemory
	dimPods
	fixedDims
)

func (sch *Scheduler) chooseDims(pods []*model.Pod) {
	sch.dims = []corev1.ResourceName{dimCPU: corev1.ResourceCPU, dimMemory: corev1.ResourceMemory, dimPods: corev1.ResourcePods}
	seen := map[*model.PodSpec]bool{}
	others := map[corev1.ResourceName]bool{}
	for _, p := range pods {
		if seen[p.Spec] {
			continue
		}
		seen[p.Spec] = true
		sch.specsToPlace = append(sch.specsToPlace, p.Spec)
		for name, amount := range p.Spec.Requests {
			if amount > 0 && !slices.Contains(sch.dims, name) {
				others[name] = true
			}
		}
	}
	sch.dims = append(sch.dims, slices.Sorted(maps.Keys(others))...)
}

func (sch *Scheduler) roomOf(allocatable model.Resources) packing.Vector {
	room := make(packing.Vector, len(sch.dims))
	for d, name := range sch.dims {
		room[d] = allocatable.Offered(name)
	}
	return room
}

const (
	labelClass     = "karpenter.k8s.aws/ec2nodeclass"
	labelTenancy   = "karpenter.k8s.aws/instance-tenancy"
	labelPartition = "karpenter.k8s.aws/placement-group-partition"
)
