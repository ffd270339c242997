package aws

import (
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
)

// The emulator's commitments always run their full term.
func TestACommitmentThatEndedEarlyHasEnded(t *testing.T) {
	now := time.Date(2026, time.July, 1, 0, 0, 0, 0, time.UTC)
	p := &Provider{clock: clocktesting.NewFakeClock(now)}
	for _, state := range []string{"retired", "pending-return", "returned"} {
		var read commitmentRead
		p.addCommitment(t.Context(), &read, listedCommitment{state: state, starts: now.AddDate(0, 0, -3), Commitment: cloud.Commitment{Ends: now.AddDate(1, 0, 0)}})
		if len(read.found) != 1 || read.found[0].Ends.After(now) {
			t.Errorf("%s: got %+v", state, read)
		}
	}
}
