package health_test

import (
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/health"
)

func TestANodeThatHasComeGoodIsKept(t *testing.T) {
	running := func(owner model.OwnerKind) health.StartProgress {
		return health.StartProgress{Joined: true, Initialized: true, Pods: []*model.Pod{{Spec: &model.PodSpec{Owner: owner}}}}
	}
	for _, c := range []struct {
		reason model.Reason
		node   health.StartProgress
		want   bool
	}{
		{model.NeverJoined, health.StartProgress{}, true},
		{model.NeverJoined, health.StartProgress{Joined: true}, false},
		{model.NeverInitialized, health.StartProgress{Joined: true}, true},
		{model.NeverInitialized, running(model.OwnerDaemonSet), false},
		{model.NeverUsed, running(model.OwnerDaemonSet), true},
		{model.NeverUsed, running(model.OwnerDeployment), false},
		{model.NoLocalVolume, running(model.OwnerStatefulSet), false},
		{model.Surplus, running(model.OwnerDeployment), true},
	} {
		if got := health.StillFailing(c.reason, c.node); got != c.want {
			t.Errorf("%s, %+v: still failing is %t", c.reason, c.node, got)
		}
	}
}
