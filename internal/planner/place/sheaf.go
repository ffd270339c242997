package place

import (
	"cmp"
	"math"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/dovetail-autoscaler/dovetail/internal/planner/pack"
)

// Pods that must spread over zones cannot all be nominated (see
// [model.Shape.MostNominees]), so the scheduler puts them in whatever room the
// others leave. Scattered room strands the large ones. Such pods are therefore
// packed in sheaves: a few like bundles in each zone, which leave a few large
// gaps that any order of arrival fills.

const (
	// roamingShare is the share of the new nodes' load that must be beyond
	// nomination for sheaves to be worth a second attempt.
	roamingShare = 0.1
	// sheafFill is the most of a node that a sheaf takes. Other pods fill the
	// rest, and make up for a sheaf's ratio of CPU to memory.
	sheafFill = 0.8
	// Sheaves may cost sheafPremium more than the plain placement, unless that
	// takes it further than sheafGap from the bound.
	sheafPremium, sheafGap = 0.02, 0.025
)

// sturdier returns a placement with sheaves if it is needed and costs little more.
func (w *World) sturdier(plain Placement) Placement {
	request := plain.run.request
	if request.WhatIf || request.Quick || w.snapshot.Options.NoNomination || !plain.run.muchRoams() {
		return plain
	}
	limit := min(plain.Price()*(1+sheafPremium), max(plain.Price()*(1+pack.Tolerance/2), plain.LowerBound()*(1+sheafGap)))
	for _, room := range plain.run.largestLikeRoom() {
		request.sheaf = append(request.sheaf, int64(sheafFill*float64(room)))
	}
	// More and smaller sheaves are easier to pack, and do less good.
	for ; request.spareSheaves < 3; request.spareSheaves++ {
		if p := (Placement{w.attempt(request, nil)}); p.run.placedCount() >= plain.run.placedCount() && p.Price() <= limit && p.noLessEven(plain) {
			return p
		}
	}
	return plain
}

func (p Placement) noLessEven(other Placement) bool {
	return !slices.ContainsFunc(p.run.market().pools, func(pl *pool) bool {
		return p.run.balanced(pl) && p.Zones(pl.Name).Excess() > other.Zones(pl.Name).Excess()
	})
}

func (r *run) muchRoams() bool {
	var all, roaming int64
	seen := map[*cohort]int{}
	for _, n := range r.nodes {
		clear(seen)
		for _, s := range n.steps {
			all += s.cohort.bulk()
			if seen[s.cohort]++; seen[s.cohort] > s.cohort.MostNominees() {
				roaming += s.cohort.bulk()
			}
		}
	}
	return float64(roaming) > roamingShare*float64(all)
}

// largestLikeRoom returns the room of the largest offer that is as good a buy
// as the dearest of the new nodes.
func (r *run) largestLikeRoom() pack.Vector {
	const asGood = 1.03
	m := r.market()
	dearest := slices.MaxFunc(r.nodes, func(a, b *newNode) int { return a.offer - b.offer })
	own := m.priced[dearest.offer]
	largest, most := own.Room, 1.0
	for i := range dearest.allowed.EachSet() {
		o, scale := m.priced[i], math.Inf(1)
		for _, d := range []int{dimCPU, dimMemory} {
			scale = min(scale, float64(o.Room[d])/float64(max(1, own.Room[d])))
		}
		if scale > most && o.Price <= own.Price*scale*asGood {
			largest, most = o.Room, scale
		}
	}
	return largest
}

// tieSheaves replaces the lots of roaming pods with sheaves.
func (r *run) tieSheaves() {
	if r.request.sheaf == nil {
		return
	}
	steps := map[*bitset.BitSet][]*step{}
	var places []*bitset.BitSet
	r.lots = slices.DeleteFunc(r.lots, func(l *lot) bool {
		first := l.steps[0]
		held := r.market().and(l.allowed, first.cell.offers) == l.allowed
		if l.bundle || len(l.caps)+len(l.marks) > 0 || !held || first.cohort.MostNominees() == math.MaxInt {
			return false
		}
		if steps[l.allowed] == nil {
			places = append(places, l.allowed)
		}
		steps[l.allowed] = append(steps[l.allowed], l.steps...)
		return true
	})
	for _, allowed := range places {
		r.lots = append(r.lots, r.sheavesOf(steps[allowed], allowed)...)
	}
}

// sheavesOf deals the steps, which come largest first, into as few sheaves as hold them.
func (r *run) sheavesOf(steps []*step, allowed *bitset.BitSet) []*lot {
	total := make(pack.Vector, len(r.dims))
	for _, s := range steps {
		total.Add(s.cohort.size, 1)
	}
	count := 1
	for d, amount := range total {
		most := max(1, r.request.sheaf[d])
		count = max(count, int((amount+most-1)/most))
	}
	count = min(len(steps), count+r.request.spareSheaves*max(1, count/4))
	sheaves := make([]*lot, count)
	for i := range sheaves {
		sheaves[i] = &lot{bundle: true, allowed: allowed, size: make(pack.Vector, len(r.dims))}
	}
	for round := range slices.Chunk(steps, count) {
		slices.SortStableFunc(sheaves, func(a, b *lot) int { return cmp.Compare(bulkOf(a.size), bulkOf(b.size)) })
		for i, s := range round {
			sheaves[i].steps = append(sheaves[i].steps, s)
			sheaves[i].size.Add(s.cohort.size, 1)
		}
	}
	return sheaves
}
