// Package steering lets a cluster's own scale-downs and roll-outs empty the nodes that should
// go. The soft taint keeps new pods off those nodes, and a low deletion cost has ReplicaSets
// delete their pods first.
//
// Both are hints that must do no harm, so fewer nodes and pods may be marked than are leaving.
// The marks follow from the snapshot and the leaving nodes alone, so a mark that a crash left
// behind is removed like any other that no longer applies.
package steering

import (
	"maps"
	"math"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// Nodes returns those of the leaving nodes that may get the soft taint. open picks the nodes that
// take pods, the leaving ones included.
//
// The taint outweighs the scheduler's soft spread. So of the nodes that have room for a pool's
// median pod, two stay without it, and one in each zone.
func (x *Index) Nodes(leaving []*model.Node, open func(*model.Node) bool) []*model.Node {
	type zone struct{ pool, name string }
	x.readPods()
	inPool, inZone, takesPods := map[string]int{}, map[zone]int{}, map[*model.Node]bool{}
	for _, n := range leaving {
		takesPods[n] = false
	}
	for pool, nodes := range x.withRoom(leaving, open) {
		inPool[pool] = len(nodes)
		for _, on := range nodes {
			inZone[zone{pool, on.zone}]++
			if _, isLeaving := takesPods[on.Node]; isLeaving {
				takesPods[on.Node] = true
			}
		}
	}
	var steered []*model.Node
	// The nodes that have the taint come first, so that it does not wander.
	for _, tainted := range []bool{true, false} {
		for _, n := range leaving {
			switch at := (zone{n.Pool, n.Zone()}); {
			case n.SoftTainted != tainted:
			case !takesPods[n]:
				steered = append(steered, n)
			case inPool[n.Pool] > 2 && inZone[at] > 1:
				inPool[n.Pool]--
				inZone[at]--
				steered = append(steered, n)
			}
		}
	}
	return steered
}

// withRoom returns, for each pool of a leaving node, the open nodes that have the CPU and the
// memory that the median pod on such nodes requests.
func (x *Index) withRoom(leaving []*model.Node, open func(*model.Node) bool) map[string][]*summary {
	requests, nodes := map[string]*histograms{}, map[string][]*summary{}
	for _, n := range leaving {
		if all := x.requests[n.Pool]; requests[n.Pool] == nil {
			requests[n.Pool] = &histograms{maps.Clone(all[0]), maps.Clone(all[1])}
		}
	}
	for _, n := range x.nodes {
		switch h := requests[n.Pool]; {
		case h == nil:
		case open(n):
			nodes[n.Pool] = append(nodes[n.Pool], x.summaries.Of(n))
		default:
			h.count(n, -1)
		}
	}
	for pool, h := range requests {
		cpu, memory := median(h[0]), median(h[1])
		nodes[pool] = slices.DeleteFunc(nodes[pool], func(on *summary) bool { return on.free[0] < cpu || on.free[1] < memory })
	}
	return nodes
}

// median returns the upper median of some counted amounts. Any node has room for that of none.
func median(counts map[int64]int) int64 {
	total := 0
	for _, count := range counts {
		total += count
	}
	below := total / 2
	for _, amount := range slices.Sorted(maps.Keys(counts)) {
		if below -= counts[amount]; below < 0 {
			return amount
		}
	}
	return math.MinInt64
}
