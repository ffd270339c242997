package scheduling

import (
	"maps"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/address"
)

// A Request asks where pods would go.
type Request struct {
	// Pods are pending, or on nodes that are leaving or being deleted.
	Pods []*model.Pod
	// Leaving nodes are taken to be gone, with their pods and their share of
	// limits. Nodes that are being deleted always are.
	Leaving []*model.Node
	// SkipNode, if set, picks nodes that stay but take no more pods.
	SkipNode func(*model.Node) bool
	// AllowLaunch, if set, picks what may be bought.
	AllowLaunch func(*model.Pool, model.Choice) bool
	// WhatIf marks a move that nothing forces. Preferences then count on
	// running nodes too, and no effort goes into a placement that is partial.
	WhatIf bool
	// Quick trades about a percent of cost for far less work.
	Quick bool
	// PriceCutoff, if not zero, is the most that the new nodes may cost for the
	// answer to be of use. Little effort goes into one that is far dearer.
	PriceCutoff float64

	// held holds the shapes that share a volume claim to its zone.
	held   map[*model.PodSpec][]model.NodeRule
	stance address.ReservePolicy
	// unbalanced leaves nodes in the zones where they are cheapest.
	unbalanced bool
	// emptyNode has spread over nodes reckon with a node that gets none of its pods.
	emptyNode bool
	// spreadNodes says over how many new nodes to deal the pods that must spread
	// over nodes, by the offers that their rule counts.
	spreadNodes map[*bitset.BitSet]int
}

// A Placement answers a [Request].
type Placement struct{ run *run }

// Place finds room for as many of the pods as it can, as cheaply as it can.
func (w *Scheduler) Place(request Request) Placement {
	return w.onFewerNodes(w.bolder(w.place(w.holdSharedClaims(request))))
}

func (w *Scheduler) place(request Request) Placement {
	first := w.attempt(request, nil)
	if request.WhatIf || !first.lostSteps() {
		return Placement{first}
	}
	// Something ran out after pods had been held to domains or preferences, so
	// other choices may place more. Fewer pods, evenly spread, come first; to
	// crowd them into the domains that have room must place clearly more.
	best := w.retry(first, learnTotals)
	if crowded := w.retry(first, learnQuotas); crowded.placedCount()*10 > best.placedCount()*11 {
		best = crowded
	}
	return Placement{best}
}

func (w *Scheduler) attempt(request Request, learned lessons) *run {
	r := w.newRun(request, learned)
	r.execute()
	if !request.emptyNode && request.spreadNodes == nil && r.newNodeBreaksSpread() {
		request.emptyNode = true
		return w.attempt(request, learned)
	}
	// A node in one more zone is one more domain for spread rules, and pods'
	// own rules come before balance.
	if r.moved && slices.ContainsFunc(r.steps, func(s *step) bool { return s.void }) {
		request.unbalanced = true
		if plain := w.attempt(request, learned); plain.placedCount() > r.placedCount() {
			return plain
		}
	}
	return r
}

// retry attempts the request again with what each failure teaches, and returns
// the attempt that placed the most.
func (w *Scheduler) retry(first *run, learn func(*cohort, *lesson, []*step)) *run {
	const maxRetries = 3
	best, last, learned := first, first, lessons{}
	for range maxRetries {
		if !last.lostSteps() {
			break
		}
		learned = maps.Clone(learned)
		for c, steps := range last.stepsOfLosers() {
			l := *learned.of(c.PodSpec)
			if c.hasPreferences() {
				l.withoutPreferences = true
			} else {
				learn(c, &l, steps)
			}
			learned[c.PodSpec] = &l
		}
		if last = w.attempt(first.request, learned); last.placedCount() >= best.placedCount() {
			best = last
		}
	}
	return best
}

// A lesson is what an earlier attempt taught about a shape.
type lesson struct {
	withoutPreferences bool
	// total, if limited, is how many pods may go to new nodes.
	limited bool
	total   int
	// quotas is how many may go to new nodes in a cell.
	quotas map[*cell]int
}

type lessons map[*model.PodSpec]*lesson

var nothingLearned = &lesson{}

func (l lessons) of(s *model.PodSpec) *lesson {
	if known := l[s]; known != nil {
		return known
	}
	return nothingLearned
}

// lost reports whether the step failed where another choice might not.
func (s *step) lost() bool {
	return !s.placed() && (s.void || len(s.cell.domains) > 0 || s.cohort.hasPreferences())
}

func (r *run) lostSteps() bool { return len(r.stepsOfLosers()) > 0 }

// stepsOfLosers returns all the steps of each cohort that lost one.
func (r *run) stepsOfLosers() map[*cohort][]*step {
	losers := map[*cohort][]*step{}
	for _, s := range r.steps {
		if s.lost() {
			losers[s.cohort] = nil
		}
	}
	for _, s := range r.steps {
		if steps, lost := losers[s.cohort]; lost {
			losers[s.cohort] = append(steps, s)
		}
	}
	return losers
}

// learnTotals asks next for only as many pods as found a node.
func learnTotals(_ *cohort, l *lesson, steps []*step) {
	packed, valid, all := 0, 0, 0
	for _, s := range steps {
		all += oneIf(s.cell != nil)
		packed += oneIf(s.node != nil)
		valid += oneIf(s.node != nil && !s.void)
	}
	l.limited, l.total = true, packed
	if packed == all {
		l.total = valid
	}
}

// learnQuotas sends to each cell that ran out only as many pods as it took.
func learnQuotas(c *cohort, l *lesson, steps []*step) {
	quotas := map[*cell]int{}
	maps.Copy(quotas, l.quotas)
	missed := map[*cell]int{}
	for _, s := range steps {
		if s.cell != nil && s.node == nil {
			missed[s.cell]++
		}
	}
	for cell, n := range missed {
		quotas[cell] = c.bought[cell] - n
	}
	l.quotas = quotas
}

// Complete reports whether every pod has a place.
func (p Placement) Complete() bool { return p.run.placedCount() == len(p.run.request.Pods) }

// Price returns what the new nodes cost, in dollars an hour.
func (p Placement) Price() float64 {
	total := 0.0
	for _, n := range p.run.nodes {
		total += p.run.market().priced[n.offer].Price
	}
	return total
}

// Assignments returns the pods that go to nodes which exist or are on their way.
func (p Placement) Assignments() []model.Assignment {
	pods := make([][]*model.Pod, len(p.run.hosts))
	for _, s := range p.run.steps {
		if s.host != nil && !s.void {
			pods[s.host.index] = append(pods[s.host.index], s.pod)
		}
	}
	var seats []model.Assignment
	for i, h := range p.run.hosts {
		if len(pods[i]) > 0 {
			seats = append(seats, model.Assignment{Node: h.Node, Pods: pods[i]})
		}
	}
	return seats
}

// Order returns the placed pods in an order in which the scheduler could bind them.
func (p Placement) Order() []*model.Pod {
	var pods []*model.Pod
	for _, s := range p.run.steps {
		if s.placed() {
			pods = append(pods, s.pod)
		}
	}
	return pods
}
