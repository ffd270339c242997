package move

import (
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
)

// RestrictPurchases makes a move that is to save money buy only what may be bought for that.
// It drops the fallback types with which the move would save less than it must, and sets the
// blocker of a move whose launches are barred.
func (p *Planner) RestrictPurchases(m *Move) {
	m.Launches, m.First = p.trimChoices(m, m.Launches), p.trimChoices(m, m.First)
	m.FillsCommitments = m.FillsCommitments || p.fillsCommitments(m)
	m.Blocker = p.BarredPurchase(m.Nodes, m.Launches, m.FillsCommitments)
}

// fillsCommitments reports whether the further use of commitments accounts for all of a move's saving.
func (p *Planner) fillsCommitments(m *Move) bool {
	more := m.Placement.ListCost() - m.Placement.Cost() - m.Covered
	return more > Epsilon && more+Epsilon >= m.Saving
}

func (p *Planner) trimChoices(m *Move, launches []model.Launch) []model.Launch {
	launches = slices.Clone(launches)
	for i := range launches {
		l := &launches[i]
		if slices.ContainsFunc(p.Pool(l.Pool).Requirements, func(r model.Requirement) bool { return r.MinValues > 1 }) {
			continue
		}
		most := l.Price()*(1+(m.Saving-m.Required)/m.Placement.ListCost()) + Epsilon
		l.Choices = slices.DeleteFunc(slices.Clone(l.Choices), func(c model.Choice) bool { return c.Offering.Price > max(most, l.Price()) })
	}
	return launches
}

// LowersOnDemandShare returns a cause if a placement leaves some pool further below its on-demand
// share than it was before the replacements were launched.
func (p *Planner) LowersOnDemandShare(placement scheduling.Placement, replacements []*model.Node) model.Cause {
	for _, pool := range p.Pools {
		if pool.OnDemandShare > 0 && p.OnDemandGain(pool, placement, replacements) < -Epsilon {
			return model.Cause{Reason: model.KeepsOnDemandShare}
		}
	}
	return model.Cause{}
}

// OnDemandGain returns by how many vCPUs a placement and the replacements that it counts on bring a
// pool nearer to its on-demand share.
func (p *Planner) OnDemandGain(pool *model.Pool, placement scheduling.Placement, replacements []*model.Node) float64 {
	before, _ := p.Scheduler().MissingOnDemand(pool, replacements)
	return before - placement.MissingOnDemand(pool)
}

// BarredPurchase returns why the nodes may not be replaced by the launches to save money, if so.
func (p *Planner) BarredPurchase(nodes []*model.Node, launches []model.Launch, fillsCommitments bool) model.Cause {
	fromSpot := !fillsCommitments && slices.ContainsFunc(nodes, func(n *model.Node) bool { return n.CapacityType() == model.Spot })
	for _, l := range launches {
		switch {
		case !p.Pool(l.Pool).HasFreshData():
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
