package doctor

import (
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// unplannedClaims names one workload for each reason why resource claims would get no node.
func unplannedClaims(s *model.Snapshot) (f findings) {
	pods := slices.Clone(s.Pending)
	for _, n := range s.Nodes {
		pods = append(pods, n.Pods...)
	}
	told := map[model.Cause]bool{}
	for _, pod := range pods {
		blocker := pod.Spec.Blocker
		if blocker == nil || pod.Spec.Owner.TiesToNode() || !slices.Contains([]model.Reason{model.DynamicResources, model.NotModelled, model.ClaimNotReady}, blocker.Reason) {
			continue
		}
		if kind := (model.Cause{Reason: blocker.Reason, Detail: blocker.Detail}); !told[kind] {
			told[kind] = true
			f.add(Warning, "%s: %s", pod.Spec.Workload, blocker.Message())
		}
	}
	return f
}
