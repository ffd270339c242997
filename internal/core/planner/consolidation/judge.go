package consolidation

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/bill"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/cost"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/move"
)

// A proposal is a move with its prices.
type proposal struct {
	*move.Move
	nodes []*Candidate
	// cost is [cost.Move].
	cost float64
	// unevenness is the price put on how much less even the zones become, in dollars an hour.
	unevenness float64
	// overhead is the estimated overhead that the move saves, in dollars an hour. It helps to pay
	// for the move, but is not on the bill, so no pool's threshold counts it.
	overhead float64
	// packingLoss is how much more the launches cost than was estimated, in dollars an hour.
	packingLoss float64
}

// recoverableShare is the share of a move's packingLoss that one more step is expected to win back at most.
// Without it, every node would seem to save that loss, and get a what-if.
const recoverableShare = 0.25

// net is what the move takes off the objective, in dollars an hour.
func (m *proposal) net() float64 { return m.Saving + m.overhead - m.unevenness }

// beyond returns what the move adds to base, which removes its first nodes.
func (m *proposal) beyond(base *proposal) model.Figures {
	return model.Figures{
		Nodes: len(m.nodes) - len(base.nodes), Pods: len(m.Pods) - len(base.Pods), Price: m.Price - base.Price,
		Saving: m.net() - base.net(), Required: m.Required - base.Required, Cost: max(0, m.cost-base.cost),
	}
}

// propose plans the removal of the nodes beside those of base, whose removal already pays. The
// result has a blocker unless the nodes add enough to its saving. It tries the room on other
// nodes first, and then, to keep zones balanced or an on-demand share, new nodes alone.
func (s *search) propose(base *proposal, nodes []*Candidate, skip func(*model.Node) bool) *proposal {
	if swapOnly(nodes[0]) {
		m := s.try(base, nodes, move.EveryNode)
		if m.Saving <= move.Epsilon || len(m.Launches) != 1 {
			m.Blocker = tooFull(nodes[0])
		}
		return m
	}
	m := s.try(base, nodes, skip)
	if m.Blocker.Reason == model.KeepsZonesEven || m.Blocker.Reason == model.KeepsOnDemandShare {
		if swap := s.try(base, nodes, move.EveryNode); swap.Blocker.Reason == "" {
			return swap
		}
	}
	return m
}

// try judges a move three times, each more exact and more work than the last: by an
// estimate, as packed, and as the scheduler would carry it out.
func (s *search) try(base *proposal, nodes []*Candidate, skip func(*model.Node) bool) *proposal {
	m := &proposal{nodes: slices.Concat(base.nodes, nodes)}
	m.Move = s.Emptying(modelsOf(m.nodes))
	s.Work += len(base.Pods) / 10
	leaving := s.skipping(m.nodes)
	if least := s.Estimator.LowestPrice(s.Estimator.Overflow(m.Pods, func(n *model.Node) bool { return leaving(n) || skip(n) })); least > 0 {
		m.Saving -= max(0, least-s.Estimator.MostCovered(s.FleetWithout(m.Nodes)))
	}
	estimate := m.Saving
	m.Saving -= (1 - recoverableShare) * base.packingLoss
	if !s.pays(base, m) {
		return m
	}
	if s.Pack(m.Move, skip, max(move.Epsilon, m.Freed()-base.Saving-(m.Required-base.Required))); !s.pays(base, m) {
		return m
	}
	if len(s.Commitments) == 0 { // The estimate of what they cover is too rough to learn from.
		m.packingLoss = max(0, estimate-m.Saving)
	}
	s.Simulate(m.Move, skip)
	// Pods are not moved onto a commitment that is about to end.
	if m.Saving = min(m.Saving, s.SavingAt(m.Move, s.Now.Add(cost.Horizon))); !s.pays(base, m) {
		return m
	}
	// A move's last wave may look like a swap of one spot node, which the whole was not.
	if s.RestrictPurchases(m.Move); m.Blocker.Need > 0 && m.nodes[0].leaving.Begun {
		m.Blocker = model.Cause{}
	}
	if m.Blocker = cmp.Or(m.Blocker, s.LowersOnDemandShare(m.Placement, nil)); m.Blocker.Reason != "" {
		return m
	}
	if m.unevenness = max(0, s.unevenness(m)); !s.pays(base, m) {
		m.Blocker = model.Cause{Reason: model.KeepsZonesEven, Figures: model.Figures{Saving: m.Saving - base.Saving}}
	}
	return m
}

// pays prices a move, and reports whether it saves enough beyond base. If not, it sets the blocker.
func (s *search) pays(base, m *proposal) bool {
	if m.Blocker.Reason != "" {
		return false
	}
	m.cost = cost.Move(sum(m.nodes, func(c *Candidate) float64 { return c.evictions }), m.Freed(), m.Spent())
	m.overhead = sum(m.nodes, func(c *Candidate) float64 { return c.pool.EstimatedOverhead() }) -
		sum(m.Launches, func(l model.Launch) float64 { return s.Pool(l.Pool).EstimatedOverhead() })
	least, overhead := s.required(m), m.overhead-base.overhead
	m.Required = least.amount
	f := m.beyond(base)
	f.Saving, f.Required = f.Saving-overhead, max(0, f.Required, f.Cost/cost.Horizon.Hours()-overhead)
	if min(f.Saving, f.Saving+overhead) <= move.Epsilon || f.Saving+move.Epsilon < f.Required {
		m.Blocker = model.Cause{Reason: model.SavingTooSmall, Key: least.by, Figures: f}
		if covered := m.Covered - base.Covered; covered > f.Price/2 {
			m.Blocker.Reason, m.Blocker.Figures.Covered = model.CoveredByCommitment, covered
		}
	}
	return m.Blocker.Reason == ""
}

// A threshold is the least that a move must save, and the rule that asks for it.
type threshold struct {
	amount float64
	by     string
}

func highest(thresholds ...threshold) threshold {
	return slices.MaxFunc(thresholds, func(a, b threshold) int { return cmp.Compare(a.amount, b.amount) })
}

// required returns what a move must save to pay back its cost, and to give each pool what it asks.
func (s *search) required(m *proposal) threshold {
	var pools, largest threshold
	for _, pl := range s.pools {
		inPool := func(c *Candidate) bool { return c.pool == pl }
		if !slices.ContainsFunc(m.nodes, inPool) {
			continue
		}
		own := filter(m.nodes, inPool)
		least := pl.Disruption.MinSavings
		asked := threshold{least.Share*listPrice(own) + least.PerHour, dovetail.AnnotationMinSavings}
		if s.hasController() && s.steady() && s.Options.SpotToSpot && m.Spent() > 0 {
			// Some move always lies just below the threshold, and any change of price would set it off.
			fresh := filter(own, func(c *Candidate) bool { return c.leaving.Claim == "" && c.CapacityType() == model.Spot })
			asked.amount += cost.PriceNoise * listPrice(fresh)
		}
		if pl.Disruption.Policy == model.Balanced {
			// Karpenter defines this: the share of the cost saved is at least half the share of the pods moved.
			asked = highest(asked, threshold{pl.price * sum(own, func(c *Candidate) float64 { return 1 + c.weight }) / pl.weight / 2, "the policy Balanced"})
		}
		largest = highest(asked, largest)
		pools = threshold{pools.amount + asked.amount, largest.by}
	}
	return highest(threshold{m.cost/cost.Horizon.Hours() - m.overhead, payback}, pools)
}

func listPrice(nodes []*Candidate) float64 { return bill.ListPrice(bill.OfNodes(modelsOf(nodes))) }

var payback = "paying back the move's cost within " + strconv.Itoa(int(cost.Horizon.Hours())) + " hours"

// swapOnly reports whether a node is too full to be spread over others.
func swapOnly(c *Candidate) bool {
	below := c.pool.Disruption.ConsolidateBelow
	return below > 0 && c.Use >= below
}

func tooFull(c *Candidate) model.Cause {
	return model.Cause{Reason: model.PolicyForbids, Key: dovetail.AnnotationConsolidateBelow,
		Subject: strconv.FormatFloat(100*c.pool.Disruption.ConsolidateBelow, 'g', 4, 64) + "%, and no one cheaper node holds its pods"}
}
