package disruption

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// settle lets bindings that were under way when a taint landed arrive, and the
// successors of evicted pods appear.
const settle = 2 * time.Second

// A wave is an operation with its nodes.
type wave struct {
	model.Operation
	// nodes and replacements leave out those that are being deleted.
	nodes, replacements []*node
	ended               bool
}

// operationID names an operation after its first claim and its start.
func operationID(first string, start time.Time) string {
	return first + "." + strconv.FormatInt(start.Unix(), 36)
}

// firstClaim returns the claim that an operation is named after.
func firstClaim(id string) string { return strings.TrimSuffix(id, path.Ext(id)) }

// waitingFor leaves the time out, so that a cluster's plan reads the same a second later.
func waitingFor(id string) model.Cause {
	return model.Cause{Reason: model.WaitingTurn, Subject: firstClaim(id)}
}

// operation returns the operation with that ID, or nil.
func (p *pass) operation(id string) *model.Operation {
	if i := slices.IndexFunc(p.history.Operations, func(op model.Operation) bool { return op.ID == id }); i >= 0 {
		return &p.history.Operations[i]
	}
	return nil
}

// start begins an operation that makes a move. Evicted pods are steered off the later nodes.
func (p *pass) start(reason model.Reason, m *move, later []*node) {
	op := model.Operation{
		ID:     operationID(m.nodes[0].Claim, p.Now),
		Reason: reason, Stage: model.StageTainting, Started: p.Now, Since: p.Now,
		Pods: len(m.pods), Left: len(m.pods), Price: m.price, Saving: m.saving, Required: m.required,
	}
	p.makeWay(op.ID, reason, m.nodes)
	for _, n := range m.nodes {
		op.Nodes = append(op.Nodes, n.Claim)
		op.Pools = including(op.Pools, n.Pool)
		n.leaves = op.ID
		if n.pool != nil && n.Phase == model.Initialized && !n.ReadySince.IsZero() {
			n.pool.disrupted++
		}
	}
	if len(m.pods) > 0 && len(later) > 0 {
		for _, n := range p.appraiser().NodesWithRoom(m.pods, modelsOf(filter(later, (*node).staying))) {
			op.Later = append(op.Later, n.Claim)
		}
		_, most := p.vacancies()
		op.Later = op.Later[:min(most, len(op.Later))]
	}
	if pl := m.nodes[0].pool; pl != nil && p.setback(pl, reason) != nil {
		p.launchWarily(&op, m)
	} else {
		p.launch(&op, m.first)
	}
	p.history.Operations = append(p.history.Operations, op)
	p.occupy(&op)

	outlook := &p.plan.Outlook
	outlook.Launches = append(outlook.Launches, m.launches...)
	for _, n := range m.nodes {
		outlook.Removals = append(outlook.Removals, p.removalOf(n, &op))
	}
	p.report(&op, model.OperationStarted, m.nodes, p.removalOf(m.nodes[0], &op).Cause)
	p.wakeAt(p.Now.Add(settle))
}

func (p *pass) launch(op *model.Operation, launches []model.Launch) {
	for _, l := range launches {
		l.Operation = op.ID
		op.Launched++
		op.Pools = including(op.Pools, l.Pool)
		p.plan.Launches = append(p.plan.Launches, l)
	}
}

// including returns the names with one more, and leaves the snapshot's list as it is.
func including(names []string, name string) []string {
	if slices.Contains(names, name) {
		return names
	}
	return append(slices.Clip(names), name)
}

// occupy keeps other operations that move pods out of an operation's pools.
// One that is stuck keeps out only those for the same reason.
func (p *pass) occupy(op *model.Operation) {
	for _, pl := range p.pools {
		if !movesPods(op.Reason) || !slices.Contains(op.Pools, pl.Name) {
			continue
		}
		if pl.waves[op.Reason] = op.ID; !p.stuck(op) {
			pl.busy = op.ID
		}
	}
}

func movesPods(reason model.Reason) bool {
	return reason != model.NodeEmpty && reason != model.NodeUnneeded
}

func (p *pass) removalOf(n *node, op *model.Operation) model.Removal {
	cause := model.Cause{Reason: op.Reason, Pool: n.Pool, Figures: model.Figures{
		Use: n.use, Nodes: len(op.Nodes), Pods: op.Pods, Price: op.Price, Saving: op.Saving, Required: op.Required,
	}}
	switch op.Reason {
	case model.NodeDrifted:
		cause.Detail = n.drift
	case model.NoRoomForDaemon:
		if pod := p.crowdedOut(n); pod != nil {
			cause.Subject = nameOf(pod)
		}
	case model.NodeExpiring:
		cause.Until = n.Expires
	case model.NodeUnbalanced:
		cause.Key = n.Zone()
	}
	return model.Removal{Node: n.Node, Cause: cause, Operation: op.ID}
}

func (p *pass) report(op *model.Operation, outcome model.OperationEvent, nodes []*node, cause model.Cause) {
	d := &p.plan
	d.Reports = append(d.Reports, model.Report{Operation: *op, Event: outcome, Nodes: modelsOf(nodes), Cause: cause})
}

// advanceOperations takes each operation one step further, or ends it.
func (p *pass) advanceOperations() {
	var waves []*wave
	for _, op := range p.history.Operations {
		w := &wave{Operation: op, nodes: filter(p.named(op.Nodes), func(n *node) bool { return !n.deleted })}
		w.replacements = filter(p.nodes, func(n *node) bool { return n.Operation == op.ID && !n.deleted })
		for _, n := range w.nodes {
			n.leaves = op.ID
		}
		waves = append(waves, w)
	}
	var going []model.Operation
	for _, w := range waves {
		if p.advance(w); !w.ended {
			going, p.waves = append(going, w.Operation), append(p.waves, w)
			p.occupy(&w.Operation)
		}
	}
	p.history.Operations = going
	p.cleanUp(waves)
}

// cleanUp removes the replacements that have no use since their waves have ended.
func (p *pass) cleanUp(waves []*wave) {
	var idle, leftovers []*node
	for _, w := range waves {
		switch {
		case !w.ended:
		case len(w.nodes) > 0:
			leftovers, idle = append(leftovers, w.replacements...), append(idle, p.idle(w)...)
		default:
			idle = append(idle, p.inOldPlaces(w)...)
		}
	}
	p.restoreLimits(setOf(leftovers))
	if idle = p.oneWave(filter(idle, (*node).staying)); len(idle) > 0 {
		p.start(model.NodeUnneeded, removing(idle), nil)
	}
}

// idle returns the replacements that have no use.
func (p *pass) idle(w *wave) []*node {
	return filter(w.replacements, func(n *node) bool {
		return n.empty() && n.awaited == 0 && p.protection(n, model.NodeUnneeded).Reason == ""
	})
}

// inOldPlaces returns as many of a finished wave's idle replacements as its old
// nodes have left places in the budget. The others go as empty nodes do, unless those never go.
func (p *pass) inOldPlaces(w *wave) []*node {
	places := len(w.Nodes) - len(p.named(w.Nodes))
	return filter(p.idle(w), func(n *node) bool {
		places--
		return places >= 0 || n.pool == nil || forbidden(n).Reason != ""
	})
}

// named returns those of the claims that still exist.
func (p *pass) named(claims []string) []*node {
	var nodes []*node
	for _, claim := range claims {
		if n := p.byClaim[claim]; n != nil {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func (p *pass) advance(w *wave) {
	allowed := p.patienceWith(w)
	overdue := p.reached(w.Since.Add(allowed))
	if len(w.nodes) == 0 {
		if !p.successorsPending(w) {
			w.Later = nil
		}
		// Idle replacements go when the wave ends, and take the old nodes' place in the budget.
		crowded := len(p.idle(w)) > 0 && len(p.named(w.Nodes)) > 0
		if overdue || !p.settling(w) && !crowded {
			p.finish(w)
		}
		return
	}
	if p.dropSpoiled(w); len(w.nodes) == 0 {
		return
	}
	if cause := p.objection(w); cause.Reason != "" {
		p.callOff(w, cause)
		return
	}
	awaited := len(w.readyReplacements()) < len(w.replacements) || unstocked(w) > 0
	untainted := func(n *node) bool { return n.Name != "" && !n.HasTaint(model.TaintDisrupted) }
	switch {
	case overdue:
		p.timeOut(w, allowed)
	case len(w.replacements) < w.Launched:
		p.replan(w)
	case slices.ContainsFunc(w.nodes, untainted):
		if w.Stage != model.StageTainting {
			p.enter(w, model.StageTainting)
		}
	case w.Stage == model.StageTainting:
		p.enter(w, model.StageWaiting)
	case !p.reached(w.Since.Add(settle)), awaited:
	case !movesPods(w.Reason):
		p.remove(w, w.nodes)
	default:
		p.vacate(w)
	}
}

func (p *pass) enter(w *wave, stage model.Stage) {
	w.Stage, w.Since = stage, p.Now
	p.wakeAt(p.Now.Add(settle))
}

func (w *wave) readyReplacements() []*node {
	return filter(w.replacements, func(n *node) bool { return ready(n.Node) })
}

// unstocked counts the wave's nodes that a static pool has yet to replace, which
// it does of itself once they are tainted.
func unstocked(w *wave) int {
	pl := w.nodes[0].pool
	if pl == nil || pl.Replicas == nil || !movesPods(w.Reason) {
		return 0
	}
	stock := filter(pl.nodes, func(n *node) bool { return n.staying() && n.Phase == model.Initialized && n.OpeningTaintSince.IsZero() })
	return max(0, int(*pl.Replicas)-len(stock))
}

func (p *pass) remove(w *wave, nodes []*node) {
	for _, n := range nodes {
		p.plan.Removals = append(p.plan.Removals, p.removalOf(n, &w.Operation))
	}
	if len(nodes) > 0 {
		p.wakeAt(p.Now.Add(settle))
	}
}

func (p *pass) finish(w *wave) {
	w.ended = true
	if movesPods(w.Reason) {
		p.endSetbacks(w.Pools, w.Reason)
	}
	p.report(&w.Operation, model.OperationFinished, p.named(w.Nodes), model.Cause{})
}

// callOff ends an operation and keeps the nodes that it has not yet removed.
func (p *pass) callOff(w *wave, cause model.Cause) {
	w.ended = true
	p.spare(w, w.nodes, cause)
}

func (p *pass) spare(w *wave, nodes []*node, cause model.Cause) {
	for _, n := range nodes {
		n.leaves = ""
		// The snapshot still shows the taint, so no other operation may take the node yet.
		n.leaveAlone(cause)
	}
	p.report(&w.Operation, model.OperationCancelled, nodes, cause)
	p.wakeAt(p.Now.Add(settle))
}

// fail calls off an operation that might well fail again, and pauses its reason in its pools.
func (p *pass) fail(w *wave, cause model.Cause) {
	p.callOff(w, cause)
	p.setBack(w.Reason, w.nodes, cause)
}
