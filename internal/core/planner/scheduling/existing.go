package scheduling

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// preassign assigns nominated pods to the nodes on which kube-scheduler holds room for
// them, and then gives each launching node the pods that it was bought for. Packing those
// pods again could miss a fit that is 99% full, and buy another node.
func (r *run) preassign() {
	if len(r.existing) == 0 {
		return
	}
	byName := sync.OnceValue(r.existingByName)
	nominatedTo := func(p *model.Pod) *nodeInfo {
		if p.Nominated == "" || !r.Nominations().valid[p] {
			return nil
		}
		return byName()[p.Nominated]
	}
	planned := r.plannedPodsByKey()
	for _, c := range r.classes {
		var nominated []*nodeInfo
		// Nominated pods move to the front, because assignTo takes the first pod.
		slices.SortStableFunc(c.unassigned, func(a, b *model.Pod) int {
			return oneIf(nominatedTo(b) != nil) - oneIf(nominatedTo(a) != nil)
		})
		for _, p := range c.unassigned {
			if ni := nominatedTo(p); ni != nil {
				nominated = append(nominated, ni)
			}
		}
		for _, ni := range nominated {
			r.assignTo(c, ni, true)
		}
		for _, room := range planned[c.Key] {
			room.pods -= count(nominated, room.node)
		}
	}
	for _, c := range r.classes {
		r.preassignRoundRobin(c, planned[c.Key])
		for _, room := range planned[c.Key] {
			for ; room.pods > 0 && len(c.unassigned) > 0 && r.canPreassign(c, room.node); room.pods-- {
				r.assignTo(c, room.node, !room.node.open())
			}
		}
	}
}

// preassignRoundRobin handles pods with a hard topology spread that are fewer than their
// nodes were bought for, as after a scale-down. Assigned without a check, they would all
// go to the first nodes. So the nodes take turns, and each gets only the pods that the
// spread allows.
func (r *run) preassignRoundRobin(c *equivalenceClass, planned []*plannedPods) {
	planned = slices.DeleteFunc(slices.Clone(planned), func(room *plannedPods) bool { return room.node.open() || room.pods <= 0 })
	total := 0
	for _, room := range planned {
		total += room.pods
	}
	if total <= len(c.unassigned) || !c.MustSpread() {
		return
	}
	for before := 0; before != len(c.unassigned); {
		before = len(c.unassigned)
		for _, room := range planned {
			if room.pods > 0 && len(c.unassigned) > 0 && r.canPreassign(c, room.node) && c.admittedAt(room.node, false) {
				r.assignTo(c, room.node, true)
				room.pods--
			}
		}
	}
}

// existingByName returns the nodes that have joined the cluster and are not leaving.
func (r *run) existingByName() map[string]*nodeInfo {
	byName := map[string]*nodeInfo{}
	for _, ni := range r.existing {
		if ni.Name != "" && !r.leaving[ni.index] {
			byName[ni.Name] = ni
		}
	}
	return byName
}

// plannedPods counts the pods of one spec that a node was bought for and does not run yet.
type plannedPods struct {
	node *nodeInfo
	pods int
}

// plannedPodsByKey returns the planned pods by [model.PodSpec.Key]. Nodes that are not
// open yet come first, because an open node's plan may be for pods that are long gone.
// Among them, the node that will open first comes first, and so gets the pods that have
// waited longest.
func (r *run) plannedPodsByKey() map[string][]*plannedPods {
	if r.request.WhatIf {
		return nil
	}
	waiting := map[string]bool{}
	for _, c := range r.classes {
		waiting[c.Key] = true
	}
	planned, keys := map[string][]*plannedPods{}, slices.Collect(maps.Keys(waiting))
	add := func(ni *nodeInfo, key string) {
		pods, bought := ni.Planned[key]
		if !bought {
			return
		}
		for _, p := range ni.Pods {
			pods -= oneIf(p.Spec.Key == key)
		}
		planned[key] = append(planned[key], &plannedPods{node: ni, pods: pods})
	}
	for _, ni := range slices.Backward(r.nodesWithRoom()) {
		if len(keys) < len(ni.Planned) {
			for _, key := range keys {
				add(ni, key)
			}
			continue
		}
		for key := range ni.Planned {
			if waiting[key] {
				add(ni, key)
			}
		}
	}
	for _, rooms := range planned {
		slices.SortStableFunc(rooms, func(a, b *plannedPods) int {
			if a.node.open() || b.node.open() {
				return oneIf(a.node.open()) - oneIf(b.node.open())
			}
			return cmp.Or(cmp.Compare(b.node.Phase, a.node.Phase), a.node.Created.Compare(b.node.Created))
		})
	}
	return planned
}

// canPreassign reports whether a node can still take a pod that was planned for it. On a
// node that is not open yet, spread and affinity are not checked, because they hold only
// if pods are bound in the order of the original plan.
func (r *run) canPreassign(c *equivalenceClass, ni *nodeInfo) bool {
	if c.Blocker != nil || !r.fits(c, ni) || !c.required.includes(ni) {
		return false
	}
	for _, ru := range c.rules {
		if ru.kind == spreadRule {
			r.listDomains(c, ru)
		}
		if ru.weight == 0 && (ru.kind == maxCountRule || ni.open()) && !ru.holdsAt(ni) {
			return false
		}
	}
	return !slices.ContainsFunc(c.countedBy, func(dc *domainCounter) bool { return !dc.hasRoom(ni) })
}

func (r *run) fits(c *equivalenceClass, ni *nodeInfo) bool {
	return !r.skipped[ni.index] && r.freeOn(ni).Holds(r.sizeOn(c, ni)) && (ni.addresses == nil || r.addresses.CanAllocatePod(ni.addresses, c.PodSpec)) &&
		(!c.takesDevices() || r.claims.fits(r.devicesOf(ni), c.specInfo))
}

func (r *run) freeOn(ni *nodeInfo) packing.Vector {
	if free := r.free[ni.index]; free != nil {
		return free
	}
	return ni.free
}

// nodesWithRoom returns the existing nodes less those that are skipped, and the open ones that are too full
// for even the smallest pod. In a well-packed cluster that leaves few for each class to try.
func (r *run) nodesWithRoom() []*nodeInfo {
	if r.lazyWithRoom != nil {
		return r.lazyWithRoom
	}
	least := slices.Repeat(packing.Vector{math.MaxInt64}, fixedDims)
	for _, c := range r.classes {
		for d := range least {
			least[d] = min(least[d], c.requests[d])
		}
	}
	r.lazyWithRoom = []*nodeInfo{}
	for i, ni := range r.existing {
		if !r.skipped[i] && (!ni.open() || ni.free.Holds(least)) {
			r.lazyWithRoom = append(r.lazyWithRoom, ni)
		}
	}
	return r.lazyWithRoom
}

func (r *run) devicesOf(ni *nodeInfo) nodeDevices {
	if d, assumed := r.assumedDevices[ni]; assumed {
		return d
	}
	return ni.devices
}

func (r *run) assumeDevices(ni *nodeInfo, d nodeDevices) {
	if r.assumedDevices == nil {
		r.assumedDevices = map[*nodeInfo]nodeDevices{}
	}
	r.assumedDevices[ni] = d
}

func (r *run) assignTo(c *equivalenceClass, ni *nodeInfo, preassigned bool) {
	r.assume(c, ni)
	r.addAssignment(c, assignment{existing: ni, preassigned: preassigned})
}

// assume counts one pod of the class as running on a node, as kube-scheduler's cache does
// before binding.
func (r *run) assume(c *equivalenceClass, ni *nodeInfo) {
	// Copy, because the node's own vector is shared with other runs.
	free := slices.Clone(r.freeOn(ni))
	for d, need := range r.sizeOn(c, ni) {
		free[d] = max(0, free[d]-need)
	}
	r.free[ni.index] = free
	if c.takesDevices() {
		d, _ := r.claims.with(r.devicesOf(ni), c.specInfo)
		r.assumeDevices(ni, d)
	}
	if ni.addresses != nil {
		r.addresses.AllocatePod(ni.addresses, c.PodSpec)
	}
	c.record(ni, func(eligible *feasibleSet) bool { return eligible.includes(ni) })
}

// preferencesApply reports whether a pod's preferences count on a node. kube-scheduler
// binds a pod to an open node rather than leave it pending, whatever the pod prefers. But
// a what-if must not undo a launch that was made to meet a preference.
func (r *run) preferencesApply(ni *nodeInfo) bool { return r.request.WhatIf || !ni.open() }

// assignToExisting assigns one pod to the first existing node that takes it. The search
// resumes at the node of the last assignment, since a rule that refused a node is likely
// to refuse it again.
func (r *run) assignToExisting(c *equivalenceClass) bool {
	if !c.searchStarted {
		c.untried, c.refusedByTopology, c.searchStarted = r.nodesWithRoom(), nil, true
	}
	for range 1 + oneIf(len(c.refusedByTopology) > 0) {
		for ; len(c.untried) > 0; c.untried = c.untried[1:] {
			switch ni := c.untried[0]; {
			case !r.fits(c, ni) || !c.required.includes(ni) || r.preferencesApply(ni) && !c.preferred.includes(ni):
			case c.admittedAt(ni, r.preferencesApply(ni)):
				r.assignTo(c, ni, false)
				return true
			default:
				c.refusedByTopology = append(c.refusedByTopology, ni)
			}
		}
		c.untried, c.refusedByTopology = c.refusedByTopology, nil
	}
	return false
}

func count(nodes []*nodeInfo, ni *nodeInfo) int {
	n := 0
	for _, other := range nodes {
		n += oneIf(other == ni)
	}
	return n
}
