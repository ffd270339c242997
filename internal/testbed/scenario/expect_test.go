package scenario_test

import (
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

func TestAnExpectationInARepeatSeesEvents(t *testing.T) {
	world := &film{frames: []scenario.Observation{{Events: []scenario.Event{{Kind: "Pod", Reason: "Evicted"}}}}}
	result, err := world.play(t, "timeline: [repeat: {every: 1s, times: 2, steps: [expect: {events: [reason: Evicted]}]}, wait: {for: 5s}]")
	must(t, err)
	if len(result.Verdicts) != 2 || len(missed(result)) > 0 {
		t.Errorf("got %+v", result.Verdicts)
	}
}
