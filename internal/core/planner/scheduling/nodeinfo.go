package scheduling

import (
	"cmp"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/address"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/device"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// A nodeInfo is an existing node, running or launching, with the values that scheduling
// derives from it.
type nodeInfo struct {
	*model.Node
	index int
	// id, zone and vCPUs are read too often to be looked up each time.
	id, zone string
	vCPUs    int64
	// free is the allocatable left over by its pods and by the daemon pods still to come.
	free packing.Vector
	// devices is set only if some pod to place has resource claims.
	devices nodeDevices
	// addresses is set only if a lack of addresses may keep pods off the node.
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

// open reports whether kube-scheduler is already binding pods to the node: it is
// initialised and has no opening taint.
func (ni *nodeInfo) open() bool {
	return ni.Phase == model.Initialized && ni.OpeningTaintSince.IsZero()
}

func (sch *Scheduler) listExistingNodes() {
	nodes := make([]nodeInfo, len(sch.snapshot.Nodes))
	for i, n := range sch.snapshot.Nodes {
		nodes[i] = nodeInfo{Node: n, id: n.ID(), zone: n.Zone(), vCPUs: n.VCPUs(), free: sch.roomOf(n.Allocatable)}
		sch.existing = append(sch.existing, &nodes[i])
	}
	slices.SortFunc(sch.existing, func(a, b *nodeInfo) int { return cmp.Or(cmp.Compare(b.Phase, a.Phase), cmp.Compare(a.id, b.id)) })
	for i, ni := range sch.existing {
		ni.index, sch.nodeInfoOf[ni.Node] = i, ni
	}
}

// A boundPodIndex says which pods are on which existing nodes.
type boundPodIndex struct {
	specs map[*model.PodSpec]*specInfo
	// boundSpecs lists the pod specs that have bound pods.
	boundSpecs []*specInfo
	// boundPods holds every bound pod, in one linked list per pod spec. A slice for each
	// of many thousand specs would cost more than the rest of a decision.
	boundPods []boundPod
}

// A specInfo is a pod spec with its size and the head of its list of bound pods.
type specInfo struct {
	*model.PodSpec
	// size is what one pod takes of a new node. requests leaves out the devices of resource claims,
	// which on a particular node are allocated and not counted.
	size, requests packing.Vector
	// allClaims holds the pods' resource claims, and ownClaims all but sharedClaims.
	allClaims, ownClaims *device.Claims
	sharedClaims         []model.ResourceClaim
	// requestedGPUs stands for the pods' request of nvidia.com/gpu.
	requestedGPUs *device.Claims
	// lastBoundPod is an index into boundPods plus 1, or zero for none. So is
	// boundPod.previous.
	lastBoundPod int32
	// overlapping holds the node of each pod that runs on beside its successor.
	overlapping []*nodeInfo
}

// A boundPod is a pod on an existing node.
type boundPod struct {
	node, previous int32
	deleting       bool
}

// boundPodsOf yields the node of each of a spec's pods, and whether the pod is being
// deleted.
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
		if info.requests = info.size; sch.claims != nil {
			sch.claims.addClaims(info)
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
		// Pods and specs lie all over the heap. In separate short loops, their cache
		// misses overlap.
		batch = batch[:0]
		for _, p := range ni.Pods {
			batch = append(batch, entry{spec: p.Spec, deleting: !p.Deleted.IsZero()})
			if p.Released != nil && p.Deleted.IsZero() {
				sch.Overlap(p, ni.Node)
			}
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
		// An overcommitted resource keeps off only the pods that request it.
		for d := range ni.free {
			ni.free[d] = max(0, ni.free[d])
		}
	}
}

// Overlap says that a pod stays on its node until its successor is ready, as a released pod does.
// Topology rules then count it although the node is leaving.
func (sch *Scheduler) Overlap(p *model.Pod, n *model.Node) {
	info := sch.info(p.Spec)
	info.overlapping = append(info.overlapping, sch.nodeInfoOf[n])
}

func (sch *Scheduler) addBoundPod(ni *nodeInfo, info *specInfo, deleting bool) {
	if info.lastBoundPod == 0 {
		sch.boundSpecs = append(sch.boundSpecs, info)
	}
	sch.boundPods = append(sch.boundPods, boundPod{node: int32(ni.index), previous: info.lastBoundPod, deleting: deleting})
	info.lastBoundPod = int32(len(sch.boundPods))
	ni.free.Add(info.requests, -1)
}
