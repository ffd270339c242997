package planner

import (
	"slices"
	"testing"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

func TestTheBindingWindowHoldsBackOnlyLaunchesForItsOwnPods(t *testing.T) {
	began := time.Date(2026, time.January, 5, 12, 0, 0, 0, time.UTC)
	waiting := &model.Pod{Created: began.Add(-time.Minute), Unschedulable: true}
	launches := []model.Launch{
		{Pool: "waiting", Pods: []*model.Pod{waiting}},
		{Pool: "new", Pods: []*model.Pod{waiting, {Created: began.Add(time.Second), Unschedulable: true}}},
		{Pool: "displaced", Pods: []*model.Pod{{Created: began.Add(-time.Hour)}}},
		{Pool: "static"},
	}
	if got := withoutPodsBeingBound(slices.Clone(launches), time.Time{}); len(got) != len(launches) {
		t.Errorf("outside the window, %d of %d launches go ahead", len(got), len(launches))
	}
	if got := withoutPodsBeingBound(launches, began); len(got) != 3 || got[0].Pool != "new" {
		t.Errorf("in the window these go ahead: %+v", got)
	}
}
