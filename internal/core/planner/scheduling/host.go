package scheduling

import (
	"cmp"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/address"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// A host is a node that exists or is on its way.
type host struct {
	*model.Node
	index int
	// id, zone and vCPUs are read too often to be looked up each time.
	id, zone string
	vCPUs    int64
	// free is what its pods, and the daemons still to come, leave over.
	free packing.Vector
	// standing is set if addresses may keep pods off it.
	standing *address.NodeState
}

// domain implements [location].
func (h *host) domain(key string) (string, bool) {
	switch {
	case key == corev1.LabelHostname:
		return h.id, true
	case key == corev1.LabelTopologyZone && h.zone != "":
		return h.zone, true
	}
	value, ok := h.Labels[key]
	return value, ok
}

// label returns a label as node selectors see it.
func (h *host) label(key string) (string, bool) {
	if key == model.NodeNameKey {
		return h.Name, true
	}
	if h.Claim != "" && comesWithStart(key) {
		return "true", true
	}
	value, ok := h.Labels[key]
	return value, ok || key == corev1.LabelHostname
}

// open reports whether the scheduler is already binding pods to the host.
func (h *host) open() bool { return h.Phase == model.Initialized && h.OpeningTaintSince.IsZero() }

func (w *Scheduler) listHosts() {
	hosts := make([]host, len(w.snapshot.Nodes))
	for i, n := range w.snapshot.Nodes {
		hosts[i] = host{Node: n, id: n.ID(), zone: n.Zone(), vCPUs: n.Capacity[corev1.ResourceCPU] / 1000, free: w.roomOf(n.Allocatable)}
		w.hosts = append(w.hosts, &hosts[i])
	}
	slices.SortFunc(w.hosts, func(a, b *host) int { return cmp.Or(cmp.Compare(b.Phase, a.Phase), cmp.Compare(a.id, b.id)) })
	for i, h := range w.hosts {
		h.index, w.hostOf[h.Node] = i, h
	}
}

// A tenancy says which pods are on which hosts.
type tenancy struct {
	shapes map[*model.PodSpec]*shapeInfo
	// housed lists the shapes that have pods on hosts.
	housed []*shapeInfo
	// residents holds every pod, chained by shape: a list for each of many
	// thousand shapes would cost more than the rest of a decision.
	residents []resident
}

// shapeInfo is a shape with its size and where its pods are.
type shapeInfo struct {
	*model.PodSpec
	size packing.Vector
	// lastResident counts from 1, as does resident.previous.
	lastResident int32
}

// A resident is a pod on a host.
type resident struct {
	host, previous int32
	deleting       bool
}

// residentsOf yields the host of each of a shape's pods, and whether the pod is being deleted.
func (w *Scheduler) residentsOf(info *shapeInfo) iter.Seq2[*host, bool] {
	return func(yield func(*host, bool) bool) {
		for at := info.lastResident; at > 0; at = w.residents[at-1].previous {
			if r := w.residents[at-1]; !yield(w.hosts[r.host], r.deleting) {
				return
			}
		}
	}
}

func (w *Scheduler) info(shape *model.PodSpec) *shapeInfo {
	info := w.shapes[shape]
	if info == nil {
		info = &shapeInfo{PodSpec: shape, size: make(packing.Vector, len(w.dims))}
		for d, name := range w.dims {
			info.size[d] = shape.Requests[name]
		}
		w.shapes[shape] = info
	}
	return info
}

func (w *Scheduler) houseTenants() {
	type tenant struct {
		shape    *model.PodSpec
		info     *shapeInfo
		deleting bool
	}
	pods := 0
	for _, h := range w.hosts {
		pods += len(h.Pods)
	}
	w.shapes, w.residents = make(map[*model.PodSpec]*shapeInfo, pods/8), make([]resident, 0, pods)
	var tenants []tenant
	for _, h := range w.hosts {
		// Pods and shapes lie all over the heap. In short loops, their cache misses overlap.
		tenants = tenants[:0]
		for _, p := range h.Pods {
			tenants = append(tenants, tenant{shape: p.Spec, deleting: !p.Deleted.IsZero()})
		}
		if !h.open() {
			for _, shape := range w.MissingDaemons(h.Node) {
				tenants = append(tenants, tenant{shape: shape})
			}
		}
		for i := range tenants {
			tenants[i].info = w.info(tenants[i].shape)
		}
		for _, t := range tenants {
			w.house(h, t.info, t.deleting)
		}
	}
	w.awaitDaemons()
	for _, h := range w.hosts {
		// An overdrawn resource only keeps off the pods that ask for it.
		for d := range h.free {
			h.free[d] = max(0, h.free[d])
		}
	}
}

func (w *Scheduler) house(h *host, info *shapeInfo, deleting bool) {
	if info.lastResident == 0 {
		w.housed = append(w.housed, info)
	}
	w.residents = append(w.residents, resident{host: int32(h.index), previous: info.lastResident, deleting: deleting})
	info.lastResident = int32(len(w.residents))
	h.free.Add(info.size, -1)
}
