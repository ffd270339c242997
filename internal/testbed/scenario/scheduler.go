package scenario

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/profile"
)

// validateScheduler refuses what would keep a real kube-scheduler from starting, or do nothing there.
func validateScheduler(p *problems, scheduler profile.Profile) {
	isName := func(text string) bool { return len(validation.IsQualifiedName(text)) == 0 }
	if strategy := scheduler.ScoringStrategy; strategy != nil {
		oneOf(p, "scheduler.scoringStrategy.type", strategy.Type, profile.LeastAllocated, profile.MostAllocated)
		for i, r := range strategy.Resources {
			field := fmt.Sprintf("scheduler.scoringStrategy.resources[%d]", i)
			p.require(isName(string(r.Name)), field+".name", "want a resource such as cpu, not %q", r.Name)
			p.require(r.Weight >= 1 && r.Weight <= 100, field+".weight", "want a number from 1 to 100")
		}
	}
	var seen []string
	for i, c := range scheduler.DefaultConstraints {
		field, id := fmt.Sprintf("scheduler.defaultConstraints[%d]", i), c.TopologyKey+" "+string(c.WhenUnsatisfiable)
		p.require(c.MaxSkew > 0, field+".maxSkew", "must be above 0")
		p.require(isName(c.TopologyKey), field+".topologyKey", "want a label's key, not %q", c.TopologyKey)
		oneOf(p, field+".whenUnsatisfiable", c.WhenUnsatisfiable, corev1.DoNotSchedule, corev1.ScheduleAnyway)
		p.require(c.LabelSelector == nil && len(c.MatchLabelKeys) == 0, field, "a default constraint takes no labelSelector or matchLabelKeys")
		p.require(!slices.Contains(seen, id), field, "repeats an earlier one's topologyKey and whenUnsatisfiable")
		seen = append(seen, id)
	}
}
