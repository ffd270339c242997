package provider

import (
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/inventory"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// followScoring reads the scheduler's strategy. As in package aws, a failure is not staleness.
func (p *Provider) followScoring() {
	strategy := model.ScoringStrategy{Type: model.LeastAllocated}
	if stated := p.opts.Scoring; stated != nil {
		strategy.Type = model.ScoringType(stated.Type)
		for _, r := range stated.Resources {
			strategy.Resources = append(strategy.Resources, model.ResourceWeight(r))
		}
	}
	retry := inventory.Retry{Limit: inventory.ScoringPeriod}
	refresh := func() time.Duration {
		err := p.call("eks:DescribeCluster")
		if err == nil {
			p.Update(func(s *inventory.State) { s.Scoring = strategy })
			p.noteSave()
		}
		return retry.After(err, inventory.ScoringPeriod)
	}
	p.repeat(refresh(), refresh)
}
