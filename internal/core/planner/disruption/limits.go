package disruption

import (
	"cmp"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A replacement may be bought beyond its pool's limits, since the nodes that it
// replaces do not count. If they stay after all, the replacement must go.

// leftoverAge is how long after its launch a replacement may still be removed for the sake of
// the limits.
const leftoverAge = 30 * time.Minute

// restoreLimits removes the replacements that keep a pool above its limits. cancelled holds the
// replacements of the operations that this step has cancelled.
func (p *pass) restoreLimits(cancelled map[*node]bool) {
	for _, pl := range p.pools {
		if len(pl.Limits) == 0 || pl.Replicas != nil {
			continue
		}
		leftovers := filter(pl.nodes, func(n *node) bool { return n.staying() && (cancelled[n] || p.leftOver(n)) })
		// A pool that is above its limits even without them has had its limits lowered, and that
		// evicts nothing.
		if len(leftovers) == 0 || pl.exceedsLimits(setOf(leftovers)) {
			continue
		}
		slices.SortStableFunc(leftovers, func(a, b *node) int {
			// The cancelled replacements go first: the pool was within its limits before they
			// were launched.
			return cmp.Or(lastIf(!cancelled[a], !cancelled[b]), cmp.Compare(a.weight, b.weight))
		})
		mayEvict := !pl.frozen(model.NodeUnderutilized) && !pl.frozen(model.NodeDrifted)
		for _, n := range leftovers {
			if pl.exceedsLimits(nil) && (n.empty() || mayEvict) && cmp.Or(p.protection(n, model.NodeUnneeded), p.jobs.Fatal(n.movable...)).Reason == "" {
				p.forceRemoval(n, model.Removal{Cause: model.Cause{Reason: model.NodeUnneeded, Key: "limits"}})
			}
		}
	}
}

// frozen reports whether a budget allows no node for a reason.
func (pl *pool) frozen(reason model.Reason) bool {
	l, limited := pl.limits[reason]
	return limited && l.nodes <= 0
}

// leftOver reports whether a node replaces one that is still there, in an operation that has ended.
func (p *pass) leftOver(n *node) bool {
	if n.Operation == "" || p.operation(n.Operation) != nil || p.Now.After(n.Created.Add(leftoverAge)) {
		return false
	}
	first := p.byClaim[firstClaim(n.Operation)]
	return first != nil && !first.deleted
}

// exceedsLimits reports whether the nodes that stay, other than those in less, exceed the pool's
// limits.
func (pl *pool) exceedsLimits(less map[*node]bool) bool {
	return pl.exceededBy(filter(pl.nodes, func(n *node) bool { return n.staying() && !less[n] }))
}

// exceedsWithAll reports whether the pool would be above its limits if its operations were
// cancelled.
func (pl *pool) exceedsWithAll() bool {
	return pl.exceededBy(filter(pl.nodes, func(n *node) bool { return !n.deleted }))
}

func (pl *pool) exceededBy(counted []*node) bool {
	for name, left := range pl.Limits {
		for _, n := range counted {
			left -= n.Capacity.AgainstLimit(name)
		}
		if left < 0 {
			return true
		}
	}
	return false
}
