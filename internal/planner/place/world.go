// Package place finds room for pods: on the nodes there are, and on the
// cheapest new ones. It holds every rule by which kube-scheduler filters nodes.
//
// A [World] is a snapshot compiled for questions of the form "where would these
// pods go, if those nodes were gone?". [World.Place] answers one and leaves the
// World as it was, so provisioning and every what-if of consolidation share the
// same rules. A placement goes through four steps:
//
//  1. Pods take the seats that were promised to them.
//  2. One at a time, in an order that the scheduler could follow, each pod
//     takes a seat on a node or is held to a domain, such as a zone.
//  3. Package pack buys nodes for the pods without a seat.
//  4. The pods are replayed against the fleet as it then stands.
//
// A World is not safe for concurrent use.
package place

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/model"
	"github.com/dovetail-autoscaler/dovetail/internal/planner/address"
	"github.com/dovetail-autoscaler/dovetail/internal/planner/pack"
)

// A World is a snapshot, compiled. Its costly parts are built on first use.
type World struct {
	snapshot *model.Snapshot
	// dims names the dimensions of every vector.
	dims []corev1.ResourceName
	// wanted holds the shapes that may be placed.
	wanted  []*model.Shape
	daemons []*model.Daemon

	// hosts is in the order in which seats are taken: running nodes first.
	hosts  []*host
	hostOf map[*model.Node]*host
	shapes map[*model.Shape]*shapeInfo

	lazyIndex     *index
	lazyMarket    *market
	lazyAddresses *address.Ledger
	reaches       map[string]*reach
}

// A host is a node that exists or is on its way.
type host struct {
	*model.Node
	index int
	id    string
	// free is what its pods, and the daemons still to come, leave over.
	free pack.Vector
	// standing is set if addresses may keep pods off it.
	standing *address.Standing
}

// domain implements [location].
func (h *host) domain(key string) (string, bool) {
	if key == corev1.LabelHostname {
		return h.id, true
	}
	value, ok := h.Labels[key]
	return value, ok
}

// label returns a label as node selectors see it.
func (h *host) label(key string) (string, bool) {
	if key == model.NodeNameKey {
		return h.Name, true
	}
	value, ok := h.Labels[key]
	return value, ok || key == corev1.LabelHostname
}

// open reports whether the scheduler is already binding pods to the host.
func (h *host) open() bool { return h.Phase == model.Initialized && h.GatedSince.IsZero() }

// shapeInfo is a shape with its size and where its pods are.
type shapeInfo struct {
	*model.Shape
	size      pack.Vector
	residents []resident
}

// A resident is a pod on a host.
type resident struct {
	host     *host
	deleting bool
}

// NewWorld compiles a snapshot. Only the given pods may be placed in it: their
// requests decide which resources are tracked.
func NewWorld(s *model.Snapshot, pods []*model.Pod) *World {
	w := &World{
		snapshot: s,
		daemons:  slices.Clone(s.Daemons),
		hostOf:   make(map[*model.Node]*host, len(s.Nodes)),
		shapes:   make(map[*model.Shape]*shapeInfo, 2*len(s.Nodes)),
		reaches:  map[string]*reach{},
	}
	slices.SortFunc(w.daemons, func(a, b *model.Daemon) int {
		return cmp.Or(cmp.Compare(a.Shape.Workload, b.Shape.Workload), cmp.Compare(a.Class, b.Class), cmp.Compare(a.Shape.Key, b.Shape.Key))
	})
	w.chooseDims(pods)
	w.compileHosts()
	return w
}

// The dimensions that every world has.
const (
	dimCPU = iota
	dimMemory
	dimPods
	fixedDims
)

func (w *World) chooseDims(pods []*model.Pod) {
	w.dims = []corev1.ResourceName{dimCPU: corev1.ResourceCPU, dimMemory: corev1.ResourceMemory, dimPods: corev1.ResourcePods}
	seen := map[*model.Shape]bool{}
	others := map[corev1.ResourceName]bool{}
	for _, p := range pods {
		if seen[p.Shape] {
			continue
		}
		seen[p.Shape] = true
		w.wanted = append(w.wanted, p.Shape)
		for name, amount := range p.Shape.Requests {
			if amount > 0 && !slices.Contains(w.dims, name) {
				others[name] = true
			}
		}
	}
	w.dims = append(w.dims, slices.Sorted(maps.Keys(others))...)
}

func (w *World) info(shape *model.Shape) *shapeInfo {
	info := w.shapes[shape]
	if info == nil {
		info = &shapeInfo{Shape: shape, size: make(pack.Vector, len(w.dims))}
		for d, name := range w.dims {
			info.size[d] = shape.Requests[name]
		}
		w.shapes[shape] = info
	}
	return info
}

func (w *World) roomOf(allocatable model.Resources) pack.Vector {
	room := make(pack.Vector, len(w.dims))
	for d, name := range w.dims {
		room[d] = allocatable.Offered(name)
	}
	return room
}

func (w *World) compileHosts() {
	for _, n := range w.snapshot.Nodes {
		w.hosts = append(w.hosts, &host{Node: n, id: n.ID(), free: w.roomOf(n.Allocatable)})
	}
	slices.SortFunc(w.hosts, func(a, b *host) int { return cmp.Or(cmp.Compare(b.Phase, a.Phase), cmp.Compare(a.id, b.id)) })
	type tenant struct {
		shape    *model.Shape
		deleting bool
	}
	var tenants []tenant
	for i, h := range w.hosts {
		h.index = i
		w.hostOf[h.Node] = h
		// Pods lie all over the heap. In a loop of their own, their cache misses overlap.
		tenants = tenants[:0]
		for _, p := range h.Pods {
			tenants = append(tenants, tenant{p.Shape, !p.Deleted.IsZero()})
		}
		for _, t := range tenants {
			w.house(t.shape, resident{host: h, deleting: t.deleting})
		}
		if !h.open() {
			for _, shape := range w.MissingDaemons(h.Node) {
				w.house(shape, resident{host: h})
			}
		}
		// An overdrawn resource only keeps off the pods that ask for it.
		for d := range h.free {
			h.free[d] = max(0, h.free[d])
		}
	}
}

func (w *World) house(shape *model.Shape, r resident) {
	info := w.info(shape)
	info.residents = append(info.residents, r)
	r.host.free.Add(info.size, -1)
}

// MissingDaemons returns the daemons that a node should run and does not yet.
func (w *World) MissingDaemons(n *model.Node) []*model.Shape {
	var missing []*model.Shape
	h := w.hostOf[n]
	for _, d := range w.daemons {
		if _, barred := d.Shape.Untolerated(n.Taints); barred || !model.RulesHold(d.Shape.NodeRules, h.label) {
			continue
		}
		if d.Class != "" && d.Class != n.Labels[labelClass] {
			continue
		}
		if !slices.ContainsFunc(n.Pods, func(p *model.Pod) bool { return p.Shape.Workload == d.Shape.Workload }) {
			missing = append(missing, d.Shape)
		}
	}
	return missing
}

const (
	labelClass     = "karpenter.k8s.aws/ec2nodeclass"
	labelTenancy   = "karpenter.k8s.aws/instance-tenancy"
	labelPartition = "karpenter.k8s.aws/placement-group-partition"
)
