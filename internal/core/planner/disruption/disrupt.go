// Package disruption decides which nodes to remove, and walks each removal through.
//
// [Step] is one step of a pure state machine. Its state is the snapshot: the
// operations in [model.History], the taints on nodes, and the operation that
// each replacement's claim names. So the controller and the simulator only
// apply steps, and after a restart the next step resumes an operation or, if
// the history is lost, lifts its taints.
//
// An operation is one wave. Its nodes are tainted and their replacements
// launched; once those are ready the move is checked again on fresh state, the
// pods are evicted a few at a time, and only then are the claims deleted. Until
// then it can be called off. A wave is cut from an end state that is planned
// afresh each time, so nothing is owed between waves.
package disruption

import (
	"cmp"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
)

// A pass is the working state of one step.
type pass struct {
	*model.Snapshot
	plan    model.DisruptionPlan
	history model.History
	// loaded is the history as the step found it, less what had lapsed.
	loaded model.History
	// waves holds the earlier operations that go on, unless they give way to a new one.
	waves []*wave

	pools []*pool
	// nodes holds the nodes that have a claim, sorted by it.
	nodes   []*node
	nodeOf  map[*model.Node]*node
	byClaim map[string]*node
	shapes  map[*model.PodSpec]*shape
	// samples holds one pod of each shape that may need a place.
	samples   []*model.Pod
	workloads map[model.WorkloadID]*workload
	pdbs      map[string][]*model.PDB
	// evictedByPDB counts this step's evictions, which the PDBs do not show yet.
	evictedByPDB map[*model.PDB]int
	// load is the millicores that all movable pods request.
	load int64
	// podDigests adds up their shapes' digests, and demand is that with the pools' settings.
	podDigests uint64
	demand     string

	lazyWorld     *scheduling.Scheduler
	lazyAppraiser *scheduling.CostEstimator
	// work counts the effort spent on the what-ifs of the search under way.
	work int
}

// Step returns what to do now about removing and replacing nodes.
func Step(s *model.Snapshot) model.DisruptionPlan {
	p := survey(s)
	p.findDrift()
	p.removeByForce()
	p.noteDepartures()
	p.reserveSeats()
	p.advanceOperations()

	p.openBudgets()
	p.removeEmpty()
	p.replaceOutdated()
	p.consolidate()
	p.rebalance()
	if slices.ContainsFunc(p.waves, func(w *wave) bool { return w.ended }) {
		p.cleanUp(p.waves)
	}

	p.setTaints()
	p.explain()
	p.saveHistory()
	return p.plan
}

func (p *pass) world() *scheduling.Scheduler {
	if p.lazyWorld == nil {
		p.lazyWorld = scheduling.NewScheduler(p.Snapshot, p.samples)
	}
	return p.lazyWorld
}

func (p *pass) appraiser() *scheduling.CostEstimator {
	if p.lazyAppraiser == nil {
		p.lazyAppraiser = p.world().CostEstimator()
	}
	return p.lazyAppraiser
}

// reserveSeats finds the nodes that pods without one are about to take. The
// room for the rest of a drain is kept between its batches too.
func (p *pass) reserveSeats() {
	moving, draining := displaced(p.Snapshot, true)
	pods := slices.Concat(p.Pending, moving)
	if len(pods) == 0 {
		return
	}
	for _, seat := range p.world().Place(scheduling.Request{Pods: pods, Leaving: draining, AllowLaunch: buyNothing, Quick: true}).Assignments() {
		if n := p.nodeOf[seat.Node]; n != nil {
			n.awaited = len(seat.Pods)
		}
	}
}

// setTaints brings the nodes' taints into line with the operations.
func (p *pass) setTaints() {
	d := &p.plan
	steered := map[string]bool{}
	for _, op := range p.history.Operations {
		for _, claim := range op.Later {
			steered[claim] = steered[claim] || op.Stage == model.StageEvicting
		}
	}
	for _, n := range p.nodes {
		if n.deleted || n.Name == "" {
			continue
		}
		switch tainted := n.HasTaint(model.TaintDisrupted); {
		case n.leaves != "" && !tainted:
			d.Taint = append(d.Taint, p.removalOf(n, p.operation(n.leaves)))
		case n.leaves == "" && tainted:
			d.RemoveTaint = append(d.RemoveTaint, n.Node)
		}
		switch steer := steered[n.Claim] || n.leaves != "" && n.tolerated; {
		case steer && !n.SoftTainted:
			d.SoftTaint = append(d.SoftTaint, n.Node)
		case !steer && n.SoftTainted:
			d.RemoveSoftTaint = append(d.RemoveSoftTaint, n.Node)
		}
	}
}

// explain lists the nodes that are left alone, and what the budgets allow.
func (p *pass) explain() {
	d := &p.plan
	for _, n := range p.nodes {
		if n.pool == nil || n.deleted || n.leaves != "" {
			continue
		}
		cause := cmp.Or(n.due, n.hold)
		cause.Pool, cause.Figures.Use = n.Pool, n.use
		p.wakeAt(cause.Until)
		d.Kept = append(d.Kept, model.KeptNode{Node: n.Node, Cause: cause, Quiet: p.quiet(n)})
	}
	for _, pl := range p.pools {
		for _, reason := range budgetReasons {
			d.Allowances = append(d.Allowances, model.Allowance{Pool: pl.Name, Reason: reason, Nodes: pl.allowance(reason), Eligible: pl.eligible[reason]})
		}
	}
}

// wakeAt brings the plan's wake-up forward to t, if that is still to come.
func (p *pass) wakeAt(t time.Time) {
	if t.After(p.Now) && (p.plan.RequeueAt.IsZero() || t.Before(p.plan.RequeueAt)) {
		p.plan.RequeueAt = t
	}
}

// reached reports whether t has come, and if not asks for a step then.
func (p *pass) reached(t time.Time) bool {
	p.wakeAt(t)
	return !t.After(p.Now)
}
