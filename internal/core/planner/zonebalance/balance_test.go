package zonebalance_test

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/zonebalance"
)

// nodes returns six nodes of 4 vCPUs that are cheapest in zone a.
func nodes(premiumInB, premiumInC float64) [][]zonebalance.Option {
	options := []zonebalance.Option{{Zone: "a", VCPUs: 4}, {Zone: "b", VCPUs: 4, Premium: premiumInB}, {Zone: "c", VCPUs: 4, Premium: premiumInC}}
	return [][]zonebalance.Option{options, options, options, options, options, options}
}

func TestSpread(t *testing.T) {
	empty := zonebalance.Zones{"a": 0, "b": 0, "c": 0}
	for _, tc := range []struct {
		name    string
		problem zonebalance.Problem
		refused string
		want    zonebalance.Zones
	}{
		{"no budget is needed at equal prices", zonebalance.Problem{Running: empty, Nodes: nodes(0, 0)}, "", zonebalance.Zones{"a": 8, "b": 8, "c": 8}},
		{"running nodes count", zonebalance.Problem{Running: zonebalance.Zones{"a": 24, "b": 0, "c": 0}, Nodes: nodes(0, 0)}, "", zonebalance.Zones{"a": 24, "b": 12, "c": 12}},
		{"no budget buys nothing dearer", zonebalance.Problem{Running: empty, Nodes: nodes(1, 1)}, "", zonebalance.Zones{"a": 24, "b": 0, "c": 0}},
		{"a small budget buys the cheaper evenness", zonebalance.Problem{Running: empty, Nodes: nodes(1, 10), Budget: 2}, "", zonebalance.Zones{"a": 16, "b": 8, "c": 0}},
		{"an infinite budget buys it all", zonebalance.Problem{Running: empty, Nodes: nodes(1, 10), Budget: math.Inf(1)}, "", zonebalance.Zones{"a": 8, "b": 8, "c": 8}},
		{"a zone that refuses is passed over", zonebalance.Problem{Running: empty, Nodes: nodes(0, 0)}, "c", zonebalance.Zones{"a": 12, "b": 12, "c": 0}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got := tc.problem.Spread(func(node, option int) bool { return tc.problem.Nodes[node][option].Zone != tc.refused })
			if diff := cmp.Diff(tc.want, got.Zones); diff != "" {
				t.Errorf("zones (-want +got):\n%s", diff)
			}
			if got.Premium > tc.problem.Budget {
				t.Errorf("the premium is %v, over the budget of %v", got.Premium, tc.problem.Budget)
			}
		})
	}
}
