// Package move plans what-ifs in which some nodes are removed, their pods go into the free room
// on other nodes, and whatever is still needed is launched. Consolidation chooses among such
// moves, and every operation starts from one.
package move

import (
	"cmp"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/bill"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/drain"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
)

const (
	// WorkLimit bounds the work of one search.
	WorkLimit = 30_000
	// WhatIfWork is the work of a what-if, beside its pods and a tenth of the cluster's nodes.
	WhatIfWork = 150
	// MostPods bounds the pods of one what-if.
	MostPods = 3000
	// Epsilon is the difference below which two prices are the same.
	Epsilon = 1e-9
)

// A Move is a removal that has been planned but not started.
type Move struct {
	Nodes []*model.Node
	// Pods is in the order of eviction.
	Pods []*model.Pod
	// Allow, if set, picks what may be bought.
	Allow     func(*model.Pool, model.Choice) bool
	Placement scheduling.Placement
	Launches  []model.Launch
	// First holds the nodes to launch at the start. The others are launched later, for the pods
	// then left.
	First []model.Launch
	// Price is the nodes' list price, Saving what the move takes off the bill and Required the
	// least that it must, in dollars an hour. They include the overhead for each node that pools state.
	Price, Saving, Required float64
	// Covered is the part of Price that commitments would go on costing without the nodes.
	Covered float64
	// FillsCommitments reports that the move is made to use commitments, so that it may launch
	// spot nodes for the pods that those have no room for.
	FillsCommitments bool
	// Blocker is why the move cannot be made, or the zero Cause.
	Blocker model.Cause
}

// Freed returns what removing the nodes takes off the bill, before any launch.
func (m *Move) Freed() float64 { return m.Price - m.Covered }

// Spent returns what the launches add to it.
func (m *Move) Spent() float64 { return m.Freed() - m.Saving }

// A Planner plans moves in one snapshot.
type Planner struct {
	*model.Snapshot
	// Scheduler returns the compiled snapshot, which most steps never need.
	Scheduler func() *scheduling.Scheduler
	// Work counts the effort spent on what-ifs.
	Work int
}

// PriceOf returns the list price of nodes, with the overhead that their pools state.
func (p *Planner) PriceOf(nodes ...*model.Node) (total float64) {
	for _, n := range nodes {
		total += n.Price
		if pool := p.Pool(n.Pool); pool != nil {
			total += pool.StatedOverhead()
		}
	}
	return total
}

// Removing proposes to remove the nodes, with no launch and no plan for their pods.
func (p *Planner) Removing(nodes []*model.Node) *Move {
	m := &Move{Nodes: nodes, Price: p.PriceOf(nodes...), Covered: p.FleetWithout(nodes).Covers(bill.OfNodes(nodes)...)}
	m.Saving = m.Freed()
	return m
}

// FleetWithout is [scheduling.Scheduler.FleetWithout]. Without commitments it compiles nothing.
func (p *Planner) FleetWithout(nodes []*model.Node) bill.Fleet {
	if len(p.Commitments) == 0 {
		return bill.Fleet{}
	}
	return p.Scheduler().FleetWithout(nodes)
}

// SavingAt returns what a planned move would save at a later time, when commitments may have ended.
func (p *Planner) SavingAt(m *Move, t time.Time) float64 {
	if !slices.ContainsFunc(p.Commitments, func(c *model.Commitment) bool { return c.ActiveAt(p.Now) && !c.ActiveAt(t) }) {
		return m.Saving
	}
	fleet := p.FleetWithout(m.Nodes).At(t)
	return m.Price - fleet.Covers(bill.OfNodes(m.Nodes)...) - m.Placement.ListCost() + fleet.Covers(bill.OfLaunches(m.Launches)...)
}

// Emptying is [Planner.Removing] with the pods that would have to move.
func (p *Planner) Emptying(nodes []*model.Node) *Move {
	m := p.Removing(nodes)
	for _, n := range nodes {
		for _, pod := range n.Pods {
			if pod.Movable() {
				m.Pods = append(m.Pods, pod)
			}
		}
	}
	drain.SortForEviction(m.Pods)
	return m
}

// Pack puts a move's pods on the nodes that are not skipped, and on new ones. With a cutoff
// above zero, the packer may give up on new nodes that cost more.
func (p *Planner) Pack(m *Move, skip func(*model.Node) bool, cutoff float64) {
	request := m.request(skip)
	request.PriceCutoff = cutoff
	p.adopt(m, p.Scheduler().Place(request))
}

// Simulate replaces a move's packing with what the scheduler would do. That may take more
// nodes than the packer needed.
func (p *Planner) Simulate(m *Move, skip func(*model.Node) bool) {
	packed := m.Launches
	simulation := m.Placement.SimulateScheduling(m.request(skip))
	p.adopt(m, simulation.Placement)
	if m.First = m.Launches; len(simulation.Bound) < len(m.Pods) && len(packed) > 0 {
		m.First = FirstLaunchGroup(packed)
	}
}

// Plan packs a move at any price, and then simulates it.
func (p *Planner) Plan(m *Move, skip func(*model.Node) bool) *Move {
	if p.Pack(m, skip, 0); m.Blocker.Reason == "" {
		p.Simulate(m, skip)
	}
	return m
}

// Part plans the removal of some of a move's nodes. It launches the nodes that were planned for
// the whole, as far as the part needs them, although smaller ones might do for now.
func (p *Planner) Part(whole *Move, nodes []*model.Node, skip func(*model.Node) bool) *Move {
	m := p.Emptying(nodes)
	p.adopt(m, whole.Placement.SimulatePart(m.request(skip)).Placement)
	// The part may pay as much more than planned for its launches as the whole may for its own.
	m.Required = m.Saving - (whole.Saving-whole.Required)*m.Placement.ListCost()/max(Epsilon, whole.Placement.ListCost())
	m.Launches, m.FillsCommitments = p.trimChoices(m, m.Launches), whole.FillsCommitments
	m.First, m.Blocker = m.Launches, cmp.Or(m.Blocker, p.BarredPurchase(whole.Nodes, m.Launches, m.FillsCommitments), p.LowersOnDemandShare(m.Placement, nil))
	return m
}

// EveryNode skips all the nodes that exist.
func EveryNode(*model.Node) bool { return true }

func (m *Move) request(skip func(*model.Node) bool) scheduling.Request {
	return scheduling.Request{Pods: m.Pods, Leaving: m.Nodes, Replaces: m.Nodes, SkipNode: skip, AllowLaunch: m.Allow, WhatIf: true, Quick: true}
}

func (p *Planner) adopt(m *Move, placement scheduling.Placement) {
	p.Work += len(m.Pods) + len(p.Nodes)/10 + WhatIfWork
	m.Placement, m.Saving = placement, m.Freed()-placement.Cost()
	if !placement.Complete() {
		m.Blocker = NoRoom(placement)
		return
	}
	m.Launches = placement.Launches()
}

// NoRoom describes a placement that leaves pods without a node.
func NoRoom(placement scheduling.Placement) model.Cause {
	cause := model.Cause{Reason: model.NoRoom}
	for i, u := range placement.Unschedulable() {
		if cause.Have += int64(len(u.Pods)); i == 0 {
			cause.Detail = u.Cause.Message()
		}
	}
	return cause
}

// Fitting returns how many of the first nodes one what-if takes.
func Fitting[N any](nodes []N, pods func(N) int) int {
	total := 0
	for i, n := range nodes {
		if total += pods(n); total > MostPods && i > 0 {
			return i
		}
	}
	return len(nodes)
}
