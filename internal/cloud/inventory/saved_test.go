package inventory

import (
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
)

func TestAReservationsFreeCountIsSavedAtThePaceOfOtherCounts(t *testing.T) {
	with := func(id string, free int) State {
		return State{Classes: map[string]cloud.ClassFacts{"default": {Reservations: map[string]int{id: free}}}}
	}
	before := with("cr-1", 2)
	if after := with("cr-1", 1); !sameFacts(before, after) || sameCounts(before, after) {
		t.Error("a launch into a reservation must change a count and no fact")
	}
	if sameFacts(before, with("cr-2", 2)) {
		t.Error("another reservation must be saved at once")
	}
}
