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
	// A pool's first setback pauses it for firstPause, and each further one for twice as long.
	firstPause, longestPause = 30 * time.Second, 30 * time.Minute
	// forgetAfter is how long after its pause a setback is remembered.
	forgetAfter = time.Hour
)

// loadHistory copies the history, less what has lapsed.
func (p *pass) loadHistory() {
	h := p.Memory.Disruption
	h.Operations = slices.Clone(h.Operations)
	h.Moves = p.remembered(h.Moves)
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
	s.Failures, s.Why = s.Failures+1, why.Message()
	earlier := slices.DeleteFunc(slices.Clone(s.Nodes), func(claim string) bool { return p.byClaim[claim] == nil || slices.Contains(op.Nodes, claim) })
	s.Nodes = slices.Concat(earlier, op.Nodes)
	if s.Failures > 1 || why.Reason == model.ReplacementFailed {
		p.plan.Notices = append(p.plan.Notices, model.Notice{Kind: kindPool, Name: pl.Name, Warning: true, Cause: stalled(s)})
	}
}

// endSetbacks ends the pools' pauses. Nodes that have failed still go last.
func (p *pass) endSetbacks(pools []string) {
	for i, s := range p.history.Setbacks {
		if slices.Contains(pools, s.Pool) {
			p.history.Setbacks[i] = model.Setback{Pool: s.Pool, Until: p.Now, Nodes: s.Nodes}
		}
	}
}

func stalled(s *model.Setback) model.Cause {
	return model.Cause{Reason: model.ReplacementStalled, Pool: s.Pool, Have: int64(s.Failures), Detail: s.Why, Until: s.Until}
}

// lastFailure is higher the later an operation failed on the node, and zero if none has.
func (p *pass) lastFailure(n *node) int {
	if s := p.setback(n.pool); s != nil {
		return slices.Index(s.Nodes, n.Claim) + 1
	}
	return 0
}

// failing reports whether an operation has failed on the node, and none in its pool has worked since.
func (p *pass) failing(n *node) bool { return p.lastFailure(n) > 0 && p.setback(n.pool).Failures > 0 }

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
