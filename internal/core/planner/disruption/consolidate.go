package disruption

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/consolidation"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/cost"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/move"
)

// leavingGrace is how long a node that is back in the target fleet keeps its marks and the money
// lost on it, in case it is left out again.
const leavingGrace = 5 * time.Minute

// longSearch is the work, with one for each pod, from which a search that finds nothing is worth a
// write of the history, so that the next waits for its interval.
const longSearch = move.WorkLimit / 10

// consolidate brings the target up to date, starts the next wave towards it if one is due, and
// records why each other node is kept.
func (p *pass) consolidate() {
	target := &p.history.Target
	target.Leaving = slices.DeleteFunc(slices.Clone(target.Leaving), p.lapsed)
	p.pauseSearches()
	var candidates, emptyNodes []*node
	for _, n := range p.nodes {
		switch {
		case n.pool == nil || !n.staying():
		case n.empty():
			if n.keep(p.emptyBlocker(n)); n.keepCause.Reason == "" {
				emptyNodes = append(emptyNodes, n)
				n.keep(cmp.Or(p.consolidateAfterBlocker(n), n.pool.budgetCause(model.NodeEmpty, n.pool.disrupted)))
			}
		default:
			if n.keep(p.consolidationBlocker(n)); n.keepCause.Reason == "" {
				n.keep(p.delay(n))
				if !n.pool.paused {
					candidates = append(candidates, n)
				}
			}
		}
	}
	nextWave := func(l model.LeavingNode) bool { return l.Begun && l.Rate > 0 && p.byClaim[l.Claim].selectable() }
	if len(candidates) == 0 {
		p.retarget(nil, false)
	} else if slices.ContainsFunc(target.Leaving, nextWave) || p.reachedOrRequeue(target.NextSearch) {
		p.search(candidates, emptyNodes)
	}
	for _, n := range p.nodes {
		if n.selectable() {
			n.keep(cmp.Or(p.poolBlocker(n.pool, model.NodeUnderutilized), model.Cause{Reason: model.WaitingTurn}))
		}
	}
}

// pauseSearches leaves out of the search the pools that could not act on it, or whose room is
// about to be taken. Their leaving nodes stay as they are.
func (p *pass) pauseSearches() {
	begun := map[*pool]bool{}
	for _, l := range p.history.Target.Leaving {
		pl := p.byClaim[l.Claim].pool
		begun[pl] = begun[pl] || l.Begun
	}
	// The next wave would not count on such a node, and might buy its like a second time.
	awaitsPods := func(n *node) bool { return n.assigned > 0 && n.IsOpenAndReady() }
	for _, pl := range p.pools {
		pl.paused = pl.frozen(model.NodeUnderutilized) || cmp.Or(pl.operationByReason[model.NodeUnderutilized], pl.busy) != "" ||
			begun[pl] && slices.ContainsFunc(pl.nodes, awaitsPods)
	}
}

// delay returns why a candidate cannot be removed yet, or the zero Cause.
func (p *pass) delay(n *node) model.Cause {
	if cause := cmp.Or(p.jobs.Fatal(n.jobPods...), p.consolidateAfterBlocker(n)); cause.Reason != "" {
		return cause
	}
	pl := n.pool
	pl.eligible[model.NodeUnderutilized]++
	if cause := p.poolBlocker(pl, model.NodeUnderutilized); cause.Reason != "" || p.available(pl, model.NodeUnderutilized) > 0 {
		return cause
	}
	return pl.budgetCause(model.NodeUnderutilized, pl.disrupted)
}

func (p *pass) search(nodes, emptyNodes []*node) {
	candidates := make([]*consolidation.Candidate, len(nodes))
	pods := 0
	for i, n := range nodes {
		pods += len(n.movable)
		candidates[i] = &consolidation.Candidate{Node: n.Node, Movable: n.movable, LastReady: p.lastReady(n), Use: n.use, Ready: n.keepCause.Reason == "", Failed: p.failing(n)}
	}
	p.moves.Work = 0
	// The empty nodes are about to go, which evicts nothing. A drifted node that waits for a surge
	// to be tried again would have its new pods evicted then.
	avoided := slices.Concat(emptyNodes, filter(p.nodes, func(n *node) bool { return n.staying() && n.replaceBlocker.Reason == model.SuccessorNotReady }))
	result := consolidation.Search(consolidation.Input{
		Planner: p.moves, Estimator: p.estimator(), Candidates: candidates, Leaving: p.history.Target.Leaving, LastPodEvent: p.lastPodEvent(),
		WorkLimit:   p.searchWork,
		Unavailable: p.skipping(setOf(avoided)),
		Moves:       p.movesOf,
		MovableOn:   func(n *model.Node) []*model.Pod { return p.cache.contents.Of(n).movable },
		WithinBudgets: func(nodes []*model.Node) []*model.Node {
			return modelsOf(p.limitToOneOperation(p.withinBudgets(p.withinRetries(p.nodesOf(nodes)), model.NodeUnderutilized)))
		},
	})
	for _, c := range candidates {
		p.nodeOf[c.Node].keep(c.Cause)
	}
	p.retarget(result.Leaving, len(result.Leaving) > 0 || p.moves.Work+pods >= longSearch)
	if target := &p.history.Target; !result.RequeueAt.IsZero() && result.RequeueAt.Before(target.NextSearch) {
		target.NextSearch = result.RequeueAt
	}
	p.requeueAt(result.RequeueAt)
	// A move may pay once a type can be launched again, or a pod's earlier move is forgotten.
	for _, c := range p.Memory.Cooldowns {
		p.requeueAt(c.Until)
	}
	for _, r := range p.history.Moves {
		p.requeueAt(r.To.Add(cost.MoveMemory))
	}
	if w := result.Wave; w != nil {
		op := model.Operation{Reason: model.NodeUnderutilized, Cost: w.Cost, LaterWaves: w.Later}
		for _, n := range p.nodesOf(w.Nodes) {
			for _, pod := range p.lastReady(n) {
				op.Downtime = append(op.Downtime, pod.Spec.Workload)
			}
		}
		p.start(op, w.Move, append(p.nodesOf(w.Avoid), avoided...))
	}
}

func (p *pass) lastPodEvent() (last time.Time) {
	for _, n := range p.nodes {
		last = model.Latest(last, n.QuietSince)
	}
	return last
}

// retarget stores a search's leaving nodes, unless they are much the same as before. With
// delayNextSearch it stores them even so while pods come and go.
func (p *pass) retarget(leaving []model.LeavingNode, delayNextSearch bool) {
	target, found := &p.history.Target, map[string]model.LeavingNode{}
	for _, l := range leaving {
		found[l.Claim] = l
	}
	unchanged := 0
	for _, old := range target.Leaving {
		now, kept := found[old.Claim]
		switch {
		case kept:
		case old.Rate == 0 || p.byClaim[old.Claim].pool.paused:
			now, leaving = old, append(leaving, old)
		default:
			leaving = append(leaving, model.LeavingNode{Claim: old.Claim, Lost: old.LostBy(p.Now), At: p.Now, Since: old.Since, Begun: old.Begun, Closed: old.Closed})
		}
		if now.Begun == old.Begun && now.Closed == old.Closed && math.Abs(now.Rate-old.Rate) <= old.Rate/10 {
			unchanged++
		}
	}
	busy := p.lastPodEvent().After(target.NextSearch.Add(-consolidation.Interval))
	if unchanged < len(leaving) || busy && delayNextSearch {
		*target = model.Target{Leaving: leaving[:min(len(leaving), mostNamed)], NextSearch: p.Now.Add(consolidation.Interval)}
	}
}

// lapsed reports whether a node that was leaving is gone, or has been back in the target for a while.
// A closed node that has emptied stays closed until it is removed.
func (p *pass) lapsed(l model.LeavingNode) bool {
	n := p.byClaim[l.Claim]
	return n == nil || n.pool == nil || !n.staying() || l.Rate == 0 && (!l.Closed || !n.empty()) && p.reachedOrRequeue(l.At.Add(leavingGrace))
}
