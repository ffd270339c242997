package disruption

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A pool that is far too large is not rationed: it is swept, one operation after another, until
// no more saves enough.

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
		if price += n.Price; n.candidate {
			waste += p.waste(n)
		}
	}
	return waste >= glut*price
}

// gather holds a sweep back while nodes of its end state have yet to turn quiet.
// The nodes that a scale-down did not touch are the fullest, and would go first.
func (s *search) gather(targets []*node) {
	awaited := filter(targets, func(n *node) bool { return n.keepCause.Reason == model.NotQuiet })
	pools := slices.DeleteFunc(slices.Clone(s.pools), func(pl *pool) bool {
		return !slices.ContainsFunc(awaited, func(n *node) bool { return n.pool == pl }) || !s.sweeping(pl)
	})
	if len(pools) == 0 {
		s.history.Gathering = time.Time{}
		return
	}
	if s.history.Gathering = cmp.Or(s.history.Gathering, s.Now); s.reached(s.history.Gathering.Add(longestGathering)) {
		return
	}
	for _, pl := range pools {
		pl.gathering = true
	}
	maps.DeleteFunc(s.ready, func(n *node, _ bool) bool { return n.pool.gathering })
}

// endSweeps ends the sweeps of pools that could have started an operation and found none.
func (p *pass) endSweeps() {
	p.history.Sweeps = slices.DeleteFunc(p.history.Sweeps, func(name string) bool {
		return !slices.ContainsFunc(p.pools, func(pl *pool) bool {
			return pl.Name == name && (pl.gathering || p.poolBlocker(pl, model.NodeUnderutilized).Reason != "" || pl.disrupted > 0 || pl.allowance(model.NodeUnderutilized) == 0)
		})
	})
}
