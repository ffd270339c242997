package disruption

import (
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// Under a load that comes and goes, some consolidation always saves money, and the next scale-up
// undoes it. So consolidation has a ration of evictions, which it spends on the best operations
// first.

const (
	// A pool may move a rationDivisor-th of its pods, or else leastRation, within rationPeriod.
	rationDivisor, leastRation = 10, 50
	rationPeriod               = 10 * time.Minute
	// A node is a bargain, which no ration holds back, if it wastes that many
	// times what its pool's average pod is worth for each pod that it runs.
	bargain = 2
)

// openRation works out how many more pods a pool may move.
func (p *pass) openRation(pl *pool) {
	pods := 0
	for _, n := range pl.nodes {
		pods += len(n.movable)
	}
	r := ration{size: max(leastRation, pods/rationDivisor), free: p.sweeping(pl)}
	for _, s := range p.history.Spent {
		if s.Pool == pl.Name {
			if r.spent += s.Pods; r.renewed.IsZero() {
				r.renewed = s.At.Add(rationPeriod)
			}
		}
	}
	pl.ration = r
}

// A ration is a pool's allowance of evictions.
type ration struct {
	size, spent int
	// renewed is when some of what was spent comes back.
	renewed time.Time
	free    bool
}

// affords reports whether one more node may go, with that many pods taken
// already. A node with more pods than a whole ration can still go alone.
func (p *pass) affords(n *node, taken int) bool {
	r := &n.pool.ration
	return r.free || r.spent+taken == 0 || r.spent+taken+len(n.movable) <= r.size || p.waste(n) >= bargain*n.upheaval*p.averagePod(n.pool)
}

func (r ration) cause(n *node) model.Cause {
	return model.Cause{Reason: model.Rationed, Need: int64(len(n.movable)), Have: int64(r.spent), Limit: int64(r.size), Until: r.renewed}
}

// withinRations returns those of the nodes that their pools' rations allow, the first ones first.
func (p *pass) withinRations(nodes []*node) []*node {
	taken := map[*pool]int{}
	return filter(nodes, func(n *node) bool {
		allowed := p.affords(n, taken[n.pool])
		if allowed {
			taken[n.pool] += len(n.movable)
		}
		return allowed
	})
}

// spend charges an operation's pods to the rations of their pools.
func (p *pass) spend(nodes []*node) {
	for _, pl := range p.pools {
		pods := len(podsOf(filter(nodes, func(n *node) bool { return n.pool == pl })))
		if pods == 0 {
			continue
		}
		p.history.Spent = append(p.history.Spent, model.Spending{Pool: pl.Name, At: p.Now, Pods: pods})
		if pl.ration.free && !slices.Contains(p.history.Sweeps, pl.Name) {
			p.history.Sweeps = append(p.history.Sweeps, pl.Name)
		}
	}
}
