package consolidation

import (
	"cmp"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/cost"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/move"
)

// resumeAfter is how soon a search that reached [move.WorkLimit] is continued with other nodes.
const resumeAfter = 30 * time.Second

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
	s.addTogether(s.addSingly(rest))
	s.joinIfSteady(first, base)
	for _, c := range filter(ranked, swapOnly) {
		if s.Work < move.WorkLimit {
			m := s.propose(nothing, []*Candidate{c}, nil)
			if c.Cause = m.Blocker; m.Blocker.Reason == "" {
				s.steps = append(s.steps, &step{nodes: m.nodes, whole: m, figures: m.figures()})
			}
		}
	}
}

// promise ranks a node. One that is leaving already counts double, so that the target seldom
// changes between nodes that are much alike.
func promise(c *Candidate) float64 {
	if c.leaving.Claim != "" {
		return 2 * c.waste / (move.Epsilon + c.evictions)
	}
	return c.waste / (move.Epsilon + c.evictions)
}

func (s *search) rank() []*Candidate {
	failed := func(c *Candidate) int { return slices.Index([]bool{false, true}, c.Failed) }
	return s.evenly(slices.SortedStableFunc(slices.Values(s.Candidates), func(a, b *Candidate) int {
		return cmp.Or(failed(a)-failed(b), cmp.Compare(promise(b), promise(a)), cmp.Compare(a.Use, b.Use))
	}))
}

// joinIfSteady makes one step of those from first on, which follow base, if the load has not
// changed since they were found. No pod moves twice for one load, so a part could spoil the rest.
func (s *search) joinIfSteady(first int, base *proposal) {
	whole := s.whole
	if whole == base || slices.ContainsFunc(whole.nodes, func(c *Candidate) bool { return cmp.Or(c.leaving.Since, s.Changed).Before(s.SteadySince) }) {
		return
	}
	estimated := slices.DeleteFunc(slices.Clone(s.steps), func(st *step) bool { return st.whole != nil })
	s.steps, s.whole = s.steps[:first], base
	s.accept(whole)
	s.steps = append(s.steps, estimated...)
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
	base := s.whole
	s.whole = m
	s.steps = append(s.steps, &step{nodes: m.nodes[len(base.nodes):], whole: m, figures: model.Figures{
		Nodes: len(m.nodes) - len(base.nodes), Pods: len(m.Pods) - len(base.Pods), Price: m.Price - base.Price,
		Saving: m.net() - base.net(), Cost: max(0, m.cost-base.cost),
	}})
}

// fitting returns as many of the first nodes as one what-if holds beside the steps so far.
func (s *search) fitting(nodes []*Candidate) []*Candidate {
	base := s.whole.nodes
	return nodes[:max(0, move.Fitting(slices.Concat(base, nodes), func(c *Candidate) int { return len(c.Movable) })-len(base))]
}

// addSingly tries each node as a step, and returns those that might still pay together. While
// the steps keep paying they grow, so that a large cluster takes few what-ifs.
func (s *search) addSingly(ranked []*Candidate) (left []*Candidate) {
	// A search that cannot try them all goes on elsewhere each time, after this many misses.
	const alwaysTried = 10
	for size, misses := 1, 0; len(ranked) > 0; {
		nodes, before := s.fitting(ranked[:min(size, len(ranked))]), s.Work
		if len(nodes) == 0 {
			s.extrapolate(ranked)
			return nil
		}
		if s.Work >= move.WorkLimit*2/3 {
			s.requeueAt(s.Now.Add(resumeAfter))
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
			if misses++; misses == alwaysTried && len(ranked)*move.WhatIfWork > move.WorkLimit/2 {
				turn := int(s.Now.Unix()/int64(resumeAfter.Seconds())) * alwaysTried * alwaysTried % len(ranked)
				ranked = slices.Concat(ranked[turn:], ranked[:turn])
			}
		}
	}
	return append(left, ranked...)
}

// addTogether adds a step of nodes that pay only together, as when several merge into one. It
// takes the prefix that gains the most.
func (s *search) addTogether(ranked []*Candidate) {
	var best *proposal
	for length := len(s.fitting(ranked)); length > 1 && s.Work < move.WorkLimit; length = length * 2 / 3 {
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
	room := sum(s.Candidates, func(c *Candidate) float64 { return c.waste }) - s.whole.Price
	for _, c := range ranked {
		price := s.PriceOf(c.Node)
		if room -= price; room < 0 || price*cost.Horizon.Hours() < cost.Move(c.evictions, price, 0) {
			return
		}
		s.steps = append(s.steps, &step{nodes: []*Candidate{c}, figures: model.Figures{Nodes: 1, Pods: len(c.Movable), Price: price, Saving: price, Cost: cost.Move(c.evictions, price, 0)}})
	}
}
