package consolidation

import (
	"cmp"
	"math/bits"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/cost"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/move"
)

// A step is some nodes whose removal pays, once the steps before it have been taken.
type step struct {
	nodes []*Candidate
	// whole removes the nodes of this step and of those before it. It is nil beyond what one
	// what-if holds.
	whole *proposal
	// figures are what the step adds to the steps before it.
	figures model.Figures
}

var nothing = &proposal{Move: &move.Move{}}

// findTarget builds the target step by step, the nodes that waste the most for their evictions first.
func (s *search) findTarget() {
	ranked := s.rank()
	rest := filter(ranked, func(c *Candidate) bool { return !swapOnly(c) })
	if begun := filter(rest, func(c *Candidate) bool { return c.leaving.Begun }); len(begun) > 0 && s.extend(begun).Reason == "" {
		rest = filter(rest, func(c *Candidate) bool { return !c.leaving.Begun })
	}
	first, base := len(s.steps), s.whole
	left, beyond := s.addSingly(rest)
	s.addTogether(left)
	// A pod is not moved twice while the load is unchanged. So on a steady load the steps are
	// merged, or the first would move pods that the second needs to move again.
	if whole := s.whole; s.steady() && whole != base {
		s.steps, s.whole = s.steps[:first], base
		s.accept(whole)
	}
	s.extrapolate(beyond)
	for _, c := range filter(ranked, swapOnly) {
		if s.Work < s.WorkLimit {
			m := s.propose(nothing, []*Candidate{c}, nil)
			if c.Cause = m.Blocker; m.Blocker.Reason == "" {
				s.steps = append(s.steps, &step{nodes: m.nodes, whole: m, figures: m.beyond(nothing)})
			}
		}
	}
}

// wastePerEviction ranks a node. One that is leaving already counts double, so that the target seldom
// changes between nodes that are much alike.
func wastePerEviction(c *Candidate) float64 {
	ratio := c.waste / (move.Epsilon + c.evictions + c.work.worth)
	if c.leaving.Claim != "" {
		return 2 * ratio
	}
	return ratio
}

func (s *search) rank() []*Candidate {
	return s.evenly(slices.SortedStableFunc(slices.Values(s.Candidates), func(a, b *Candidate) int {
		return cmp.Or(model.FalseFirst(a.Failed, b.Failed), cmp.Compare(wastePerEviction(b), wastePerEviction(a)), cmp.Compare(a.Use, b.Use))
	}))
}

// extend adds a step that removes the nodes, or returns why that does not pay.
func (s *search) extend(nodes []*Candidate) model.Cause {
	m := s.propose(s.whole, nodes, s.Unavailable)
	if m.Blocker.Reason == "" {
		s.accept(m)
	}
	return m.Blocker
}

func (s *search) accept(m *proposal) {
	s.steps, s.whole = append(s.steps, &step{nodes: m.nodes[len(s.whole.nodes):], whole: m, figures: m.beyond(s.whole)}), m
}

// fitting returns as many of the first nodes as one what-if holds beside the steps so far.
func (s *search) fitting(nodes []*Candidate) []*Candidate {
	base := s.whole.nodes
	return nodes[:max(0, move.Fitting(slices.Concat(base, nodes), func(c *Candidate) int { return len(c.Movable) })-len(base))]
}

// If a search cannot try every node, it tries the best until alwaysTried of them have failed. It
// then continues at [offsetAt], for at least as many.
const alwaysTried = 10

// offsetAt moves on by the golden ratio of the nodes with each [Interval]. That leaves the offsets
// evenly spread, so no node is skipped for long, however many a search has the work to try.
func offsetAt(now time.Time, nodes int) int {
	const goldenRatio = 0x9e3779b97f4a7c15 // of 2^64
	offset, _ := bits.Mul64(uint64(now.Unix()/int64(Interval.Seconds()))*goldenRatio, uint64(nodes))
	return int(offset)
}

// timeToTry is how long searches take to reach every one of some nodes.
func timeToTry(nodes int) time.Duration { return time.Duration(2*nodes/alwaysTried) * Interval }

// requeueForUntried asks for a search of the nodes that this one had no work left for. A cluster
// that has been still for long enough to have had them all tried is searched once an hour.
func (s *search) requeueForUntried(nodes int) {
	wait := Interval
	if s.Now.After(cost.YoungUntil(s.LastPodEvent).Add(timeToTry(nodes))) {
		wait = time.Hour
	}
	s.requeueAt(s.Now.Add(wait))
}

// addSingly tries each node as a step, and returns those that might still pay together, and those
// that one what-if cannot hold. While the steps keep paying they grow, so that a large cluster
// takes few what-ifs.
func (s *search) addSingly(ranked []*Candidate) (left, beyond []*Candidate) {
	rotated := false
	for size, misses := 1, 0; len(ranked) > 0; {
		nodes, before := s.fitting(ranked[:min(size, len(ranked))]), s.Work
		if len(nodes) == 0 {
			return nil, ranked
		}
		if s.Work >= s.WorkLimit*2/3 {
			if rotated {
				s.requeueForUntried(len(ranked))
			}
			break
		}
		switch cause := s.extend(nodes); {
		case cause.Reason == "":
			ranked, size = ranked[len(nodes):], max(1, min(2*size, len(s.whole.nodes)/3))
		case len(nodes) > 1:
			size = len(nodes) / 2
		default:
			if nodes[0].Cause, ranked = cause, ranked[1:]; cause.Reason != model.NoRoom {
				left = append(left, nodes[0])
			}
			if s.Work-before < move.WhatIfWork {
				continue
			}
			if misses++; misses == alwaysTried && len(ranked)*move.WhatIfWork > s.WorkLimit/2 {
				turn := offsetAt(s.Now, len(ranked))
				ranked, rotated = slices.Concat(ranked[turn:], ranked[:turn]), true
			}
		}
	}
	return append(left, ranked...), nil
}

// addTogether adds a step of nodes that pay only together, as when several merge into one. It
// takes the prefix that gains the most.
func (s *search) addTogether(ranked []*Candidate) {
	var best *proposal
	for length := len(s.fitting(ranked)); length > 1 && s.Work < s.WorkLimit; length = length * 2 / 3 {
		m := s.propose(s.whole, ranked[:length], s.Unavailable)
		if m.Blocker.Reason == "" && (best == nil || m.net()-m.Required > best.net()-best.Required) {
			best = m
		}
	}
	if best != nil {
		s.accept(best)
	}
}

// extrapolate extends the target past the nodes that one what-if holds, for as long as the
// waste on the remaining nodes could take their pods. An estimate is enough, since the nodes
// are planned for before they are removed.
func (s *search) extrapolate(ranked []*Candidate) {
	room := sum(s.Candidates, func(c *Candidate) float64 { return c.waste }) - s.whole.Freed()
	for _, c := range ranked {
		price := c.freed
		if room -= price; room < 0 || price < move.Epsilon || price*cost.Horizon.Hours() < cost.Move(c.evictions, price, 0) {
			return
		}
		s.steps = append(s.steps, &step{nodes: []*Candidate{c}, figures: model.Figures{Nodes: 1, Pods: len(c.Movable), Price: s.PriceOf(c.Node), Saving: price, Cost: cost.Move(c.evictions, price, 0)}})
	}
}
