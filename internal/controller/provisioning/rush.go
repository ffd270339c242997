package provisioning

import (
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// When gates lift, the scheduler binds the waiting pods in one rush. A snapshot
// taken meanwhile shows half of its choices, and the rest may seem not to fit.
// So nothing is bought for those pods until no more of them are being bound.
const rushIdle, rushMax = 2 * time.Second, 30 * time.Second

// outsideRush drops the launches that hold only pods which were already waiting
// when a rush began. A zero time means that there is none.
func outsideRush(launches []model.Launch, began time.Time) []model.Launch {
	return slices.DeleteFunc(launches, func(l model.Launch) bool {
		return len(l.Pods) > 0 && !slices.ContainsFunc(l.Pods, func(pod *model.Pod) bool {
			return !pod.Unschedulable || !pod.Created.Before(began)
		})
	})
}
