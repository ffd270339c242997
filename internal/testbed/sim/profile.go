package sim

import (
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/profile"
)

// StrategyOf returns a strategy as a scenario states it, or nil for one that is not known.
func StrategyOf(s model.ScoringStrategy) *profile.ScoringStrategy {
	if s.Type == "" {
		return nil
	}
	strategy := &profile.ScoringStrategy{Type: string(s.Type)}
	for _, r := range s.Resources {
		strategy.Resources = append(strategy.Resources, profile.Resource(r))
	}
	return strategy
}

// configureScheduler gives the scheduler the scenario's profile. What that leaves out is as in the
// saved cluster, if there is one.
func (w *world) configureScheduler(saved *capture.Capture) {
	w.profile = w.scenario.Scheduler
	if saved != nil {
		settings, controller := saved.Settings, &w.controller
		if w.profile.ScoringStrategy == nil {
			w.profile.ScoringStrategy = StrategyOf(settings.Planner.Scoring.Or(saved.Inventory.Scoring))
		}
		if w.profile.DefaultConstraints == nil {
			w.profile.DefaultConstraints = settings.Planner.DefaultSpread
		}
		if flags := &controller.options.Scheduler; flags.DefaultSpread == nil {
			flags.DefaultSpread = settings.Planner.DefaultSpread
		}
		if controller.saved != nil {
			// The controller learns the strategy from EKS, so that it follows a scenario's.
			controller.saved.Planner.Scoring = model.ScoringStrategy{}
		}
	}
	w.cluster.SetProfile(w.profile)
}
