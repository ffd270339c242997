package planner

import (
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/health"
)

// planProvisioning is [provision] in the light of how earlier nodes turned out, with the
// nodes that buffers and static pools lack.
func planProvisioning(s *model.Snapshot) model.ProvisionPlan {
	review := health.Examine(s)
	corrected := review.Corrected()
	plan := provisionAvoidingSuspects(review, corrected)
	if review.FindUnused(plan.Assignments) {
		plan = provisionAvoidingSuspects(review, corrected)
	}
	reportBufferFailures(s, &plan)
	plan.Observations = review.Observations()
	plan.Removals = append(plan.Removals, review.Removals...)
	plan.Notices = append(plan.Notices, review.Notices()...)
	requeueBy(&plan.RequeueAt, s.Now, review.RequeueAt)
	return plan
}

// provisionAvoidingSuspects turns to a suspect zone or type only for what is left over once
// all else has been bought.
func provisionAvoidingSuspects(review *health.Review, s *model.Snapshot) model.ProvisionPlan {
	attempt := func(s *model.Snapshot) (plan model.ProvisionPlan, short bool) {
		plan = provision(s)
		provisionBuffers(s, &plan)
		short = !provisionStaticPools(s, &plan) || len(plan.Unschedulable) > 0
		review.ApplyBreakers(&plan)
		return plan, short
	}
	trusted := review.WithoutSuspects(s)
	plan, short := attempt(trusted)
	if trusted != s && short && len(plan.Launches) == 0 {
		plan, _ = attempt(s)
	}
	return plan
}

// withObservations returns the snapshot as decisions that nothing forces should see
// it: with corrected forecasts, and nothing suspect on offer.
func withObservations(s *model.Snapshot) *model.Snapshot {
	review := health.Examine(s)
	return review.WithoutSuspects(review.Corrected())
}
