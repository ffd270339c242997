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
	// wanted holds the shapes that may be placed.
	wanted  []*model.PodSpec
	daemons []*model.Daemon

	// hosts is in the order in which seats are taken: running nodes first.
	hosts  []*host
	hostOf map[*model.Node]*host
	tenancy

	lazyIndex       *index
	lazyMarket      *market
	lazyAddresses   *address.Availability
	lazyNominations *Nominations
	reaches         map[string]*reach
}

// NewScheduler compiles a snapshot. Only the given pods may be placed in it: their
// requests decide which resources are tracked.
func NewScheduler(s *model.Snapshot, pods []*model.Pod) *Scheduler {
	w := &Scheduler{
		snapshot: s,
		daemons:  slices.Clone(s.Daemons),
		hostOf:   make(map[*model.Node]*host, len(s.Nodes)),
		tenancy:  tenancy{shapes: map[*model.PodSpec]*shapeInfo{}},
		reaches:  map[string]*reach{},
	}
	slices.SortFunc(w.daemons, func(a, b *model.Daemon) int {
		return cmp.Or(cmp.Compare(a.Spec.Workload, b.Spec.Workload), cmp.Compare(a.Class, b.Class), cmp.Compare(a.Spec.Key, b.Spec.Key))
	})
	w.chooseDims(pods)
	w.listHosts()
	// Most decisions have no pod to place, and need not look at the running ones.
	if len(pods) > 0 {
		w.houseTenants()
		w.countLocalVolumes()
	}
	return w
}

// The dimensions that every world has.
const (
	dimCPU = iota
	dimMemory
	dimPods
	fixedDims
)

func (w *Scheduler) chooseDims(pods []*model.Pod) {
	w.dims = []corev1.ResourceName{dimCPU: corev1.ResourceCPU, dimMemory: corev1.ResourceMemory, dimPods: corev1.ResourcePods}
	seen := map[*model.PodSpec]bool{}
	others := map[corev1.ResourceName]bool{}
	for _, p := range pods {
		if seen[p.Spec] {
			continue
		}
		seen[p.Spec] = true
		w.wanted = append(w.wanted, p.Spec)
		for name, amount := range p.Spec.Requests {
			if amount > 0 && !slices.Contains(w.dims, name) {
				others[name] = true
			}
		}
	}
	w.dims = append(w.dims, slices.Sorted(maps.Keys(others))...)
}

func (w *Scheduler) roomOf(allocatable model.Resources) packing.Vector {
	room := make(packing.Vector, len(w.dims))
	for d, name := range w.dims {
		room[d] = allocatable.Offered(name)
	}
	return room
}

const (
	labelClass     = "karpenter.k8s.aws/ec2nodeclass"
	labelTenancy   = "karpenter.k8s.aws/instance-tenancy"
	labelPartition = "karpenter.k8s.aws/placement-group-partition"
)
