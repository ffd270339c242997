package scheduling

import (
	"cmp"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// preassign seats nominated pods where the scheduler holds room for them,
// and then gives each node on its way the pods that it was bought for. Packing
// those afresh would miss a fit that is 99% full, and buy another node.
func (r *run) preassign() {
	byName := r.existingByName()
	nominatedTo := func(p *model.Pod) *nodeInfo {
		if p.Nominated == "" || !r.Nominations().valid[p] {
			return nil
		}
		return byName[p.Nominated]
	}
	planned := r.plannedPodsByKey()
	for _, c := range r.classes {
		var nominated []*nodeInfo
		// Nominated pods move to the front, where seat takes them from.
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

// preassignRoundRobin deals with pods that must spread and are fewer than their nodes were
// bought for, as after a scale-down. Taken on trust, they would all go to the
// first nodes, so they get the seats that their spread allows.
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

// existingByName returns the hosts that have joined and are not leaving.
func (r *run) existingByName() map[string]*nodeInfo {
	byName := map[string]*nodeInfo{}
	for _, ni := range r.existing {
		if ni.Name != "" && !r.leaving[ni.index] {
			byName[ni.Name] = ni
		}
	}
	return byName
}

// A plannedPods is room that a host was bought to give to a shape, and has not yet given.
type plannedPods struct {
	node *nodeInfo
	pods int
}

// plannedPodsByKey returns the debts by shape key, to nodes on their way first: a
// running node's debt may date from pods that are long gone. Of those, the one
// that will open first comes first, and so gets the pods that have waited longest.
func (r *run) plannedPodsByKey() map[string][]*plannedPods {
	waiting := map[string]bool{}
	for _, c := range r.classes {
		waiting[c.Key] = true
	}
	planned := map[string][]*plannedPods{}
	for _, ni := range slices.Backward(r.existing) {
		if r.skipped[ni.index] || r.request.WhatIf {
			continue
		}
		for key, pods := range ni.Planned {
			if !waiting[key] {
				continue
			}
			for _, p := range ni.Pods {
				pods -= oneIf(p.Spec.Key == key)
			}
			planned[key] = append(planned[key], &plannedPods{node: ni, pods: pods})
		}
	}
	for _, planned := range planned {
		slices.SortStableFunc(planned, func(a, b *plannedPods) int {
			if a.node.open() || b.node.open() {
				return oneIf(a.node.open()) - oneIf(b.node.open())
			}
			return cmp.Or(cmp.Compare(b.node.Phase, a.node.Phase), a.node.Created.Compare(b.node.Created))
		})
	}
	return planned
}

// canPreassign checks a promised seat. On a node that is not yet open, spread
// and affinity are taken on trust: they hold only in the order of the plan.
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
	return !r.skipped[ni.index] && r.free[ni.index].Holds(r.sizeOn(c, ni)) && (ni.addresses == nil || r.addresses.CanAllocatePod(ni.addresses, c.PodSpec))
}

func (r *run) assignTo(c *equivalenceClass, ni *nodeInfo, preassigned bool) {
	r.assume(c, ni)
	r.addAssignment(c, assignment{existing: ni, preassigned: preassigned})
}

// assume counts one pod of the cohort on a host.
func (r *run) assume(c *equivalenceClass, ni *nodeInfo) {
	// The host's own vector is shared with other runs.
	free := slices.Clone(r.free[ni.index])
	for d, need := range r.sizeOn(c, ni) {
		free[d] = max(0, free[d]-need)
	}
	r.free[ni.index] = free
	if ni.addresses != nil {
		r.addresses.AllocatePod(ni.addresses, c.PodSpec)
	}
	c.record(ni, func(eligible *feasibleSet) bool { return eligible.includes(ni) })
}

// preferencesApply reports whether a pod's preferences count on a host. The scheduler
// binds a pod to an open node rather than leave it pending, whatever it
// prefers; but a what-if must not undo what a launch did for a preference.
func (r *run) preferencesApply(ni *nodeInfo) bool { return r.request.WhatIf || !ni.open() }

// assignToExisting seats one pod on the first host that takes it. The search goes on
// from the last seat, since a rule that refused a host is likely to again.
func (r *run) assignToExisting(c *equivalenceClass) bool {
	if !c.searchStarted {
		c.untried, c.refusedByTopology, c.searchStarted = r.existing, nil, true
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
