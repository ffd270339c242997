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
func (p *pass) replan(op *operation) {
	if slices.ContainsFunc(op.replacements, func(n *node) bool { return n.Phase == model.Launching && n.InstanceID == "" }) {
		return
	}
	scheduler := p.schedulerFor(op)
	if m := p.remainder(op, scheduler, op.nodes); m.blocker.Reason == "" {
		p.relaunch(op, m)
	} else {
		m.blocker.Figures.Use = op.nodes[0].use
		p.continuePartly(op, scheduler, op.replacementFailed(m.blocker.Message()))
	}
}

func (op *operation) replacementFailed(detail string) model.Cause {
	return model.Cause{Reason: model.ReplacementFailed, Have: int64(len(op.readyReplacements())), Need: int64(max(op.Launched, len(op.replacements))), Detail: detail}
}

// schedulerFor keeps up the cool-downs that have lapsed while a wave was waiting. A slow
// walk through many types would otherwise start again before it reached the last.
func (p *pass) schedulerFor(op *operation) *scheduling.Scheduler {
	lapsed := func(c model.Cooldown) bool { return c.Until.After(op.Since) && !c.Until.After(p.Now) }
	if !slices.ContainsFunc(p.Memory.Cooldowns, lapsed) {
		return p.scheduler()
	}
	s := *p.Snapshot
	s.Memory.Cooldowns = slices.Clone(s.Memory.Cooldowns)
	for i, c := range s.Memory.Cooldowns {
		if lapsed(c) {
			s.Memory.Cooldowns[i].Until = p.Now.Add(firstBackoff)
		}
	}
	return scheduling.NewScheduler(&s, p.samples)
}

// A purchaseRule is a [scheduling.Request]'s AllowLaunch.
type purchaseRule func(*model.Pool, model.Choice) bool

func launchNothing(*model.Pool, model.Choice) bool { return false }

// remainder plans the move of some of a wave's nodes, given the replacements that it has.
func (p *pass) remainder(op *operation, scheduler *scheduling.Scheduler, nodes []*node) *proposedOperation {
	switch op.Reason {
	case model.NodeUnderutilized:
		return p.payingRemainder(op, scheduler, nodes)
	case model.NodeUnbalanced:
		return p.tryRemaining(op, scheduler, nodes, func(_ *model.Pool, c model.Choice) bool { return c.Offering.Zone != nodes[0].Zone() })
	default:
		return p.tryRemaining(op, scheduler, nodes, nil)
	}
}

// payingRemainder narrows what may be bought until the move pays: a pool's
// weight, or a spot type that is barred, can hide a fallback that would.
func (p *pass) payingRemainder(op *operation, scheduler *scheduling.Scheduler, nodes []*node) *proposedOperation {
	part := op.less(nodes)
	affordable := func(_ *model.Pool, c model.Choice) bool {
		return part.shortfall(c.Offering.Price, part.Left).Reason == ""
	}
	onDemand := func(pool *model.Pool, c model.Choice) bool {
		return c.Offering.CapacityType != model.Spot && affordable(pool, c)
	}
	var first *proposedOperation
	for _, rule := range []purchaseRule{nil, affordable, onDemand} {
		m := p.tryRemaining(op, scheduler, nodes, rule)
		if m.blocker = cmp.Or(m.blocker, part.shortfall(m.placement.Price(), part.Left)); m.blocker.Reason == "" {
			m.required = part.required(part.Left) + m.price - (part.Price - priceOf(op.replacements))
			m.launches, m.first = p.trimChoices(m, m.launches), p.trimChoices(m, m.first)
			m.blocker = p.barredPurchase(nodes, m.launches)
		}
		if m.blocker.Reason == "" {
			return m
		}
		first = cmp.Or(first, m)
	}
	return first
}

func (p *pass) tryRemaining(op *operation, scheduler *scheduling.Scheduler, nodes []*node, rule purchaseRule) *proposedOperation {
	m := removing(nodes)
	m.pods, m.rule = podsOf(nodes), rule
	skip := p.skippedBy(op)
	if p.adopt(m, scheduler.Place(m.request(skip))); m.blocker.Reason == "" {
		p.simulateScheduling(m, skip)
	}
	return m
}

// relaunch has a wave wait for the replacements that it has and those of a move.
func (p *pass) relaunch(op *operation, m *proposedOperation) {
	op.Launched = len(op.replacements)
	p.launchDoubtfulFirst(&op.Operation, m)
	if op.Stage == model.StageEvicting && len(m.first) > 0 {
		p.enter(op, model.StageWaiting)
	}
	p.requeueAt(p.Now.Add(bindingDelay))
}

// continuePartly goes on with a part of a wave that cannot be finished, or else calls it off.
func (p *pass) continuePartly(op *operation, scheduler *scheduling.Scheduler, cause model.Cause) {
	nodes := filter(op.nodes, func(n *node) bool {
		return len(op.nodes) > 1 && p.tryRemaining(op, scheduler, []*node{n}, nil).blocker.Reason == ""
	})
	if len(nodes) == len(op.nodes) {
		nodes = nodes[:len(nodes)-1]
	}
	if m := feasiblePrefix(nodes, func(nodes []*node) *proposedOperation { return p.remainder(op, scheduler, nodes) }); m != nil {
		p.narrow(op, m.nodes, cause)
		p.relaunch(op, m)
	} else {
		p.fail(op, cause)
	}
}

// dropOverdueReplacements gives up on a wave's overdue replacements, and goes on with the nodes
// whose pods fit on the others, if there are any.
func (p *pass) dropOverdueReplacements(op *operation) {
	cause, all := op.replacementFailed(""), op.replacements
	op.replacements = op.readyReplacements()
	fit := func(nodes []*node) *proposedOperation { return p.tryRemaining(op, p.scheduler(), nodes, launchNothing) }
	var m *proposedOperation
	if len(op.replacements) > 0 {
		m = feasiblePrefix(filter(op.nodes, func(n *node) bool { return fit([]*node{n}).blocker.Reason == "" }), fit)
	}
	overdue := filter(all, func(n *node) bool { return !ready(n.Node) })
	if m == nil || slices.ContainsFunc(overdue, func(n *node) bool { return len(n.movable) > 0 || n.DoNotDisrupt }) {
		op.replacements = all
		p.fail(op, cause)
		return
	}
	for _, n := range overdue {
		p.forceRemoval(n, model.Removal{Cause: model.Cause{Reason: model.NodeUnneeded}})
	}
	p.narrow(op, m.nodes, cause)
	p.relaunch(op, m)
	p.enter(op, model.StageWaiting)
}

// feasiblePrefix returns the move of as many of the first nodes as it finds can go together, or nil.
func feasiblePrefix(nodes []*node, plan func([]*node) *proposedOperation) *proposedOperation {
	for ; len(nodes) > 0; nodes = nodes[:len(nodes)*2/3] {
		if m := plan(nodes); m.blocker.Reason == "" {
			return m
		}
	}
	return nil
}

// narrow spares a wave's nodes other than those to keep, and counts that as their failure.
func (p *pass) narrow(op *operation, keep []*node, cause model.Cause) {
	if kept := op.others(keep); len(kept) > 0 {
		p.keepNodes(op, kept, cause)
		p.startBackoffs(op.Reason, kept, cause)
		*op = *op.less(keep)
	}
}

func (op *operation) others(keep []*node) []*node {
	kept := setOf(keep)
	return filter(op.nodes, func(n *node) bool { return !kept[n] })
}

// less returns the wave as it would be with only those of its nodes to keep.
func (op *operation) less(keep []*node) *operation {
	part := *op
	part.nodes, part.Nodes = keep, slices.Clone(op.Nodes)
	for _, n := range op.others(keep) {
		part.Nodes = slices.DeleteFunc(part.Nodes, func(claim string) bool { return claim == n.Claim })
		part.Price, part.Left = part.Price-n.Price, max(0, part.Left-len(n.movable))
	}
	return &part
}

// launchDoubtfulFirst asks for a move's first replacements. Those that EC2 is likely to
// refuse go ahead alone, so that no others are bought only to be given up again.
// The operation then lacks the others, and plans for them once EC2 has answered.
func (p *pass) launchDoubtfulFirst(op *model.Operation, m *proposedOperation) {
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
