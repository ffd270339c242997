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

// A nodeInfo is a node that exists or is on its way.
type nodeInfo struct {
	*model.Node
	index int
	// id, zone and vCPUs are read too often to be looked up each time.
	id, zone string
	vCPUs    int64
	// free is what its pods, and the daemons still to come, leave over.
	free packing.Vector
	// addresses is set if addresses may keep pods off it.
	addresses *address.NodeState
}

// domain implements [location].
func (ni *nodeInfo) domain(key string) (string, bool) {
	switch {
	case key == corev1.LabelHostname:
		return ni.id, true
	case key == corev1.LabelTopologyZone && ni.zone != "":
		return ni.zone, true
	}
	value, ok := ni.Labels[key]
	return value, ok
}

// label returns a label as node selectors see it.
func (ni *nodeInfo) label(key string) (string, bool) {
	if key == model.NodeNameKey {
		return ni.Name, true
	}
	if ni.Claim != "" && isLifecycleLabel(key) {
		return "true", true
	}
	value, ok := ni.Labels[key]
	return value, ok || key == corev1.LabelHostname
}

// open reports whether the scheduler is already binding pods to the host.
func (ni *nodeInfo) open() bool {
	return ni.Phase == model.Initialized && ni.OpeningTaintSince.IsZero()
}

func (sch *Scheduler) listExistingNodes() {
	nodes := make([]nodeInfo, len(sch.snapshot.Nodes))
	for i, n := range sch.snapshot.Nodes {
		nodes[i] = nodeInfo{Node: n, id: n.ID(), zone: n.Zone(), vCPUs: n.Capacity[corev1.ResourceCPU] / 1000, free: sch.roomOf(n.Allocatable)}
		sch.existing = append(sch.existing, &nodes[i])
	}
	slices.SortFunc(sch.existing, func(a, b *nodeInfo) int { return cmp.Or(cmp.Compare(b.Phase, a.Phase), cmp.Compare(a.id, b.id)) })
	for i, ni := range sch.existing {
		ni.index, sch.nodeInfoOf[ni.Node] = i, ni
	}
}

// A boundPodIndex says which pods are on which hosts.
type boundPodIndex struct {
	specs map[*model.PodSpec]*specInfo
	// boundSpecs lists the shapes that have pods on hosts.
	boundSpecs []*specInfo
	// boundPods holds every pod, chained by shape: a list for each of many
	// thousand shapes would cost more than the rest of a decision.
	boundPods []boundPod
}

// specInfo is a shape with its size and where its pods are.
type specInfo struct {
	*model.PodSpec
	size packing.Vector
	// lastBoundPod counts from 1, as does resident.previous.
	lastBoundPod int32
}

// A boundPod is a pod on a host.
type boundPod struct {
	node, previous int32
	deleting       bool
}

// boundPodsOf yields the host of each of a shape's pods, and whether the pod is being deleted.
func (sch *Scheduler) boundPodsOf(info *specInfo) iter.Seq2[*nodeInfo, bool] {
	return func(yield func(*nodeInfo, bool) bool) {
		for at := info.lastBoundPod; at > 0; at = sch.boundPods[at-1].previous {
			if r := sch.boundPods[at-1]; !yield(sch.existing[r.node], r.deleting) {
				return
			}
		}
	}
}

func (sch *Scheduler) info(spec *model.PodSpec) *specInfo {
	info := sch.specs[spec]
	if info == nil {
		info = &specInfo{PodSpec: spec, size: make(packing.Vector, len(sch.dims))}
		for d, name := range sch.dims {
			info.size[d] = spec.Requests[name]
		}
		sch.specs[spec] = info
	}
	return info
}

func (sch *Scheduler) indexBoundPods() {
	type entry struct {
		spec     *model.PodSpec
		info     *specInfo
		deleting bool
	}
	pods := 0
	for _, ni := range sch.existing {
		pods += len(ni.Pods)
	}
	sch.specs, sch.boundPods = make(map[*model.PodSpec]*specInfo, pods/8), make([]boundPod, 0, pods)
	var batch []entry
	for _, ni := range sch.existing {
		// Pods and shapes lie all over the heap. In short loops, their cache misses overlap.
		batch = batch[:0]
		for _, p := range ni.Pods {
			batch = append(batch, entry{spec: p.Spec, deleting: !p.Deleted.IsZero()})
		}
		if !ni.open() {
			for _, spec := range sch.MissingDaemons(ni.Node) {
				batch = append(batch, entry{spec: spec})
			}
		}
		for i := range batch {
			batch[i].info = sch.info(batch[i].spec)
		}
		for _, t := range batch {
			sch.addBoundPod(ni, t.info, t.deleting)
		}
	}
	sch.reserveForMissingDaemons()
	for _, ni := range sch.existing {
		// An overdrawn resource only keeps off the pods that ask for it.
		for d := range ni.free {
			ni.free[d] = max(0, ni.free[d])
		}
	}
}

func (sch *Scheduler) addBoundPod(ni *nodeInfo, info *specInfo, deleting bool) {
	if info.lastBoundPod == 0 {
		sch.boundSpecs = append(sch.boundSpecs, info)
	}
	sch.boundPods = append(sch.boundPods, boundPod{node: int32(ni.index), previous: info.lastBoundPod, deleting: deleting})
	info.lastBoundPod = int32(len(sch.boundPods))
	ni.free.Add(info.size, -1)
}
