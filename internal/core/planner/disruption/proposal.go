package disruption

import (
	"cmp"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
)

const (
	// An eviction must save a share of what the average pod of its pool is worth.
	// Cheaper hardware stays cheaper, so such a saving need only cover lastingToll.
	// Spare room may be wanted again at the next scale-up, and must cover toll.
	toll, lastingToll = 0.5, 0.1
	// smallPool is the fewest pods that a pool's average is taken over: a handful
	// of evictions is no churn, even if that is all there are.
	smallPool = 200
	// roughness is the share of a node's price that may lie above a rough floor
	// with nothing to be gained.
	roughness = 0.05
	// balancedToll is the policy Balanced's, as Karpenter defines it.
	balancedToll = 0.5
	// priceNoise is the further share of its nodes' price that an operation must save while only
	// prices have changed since a search found nothing. Some operations lie just below any fixed
	// threshold, and a small change in price would start them.
	priceNoise = 0.1
	epsilon    = 1e-9

	// workLimit bounds the work of a search. Each what-if counts for its pods, a tenth of the
	// cluster's nodes and whatIfWork.
	workLimit, whatIfWork = 30_000, 150
	// horizon bounds the pods of one what-if.
	horizon = 3000
)

// A proposedOperation is an operation that has been planned but not started: a what-if in which
// some nodes are removed and others launched.
type proposedOperation struct {
	nodes []*node
	// pods is in the order of eviction.
	pods []*model.Pod
	// rule, if set, picks what may be bought.
	rule      purchaseRule
	placement scheduling.Placement
	launches  []model.Launch
	// first holds the nodes to launch at the start. The others are launched later, for the pods
	// then left.
	first []model.Launch
	// price is what the nodes cost, and required the least saving that pays.
	price, saving, required float64
	// unevenness is the price put on how much less even the zones become; it is
	// negative if they become more even.
	unevenness float64
	// blocker is why the operation cannot be carried out, or the zero Cause.
	blocker model.Cause
}

// removing proposes to remove the nodes, with no launch and no plan for their pods.
func removing(nodes []*node) *proposedOperation {
	return &proposedOperation{nodes: nodes, price: priceOf(nodes), saving: priceOf(nodes)}
}

// skipping returns a test for the nodes that take no pods in a what-if: those given, and the
// unavailable ones.
func (p *pass) skipping(also map[*node]bool) func(*model.Node) bool {
	return func(n *model.Node) bool { return also[p.nodeOf[n]] || p.unavailable(n) }
}

func everyNode(*model.Node) bool { return true }

// anyPrice is the price limit of an operation that does not have to save money.
const anyPrice = 0

// try proposes to remove the nodes, and packs their pods onto other nodes and new ones. The
// packer may give up on new nodes that cost more than limit.
func (p *pass) try(nodes []*node, skip func(*model.Node) bool, limit float64) *proposedOperation {
	m := removing(nodes)
	m.pods = podsOf(nodes)
	request := m.request(skip)
	request.PriceCutoff = limit
	p.adopt(m, p.scheduler().Place(request))
	return m
}

// simulateScheduling replaces a proposal's packing with what the scheduler would do among the
// nodes that are not avoided. That may take more nodes than the packer needed.
func (p *pass) simulateScheduling(m *proposedOperation, avoided func(*model.Node) bool) {
	packed := m.launches
	simulation := m.placement.SimulateScheduling(m.request(avoided))
	p.adopt(m, simulation.Placement)
	if m.first = m.launches; len(simulation.Bound) < len(m.pods) && len(packed) > 0 {
		m.first = firstLaunchGroup(packed)
	}
}

func (m *proposedOperation) request(skip func(*model.Node) bool) scheduling.Request {
	return scheduling.Request{Pods: m.pods, Leaving: modelsOf(m.nodes), SkipNode: skip, AllowLaunch: m.rule, WhatIf: true, Quick: true}
}

func (p *pass) adopt(m *proposedOperation, placement scheduling.Placement) {
	p.work += len(m.pods) + len(p.Nodes)/10 + whatIfWork
	m.placement, m.saving = placement, m.price-placement.Price()
	if !placement.Complete() {
		m.blocker = noRoom(placement)
		return
	}
	m.launches = placement.Launches()
}

func noRoom(placement scheduling.Placement) model.Cause {
	cause := model.Cause{Reason: model.NoRoom}
	for i, u := range placement.Unschedulable() {
		if cause.Have += int64(len(u.Pods)); i == 0 {
			cause.Detail = u.Cause.Message()
		}
	}
	return cause
}

// withinHorizon returns as many of the first nodes as one what-if takes.
func withinHorizon(nodes []*node) []*node {
	pods := 0
	for i, n := range nodes {
		if pods += len(n.movable); pods > horizon && i > 0 {
			return nodes[:i]
		}
	}
	return nodes
}

// A bar is the least that an operation must save, and the rule that sets it.
type bar struct {
	amount float64
	by     string
}

// barFor adds up what each pool asks for its share of the nodes.
func (s *search) barFor(nodes []*node) bar {
	var total, highest bar
	for _, pl := range s.pools {
		own := filter(nodes, func(n *node) bool { return n.pool == pl })
		if len(own) == 0 {
			continue
		}
		b := s.poolBar(pl, own)
		if s.settled {
			b = bar{b.amount + priceNoise*priceOf(own), "a move for which only prices have changed"}
		}
		if total.amount += b.amount; b.amount >= highest.amount {
			highest = b
		}
	}
	total.by = highest.by
	return total
}

func (s *search) poolBar(pl *pool, nodes []*node) bar {
	var upheaval, toil, markup float64
	for _, n := range nodes {
		upheaval, toil = upheaval+n.upheaval, toil+n.toil
		markup += max(0, (1-roughness)*n.Price-s.worth(n)/max(epsilon, n.fullness))
	}
	policy := &pl.Disruption
	moved := toil * s.averagePod(pl)
	bars := []bar{
		{policy.MinSavings.Share*priceOf(nodes) + policy.MinSavings.PerHour, dovetail.AnnotationMinSavings},
		{max(lastingToll*moved, toll*moved-(toll/lastingToll-1)*markup), "the cost of the evictions"},
	}
	if policy.Policy == model.Balanced {
		bars = append(bars, bar{balancedToll * pl.price * (upheaval + float64(len(nodes))) / pl.upheaval, "the policy Balanced"})
	}
	return slices.MaxFunc(bars, func(a, b bar) int { return cmp.Compare(a.amount, b.amount) })
}

// worth returns the least that a node's pods could cost.
func (p *pass) worth(n *node) float64 {
	if n.lazyWorth == 0 {
		n.lazyWorth = min(n.Price, p.estimator().LowerBound(n.movable))
	}
	return n.lazyWorth
}

func (p *pass) averagePod(pl *pool) float64 {
	if pl.lazyAverage == 0 {
		var worth, upheaval float64
		for _, n := range filter(pl.nodes, func(n *node) bool { return !n.deleted }) {
			worth, upheaval = worth+p.worth(n), upheaval+n.upheaval
		}
		pl.lazyAverage = worth / max(smallPool, upheaval)
	}
	return pl.lazyAverage
}

// judge sets the blocker of a consolidation that is not allowed or does not save enough.
func (s *search) judge(m *proposedOperation) {
	if m.blocker.Reason != "" {
		return
	}
	b := s.barFor(m.nodes)
	m.required, m.unevenness = b.amount, s.unevenness(m)
	if m.saving <= epsilon || m.saving+epsilon < m.required {
		m.blocker = tooSmall(m, b)
		return
	}
	m.launches, m.first = s.trimChoices(m, m.launches), s.trimChoices(m, m.first)
	if m.blocker = s.barredPurchase(m.nodes, m.launches); m.blocker.Reason == "" && m.saving+epsilon < m.required+m.unevenness {
		m.blocker = model.Cause{Reason: model.KeepsZonesEven, Figures: model.Figures{Saving: m.saving}}
	}
}

func tooSmall(m *proposedOperation, b bar) model.Cause {
	return model.Cause{Reason: model.SavingTooSmall, Key: b.by,
		Figures: model.Figures{Nodes: len(m.nodes), Pods: len(m.pods), Price: m.price, Saving: m.saving, Required: b.amount}}
}

// gain ranks the operations that save enough. A better zone balance adds nothing, or pods would
// be moved for that alone.
func (m *proposedOperation) gain() float64 { return m.saving - m.required - max(0, m.unevenness) }

// trimChoices drops the fallback types with which an operation would not save enough, unless the
// pool's minValues needs them.
func (p *pass) trimChoices(m *proposedOperation, launches []model.Launch) []model.Launch {
	launches = slices.Clone(launches)
	for i := range launches {
		l := &launches[i]
		if slices.ContainsFunc(p.poolNamed(l.Pool).Requirements, func(r model.Requirement) bool { return r.MinValues > 1 }) {
			continue
		}
		most := l.Price()*(m.price-m.required)/(m.price-m.saving) + epsilon
		l.Choices = slices.DeleteFunc(slices.Clone(l.Choices), func(c model.Choice) bool { return c.Offering.Price > max(most, l.Price()) })
	}
	return launches
}

// barredPurchase returns why consolidation may not replace the nodes by the launches, if so.
func (p *pass) barredPurchase(nodes []*node, launches []model.Launch) model.Cause {
	fromSpot := slices.ContainsFunc(nodes, func(n *node) bool { return n.CapacityType() == model.Spot })
	for _, l := range launches {
		switch {
		case !p.poolNamed(l.Pool).hasFreshData():
			return model.Cause{Reason: model.StaleData}
		case !fromSpot || l.CapacityType != model.Spot:
		case !p.Options.SpotToSpot:
			return model.Cause{Reason: model.SpotToSpot}
		case len(nodes) == 1 && len(launches) == 1 && len(l.Choices) < scheduling.SpotChoices:
			// Otherwise each swap leads to a cheaper type that is interrupted more often.
			return model.Cause{Reason: model.SpotToSpot, Need: scheduling.SpotChoices, Have: int64(len(l.Choices))}
		}
	}
	return model.Cause{}
}
