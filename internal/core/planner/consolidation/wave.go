package consolidation

import (
	"cmp"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/move"
)

// A Wave is as much of a move as the budgets allow now.
type Wave struct {
	// Move's Saving and Required, and Cost, are those of the whole move.
	*move.Move
	Cost  float64
	Later model.LaterWaves
	// Avoid holds the leaving nodes that are to take none of the wave's pods.
	Avoid []*model.Node
}

// account shares each step's saving among its nodes, and says when the step is due.
func (s *search) account() {
	for _, st := range s.steps {
		share := func(c *Candidate) float64 { return move.Epsilon + c.evictions }
		for _, c := range st.nodes {
			l := &c.leaving
			l.Claim, l.Since, l.Begun = c.Claim, cmp.Or(l.Since, s.Now), l.Begun && st == s.steps[0]
			l.Lost, l.At, l.Rate = l.LostBy(s.Now), s.Now, st.figures.Saving*share(c)/sum(st.nodes, share)
			// What was lost while the saving was larger is no reason to take a smaller one.
			l.Lost = min(l.Lost, l.Rate*s.Now.Sub(l.Since).Hours())
		}
		st.figures.Lost = lostOn(st.nodes)
		due := s.Now.Add(time.Duration((st.figures.Cost-st.figures.Lost)/st.figures.Saving*float64(time.Hour)) + time.Second).Truncate(time.Second)
		cause := model.Cause{Reason: model.SavingTooRecent, Figures: st.figures, Until: due}
		if s.due(st.nodes, st.figures.Cost) {
			cause = model.Cause{Reason: model.WaitingTurn}
		}
		for _, c := range st.nodes {
			c.Cause = cause
		}
		s.requeueAt(cause.Until)
	}
}

func lostOn(nodes []*Candidate) float64 {
	return sum(nodes, func(c *Candidate) float64 { return c.leaving.Lost })
}

// due reports whether waiting has cost as much as removing the nodes would.
func (s *search) due(nodes []*Candidate, cost float64) bool {
	unwatched := s.Memory.Disruption.TakenOver.IsZero()
	return unwatched || lostOn(nodes)+move.Epsilon >= cost || !slices.ContainsFunc(nodes, func(c *Candidate) bool { return !c.leaving.Begun })
}

// chooseWave starts on the steps that are due. Their pods should stay off the other leaving
// nodes. If they cannot, a step can still be taken together with all those before it.
func (s *search) chooseWave() {
	var leaving, due []*Candidate
	var prefixes []*proposal
	buys := false
	ready := func(c *Candidate) bool { return c.Ready }
	for _, st := range s.steps {
		leaving, buys = append(leaving, st.nodes...), buys || st.whole == nil || len(st.whole.Launches) > 0
		if !s.due(st.nodes, st.figures.Cost) {
			continue
		}
		if !swapOnly(st.nodes[0]) {
			due = append(due, filter(st.nodes, ready)...)
		}
		if m := st.whole; m != nil && s.due(m.nodes, m.cost) && len(filter(m.nodes, ready)) == len(m.nodes) {
			prefixes = append(prefixes, m)
		}
	}
	due = due[:move.Fitting(due, func(c *Candidate) int { return len(c.Movable) })]
	for ; len(due) > 0; due = due[:len(due)*2/3] {
		// Under a hard spread over nodes, a skipped node still counts as a domain, and can make
		// a part of the target seem to need a new node although the whole needs none.
		m := s.propose(nothing, due, s.skipping(leaving))
		if m.Blocker.Reason == "" && (buys || len(m.Launches) == 0) && s.startWave(m, leaving) {
			return
		}
	}
	for _, m := range slices.Backward(prefixes) {
		if s.startWave(m, m.nodes) {
			return
		}
	}
}

// startWave takes as many of a move's nodes as the budgets allow. The wave need not pay by itself.
func (s *search) startWave(m *proposal, avoid []*Candidate) bool {
	nodes := s.WithinBudgets(m.Nodes)
	if len(nodes) == 0 {
		return false
	}
	wave := &Wave{Move: m.Move, Cost: m.cost, Avoid: modelsOf(avoid)}
	if len(nodes) < len(m.Nodes) {
		part := s.Part(m.Move, nodes, s.skipping(avoid))
		wave.Later = model.LaterWaves{Nodes: len(m.Nodes) - len(nodes), Pods: len(m.Pods) - len(part.Pods), Price: m.Price - part.Price, Saving: m.Saving - part.Saving}
		// The part may buy what the whole would, and no more.
		if part.Blocker.Reason != "" || wave.Later.Saving > wave.Later.Price+move.Epsilon {
			alone := filter(m.nodes, func(c *Candidate) bool { return slices.Contains(nodes, c.Node) })
			m = s.propose(nothing, alone, s.skipping(avoid))
			return m.Blocker.Reason == "" && s.startWave(m, avoid)
		}
		part.Required = part.Saving - (m.Saving-m.Required)*(part.Price-part.Saving)/max(move.Epsilon, m.Price-m.Saving)
		s.RestrictPurchases(part)
		part.Blocker, part.Saving, part.Required, wave.Move = model.Cause{}, m.Saving, m.Required, part
	}
	for _, c := range m.nodes {
		c.leaving.Begun = true
	}
	s.result.Wave = wave
	return true
}
