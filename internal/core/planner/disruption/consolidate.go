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

// resumeAfter is when a search that ran out of work goes on with other nodes.
const resumeAfter = 30 * time.Second

// A search looks for one wave that saves money.
type search struct {
	*pass
	// movers holds the nodes that may go, now or once they are quiet; ready holds
	// those that may go now. So a node's age delays its removal, but never
	// makes another node go in its place.
	movers []*node
	ready  map[*node]bool
	// inBudget holds the pools whose budgets allow a node to go.
	inBudget map[*pool]bool
	// vacant holds the empty nodes that will go of themselves.
	vacant []*node
	// unsettled holds the nodes whose consolidateAfter has yet to pass, which take no pods.
	unsettled []*node
	// settled reports that only prices have changed since a search found nothing.
	settled bool
}

// consolidate starts a wave that makes the fleet cheaper, if there is one, and
// gives every node that stays its reason.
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
		s.startWave()
	}
	p.endSweeps()
	putOff := p.work >= workLimit || slices.ContainsFunc(p.pools, func(pl *pool) bool { return pl.gathering })
	if len(p.history.Operations) == 0 && !putOff {
		p.settle(digest)
	}
	for _, n := range p.nodes {
		if n.open() {
			n.leaveAlone(cmp.Or(p.engaged(n.pool, model.NodeUnderutilized), model.Cause{Reason: model.WaitingTurn}))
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
		cause := cmp.Or(n.hold, s.pinned(n))
		if resting, _ := s.restingPod(n); resting == nil && n.pool.Disruption.ConsolidateAfter != model.Never && !s.quiet(n) {
			s.unsettled = append(s.unsettled, n)
		}
		if cause.Reason == "" {
			s.movers, n.mover, n.toil = append(s.movers, n), true, n.upheaval+s.weariness(n)
			cause = s.delay(n)
		}
		if n.hold = cause; cause.Reason == "" {
			s.ready[n] = true
		}
	}
}

func (s *search) classifyEmpty(n *node) {
	n.leaveAlone(s.keepsEmpty(n))
	if n.hold.Reason == "" {
		s.vacant = append(s.vacant, n)
		n.leaveAlone(cmp.Or(s.restless(n), n.pool.budgetCause(model.NodeEmpty, n.pool.disrupted)))
	}
}

// delay returns why a node that nothing pins cannot go yet, if so.
func (s *search) delay(n *node) model.Cause {
	if cause := s.restless(n); cause.Reason != "" {
		return cause
	}
	pl := n.pool
	pl.eligible[model.NodeUnderutilized]++
	if cause := s.engaged(pl, model.NodeUnderutilized); cause.Reason != "" || s.inBudget[pl] {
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
				n.hold = pl.ration.cause(n)
				delete(s.ready, n)
			}
		}
	}
}

// digest sums up all that a search depends on but prices and the rest of moved pods.
func (s *search) digest() string {
	var sum uint64
	for _, of := range s.Nodes {
		var pods uint64
		for _, pod := range of.Pods {
			if pod.Movable() {
				pods += s.shapeOf(pod).digest
			}
		}
		state := model.Reason("")
		if n := s.nodeOf[of]; n != nil && n.hold.Reason != model.RecentlyMoved {
			state = n.hold.Reason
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

// startWave tries the end state's first wave, and failing that each node alone.
func (s *search) startWave() {
	doomed, buys := s.endState()
	s.gather(doomed)
	later := slices.Concat(doomed, s.vacant)
	wanted := s.withinBudgets(s.withinRations(filter(doomed, func(n *node) bool { return s.ready[n] })), model.NodeUnderutilized)
	for nodes := withinHorizon(s.oneWave(wanted)); len(nodes) > 1; nodes = nodes[:len(nodes)*2/3] {
		if s.attempt(nodes, later, buys) {
			return
		}
	}
	for _, n := range doomed {
		if s.ready[n] && s.work < workLimit && s.attempt([]*node{n}, later, buys) {
			return
		}
	}
	s.trySingles(slices.Concat(filter(doomed, func(n *node) bool { return !s.ready[n] }), s.vacant))
}

// trySingles tries each ready node alone, and gives those that stay their numbers.
func (s *search) trySingles(later []*node) {
	ready := filter(s.movers, func(n *node) bool { return s.ready[n] })
	closed := setOf(later, s.unsettled)
	hopeful := filter(ready, func(n *node) bool {
		n.hold = s.hopeless([]*node{n}, closed, 0)
		return n.hold.Reason == ""
	})
	// A search that cannot try them all starts elsewhere the next time.
	const alwaysTried = 10
	if rest := hopeful[min(alwaysTried, len(hopeful)):]; len(rest)*whatIfWork > workLimit/4 {
		turn := int(digestOf(s.Now.Truncate(resumeAfter).UTC().String()) % uint64(len(rest)))
		copy(rest, slices.Concat(rest[turn:], rest[:turn]))
	}
	for _, n := range hopeful {
		if s.work >= workLimit {
			s.wakeAt(s.Now.Add(resumeAfter))
			return
		}
		if s.attempt([]*node{n}, later, true) {
			return
		}
	}
}

// attempt starts the wave of the nodes if it pays and holds without the later nodes.
// A step towards an end state that buys nothing may not buy either. Under a hard
// spread over nodes it would, since nodes that are closed or draining still count.
func (s *search) attempt(nodes, later []*node, mayBuy bool) bool {
	m := s.best(nodes, setOf(later, s.unsettled), 0)
	if m.obstacle.Reason == "" {
		// Only the later nodes are steered clear of: the scheduler will use the unsettled.
		s.rehearse(m, s.closing(setOf(later)))
		s.judge(m)
	}
	if !mayBuy && len(m.launches) > 0 {
		return false
	}
	if s.swapOnly(nodes[0]) && (m.saving <= epsilon || len(m.launches) != 1) {
		m.obstacle = tooFull(nodes[0])
	}
	if m.obstacle.Reason == "" {
		s.start(model.NodeUnderutilized, m, later)
		s.spend(nodes)
		return true
	}
	if len(nodes) == 1 {
		nodes[0].hold = m.obstacle
	}
	return false
}

// best returns the better way to move the nodes' pods: into the room on other
// nodes as far as it goes, or, to keep zones even, onto new nodes alone.
// Little effort goes into a move that cannot gain more than toBeat.
func (s *search) best(nodes []*node, closed map[*node]bool, toBeat float64) *move {
	limit := max(epsilon, priceOf(nodes)-s.barFor(nodes).amount-toBeat)
	var filling *move
	if !s.swapOnly(nodes[0]) {
		filling = s.try(nodes, s.closing(closed), limit)
		if s.judge(filling); filling.unevenness <= 0 || filling.obstacle.Reason == model.SavingTooSmall {
			return filling
		}
	}
	swap := s.try(nodes, everyNode, limit)
	s.judge(swap)
	if filling == nil || swap.obstacle.Reason == "" && (filling.obstacle.Reason != "" || swap.gain() > filling.gain()) {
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

// hopeless returns why a move cannot gain more than toBeat, if a rough price shows as much.
func (s *search) hopeless(nodes []*node, closed map[*node]bool, toBeat float64) model.Cause {
	m := removing(nodes)
	m.pods = podsOf(nodes)
	overflow, full := m.pods, s.swapOnly(nodes[0])
	if !full {
		leaving := setOf(nodes)
		overflow = s.appraiser().Overflow(m.pods, func(of *model.Node) bool {
			n := s.nodeOf[of]
			return leaving[n] || closed[n] || s.unavailable(of)
		})
	}
	m.saving -= s.appraiser().LowerBound(overflow)
	switch b := s.barFor(nodes); {
	case m.saving+epsilon >= b.amount+toBeat:
		return model.Cause{}
	case full:
		return tooFull(nodes[0])
	default:
		return tooSmall(m, b)
	}
}
