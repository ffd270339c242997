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

func TestACapIsCheckedAgainIfItsRoomHasChanged(t *testing.T) {
	cluster := func(limit int64, nodes int) *model.Snapshot {
		s := &model.Snapshot{Pools: []*model.Pool{{Name: "a"}}, CapacityQuotas: []*model.CapacityQuota{{Name: "all", Limits: model.Resources{model.ResourceNodes: limit}}}}
		for range nodes {
			s.Nodes = append(s.Nodes, &model.Node{})
		}
		return s
	}
	launches := []model.Launch{{Pool: "a", Choices: []model.Choice{{Type: &model.InstanceType{}}}}}
	for name, c := range map[string]struct {
		basis, current *model.Snapshot
		grown, spent   bool
	}{
		"a replacement passes the cap as planned": {cluster(2, 2), cluster(2, 2), false, false},
		"another claim has taken the room":        {cluster(2, 1), cluster(2, 2), true, true},
		"a claim has taken an old node's room":    {cluster(2, 2), cluster(2, 2), true, true},
		"someone else's node has joined":          {cluster(2, 1), cluster(2, 2), false, true},
		"there is room for both":                  {cluster(3, 1), cluster(3, 2), true, false},
		"the cap was lowered":                     {cluster(2, 1), cluster(1, 1), false, true},
	} {
		if spent := len(spentCaps(c.basis, c.current, launches, c.grown)) > 0; spent != c.spent {
			t.Errorf("%s: spent is %v", name, spent)
		}
	}
}
