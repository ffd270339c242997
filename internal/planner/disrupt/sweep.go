package disrupt

import (
	"cmp"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/model"
)

// A pool that is far too large is not rationed: it is swept, wave after wave,
// until nothing more pays.

const (
	// glut is the share of a pool's price that must be waste for a sweep to begin.
	glut = 0.25
	// longestGathering bounds the wait for nodes that may never turn quiet.
	longestGathering = time.Minute
)

// sweeping reports whether a pool is free of its ration.
func (p *pass) sweeping(pl *pool) bool {
	if slices.Contains(p.history.Sweeps, pl.Name) {
		return true
	}
	var waste, price float64
	for _, n := range pl.nodes {
		if price += n.Price; n.mover {
			waste += p.waste(n)
		}
	}
	return waste >= glut*price
}

// gather reports whether a sweep's wave waits for more of the end state to turn
// quiet. The nodes that a scale-down did not touch are the fullest, and would go first.
func (s *search) gather(doomed []*node) bool {
	if !slices.ContainsFunc(doomed, func(n *node) bool { return n.pool.ration.free && n.hold.Reason == model.NotQuiet }) {
		return false
	}
	since := cmp.Or(s.Memory.Disruption.Gathering, s.Now)
	s.history.Gathering = since
	s.gathering = !s.reached(since.Add(longestGathering))
	return s.gathering
}

// endSweeps ends the sweeps of pools that could have started a wave and found none.
func (p *pass) endSweeps() {
	p.history.Sweeps = slices.DeleteFunc(p.history.Sweeps, func(name string) bool {
		return !slices.ContainsFunc(p.pools, func(pl *pool) bool {
			return pl.Name == name && (p.engaged(pl).Reason != "" || pl.disrupted > 0 || pl.allowance(model.NodeUnderutilized) == 0)
		})
	})
}
