package scheduling

import (
	"cmp"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// keepPromises seats nominated pods where the scheduler holds room for them,
// and then gives each node on its way the pods that it was bought for. Packing
// those afresh would miss a fit that is 99% full, and buy another node.
func (r *run) keepPromises() {
	byName := r.hostsByName()
	heldFor := func(p *model.Pod) *host {
		if p.Nominated == "" || !r.Nominations().believed[p] {
			return nil
		}
		return byName[p.Nominated]
	}
	owed := r.owedSeats()
	for _, c := range r.cohorts {
		var nominated []*host
		// Nominated pods move to the front, where seat takes them from.
		slices.SortStableFunc(c.waiting, func(a, b *model.Pod) int {
			return oneIf(heldFor(b) != nil) - oneIf(heldFor(a) != nil)
		})
		for _, p := range c.waiting {
			if h := heldFor(p); h != nil {
				nominated = append(nominated, h)
			}
		}
		for _, h := range nominated {
			r.seat(c, h, true)
		}
		for _, debt := range owed[c.Key] {
			debt.pods -= count(nominated, debt.host)
		}
	}
	for _, c := range r.cohorts {
		r.payInTurns(c, owed[c.Key])
		for _, debt := range owed[c.Key] {
			for ; debt.pods > 0 && len(c.waiting) > 0 && r.canKeepPromise(c, debt.host); debt.pods-- {
				r.seat(c, debt.host, !debt.host.open())
			}
		}
	}
}

// payInTurns deals with pods that must spread and are fewer than their nodes were
// bought for, as after a scale-down. Taken on trust, they would all go to the
// first nodes, so they get the seats that their spread allows.
func (r *run) payInTurns(c *cohort, debts []*debt) {
	debts = slices.DeleteFunc(slices.Clone(debts), func(d *debt) bool { return d.host.open() || d.pods <= 0 })
	seats := 0
	for _, d := range debts {
		seats += d.pods
	}
	if seats <= len(c.waiting) || !c.MustSpread() {
		return
	}
	for before := 0; before != len(c.waiting); {
		before = len(c.waiting)
		for _, d := range debts {
			if d.pods > 0 && len(c.waiting) > 0 && r.canKeepPromise(c, d.host) && c.admittedAt(d.host, false) {
				r.seat(c, d.host, true)
				d.pods--
			}
		}
	}
}

// hostsByName returns the hosts that have joined and are not leaving.
func (r *run) hostsByName() map[string]*host {
	byName := map[string]*host{}
	for _, h := range r.hosts {
		if h.Name != "" && !r.leaving[h.index] {
			byName[h.Name] = h
		}
	}
	return byName
}

// A debt is room that a host was bought to give to a shape, and has not yet given.
type debt struct {
	host *host
	pods int
}

// owedSeats returns the debts by shape key, to nodes on their way first: a
// running node's debt may date from pods that are long gone. Of those, the one
// that will open first comes first, and so gets the pods that have waited longest.
func (r *run) owedSeats() map[string][]*debt {
	waiting := map[string]bool{}
	for _, c := range r.cohorts {
		waiting[c.Key] = true
	}
	owed := map[string][]*debt{}
	for _, h := range slices.Backward(r.hosts) {
		if r.closed[h.index] || r.request.WhatIf {
			continue
		}
		for key, pods := range h.Planned {
			if !waiting[key] {
				continue
			}
			for _, p := range h.Pods {
				pods -= oneIf(p.Spec.Key == key)
			}
			owed[key] = append(owed[key], &debt{host: h, pods: pods})
		}
	}
	for _, debts := range owed {
		slices.SortStableFunc(debts, func(a, b *debt) int {
			if a.host.open() || b.host.open() {
				return oneIf(a.host.open()) - oneIf(b.host.open())
			}
			return cmp.Or(cmp.Compare(b.host.Phase, a.host.Phase), a.host.Created.Compare(b.host.Created))
		})
	}
	return owed
}

// canKeepPromise checks a promised seat. On a node that is not yet open, spread
// and affinity are taken on trust: they hold only in the order of the plan.
func (r *run) canKeepPromise(c *cohort, h *host) bool {
	if c.Blocker != nil || !r.fits(c, h) || !c.must.includes(h) {
		return false
	}
	for _, ru := range c.rules {
		if ru.kind == even {
			r.listDomains(c, ru)
		}
		if ru.weight == 0 && (ru.kind == atMost || h.open()) && !ru.holdsAt(h) {
			return false
		}
	}
	return !slices.ContainsFunc(c.countedBy, func(t *tally) bool { return !t.hasRoom(h) })
}

func (r *run) fits(c *cohort, h *host) bool {
	return !r.closed[h.index] && r.free[h.index].Holds(r.sizeOn(c, h)) && (h.standing == nil || r.book.CanAllocatePod(h.standing, c.PodSpec))
}

func (r *run) seat(c *cohort, h *host, promised bool) {
	r.occupy(c, h)
	r.next(c, step{host: h, promised: promised})
}

// occupy counts one pod of the cohort on a host.
func (r *run) occupy(c *cohort, h *host) {
	// The host's own vector is shared with other runs.
	free := slices.Clone(r.free[h.index])
	for d, need := range r.sizeOn(c, h) {
		free[d] = max(0, free[d]-need)
	}
	r.free[h.index] = free
	if h.standing != nil {
		r.book.AllocatePod(h.standing, c.PodSpec)
	}
	c.record(h, func(eligible *reach) bool { return eligible.includes(h) })
}

// heeds reports whether a pod's preferences count on a host. The scheduler
// binds a pod to an open node rather than leave it pending, whatever it
// prefers; but a what-if must not undo what a launch did for a preference.
func (r *run) heeds(h *host) bool { return r.request.WhatIf || !h.open() }

// seatOnHost seats one pod on the first host that takes it. The search goes on
// from the last seat, since a rule that refused a host is likely to again.
func (r *run) seatOnHost(c *cohort) bool {
	if !c.scouted {
		c.ahead, c.passed, c.scouted = r.hosts, nil, true
	}
	for range 1 + oneIf(len(c.passed) > 0) {
		for ; len(c.ahead) > 0; c.ahead = c.ahead[1:] {
			switch h := c.ahead[0]; {
			case !r.fits(c, h) || !c.must.includes(h) || r.heeds(h) && !c.like.includes(h):
			case c.admittedAt(h, r.heeds(h)):
				r.seat(c, h, false)
				return true
			default:
				c.passed = append(c.passed, h)
			}
		}
		c.ahead, c.passed = c.passed, nil
	}
	return false
}

func count(hosts []*host, h *host) int {
	n := 0
	for _, other := range hosts {
		n += oneIf(other == h)
	}
	return n
}
