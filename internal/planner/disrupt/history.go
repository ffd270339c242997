package disrupt

import (
	"fmt"
	"hash/fnv"
	"reflect"
	"slices"
	"strconv"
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

	// A pool's first setback pauses it for firstPause, and each further one for twice as long.
	firstPause, longestPause = 30 * time.Second, 30 * time.Minute
	// forgetAfter is how long after its pause a setback is remembered.
	forgetAfter = time.Hour
)

// loadHistory copies the history, less what has lapsed.
func (p *pass) loadHistory() {
	h := p.Memory.Disruption
	h.Operations = slices.Clone(h.Operations)
	h.Moves = slices.DeleteFunc(slices.Clone(h.Moves), func(r model.Relocation) bool { return !p.Now.Before(r.To.Add(rest)) && r.Demand != p.demand })
	h.Setbacks = slices.DeleteFunc(slices.Clone(h.Setbacks), func(s model.Setback) bool { return !p.Now.Before(s.Until.Add(forgetAfter)) })
	h.Spent = slices.DeleteFunc(slices.Clone(h.Spent), func(s model.Spending) bool { return !p.Now.Before(s.At.Add(rationPeriod)) })
	h.Sweeps = slices.Clone(h.Sweeps)
	for i, r := range h.Moves {
		w := p.workload(r.Workload)
		w.relocations = append(w.relocations, i)
	}
	for _, n := range p.nodes {
		// Another controller has made nodes since, so this is a second take-over.
		if n.Origin.Inherited && !h.TakenOver.IsZero() && n.Created.After(h.TakenOver) {
			h.TakenOver = later(p.Now, n.Created)
		}
	}
	p.history = h
}

func (p *pass) saveHistory() {
	if h := compact(p.history); !reflect.DeepEqual(h, compact(p.Memory.Disruption)) {
		p.plan.Disruption.History = &h
	}
}

// compact makes empty lists nil.
func compact(h model.History) model.History {
	h.Operations = append([]model.Operation(nil), h.Operations...)
	h.Moves = append([]model.Relocation(nil), h.Moves...)
	h.Setbacks = append([]model.Setback(nil), h.Setbacks...)
	h.Spent = append([]model.Spending(nil), h.Spent...)
	h.Sweeps = append([]string(nil), h.Sweeps...)
	return h
}

// relocate notes that a pod is leaving its node. The result is valid until the next call.
func (p *pass) relocate(pod *model.Pod) *model.Relocation {
	end := p.Now.Add(successorWindow)
	if pod.Shape.Owner == model.OwnerStatefulSet {
		end = end.Add(pod.Grace)
	}
	w := p.shapeOf(pod).workload
	r := p.lastRelocation(w)
	switch {
	case r == nil || r.To.Before(p.Now):
		w.relocations = append(w.relocations, len(p.history.Moves))
		p.history.Moves = append(p.history.Moves, model.Relocation{Workload: pod.Shape.Workload, From: p.Now.Add(-clockSkew), To: end, MilliCPU: p.load})
	case end.Sub(r.To) > successorWindow/2: // the history is not rewritten at every step
		r.To = end
	}
	return p.lastRelocation(w)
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
		if r == nil {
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
		if !pod.Created.Before(r.From) && !pod.Created.After(r.To) && float64(p.load) >= slump*float64(r.MilliCPU) {
			return r
		}
	}
	return nil
}

// digestDemand sums up the movable pods, wherever they are, and what may be bought for them.
func (p *pass) digestDemand() string {
	sum := p.podDigests + digestOf(fmt.Sprint(p.Options))
	for _, pl := range p.pools {
		sum += digestOf(fmt.Sprint(pl.Name, pl.Weight, pl.Hash, pl.Requirements, pl.Limits, pl.Disruption, pl.Balance))
	}
	for _, c := range p.Memory.Cooldowns {
		if !p.reached(c.Until) {
			sum++
		}
	}
	return strconv.FormatUint(sum, 36)
}

func (p *pass) setback(pl *pool) *model.Setback {
	if i := slices.IndexFunc(p.history.Setbacks, func(s model.Setback) bool { return s.Pool == pl.Name }); i >= 0 {
		return &p.history.Setbacks[i]
	}
	return nil
}

// setBack pauses a pool whose operation has failed, and reports the stall.
func (p *pass) setBack(pl *pool, op *model.Operation, why model.Cause) {
	if p.setback(pl) == nil {
		p.history.Setbacks = append(p.history.Setbacks, model.Setback{Pool: pl.Name})
	}
	const enoughDoublings = 10
	s := p.setback(pl)
	s.Until = p.Now.Add(min(longestPause, firstPause<<min(s.Failures, enoughDoublings)))
	s.Failures, s.Why, s.Nodes = s.Failures+1, why.Message(), op.Nodes
	if s.Failures > 1 || why.Reason == model.ReplacementFailed {
		p.plan.Notices = append(p.plan.Notices, model.Notice{Kind: kindPool, Name: pl.Name, Warning: true, Cause: stalled(s)})
	}
}

func stalled(s *model.Setback) model.Cause {
	return model.Cause{Reason: model.ReplacementStalled, Pool: s.Pool, Have: int64(s.Failures), Detail: s.Why, Until: s.Until}
}

// failedLast reports whether the node was in its pool's last failed operation.
func (p *pass) failedLast(n *node) bool {
	s := p.setback(n.pool)
	return s != nil && slices.Contains(s.Nodes, n.Claim)
}

const kindPool = "NodePool"

// digestOf is stable across restarts.
func digestOf(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64()
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
