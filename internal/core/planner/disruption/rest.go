package disruption

import (
	"cmp"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const (
	// rest is how long a pod that was moved is left alone. It ends early if the load falls to
	// slump times what it was, since one resting pod would then keep a nearly empty node.
	rest, slump = 30 * time.Minute, 0.75
	// successorWindow is how long after a pod has gone its successor may be
	// created, and clockSkew how much earlier it may seem to have been.
	successorWindow, clockSkew = 30 * time.Second, 2 * time.Second

	// A pod that is moved again within streakGap is on a streak, and each move of
	// a streak doubles the cost of the next. A load that never stops changing
	// would otherwise move a long-lived pod whenever its rest ends.
	streakGap     = 4 * time.Hour
	longestStreak = 10
)

// remembered copies the moves that still matter.
func (p *pass) remembered(moves []model.Relocation) []model.Relocation {
	return trimMoves(slices.DeleteFunc(slices.Clone(moves), func(r model.Relocation) bool {
		return !p.Now.Before(r.To.Add(streakGap)) && r.Demand != p.demand
	}), p.Now)
}

// trimMoves forgets the moves beyond mostMoves: first the oldest whose successors
// have come, and last those that set the pace of an operation.
func trimMoves(moves []model.Relocation, now time.Time) []model.Relocation {
	forget := func(expendable func(model.Relocation) bool) {
		excess := len(moves) - mostMoves
		moves = slices.DeleteFunc(moves, func(r model.Relocation) bool {
			if excess <= 0 || !expendable(r) {
				return false
			}
			excess--
			return true
		})
	}
	if len(moves) <= mostMoves {
		return moves
	}
	forget(func(r model.Relocation) bool { return now.After(r.To) })
	// The next step notes these departures again, so dropping the newest changes the history least.
	slices.Reverse(moves)
	forget(func(r model.Relocation) bool { return r.Operation == "" })
	slices.Reverse(moves)
	forget(func(model.Relocation) bool { return true })
	return moves
}

// departure describes a pod that leaves its node now.
func (p *pass) departure(pod *model.Pod) model.Relocation {
	r := model.Relocation{
		Workload: pod.Spec.Workload, Kind: pod.Spec.Owner,
		From: p.Now.Add(-clockSkew), To: p.Now.Add(successorWindow), MilliCPU: p.load, Earlier: p.streakOf(pod),
	}
	if pod.Spec.Owner == model.OwnerStatefulSet {
		r.To = r.To.Add(pod.Grace)
	}
	return r
}

// relocate adds a departure to the history.
func (p *pass) relocate(move model.Relocation) {
	if w := p.workload(move.WorkloadID()); !merge(p.lastRelocation(w), move, p.Now) {
		w.relocations = append(w.relocations, len(p.history.Moves))
		p.history.Moves = append(p.history.Moves, move)
	}
}

// merge folds a move into its workload's last, if there is one whose successors may still come.
func merge(last *model.Relocation, move model.Relocation, now time.Time) bool {
	if last == nil || last.To.Before(now) {
		return false
	}
	if move.To.Sub(last.To) > successorWindow/2 { // a smaller change is not worth saving the history for
		last.To = move.To
	}
	last.Earlier, last.Demand = min(last.Earlier, move.Earlier), cmp.Or(move.Demand, last.Demand)
	if move.Operation != "" {
		last.Operation, last.Evicted, last.Ready = move.Operation, move.Evicted, move.Ready
	}
	return true
}

// Record adds to the history the evictions that the API accepted.
func Record(h model.History, evictions []model.Eviction) model.History {
	h.Operations, h.Moves = slices.Clone(h.Operations), slices.Clone(h.Moves)
	last := map[model.WorkloadID]int{}
	for i, r := range h.Moves {
		last[r.WorkloadID()] = i
	}
	var now time.Time
	for _, e := range evictions {
		now = e.Move.Evicted
		if i := slices.IndexFunc(h.Operations, func(op model.Operation) bool { return op.ID == e.Move.Operation }); i >= 0 {
			h.Operations[i].Evicted++
		}
		id := e.Move.WorkloadID()
		if i, known := last[id]; id.Kind != model.OwnerNone && (!known || !merge(&h.Moves[i], e.Move, now)) {
			last[id], h.Moves = len(h.Moves), append(h.Moves, e.Move)
		}
	}
	h.Moves = trimMoves(h.Moves, now)
	return h
}

// streakOf returns how many times in a row a pod and its predecessors have been moved.
func (p *pass) streakOf(pod *model.Pod) int {
	if r := p.relocationOf(pod); r != nil {
		return min(longestStreak, r.Earlier+1)
	}
	return 0
}

// weariness returns what streaks add to the cost of evicting a node's pods.
func (p *pass) weariness(n *node) float64 {
	total := 0.0
	for _, pod := range n.movable {
		total += evictionCost(pod) * float64(int(1)<<p.streakOf(pod)-1)
	}
	return total
}

func (p *pass) lastRelocation(w *workload) *model.Relocation {
	if len(w.relocations) == 0 {
		return nil
	}
	return &p.history.Moves[w.relocations[len(w.relocations)-1]]
}

// restingPod returns the node's pod that was moved last, and when its rest ends. The time is
// zero if the rest lasts until a workload or pool changes.
func (p *pass) restingPod(n *node) (*model.Pod, time.Time) {
	var latest, steady *model.Pod
	until := p.Now
	for _, pod := range n.movable {
		r := p.relocationOf(pod)
		if r == nil || float64(p.load) < slump*float64(r.MilliCPU) {
			continue
		}
		if end := pod.Created.Add(rest); end.After(until) {
			latest, until = pod, end
		}
		if steady == nil && r.Demand == p.demand {
			steady = pod
		}
	}
	if latest == nil {
		return steady, time.Time{}
	}
	return latest, until
}

// relocationOf returns the move that the pod is a successor of, or nil.
func (p *pass) relocationOf(pod *model.Pod) *model.Relocation {
	for _, i := range slices.Backward(p.specOf(pod).workload.relocations) {
		r := &p.history.Moves[i]
		if !pod.Created.Before(r.From) && !pod.Created.After(r.To) {
			return r
		}
	}
	return nil
}
