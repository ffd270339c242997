package packing

import "testing"

func TestLowerBound(t *testing.T) {
	for _, tc := range []struct {
		name    string
		demand  Vector
		minBins int
		offers  []Offer
		want    float64
	}{
		{"no demand", Vector{0}, 0, []Offer{offer(1, 4)}, 0},
		{"negative demand", Vector{-8}, 0, []Offer{offer(1, 4)}, 0},
		{"no offers", Vector{8}, 1, nil, 0},
		{"fractions of bins", Vector{10}, 0, []Offer{offer(1, 4)}, 2.5},
		{"at least one whole bin", Vector{1}, 0, []Offer{offer(1, 4)}, 1},
		{"the best price for its room, in any order", Vector{16}, 0, []Offer{offer(3, 8), offer(2, 4)}, 6},
		{"room beyond the demand has no value", Vector{8}, 0, []Offer{offer(2, 4), offer(5, 100)}, 4},
		{"the scarcer dimension", Vector{8, 40}, 0, []Offer{offer(1, 4, 8)}, 5},
		{"a mix of offers", Vector{10, 10}, 0, []Offer{offer(1, 4, 1), offer(1, 1, 4)}, 4},
		{"a dimension that no offer has is ignored", Vector{8, 1}, 0, []Offer{offer(1, 4, 0)}, 2},
		{"the number of bins", Vector{4}, 5, []Offer{offer(2, 4), offer(3, 8)}, 10},
		// Three small and two large bins supply 28 in 5 bins.
		{"the number of bins and the demand together", Vector{28}, 5, []Offer{offer(2, 4), offer(3, 8)}, 12},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if got := LowerBound(Demand{Total: tc.demand, MinBins: tc.minBins}, tc.offers, nil); !near(got, tc.want) {
				t.Errorf("got %v, want %v", got, tc.want)
			}
		})
	}
}

func TestLowerBoundIsNeverAboveTheOptimum(t *testing.T) {
	for seed := range uint64(200) {
		p := randomProblem(seed, 1+int(seed%8))
		if bound, best := LowerBound(Demand{Total: demandOf(p), MinBins: 1}, p.Offers, nil), optimum(p); bound <= 0 || bound > best && !near(bound, best) {
			t.Errorf("seed %d: the bound is %v and the optimum %v", seed, bound, best)
		}
	}
}
