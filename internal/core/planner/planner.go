// Package planner decides which nodes to launch and which to remove.
//
// [Decide] is pure: it does no I/O, takes the time from the snapshot and leaves
// its input unchanged. The same objects, in any order, yield the same plan, so
// a saved snapshot reproduces a decision. Every policy of Dovetail's is here or
// in a package below; controllers only gather, recheck, act and record.
//
// A plan may be stale on arrival. Callers must recheck a removal before
// starting it, and must not drain a node until its replacement is ready.
package planner

import (
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// Decide makes the part of the decision that scope names.
func Decide(s *model.Snapshot, scope model.Scope) model.Plan {
	var plan model.Plan
	switch scope {
	case model.Relieve:
		plan = relieve(experienced(s))
	case model.Disrupt:
		plan = retire(withSpareSeated(withoutLocalPins(experienced(s))))
	default:
		plan = supply(s)
	}
	gateForDaemons(s, &plan)
	for _, p := range s.Pending {
		if !p.Unschedulable { // it is ignored if it stays untried
			wakeAt(&plan, s.Now, p.TriedBy())
		}
	}
	return plan
}

// fleetPrice returns the price of the nodes that are not on their way out.
func fleetPrice(nodes []*model.Node) float64 {
	var prices []float64
	for _, n := range nodes {
		if n.Deleted.IsZero() {
			prices = append(prices, n.Price)
		}
	}
	// The sum of floats depends on their order.
	slices.Sort(prices)
	total := 0.0
	for _, price := range prices {
		total += price
	}
	return total
}

// wakeAt brings the plan's wake-up forward to t, if that is still to come.
func wakeAt(plan *model.Plan, now, t time.Time) {
	if t.After(now) && (plan.RequeueAt.IsZero() || t.Before(plan.RequeueAt)) {
		plan.RequeueAt = t
	}
}
