package state

import (
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

func TestANewClaimOvertakesOnlyLaunchesThatShareItsLimits(t *testing.T) {
	limits := model.Resources{model.ResourceNodes: 5}
	current := &model.Snapshot{
		Pools: []*model.Pool{{Name: "grown", Limits: limits}, {Name: "other", Limits: limits}, {Name: "unlimited"}},
		Nodes: []*model.Node{{Claim: "a", Pool: "grown"}, {Claim: "b", Pool: "unlimited"}, {Claim: "c", Pool: "other"}},
	}
	grown := grownPools(&model.Snapshot{Nodes: current.Nodes[2:]}, current)
	for _, c := range []struct {
		launch model.Launch
		want   bool
	}{
		{model.Launch{Pool: "grown"}, true},
		{model.Launch{Pool: "other"}, false},
		{model.Launch{Pool: "unlimited"}, false},
		{model.Launch{Pool: "other", MaxPods: 8}, true},
	} {
		if got := overtaken(c.launch, current, grown); got != c.want {
			t.Errorf("pool %s, maxPods %d: overtaken is %v", c.launch.Pool, c.launch.MaxPods, got)
		}
	}
}
