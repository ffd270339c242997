package disruption

import (
	"cmp"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
)

// A replacement that EC2 refuses leaves cool-downs behind, as any launch does.
// Its wave keeps its other replacements and plans again at once, so it reaches
// the same other types, zones, capacity types and pools as a pending pod. If
// nothing will do for some of its nodes, it goes on without those.

// replan launches what a wave lacks, once EC2 has answered for the replacements
// that it has. That is no progress, so the wave's patience bounds how long it goes on.
func (p *pass) replan(w *wave) {
	if slices.ContainsFunc(w.replacements, func(n *node) bool { return n.Phase == model.Launching && n.InstanceID == "" }) {
		return
	}
	world := p.worldOf(w)
	if m := p.remainder(w, world, w.nodes); m.obstacle.Reason == "" {
		p.relaunch(w, m)
	} else {
		m.obstacle.Figures.Use = w.nodes[0].use
		p.salvage(w, world, w.replacementFailed(m.obstacle.Message()))
	}
}

func (w *wave) replacementFailed(detail string) model.Cause {
	return model.Cause{Reason: model.ReplacementFailed, Have: int64(len(w.readyReplacements())), Need: int64(max(w.Launched, len(w.replacements))), Detail: detail}
}

// worldOf keeps up the cool-downs that have lapsed while a wave was waiting. A slow
// walk through many types would otherwise start again before it reached the last.
func (p *pass) worldOf(w *wave) *scheduling.Scheduler {
	lapsed := func(c model.Cooldown) bool { return c.Until.After(w.Since) && !c.Until.After(p.Now) }
	if !slices.ContainsFunc(p.Memory.Cooldowns, lapsed) {
		return p.world()
	}
	s := *p.Snapshot
	s.Memory.Cooldowns = slices.Clone(s.Memory.Cooldowns)
	for i, c := range s.Memory.Cooldowns {
		if lapsed(c) {
			s.Memory.Cooldowns[i].Until = p.Now.Add(firstPause)
		}
	}
	return scheduling.NewScheduler(&s, p.samples)
}

// A purchaseRule is a [scheduling.Request]'s AllowLaunch.
type purchaseRule func(*model.Pool, model.Choice) bool

func buyNothing(*model.Pool, model.Choice) bool { return false }

// remainder plans the move of some of a wave's nodes, given the replacements that it has.
func (p *pass) remainder(w *wave, world *scheduling.Scheduler, nodes []*node) *move {
	switch w.Reason {
	case model.NodeUnderutilized:
		return p.payingRemainder(w, world, nodes)
	case model.NodeUnbalanced:
		return p.tryRest(w, world, nodes, func(_ *model.Pool, c model.Choice) bool { return c.Offering.Zone != nodes[0].Zone() })
	default:
		return p.tryRest(w, world, nodes, nil)
	}
}

// payingRemainder narrows what may be bought until the move pays: a pool's
// weight, or a spot type that is barred, can hide a fallback that would.
func (p *pass) payingRemainder(w *wave, world *scheduling.Scheduler, nodes []*node) *move {
	part := w.less(nodes)
	affordable := func(_ *model.Pool, c model.Choice) bool {
		return part.shortfall(c.Offering.Price, part.Left).Reason == ""
	}
	onDemand := func(pool *model.Pool, c model.Choice) bool {
		return c.Offering.CapacityType != model.Spot && affordable(pool, c)
	}
	var first *move
	for _, rule := range []purchaseRule{nil, affordable, onDemand} {
		m := p.tryRest(w, world, nodes, rule)
		if m.obstacle = cmp.Or(m.obstacle, part.shortfall(m.placement.Price(), part.Left)); m.obstacle.Reason == "" {
			m.required = part.required(part.Left) + m.price - (part.Price - priceOf(w.replacements))
			m.launches, m.first = p.trimChoices(m, m.launches), p.trimChoices(m, m.first)
			m.obstacle = p.barredPurchase(nodes, m.launches)
		}
		if m.obstacle.Reason == "" {
			return m
		}
		first = cmp.Or(first, m)
	}
	return first
}

func (p *pass) tryRest(w *wave, world *scheduling.Scheduler, nodes []*node, rule purchaseRule) *move {
	m := removing(nodes)
	m.pods, m.rule = podsOf(nodes), rule
	closed := p.closedTo(w)
	if p.adopt(m, world.Place(m.request(closed))); m.obstacle.Reason == "" {
		p.rehearse(m, closed)
	}
	return m
}

// relaunch has a wave wait for the replacements that it has and those of a move.
func (p *pass) relaunch(w *wave, m *move) {
	w.Launched = len(w.replacements)
	p.launchWarily(&w.Operation, m)
	if w.Stage == model.StageEvicting && len(m.first) > 0 {
		p.enter(w, model.StageWaiting)
	}
	p.wakeAt(p.Now.Add(settle))
}

// salvage goes on with a part of a wave that cannot be finished, or else calls it off.
func (p *pass) salvage(w *wave, world *scheduling.Scheduler, cause model.Cause) {
	nodes := filter(w.nodes, func(n *node) bool {
		return len(w.nodes) > 1 && p.tryRest(w, world, []*node{n}, nil).obstacle.Reason == ""
	})
	if len(nodes) == len(w.nodes) {
		nodes = nodes[:len(nodes)-1]
	}
	if m := firstThatGo(nodes, func(nodes []*node) *move { return p.remainder(w, world, nodes) }); m != nil {
		p.narrow(w, m.nodes, cause)
		p.relaunch(w, m)
	} else {
		p.fail(w, cause)
	}
}

// makeDo gives up on a wave's overdue replacements, and goes on with the nodes
// whose pods fit on the others, if there are any.
func (p *pass) makeDo(w *wave) {
	cause, all := w.replacementFailed(""), w.replacements
	w.replacements = w.readyReplacements()
	fit := func(nodes []*node) *move { return p.tryRest(w, p.world(), nodes, buyNothing) }
	var m *move
	if len(w.replacements) > 0 {
		m = firstThatGo(filter(w.nodes, func(n *node) bool { return fit([]*node{n}).obstacle.Reason == "" }), fit)
	}
	overdue := filter(all, func(n *node) bool { return !ready(n.Node) })
	if m == nil || slices.ContainsFunc(overdue, func(n *node) bool { return len(n.movable) > 0 || n.DoNotDisrupt }) {
		w.replacements = all
		p.fail(w, cause)
		return
	}
	for _, n := range overdue {
		p.force(n, model.Removal{Cause: model.Cause{Reason: model.NodeUnneeded}})
	}
	p.narrow(w, m.nodes, cause)
	p.relaunch(w, m)
	p.enter(w, model.StageWaiting)
}

// firstThatGo returns the move of as many of the first nodes as it finds can go together, or nil.
func firstThatGo(nodes []*node, plan func([]*node) *move) *move {
	for ; len(nodes) > 0; nodes = nodes[:len(nodes)*2/3] {
		if m := plan(nodes); m.obstacle.Reason == "" {
			return m
		}
	}
	return nil
}

// narrow spares a wave's nodes other than those to keep, and counts that as their failure.
func (p *pass) narrow(w *wave, keep []*node, cause model.Cause) {
	if spared := w.others(keep); len(spared) > 0 {
		p.spare(w, spared, cause)
		p.setBack(w.Reason, spared, cause)
		*w = *w.less(keep)
	}
}

func (w *wave) others(keep []*node) []*node {
	kept := setOf(keep)
	return filter(w.nodes, func(n *node) bool { return !kept[n] })
}

// less returns the wave as it would be with only those of its nodes to keep.
func (w *wave) less(keep []*node) *wave {
	part := *w
	part.nodes, part.Nodes = keep, slices.Clone(w.Nodes)
	for _, n := range w.others(keep) {
		part.Nodes = slices.DeleteFunc(part.Nodes, func(claim string) bool { return claim == n.Claim })
		part.Price, part.Left = part.Price-n.Price, max(0, part.Left-len(n.movable))
	}
	return &part
}

// launchWarily asks for a move's first replacements. Those that EC2 is likely to
// refuse go ahead alone, so that no others are bought only to be given up again.
// The operation then lacks the others, and plans for them once EC2 has answered.
func (p *pass) launchWarily(op *model.Operation, m *move) {
	for _, concerns := range []func(model.Cooldown, model.Launch) bool{p.coversChoice, coversZone} {
		trusted := func(l model.Launch) bool {
			return !slices.ContainsFunc(p.Memory.Cooldowns, func(c model.Cooldown) bool {
				return p.Now.Before(c.Until.Add(model.CooldownRetention)) && concerns(c, l)
			})
		}
		if doubtful := slices.DeleteFunc(slices.Clone(m.launches), trusted); len(doubtful) > 0 {
			p.launch(op, doubtful)
			for _, l := range m.first {
				if trusted(l) {
					op.Launched++
				}
			}
			return
		}
	}
	p.launch(op, m.first)
}

func (p *pass) coversChoice(c model.Cooldown, l model.Launch) bool {
	return c.Covers(p.poolNamed(l.Pool).Class.Name, l.Subnet, l.Choices[0])
}

func coversZone(c model.Cooldown, l model.Launch) bool { return c.Zone == l.Zone }
