package logparser_test

import (
	"strings"
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/report/logparser"
)

func TestALogGivesTheTotalAndTheEvictionsCauses(t *testing.T) {
	result, err := logparser.Read(strings.NewReader(`
{"time":"2026-03-04T12:00:00Z","message":"created nodeclaim","nodeclaim":"new","pricePerHour":3}
{"time":"2026-03-04T12:00:00Z","message":"launched nodeclaim","nodeclaim":"new","providerID":"i-1"}
{"time":"2026-03-04T12:10:00Z","message":"evicted pod","nodeclaim":"old","node":"ip-2"}
{"time":"2026-03-04T12:11:00Z","message":"removing node","nodeclaim":"old","node":"ip-2","reason":"Drifted"}
{"time":"2026-03-04T12:12:00Z","message":"evicted pod","node":"ip-2"}
{"time":"2026-03-04T14:00:00Z","message":"evicted pod","node":"ip-3"}`))
	if err != nil {
		t.Fatal(err)
	}
	if result.TotalCost != 6 || result.EvictionCauses() != "2 Drifted, 1 Other" {
		t.Errorf("got $%v and %s", result.TotalCost, result.EvictionCauses())
	}
}
