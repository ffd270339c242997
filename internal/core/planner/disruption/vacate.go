package disruption

import (
	"maps"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/drain"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
)

const (
	// successorWait bounds the wait for evicted pods' successors to turn ready.
	successorWait = 5 * time.Minute
	// controllerLag is how long a workload's controller may take to make a successor.
	controllerLag = 10 * time.Second
	// paceDivisor makes a quarter the most of a workload that is evicted at once.
	paceDivisor = 4
	// A batch holds at most half of the pods that are left, or else smallBatch.
	// The last pods are the likeliest to find no room, and then go on fresh facts.
	smallBatch, largestBatch = 4, 500
)

// vacate checks the rest of a move on the cluster as it is now, and evicts the
// next pods. Nodes that are done are deleted.
func (p *pass) vacate(w *wave) {
	pods := podsOf(w.nodes)
	left := slices.DeleteFunc(slices.Clone(pods), func(pod *model.Pod) bool { return !p.evictable(pod) })
	if len(left) < w.Left {
		w.Since = p.Now.Add(-settle)
	}
	w.Left = len(left)
	if len(pods) == 0 || len(left) == 0 && w.begun() {
		p.remove(w, w.nodes)
		return
	}
	emptied := filter(w.nodes, func(n *node) bool { return len(n.movable) == 0 })
	if p.successorsPending(w) {
		// Under a hard spread, an emptied node can be what keeps them pending.
		if p.successorsUnbound(w) {
			p.remove(w, emptied)
		}
		return
	}
	p.avoidVacant(w)
	request, rehearsal := p.rehearseRest(w, pods)
	if !p.holds(w, rehearsal) {
		return
	}
	if w.Stage != model.StageEvicting {
		w.Stage, w.Since = model.StageEvicting, p.Now.Add(-settle)
	}
	if slices.ContainsFunc(p.named(w.Later), func(n *node) bool { return n.staying() && !n.SoftTainted }) ||
		slices.ContainsFunc(w.nodes, func(n *node) bool { return n.tolerated && !n.SoftTainted }) {
		p.wakeAt(p.Now.Add(settle))
		return
	}
	if !slices.ContainsFunc(left, func(pod *model.Pod) bool { return !p.leftToDeadline(w, pod) }) {
		p.remove(w, w.nodes)
		return
	}
	p.remove(w, emptied)
	p.leaveToDrain(w)
	p.evict(w, p.nextBatch(w, request, rehearsal))
}

// rehearseRest picks the order of the remaining evictions. A move that buys in
// stages was planned with its replacements' pods first, and any other in the usual order.
func (p *pass) rehearseRest(w *wave, pods []*model.Pod) (scheduling.Request, scheduling.Simulation) {
	request := p.requestFor(w, plannedFirst(pods, w.replacements))
	rehearsal := p.world().SimulateScheduling(request)
	if !fits(rehearsal) && !slices.Equal(request.Pods, pods) {
		usual := p.requestFor(w, pods)
		if other := p.world().SimulateScheduling(usual); fits(other) {
			return usual, other
		}
	}
	return request, rehearsal
}

// fits reports whether all pods find room without another node.
func fits(rehearsal scheduling.Simulation) bool {
	return rehearsal.Complete() && len(rehearsal.Launches()) == 0
}

// avoidVacant keeps a consolidation's pods off the nodes that have turned empty
// since it was planned. The scheduler likes them best, and they would then stay.
func (p *pass) avoidVacant(w *wave) {
	_, most := p.vacancies()
	most += len(p.operation(w.ID).Later)
	for _, n := range p.nodes {
		if w.Reason == model.NodeUnderutilized && len(w.Later) < most && n.pool != nil && n.staying() && n.empty() && p.keepsEmpty(n).Reason == "" {
			w.Later = including(w.Later, n.Claim)
		}
	}
}

func (p *pass) requestFor(w *wave, pods []*model.Pod) scheduling.Request {
	return scheduling.Request{Pods: pods, Leaving: modelsOf(w.nodes), SkipNode: p.closedTo(w), WhatIf: true, Quick: true}
}

// closedTo returns a test for the nodes that take none of a wave's pods.
func (p *pass) closedTo(w *wave) func(*model.Node) bool {
	later := setOf(p.named(w.Later))
	return func(of *model.Node) bool {
		n := p.nodeOf[of]
		if n != nil && n.Operation == w.ID {
			return n.awaited > 0 || !slices.Contains(w.replacements, n)
		}
		return later[n] || p.unavailable(of)
	}
}

// holds reports whether the move can be finished, still pays, and has pods with
// room to go to. If all that is left needs more nodes, it launches them.
func (p *pass) holds(w *wave, rehearsal scheduling.Simulation) bool {
	launches := rehearsal.Launches()
	cause := w.shortfall(rehearsal.Price(), w.Left)
	switch {
	case fits(rehearsal) && (w.begun() || cause.Reason == ""):
		return true
	case !fits(rehearsal) && !p.reached(w.Since.Add(controllerLag)) && slices.ContainsFunc(p.nodes, func(n *node) bool { return n.awaited > 0 }):
		// Room that is reserved for pending pods may be free again in a moment.
		return false
	case !rehearsal.Complete() && p.yields(w):
		return false
	case !rehearsal.Complete():
		cause = noRoom(rehearsal.Placement)
	case w.Reason == model.NodeUnderutilized && cause.Reason == "":
		cause = p.barredPurchase(w.nodes, launches)
	}
	if cause.Reason != "" {
		cause.Pool, cause.Figures.Use = w.nodes[0].Pool, w.nodes[0].use
		if cause.Reason == model.NoRoom {
			p.salvage(w, p.world(), cause)
		} else {
			p.fail(w, cause)
		}
		return false
	}
	if slices.ContainsFunc(rehearsal.Bound, func(pod *model.Pod) bool { return p.evictable(pod) && !p.leftToDeadline(w, pod) }) {
		return true
	}
	p.launch(&w.Operation, firstStage(launches))
	p.enter(w, model.StageWaiting)
	return false
}

// yields reports whether a wave that lacks room should wait for another to end.
// That one's pods may have taken its room, and left some on their own replacements.
func (p *pass) yields(w *wave) bool {
	return slices.ContainsFunc(p.history.Operations, func(other model.Operation) bool {
		return other.Launched > 0 && other.Evicted > 0 && (!w.begun() || other.ID < w.ID) && !p.stuck(&other)
	})
}

// leftToDeadline reports whether a pod will not leave by choice, on a node that
// goes all the same. The drain then waits for it until the claim's grace ends.
func (p *pass) leftToDeadline(w *wave, pod *model.Pod) bool {
	refused := p.refusal(pod).Reason != "" || w.returned(pod) && len(p.pdbsOf(pod)) > 0
	stubborn := pod.Protected(p.Now) || refused && !p.recovering(p.shapeOf(pod).workload)
	return stubborn && outlastsProtection(w.nodeOf(pod), w.Reason)
}

func (w *wave) nodeOf(pod *model.Pod) *node {
	return w.nodes[slices.IndexFunc(w.nodes, func(n *node) bool { return slices.Contains(n.Pods, pod) })]
}

// nextBatch returns the pods to evict now. Pods pass those whose workload must
// wait only if the move is no dearer in that order.
func (p *pass) nextBatch(w *wave, request scheduling.Request, rehearsal scheduling.Simulation) []*model.Pod {
	size := min(largestBatch, max(smallBatch, w.Left/2))
	if rehearsal.Last {
		size = len(rehearsal.Bound)
	}
	pace := p.newPacer()
	var gone, batch, rest []*model.Pod
	inOrder, passed := 0, false
	for _, pod := range rehearsal.Bound {
		switch {
		case !pod.Deleted.IsZero():
			gone = append(gone, pod)
		case !p.evictable(pod) || p.leftToDeadline(w, pod) || w.returned(pod):
			rest = append(rest, pod)
		case len(batch) < size && (!pod.Spec.Critical || !passed) && pace.admits(pod):
			if batch = append(batch, pod); !passed {
				inOrder++
			}
		default:
			rest, passed = append(rest, pod), true
		}
	}
	if inOrder == len(batch) {
		return batch
	}
	first := slices.Concat(gone, batch)
	request.Pods = slices.Concat(first, rest, rehearsal.Order()[len(rehearsal.Bound):])
	eager := p.world().SimulateScheduling(request)
	if eager.Complete() && eager.Price() <= rehearsal.Price() && slices.Equal(eager.Bound[:min(len(first), len(eager.Bound))], first) {
		return batch
	}
	return batch[:inOrder]
}

func (p *pass) evict(w *wave, batch []*model.Pod) {
	for _, pod := range batch {
		p.plan.Evictions = append(p.plan.Evictions, model.Eviction{Pod: pod, Node: w.nodeOf(pod).Node, Move: p.takeDown(w, pod)})
	}
}

// takeDown counts a pod against the rest of the step, and returns the record of its move.
func (p *pass) takeDown(w *wave, pod *model.Pod) model.Relocation {
	for _, pdb := range p.pdbsOf(pod) {
		p.evictedByPDB[pdb]++
	}
	of := p.shapeOf(pod).workload
	of.evicting = true
	r := p.departure(pod)
	r.Operation, r.Evicted, r.Ready = w.ID, p.Now, of.ready
	if w.Reason == model.NodeUnderutilized {
		r.Demand = p.demand
	}
	p.wakeAt(p.Now.Add(settle))
	return r
}

// A pacer counts one batch against PDBs, and against the pace of workloads that have none.
type pacer struct {
	*pass
	byPDB      map[*model.PDB]int
	byWorkload map[*workload]int
}

func (p *pass) newPacer() pacer {
	return pacer{pass: p, byPDB: maps.Clone(p.evictedByPDB), byWorkload: map[*workload]int{}}
}

func (p pacer) clone() pacer {
	return pacer{pass: p.pass, byPDB: maps.Clone(p.byPDB), byWorkload: maps.Clone(p.byWorkload)}
}

func (p pacer) admits(pod *model.Pod) bool {
	if pod.Protected(p.Now) || p.refusal(pod).Reason != "" {
		return false
	}
	// A PDB counts a successor as healthy even on a node that is about to end.
	if s := p.shapeOf(pod); s.mayReturn && p.recovering(s.workload) {
		return false
	}
	if pdbs := p.pdbsOf(pod); len(pdbs) > 0 {
		if pdbs[0].EvictsUnhealthy && !pod.Ready {
			return true
		}
		p.byPDB[pdbs[0]]++
		return p.byPDB[pdbs[0]] <= pdbs[0].Allowed
	}
	w := p.shapeOf(pod).workload
	p.byWorkload[w]++
	return !p.recovering(w) && p.byWorkload[w] <= w.pace()
}

// pace returns how many pods of a workload without a PDB may leave at once.
func (w *workload) pace() int { return max(1, w.replicas/paceDivisor-(w.replicas-w.ready)) }

// recovering reports whether a workload has yet to make up for its last evictions.
func (p *pass) recovering(w *workload) bool {
	if w.evicting {
		return true
	}
	for _, i := range slices.Backward(w.relocations) {
		r := &p.history.Moves[i]
		if r.Evicted.IsZero() {
			continue
		}
		if !p.reached(r.Evicted.Add(settle)) {
			// The snapshot may not show them yet, and another wave may have the same workload.
			return true
		}
		// With no pod on its way, a workload that is still short has been scaled down,
		// unless a pod has ended with its node and is yet to be collected.
		expected := w.mayReturn || w.ready < w.replicas || w.ending > 0 || !p.reached(r.Evicted.Add(controllerLag))
		return w.ready < r.Ready && expected && !p.reached(r.Evicted.Add(successorWait))
	}
	return false
}

// successorsPending reports whether the last batch's successors may not all be bound yet.
func (p *pass) successorsPending(w *wave) bool {
	return slices.ContainsFunc(p.history.Moves, func(r model.Relocation) bool {
		return r.Operation == w.ID && (!p.reached(r.Evicted.Add(settle)) || p.workload(r.WorkloadID()).pending > 0 && !p.reached(r.Evicted.Add(successorWait)))
	})
}

// successorsUnbound reports whether the scheduler has had its chance at the last batch's successors, and left some pending.
func (p *pass) successorsUnbound(w *wave) bool {
	return slices.ContainsFunc(p.history.Moves, func(r model.Relocation) bool {
		return r.Operation == w.ID && p.reached(r.Evicted.Add(settle)) && p.workload(r.WorkloadID()).pending > 0
	})
}

// settling reports whether pods of a wave whose nodes are deleted are still on their way.
func (p *pass) settling(w *wave) bool {
	if !movesPods(w.Reason) {
		return false
	}
	return p.successorsPending(w) || slices.ContainsFunc(p.history.Moves, func(r model.Relocation) bool {
		return r.Operation == w.ID && p.recovering(p.workload(r.WorkloadID()))
	})
}

// podsOf returns the nodes' movable pods in the order of eviction.
func podsOf(nodes []*node) []*model.Pod {
	var pods []*model.Pod
	for _, n := range nodes {
		pods = append(pods, n.movable...)
	}
	if len(nodes) > 1 {
		drain.SortForEviction(pods)
	}
	return pods
}
