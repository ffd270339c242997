package disruption

import (
	"cmp"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A replacement may be bought beyond its pool's limits, since the nodes that it
// replaces do not count. If they stay after all, the replacement must go.

// leftoverAge is how long after its launch a replacement is still taken back.
const leftoverAge = 30 * time.Minute

// restoreLimits removes the replacements that keep a pool above its limits.
// calledOff holds those of the operations that this step has called off.
func (p *pass) restoreLimits(cancelled map[*node]bool) {
	for _, pl := range p.pools {
		if len(pl.Limits) == 0 || pl.Replicas != nil {
			continue
		}
		leftovers := filter(pl.nodes, func(n *node) bool { return n.staying() && (cancelled[n] || p.leftOver(n)) })
		// If the pool would be above them anyway, its limits were lowered, which evicts nothing.
		if len(leftovers) == 0 || pl.exceedsLimits(setOf(leftovers)) {
			continue
		}
		slices.SortStableFunc(leftovers, func(a, b *node) int {
			// Before these were launched the pool was within its limits, so no other need go.
			return cmp.Or(lastIf(!cancelled[a], !cancelled[b]), cmp.Compare(a.upheaval, b.upheaval))
		})
		mayEvict := !pl.frozen(model.NodeUnderutilized) && !pl.frozen(model.NodeDrifted)
		for _, n := range leftovers {
			if pl.exceedsLimits(nil) && (n.empty() || mayEvict) && p.protection(n, model.NodeUnneeded).Reason == "" {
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

// exceedsLimits counts the nodes that stay, less some.
func (pl *pool) exceedsLimits(less map[*node]bool) bool {
	return pl.exceededBy(filter(pl.nodes, func(n *node) bool { return n.staying() && !less[n] }))
}

// exceedsWithAll reports whether the pool would be above its limits if its waves were called off.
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
