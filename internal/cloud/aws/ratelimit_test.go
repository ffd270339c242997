package aws

import (
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"
)

func TestAThrottledActionSlowsDownAndRecovers(t *testing.T) {
	clk := clocktesting.NewFakeClock(time.Unix(1e9, 0))
	limits := rateLimits{clock: clk, actions: map[string]actionLimit{}}
	wantDelay := func(what, action string, want time.Duration) {
		t.Helper()
		if got := limits.take(action).Round(time.Millisecond); got != want {
			t.Errorf("%s: the delay is %v, want %v", what, got, want)
		}
	}
	limits.lower(createFleet)
	limits.lower(createFleet)
	wantDelay("after one burst", createFleet, 200*time.Millisecond)
	wantDelay("a second caller", createFleet, 200*time.Millisecond)
	wantDelay("another action", terminateInstances, 0)
	for _, milliseconds := range []time.Duration{400, 800, 1600, 2000, 2000} {
		clk.Step(time.Second)
		limits.lower(createFleet)
		wantDelay("throttled again", createFleet, milliseconds*time.Millisecond)
	}
	clk.Step(2 * time.Second)
	wantDelay("after the delay", createFleet, 0)
	limits.raise(createFleet)
	wantDelay("after a success", createFleet, 1500*time.Millisecond)
	for range 12 {
		limits.raise(createFleet)
	}
	wantDelay("after 13 successes", createFleet, 0)
}
