package sim_test

import (
	"testing"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim"
)

// The whole examples take too long for a test.
func TestLivingExamplesStart(t *testing.T) {
	for _, name := range []string{"living", "living-hour"} {
		t.Run(name, func(t *testing.T) {
			const length = 15 * time.Minute
			s := load(t, name)
			if err := s.EndAfter(length); err != nil {
				t.Fatal(err)
			}
			result := meet(t, s, sim.Options{})
			if got := time.Duration((result.Seconds - result.MeasuredFrom) * float64(time.Second)); got.Round(time.Second) != length {
				t.Errorf("the run lasted %s after its measure step, want %s", got, length)
			}
			// The services start with 461 pods, and the load rises.
			if result.Running <= 461 || result.PendingPodSeconds == 0 || result.LongestPendingSeconds > 600 {
				t.Errorf("%d pods run; pods waited %.0f s in all, and at most %.0f s", result.Running, result.PendingPodSeconds, result.LongestPendingSeconds)
			}
		})
	}
}
