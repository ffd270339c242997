// Package report turns the planner's decisions into what people and programs
// read. Each view is a plain value whose JSON is a stable interface, and whose
// WriteText method shows the same facts as tables.
//
// It decides nothing: every reason is the planner's own, and a what-if is put
// to the planner as a changed snapshot.
package report

import (
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/disruption"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture"
)

// A Decision is what the planner makes of a capture.
type Decision struct {
	Capture   *capture.Capture
	Snapshot  *model.Snapshot
	Provision model.ProvisionPlan
	Disrupt   model.DisruptionPlan
	// Took is the time spent in the planner.
	Took time.Duration
	// planned is Snapshot with the nodes that go at once shown as deleted.
	planned *model.Snapshot
}

// Decide asks the planner for both parts of its decision.
func Decide(c *capture.Capture) *Decision {
	d := &Decision{Capture: c, Snapshot: c.Snapshot()}
	start := time.Now()
	d.decide(d.Snapshot)
	if deleted := slices.Concat(d.Provision.Removals, d.Disrupt.Removals); len(deleted) > 0 {
		d.decideAfter(deleted)
	}
	d.Took = time.Since(start)
	return d
}

func (d *Decision) decide(s *model.Snapshot) {
	d.planned, d.Provision = s, planner.Provision(s)
	// Without a node of a pool there is nothing to disrupt, and no call to plan
	// for the pending pods again; budgets are still looked at.
	disrupted := *s
	if !d.hasPoolNodes() {
		disrupted.Pending = nil
	}
	d.Disrupt = planner.Disrupt(&disrupted)
}

// decideAfter takes the controller's next step too, in which the pods of nodes
// that were deleted outright, such as expired ones, get their room.
func (d *Decision) decideAfter(deleted []model.Removal) {
	next, at := *d.Snapshot, map[string]int{}
	next.Nodes = slices.Clone(next.Nodes)
	for i, n := range next.Nodes {
		at[n.ID()] = i
	}
	var going []model.Removal
	var held []model.KeptNode
	for _, r := range deleted {
		n := *r.Node
		n.Deleted, n.Deadline = next.Now, r.Deadline
		n.BoundDrain()
		next.Nodes[at[n.ID()]] = &n
		if anchor := disruption.DrainBlocker(&next, &n); anchor.Reason != "" {
			anchor.Pool, anchor.Figures.Use = n.Pool, r.Cause.Figures.Use
			held = append(held, model.KeptNode{Node: r.Node, Cause: anchor})
		} else {
			going = append(going, r)
		}
	}
	d.decide(&next)
	d.Provision.Removals = append(going, d.Provision.Removals...)
	d.Disrupt.Kept = append(held, d.Disrupt.Kept...)
}

func (d *Decision) hasPoolNodes() bool {
	return slices.ContainsFunc(d.Snapshot.Nodes, func(n *model.Node) bool { return n.Claim != "" })
}

// Launches returns the nodes bought for pending pods, then the replacements.
func (d *Decision) Launches() []model.Launch {
	return slices.Concat(d.Provision.Launches, d.Disrupt.Outlook.Launches)
}

// Removals returns each node that goes, now or in a later wave, once.
func (d *Decision) Removals() []model.Removal {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Concat(d.Provision.Removals, d.Disrupt.Removals, d.Disrupt.Outlook.Removals), func(r model.Removal) bool {
		again := seen[r.Node.ID()]
		seen[r.Node.ID()] = true
		return again
	})
}

// Staying returns the nodes that the plan keeps.
func (d *Decision) Staying() []*model.Node {
	going := map[string]bool{}
	for _, r := range d.Removals() {
		going[r.Node.ID()] = true
	}
	return slices.DeleteFunc(slices.Clone(d.Snapshot.Nodes), func(n *model.Node) bool { return going[n.ID()] || !n.Deleted.IsZero() })
}

// cost returns the whole fleet's price after the plan.
func (d *Decision) cost() float64 {
	total := 0.0
	for _, n := range d.Staying() {
		total += n.Price
	}
	for _, l := range d.Launches() {
		total += l.Price()
	}
	return round(total)
}

// Unhurried returns the decision if nothing that only takes time stood in the way.
func (d *Decision) Unhurried() *Decision {
	open, later := *d.planned, *d
	open.Memory.Disruption.TakenOver, open.Memory.Disruption.Moves = time.Time{}, nil
	open.Memory.Disruption.Gathering = open.Now.Add(-time.Hour)
	open.Pools = each(open.Pools, func(pool *model.Pool) *model.Pool {
		eager := *pool
		eager.Disruption.Budgets, eager.Disruption.ConsolidateAfter = nil, min(0, pool.Disruption.ConsolidateAfter)
		return &eager
	})
	later.Disrupt = planner.Disrupt(&open)
	return &later
}

// Notices returns the findings of the snapshot and of both plans, each once.
func (d *Decision) Notices() []model.Notice {
	seen := map[model.Notice]bool{}
	notices := slices.Concat(d.Snapshot.Notices, d.Provision.Notices, d.Disrupt.Notices)
	for _, pool := range d.Snapshot.Pools {
		if pool.NotReady != nil {
			notices = append(notices, model.Notice{Kind: "NodePool", Name: pool.Name, Warning: true, Cause: *pool.NotReady})
		}
	}
	return slices.DeleteFunc(notices, func(n model.Notice) bool {
		again := seen[n]
		seen[n] = true
		return again
	})
}
