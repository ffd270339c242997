package disrupt

import (
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/model"
)

const (
	// rest is how long a pod that was moved is left alone. It ends early if the
	// load falls to slump times what it was: one such pod would hold a whole node.
	rest, slump = 30 * time.Minute, 0.75
	// successorWindow is how long after a pod has gone its successor may be
	// created, and clockSkew how much earlier it may seem to have been.
	successorWindow, clockSkew = 30 * time.Second, 2 * time.Second

	// A pod that is moved again within streakGap is on a streak, and each move of
	// a streak doubles the cost of the next. A load that never stops changing
	// would otherwise move a long-lived pod whenever its rest ends.
	streakGap     = 4 * time.Hour
	longestStreak = 10

	// mostMoves keeps the history well within the size of a ConfigMap.
	mostMoves = 2500
)

// remembered copies the moves that still matter. Of too many, the oldest are
// forgotten, unless successors may still come.
func (p *pass) remembered(moves []model.Relocation) []model.Relocation {
	moves = slices.DeleteFunc(slices.Clone(moves), func(r model.Relocation) bool {
		return !p.Now.Before(r.To.Add(streakGap)) && r.Demand != p.demand
	})
	excess := len(moves) - mostMoves
	return slices.DeleteFunc(moves, func(r model.Relocation) bool {
		forget := excess > 0 && p.Now.After(r.To)
		if forget {
			excess--
		}
		return forget
	})
}

// relocate notes that a pod is leaving its node. The result is valid until the next call.
func (p *pass) relocate(pod *model.Pod) *model.Relocation {
	end := p.Now.Add(successorWindow)
	if pod.Shape.Owner == model.OwnerStatefulSet {
		end = end.Add(pod.Grace)
	}
	w := p.shapeOf(pod).workload
	r, streak := p.lastRelocation(w), p.streakOf(pod)
	switch {
	case r == nil || r.To.Before(p.Now):
		w.relocations = append(w.relocations, len(p.history.Moves))
		p.history.Moves = append(p.history.Moves, model.Relocation{
			Workload: pod.Shape.Workload, From: p.Now.Add(-clockSkew), To: end, MilliCPU: p.load, Earlier: streak,
		})
	case end.Sub(r.To) > successorWindow/2: // the history is not rewritten at every step
		r.To = end
	}
	r = p.lastRelocation(w)
	r.Earlier = min(r.Earlier, streak)
	return r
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

// restingPod returns the node's pod that was moved last, and when its rest ends.
// That is zero for a rest that lasts for as long as the demand stays the same.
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
	for _, i := range slices.Backward(p.shapeOf(pod).workload.relocations) {
		r := &p.history.Moves[i]
		if !pod.Created.Before(r.From) && !pod.Created.After(r.To) {
			return r
		}
	}
	return nil
}
