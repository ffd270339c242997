package provisioning

import (
	"slices"
	"testing"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

func TestARushHoldsBackOnlyLaunchesForItsOwnPods(t *testing.T) {
	began := time.Date(2026, time.January, 5, 12, 0, 0, 0, time.UTC)
	waiting := &model.Pod{Created: began.Add(-time.Minute), Unschedulable: true}
	launches := []model.Launch{
		{Pool: "waiting", Pods: []*model.Pod{waiting}},
		{Pool: "new", Pods: []*model.Pod{waiting, {Created: began.Add(time.Second), Unschedulable: true}}},
		{Pool: "displaced", Pods: []*model.Pod{{Created: began.Add(-time.Hour)}}},
		{Pool: "static"},
	}
	if got := outsideRush(slices.Clone(launches), time.Time{}); len(got) != len(launches) {
		t.Errorf("with no rush, %d of %d launches go ahead", len(got), len(launches))
	}
	if got := outsideRush(launches, began); len(got) != 3 || got[0].Pool != "new" {
		t.Errorf("in a rush these go ahead: %+v", got)
	}
}
