package scenario_test

import (
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

func TestSpotSharesAreAveragedOverTheTimeWithInstances(t *testing.T) {
	mixed := frame("pod", scenario.Running, "a", "b", "c", "d")
	mixed.Instances[1].Zone, mixed.Instances[3].CapacityType = mixed.Instances[0].Zone, "on-demand"
	world := &film{frames: []scenario.Observation{frame("pod", scenario.Pending), frame("pod", scenario.Running, "a"), mixed}}
	result, err := world.play(t, `
timeline: [wait: {for: 5s}]
expect: {largestSpotPoolShare: 0.5, meanLargestSpotPoolShare: 0.625, onDemandShare: 0.25, meanOnDemandShare: 0.1875}`)
	must(t, err)
	if len(result.Verdicts) != 4 || len(missed(result)) > 0 {
		t.Errorf("got %+v", result.Verdicts)
	}
}
