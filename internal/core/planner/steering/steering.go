// Package steering lets a cluster's own scale-downs and roll-outs empty the nodes that should
// go. The soft taint keeps new pods off those nodes, and a low deletion cost has ReplicaSets
// delete their pods first.
//
// Both are hints that must do no harm, so fewer nodes and pods may be marked than are leaving.
// The marks follow from the snapshot and the leaving nodes alone, so a mark that a crash left
// behind is removed like any other that no longer applies.
package steering

import (
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// Nodes returns those of the leaving nodes that may get the soft taint. The taint outweighs the
// scheduler's soft spread, so a pool keeps at least two nodes without it, and one in each zone.
// open holds the nodes that take pods, the leaving ones included.
func Nodes(leaving, open []*model.Node) []*model.Node {
	type zone struct{ pool, name string }
	inPool, inZone := map[string]int{}, map[zone]int{}
	for _, n := range open {
		inPool[n.Pool]++
		inZone[zone{n.Pool, n.Zone()}]++
	}
	var steered []*model.Node
	// The nodes that have the taint come first, so that it does not wander.
	for _, tainted := range []bool{true, false} {
		for _, n := range leaving {
			if at := (zone{n.Pool, n.Zone()}); n.SoftTainted == tainted && inPool[n.Pool] > 2 && inZone[at] > 1 {
				inPool[n.Pool]--
				inZone[at]--
				steered = append(steered, n)
			}
		}
	}
	return slices.Clip(steered)
}
