package planner

import (
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// withoutPodsBeingBound drops the launches that hold only pods which were already
// waiting at [model.Snapshot.BindingSince]. When new nodes are opened, the scheduler
// binds the waiting pods within moments. A snapshot taken meanwhile shows half of
// its choices, and the other pods may seem not to fit.
func withoutPodsBeingBound(launches []model.Launch, since time.Time) []model.Launch {
	return slices.DeleteFunc(launches, func(l model.Launch) bool {
		return len(l.Pods) > 0 && !slices.ContainsFunc(l.Pods, func(pod *model.Pod) bool {
			return !pod.Unschedulable || !pod.Created.Before(since)
		})
	})
}
