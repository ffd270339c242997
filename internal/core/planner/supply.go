package planner

import (
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/health"
)

// supply is [provision] in the light of how earlier nodes turned out, with the
// nodes that buffers and static pools lack.
func supply(s *model.Snapshot) model.ProvisionPlan {
	review := health.Examine(s)
	corrected := review.Corrected()
	plan := supplyWarily(review, corrected)
	if review.FindUnused(plan.Assignments) {
		plan = supplyWarily(review, corrected)
	}
	tellBuffers(s, &plan)
	plan.Observations = review.Observations()
	plan.Removals = append(plan.Removals, review.Removals...)
	plan.Notices = append(plan.Notices, review.Notices()...)
	requeueBy(&plan.RequeueAt, s.Now, review.RequeueAt)
	return plan
}

// supplyWarily turns to a suspect zone or type only for what is left over once
// all else has been bought.
func supplyWarily(review *health.Review, s *model.Snapshot) model.ProvisionPlan {
	attempt := func(s *model.Snapshot) (plan model.ProvisionPlan, short bool) {
		plan = provision(s)
		holdSpareRoom(s, &plan)
		short = !holdReplicas(s, &plan) || len(plan.Unschedulable) > 0
		review.ApplyBreakers(&plan)
		return plan, short
	}
	wary := review.WithoutSuspects(s)
	plan, short := attempt(wary)
	if wary != s && short && len(plan.Launches) == 0 {
		plan, _ = attempt(s)
	}
	return plan
}

// experienced returns the snapshot as decisions that nothing forces should see
// it: with corrected forecasts, and nothing suspect on offer.
func experienced(s *model.Snapshot) *model.Snapshot {
	review := health.Examine(s)
	return review.WithoutSuspects(review.Corrected())
}
