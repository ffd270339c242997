package inventory

import (
	"reflect"
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
)

func TestEachStateIsStoredWholeWhateverWasStoredBefore(t *testing.T) {
	price := func(dollars float64) map[string]float64 { return map[string]float64{"m5.large": dollars} }
	free := func(addresses int) []catalog.Subnet { return []catalog.Subnet{{ID: "a", Free: addresses}} }
	var p encoder
	for _, state := range []State{
		{},
		{Subnets: free(1)},
		{OnDemand: price(1)},
		{OnDemand: price(1), Subnets: free(1)},
		{OnDemand: price(1), Subnets: free(2)},
		{OnDemand: price(2), Subnets: free(2)},
		{OnDemand: price(2), Subnets: []catalog.Subnet{}, Spot: map[string]map[string]float64{}},
	} {
		data, err := p.encode("here", state)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := decompress(data); err != nil || !reflect.DeepEqual(got, saved{savedVersion, "here", state}) {
			t.Errorf("%+v is read back as %+v: %v", state, got, err)
		}
	}
}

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
