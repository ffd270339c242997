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
	m.Blocker = p.BarredPurchase(m.Nodes, m.Launches)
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

// LowersOnDemandShare returns a cause if a move leaves some pool further below its on-demand share.
func (p *Planner) LowersOnDemandShare(m *Move) model.Cause {
	for _, pool := range p.Pools {
		if pool.OnDemandShare == 0 {
			continue
		}
		if before, _ := p.Scheduler().MissingOnDemand(pool); m.Placement.MissingOnDemand(pool) > before+Epsilon {
			return model.Cause{Reason: model.KeepsOnDemandShare}
		}
	}
	return model.Cause{}
}

// BarredPurchase returns why the nodes may not be replaced by the launches to save money, if so.
func (p *Planner) BarredPurchase(nodes []*model.Node, launches []model.Launch) model.Cause {
	fromSpot := slices.ContainsFunc(nodes, func(n *model.Node) bool { return n.CapacityType() == model.Spot })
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
