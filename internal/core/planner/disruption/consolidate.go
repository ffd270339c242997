package disruption

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// resumeAfter is how soon a search that reached workLimit is continued with other nodes.
const resumeAfter = 30 * time.Second

// A search looks for one operation that saves money.
type search struct {
	*pass
	// candidates holds the nodes that may be removed now or after a wait, and ready those that
	// may be removed now. The end state is chosen from all candidates, so a wait delays a node's
	// removal but never makes another node go in its place.
	candidates []*node
	ready      map[*node]bool
	// inBudget holds the pools whose budgets allow a node to go.
	inBudget map[*pool]bool
	// emptyNodes holds the empty nodes that [pass.removeEmpty] will remove later.
	emptyNodes []*node
	// notQuiet holds the nodes whose consolidateAfter has yet to pass, which take no pods.
	notQuiet []*node
	// settled reports that only prices have changed since a search found nothing.
	settled bool
}

// consolidate starts an operation that makes the fleet cheaper, if there is one, and records why
// each other node is kept.
func (p *pass) consolidate() {
	p.work = 0
	s := &search{pass: p, ready: map[*node]bool{}, inBudget: map[*pool]bool{}}
	for _, pl := range p.pools {
		s.inBudget[pl] = p.available(pl, model.NodeUnderutilized) > 0
	}
	s.classify()
	s.applyRations()
	digest := s.digest()
	s.settled = digest == p.history.Settled
	if len(s.ready) > 0 {
		s.rank()
		s.startOperation()
	}
	p.endSweeps()
	putOff := p.work >= workLimit || slices.ContainsFunc(p.pools, func(pl *pool) bool { return pl.gathering })
	if len(p.history.Operations) == 0 && !putOff {
		p.settle(digest)
	}
	for _, n := range p.nodes {
		if n.selectable() {
			n.keep(cmp.Or(p.poolBlocker(n.pool, model.NodeUnderutilized), model.Cause{Reason: model.WaitingTurn}))
		}
	}
}

func (s *search) classify() {
	for _, n := range s.nodes {
		if n.pool == nil || !n.staying() {
			continue
		}
		if n.empty() {
			s.classifyEmpty(n)
			continue
		}
		cause := cmp.Or(n.keepCause, s.consolidationBlocker(n))
		if resting, _ := s.restingPod(n); resting == nil && n.pool.Disruption.ConsolidateAfter != model.Never && !s.quiet(n) {
			s.notQuiet = append(s.notQuiet, n)
		}
		if cause.Reason == "" {
			s.candidates, n.candidate, n.toil = append(s.candidates, n), true, n.upheaval+s.weariness(n)
			cause = s.delay(n)
		}
		if n.keepCause = cause; cause.Reason == "" {
			s.ready[n] = true
		}
	}
}

func (s *search) classifyEmpty(n *node) {
	n.keep(s.emptyBlocker(n))
	if n.keepCause.Reason == "" {
		s.emptyNodes = append(s.emptyNodes, n)
		n.keep(cmp.Or(s.restless(n), n.pool.budgetCause(model.NodeEmpty, n.pool.disrupted)))
	}
}

// delay returns why a candidate cannot be removed yet, or the zero Cause.
func (s *search) delay(n *node) model.Cause {
	if cause := s.restless(n); cause.Reason != "" {
		return cause
	}
	pl := n.pool
	pl.eligible[model.NodeUnderutilized]++
	if cause := s.poolBlocker(pl, model.NodeUnderutilized); cause.Reason != "" || s.inBudget[pl] {
		return cause
	}
	return pl.budgetCause(model.NodeUnderutilized, pl.disrupted)
}

// applyRations holds back the ready nodes that have more pods than may move now.
func (s *search) applyRations() {
	for _, pl := range s.pools {
		ready := filter(pl.nodes, func(n *node) bool { return s.ready[n] })
		if len(ready) > 0 {
			s.openRation(pl)
		}
		for _, n := range ready {
			if !s.affords(n, 0) {
				n.keepCause = pl.ration.cause(n)
				delete(s.ready, n)
			}
		}
	}
}

// digest hashes all that a search depends on, except prices and whether moved pods are resting.
func (s *search) digest() string {
	var sum uint64
	for _, of := range s.Nodes {
		var pods uint64
		for _, pod := range of.Pods {
			if pod.Movable() {
				pods += s.specOf(pod).digest
			}
		}
		state := model.Reason("")
		if n := s.nodeOf[of]; n != nil && n.keepCause.Reason != model.RecentlyMoved {
			state = n.keepCause.Reason
		}
		if of.Deleted.IsZero() {
			sum += digestOf(of.ID()+string(state)+strconv.Itoa(len(of.Taints))) * (2*pods + 1)
		}
	}
	for _, pl := range s.pools {
		sum += digestOf(fmt.Sprint(pl.Name, pl.allowance(model.NodeUnderutilized)))
	}
	return strconv.FormatUint(sum+digestOf(s.demand), 36)
}

// startOperation starts the first operation towards the end state. If none is possible, it tries
// each node alone.
func (s *search) startOperation() {
	targets, buys := s.endState()
	s.gather(targets)
	removeLater := slices.Concat(targets, s.emptyNodes)
	wanted := s.withinBudgets(s.withinRations(filter(targets, func(n *node) bool { return s.ready[n] })), model.NodeUnderutilized)
	for nodes := withinHorizon(s.limitToOneOperation(wanted)); len(nodes) > 1; nodes = nodes[:len(nodes)*2/3] {
		if s.attempt(nodes, removeLater, buys) {
			return
		}
	}
	for _, n := range targets {
		if s.ready[n] && s.work < workLimit && s.attempt([]*node{n}, removeLater, buys) {
			return
		}
	}
	s.trySingles(slices.Concat(filter(targets, func(n *node) bool { return !s.ready[n] }), s.emptyNodes))
}

// trySingles tries to remove each ready node alone, and records the figures of those that are
// kept.
func (s *search) trySingles(removeLater []*node) {
	ready := filter(s.candidates, func(n *node) bool { return s.ready[n] })
	skip := setOf(removeLater, s.notQuiet)
	hopeful := filter(ready, func(n *node) bool {
		n.keepCause = s.hopeless([]*node{n}, skip, 0)
		return n.keepCause.Reason == ""
	})
	// A search that cannot try them all starts elsewhere the next time.
	const alwaysTried = 10
	if rest := hopeful[min(alwaysTried, len(hopeful)):]; len(rest)*whatIfWork > workLimit/4 {
		turn := int(digestOf(s.Now.Truncate(resumeAfter).UTC().String()) % uint64(len(rest)))
		copy(rest, slices.Concat(rest[turn:], rest[:turn]))
	}
	for _, n := range hopeful {
		if s.work >= workLimit {
			s.requeueAt(s.Now.Add(resumeAfter))
			return
		}
		if s.attempt([]*node{n}, removeLater, true) {
			return
		}
	}
}

// attempt starts an operation that removes the nodes, if it saves enough and needs no room on
// the nodes of removeLater. mayBuy is false if the end state needs no new node. An operation on
// the way to it could seem to need one under a hard spread over nodes, where skipped and
// draining nodes still count as domains.
func (s *search) attempt(nodes, removeLater []*node, mayBuy bool) bool {
	m := s.best(nodes, setOf(removeLater, s.notQuiet), 0)
	if m.blocker.Reason == "" {
		// Only removeLater gets the soft taint, so the scheduler will also use the nodes of
		// notQuiet.
		s.simulateScheduling(m, s.skipping(setOf(removeLater)))
		s.judge(m)
	}
	if !mayBuy && len(m.launches) > 0 {
		return false
	}
	if s.swapOnly(nodes[0]) && (m.saving <= epsilon || len(m.launches) != 1) {
		m.blocker = tooFull(nodes[0])
	}
	if m.blocker.Reason == "" {
		s.start(model.NodeUnderutilized, m, removeLater)
		s.spend(nodes)
		return true
	}
	if len(nodes) == 1 {
		nodes[0].keepCause = m.blocker
	}
	return false
}

// best returns the better way to move the nodes' pods: into the room on other nodes as far as it
// goes, or, to keep zones balanced, onto new nodes alone. It spends little work on an operation
// that cannot gain more than toBeat.
func (s *search) best(nodes []*node, skip map[*node]bool, toBeat float64) *proposedOperation {
	limit := max(epsilon, priceOf(nodes)-s.barFor(nodes).amount-toBeat)
	var filling *proposedOperation
	if !s.swapOnly(nodes[0]) {
		filling = s.try(nodes, s.skipping(skip), limit)
		if s.judge(filling); filling.unevenness <= 0 || filling.blocker.Reason == model.SavingTooSmall {
			return filling
		}
	}
	swap := s.try(nodes, everyNode, limit)
	s.judge(swap)
	if filling == nil || swap.blocker.Reason == "" && (filling.blocker.Reason != "" || swap.gain() > filling.gain()) {
		return swap
	}
	return filling
}

// swapOnly reports whether a node is too full to be spread over others.
func (s *search) swapOnly(n *node) bool {
	below := n.pool.Disruption.ConsolidateBelow
	return below > 0 && n.use >= below
}

func tooFull(n *node) model.Cause {
	return model.Cause{Reason: model.PolicyForbids, Key: dovetail.AnnotationConsolidateBelow,
		Subject: strconv.FormatFloat(100*n.pool.Disruption.ConsolidateBelow, 'g', 4, 64) + "%, and no one cheaper node holds its pods"}
}

// hopeless returns a cause if a quick estimate shows that removing the nodes cannot gain more
// than toBeat.
func (s *search) hopeless(nodes []*node, skip map[*node]bool, toBeat float64) model.Cause {
	m := removing(nodes)
	m.pods = podsOf(nodes)
	overflow, full := m.pods, s.swapOnly(nodes[0])
	if !full {
		leaving := setOf(nodes)
		overflow = s.estimator().Overflow(m.pods, func(of *model.Node) bool {
			n := s.nodeOf[of]
			return leaving[n] || skip[n] || s.unavailable(of)
		})
	}
	m.saving -= s.estimator().LowerBound(overflow)
	switch b := s.barFor(nodes); {
	case m.saving+epsilon >= b.amount+toBeat:
		return model.Cause{}
	case full:
		return tooFull(nodes[0])
	default:
		return tooSmall(m, b)
	}
}
