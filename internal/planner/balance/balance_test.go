package balance_test

import (
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dovetail-autoscaler/dovetail/internal/planner/balance"
)

// nodes returns six nodes of 4 vCPUs that are cheapest in zone a.
func nodes(premiumInB, premiumInC float64) [][]balance.Option {
	options := []balance.Option{{Zone: "a", VCPUs: 4}, {Zone: "b", VCPUs: 4, Premium: premiumInB}, {Zone: "c", VCPUs: 4, Premium: premiumInC}}
	return [][]balance.Option{options, options, options, options, options, options}
}

func TestSpread(t *testing.T) {
	empty := balance.Zones{"a": 0, "b": 0, "c": 0}
	for _, tc := range []struct {
		name    string
		problem balance.Problem
		refused string
		want    balance.Zones
	}{
		{"no budget is needed at equal prices", balance.Problem{Running: empty, Nodes: nodes(0, 0)}, "", balance.Zones{"a": 8, "b": 8, "c": 8}},
		{"running nodes count", balance.Problem{Running: balance.Zones{"a": 24, "b": 0, "c": 0}, Nodes: nodes(0, 0)}, "", balance.Zones{"a": 24, "b": 12, "c": 12}},
		{"no budget buys nothing dearer", balance.Problem{Running: empty, Nodes: nodes(1, 1)}, "", balance.Zones{"a": 24, "b": 0, "c": 0}},
		{"a small budget buys the cheaper evenness", balance.Problem{Running: empty, Nodes: nodes(1, 10), Budget: 2}, "", balance.Zones{"a": 16, "b": 8, "c": 0}},
		{"an infinite budget buys it all", balance.Problem{Running: empty, Nodes: nodes(1, 10), Budget: math.Inf(1)}, "", balance.Zones{"a": 8, "b": 8, "c": 8}},
		{"a zone that refuses is passed over", balance.Problem{Running: empty, Nodes: nodes(0, 0)}, "c", balance.Zones{"a": 12, "b": 12, "c": 0}},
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
