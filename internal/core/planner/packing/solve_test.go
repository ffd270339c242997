package packing

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A solveCase has one best solution, worked out by hand.
type solveCase struct {
	name    string
	problem *Problem
	// bins counts the bins of each offer. left counts each item's unpacked units, and is nil for none.
	bins, left []int
}

func run(t *testing.T, cases []solveCase) {
	t.Helper()
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			if tc.left == nil {
				tc.left = make([]int, len(tc.problem.Items))
			}
			if got := solve(t, tc.problem); !slices.Equal(got.bins, tc.bins) || !slices.Equal(got.left, tc.left) {
				t.Errorf("got bins %v with %v left, want %v with %v left", got.bins, got.left, tc.bins, tc.left)
			}
		})
	}
}

func TestSolveFindsTheCheapestBins(t *testing.T) {
	ten := []Offer{offer(1, 10)}
	run(t, []solveCase{
		{name: "an exact fit", problem: problem(ten, item(2, 5)), bins: []int{1}},
		{name: "one unit too much", problem: problem(ten, item(1, 5), item(1, 6)), bins: []int{2}},
		{name: "the cheapest offer that fits", problem: problem([]Offer{offer(1, 2), offer(2, 4), offer(3, 8)}, item(1, 3)), bins: []int{0, 1, 0}},
		{name: "the first of equal offers", problem: problem([]Offer{offer(1, 4), offer(1, 4)}, item(12, 4)), bins: []int{12, 0}},
		{name: "small bins if they are cheaper", problem: problem([]Offer{offer(1, 4), offer(3, 8)}, item(20, 4)), bins: []int{20, 0}},
		{name: "large bins, and a small one for the rest", problem: problem([]Offer{offer(2, 4), offer(3, 8)}, item(21, 4)), bins: []int{1, 10}},
		{name: "a free offer", problem: problem([]Offer{offer(0, 4), offer(1, 40)}, item(10, 4)), bins: []int{10, 0}},
		// First fit decreasing pairs the 4s and needs 35 bins. Each bin can hold 4+3+3.
		{name: "better than first fit decreasing", problem: problem(ten, item(30, 4), item(60, 3)), bins: []int{30}},
		// Apart, a pair would cost 2 + 2.
		{
			name:    "items that complement each other share a bin",
			problem: problem([]Offer{offer(2, 8, 2), offer(2, 2, 8), offer(3, 10, 10)}, item(10, 8, 2), item(10, 2, 8)), bins: []int{0, 0, 10},
		},
		{name: "an item that fits nothing is left", problem: problem(ten, item(2, 11), item(2, 5)), bins: []int{1}, left: []int{2, 0}},
	})
	if bins := Solve(problem(ten)); bins != nil {
		t.Errorf("no items got the bins %v", bins)
	}
}

func TestSolveKeepsToEachItemsOffers(t *testing.T) {
	offers := []Offer{offer(2, 10), offer(3, 100)}
	first, second := only(0), only(1)
	run(t, []solveCase{
		{name: "a cheaper offer that is not allowed", problem: problem(offers, Item{Size: Vector{5}, Count: 1, Allowed: second}), bins: []int{0, 1}},
		{
			name:    "items with no offer in common",
			problem: problem(offers, Item{Size: Vector{1}, Count: 10, Allowed: first}, Item{Size: Vector{1}, Count: 10, Allowed: second}), bins: []int{1, 1},
		},
		{name: "no offer at all", problem: problem(offers, Item{Size: Vector{1}, Count: 1, Allowed: only()}), bins: []int{0, 0}, left: []int{1}},
		{name: "an offer that the item may not open", problem: problem(offers, Item{Size: Vector{5}, Count: 10, MayOpen: first}), bins: []int{5, 0}},
		{
			name:    "the same offer, opened for another item",
			problem: problem(offers, Item{Size: Vector{5}, Count: 10, MayOpen: first}, Item{Size: Vector{50}, Count: 1, Allowed: second}), bins: []int{0, 1},
		},
	})
}

func TestSolveKeepsToCaps(t *testing.T) {
	offers := []Offer{offer(1, 100)}
	tagged := func(count int, tags []Tag, caps ...Cap) Item {
		return Item{Size: Vector{1}, Count: count, Tags: tags, Caps: caps}
	}
	run(t, []solveCase{
		{name: "one per bin", problem: problem(offers, tagged(12, []Tag{0}, Cap{0, 1})), bins: []int{12}},
		{name: "three per bin", problem: problem(offers, tagged(13, []Tag{0}, Cap{0, 3})), bins: []int{5}},
		{name: "a tag that counts twice", problem: problem(offers, tagged(12, []Tag{0, 0}, Cap{0, 4})), bins: []int{6}},
		{name: "a tag with no cap", problem: problem(offers, tagged(12, []Tag{0})), bins: []int{1}},
		{name: "different tags share bins", problem: problem(offers, tagged(10, []Tag{0}, Cap{0, 1}), tagged(10, []Tag{1}, Cap{1, 1})), bins: []int{10}},
		{name: "one tag on two items", problem: problem(offers, tagged(10, []Tag{0}, Cap{0, 1}), tagged(10, []Tag{0}, Cap{0, 1})), bins: []int{20}},
		{name: "a cap on another item's tag", problem: problem(offers, tagged(10, nil, Cap{0, 0}), tagged(10, []Tag{0})), bins: []int{2}},
		{name: "a cap binds only its own bin", problem: problem(offers, tagged(1, []Tag{0}, Cap{0, 1}), tagged(10, []Tag{0})), bins: []int{2}},
		{name: "an item that breaks its own cap", problem: problem(offers, tagged(1, []Tag{0}, Cap{0, 0})), bins: []int{0}, left: []int{1}},
	})
}

func TestSolveKeepsToTheQuota(t *testing.T) {
	// The small offer is the cheaper one for its room.
	offers := []Offer{offer(1, 4), offer(3, 8)}
	limited := func(limit int64, charge func(int, Vector) int64, items ...Item) *Problem {
		p := problem(offers, items...)
		p.Quota = &testQuota{offers: offers, limit: limit, charge: charge}
		return p
	}
	perBin := func(int, Vector) int64 { return 1 }
	byRoom := func(o int, _ Vector) int64 { return offers[o].Room[0] }
	onlySmall := func(o int, _ Vector) int64 { return int64(1 - o) }
	// The one bin holds either both urgent units, or one of them and the four others.
	oneBin := problem([]Offer{offer(1, 9), offer(3, 10)}, Item{Size: Vector{5}, Count: 2, Priority: 1}, item(4, 1))
	oneBin.Quota = &testQuota{offers: oneBin.Offers, limit: 1, charge: perBin}
	run(t, []solveCase{
		{name: "one urgent unit outweighs several others", problem: oneBin, bins: []int{0, 1}, left: []int{0, 4}},
		{name: "exactly enough", problem: limited(40, byRoom, item(10, 4)), bins: []int{10, 0}},
		{name: "one short", problem: limited(39, byRoom, item(10, 4)), bins: []int{9, 0}, left: []int{1}},
		{name: "none", problem: limited(0, perBin, item(2, 4)), bins: []int{0, 0}, left: []int{2}},
		{name: "packing everything comes before price", problem: limited(5, perBin, item(10, 4)), bins: []int{0, 5}},
		{name: "the cheap offer is used while it lasts", problem: limited(4, onlySmall, item(10, 4)), bins: []int{4, 3}},
		{name: "more units come before larger ones", problem: limited(1, perBin, item(1, 8), item(4, 2)), bins: []int{0, 1}, left: []int{1, 0}},
		{name: "priority comes before more units", problem: limited(1, perBin, Item{Size: Vector{8}, Count: 1, Priority: 1}, item(4, 2)), bins: []int{0, 1}, left: []int{0, 4}},
	})
}

func TestSolveLeavesBinsPartEmptyToStretchAContentQuota(t *testing.T) {
	// A bin takes 1 for up to 4 units, and 3 for up to 8. So a quota of 6 is enough
	// for 16 units in full bins, and for 24 in half-empty ones.
	offers := []Offer{offer(1, 8)}
	quota := &testQuota{offers: offers, limit: 6, charge: func(_ int, used Vector) int64 {
		if used[0] <= 4 {
			return 1
		}
		return 3
	}}
	p := problem(offers, item(30, 1))
	p.Quota, p.ContentQuota = quota, quota
	run(t, []solveCase{{name: "half-empty bins", problem: p, bins: []int{6}, left: []int{6}}})
}

func TestSolvePaysOnlyTheToleranceForResilience(t *testing.T) {
	// One large bin costs 100.
	twoSmallCost := func(total float64, it Item) *Problem { return problem([]Offer{offer(total/2, 4), offer(100, 8)}, it) }
	// With two bins of a size, the choice is only whether to split the replicas.
	replicas := problem([]Offer{offer(1, 8)}, Item{Size: Vector{4}, Count: 2, Replicas: 1}, Item{Size: Vector{4}, Count: 2, Replicas: 2})
	run(t, []solveCase{
		{name: "smaller bins for 0.5% more", problem: twoSmallCost(100.5, item(2, 4)), bins: []int{2, 0}},
		{name: "not for 2% more", problem: twoSmallCost(102, item(2, 4)), bins: []int{0, 1}},
		{name: "not for replicas either", problem: twoSmallCost(102, Item{Size: Vector{4}, Count: 2, Replicas: 1}), bins: []int{0, 1}},
	})
	bins := Solve(replicas)
	if len(bins) != 2 || slices.ContainsFunc(bins, func(b Bin) bool { return b.Items[0] == b.Items[1] }) {
		t.Errorf("got %v, want two bins with one replica of each item", bins)
	}
}

func TestSolvePaysTheAllowanceForEvenness(t *testing.T) {
	// One large bin costs 100 and three small ones 120. Only three can be spread over three places.
	withAllowance := func(allowance float64, excess func([]Bin) float64) *Problem {
		p := problem([]Offer{offer(40, 4), offer(100, 12)}, item(3, 4))
		p.Evenness = Evenness{Excess: excess, Allowance: allowance}
		return p
	}
	overThree := func(bins []Bin) float64 { return max(0, 1/float64(len(bins))-1.0/3) }
	run(t, []solveCase{
		{name: "no allowance", problem: withAllowance(0, overThree), bins: []int{0, 1}},
		{name: "allowance and tolerance fall short", problem: withAllowance(18.5, overThree), bins: []int{0, 1}},
		{name: "allowance and tolerance suffice", problem: withAllowance(19.5, overThree), bins: []int{3, 0}},
		{name: "the cheapest is even already", problem: withAllowance(1000, func([]Bin) float64 { return 0 }), bins: []int{0, 1}},
	})
}

func TestSolveIsOptimalForUpToEightUnits(t *testing.T) {
	for seed := range uint64(200) {
		p := randomProblem(seed, 1+int(seed%maxChunks))
		got, best := solve(t, p), optimum(p)
		if slices.Max(got.left) > 0 || got.price < best || got.price > best*(1+Tolerance) {
			t.Errorf("seed %d: price %v with %v left, want the optimum of %v", seed, got.price, got.left, best)
		}
	}
}

func TestSolveIsNearTheOptimumBeyondTheExactSearch(t *testing.T) {
	var total, best float64
	for seed := range uint64(20) {
		p := randomProblem(seed, maxChunks+3)
		got := solve(t, p)
		if slices.Max(got.left) > 0 {
			t.Errorf("seed %d: %v are left", seed, got.left)
		}
		total, best = total+got.price, best+optimum(p)
	}
	if total > 1.02*best {
		t.Errorf("the solutions cost %v in all, over 2%% more than the optimum of %v", total, best)
	}
}

func TestSolveIsFeasibleAndDeterministic(t *testing.T) {
	for seed := range uint64(4) {
		build := func() *Problem {
			p := randomProblem(seed, 40)
			p.Quick = seed%2 == 0
			return p
		}
		if got := solve(t, build()); slices.Max(got.left) > 0 {
			t.Errorf("seed %d: %v are left", seed, got.left)
		}
		if diff := cmp.Diff(Solve(build()), Solve(build())); diff != "" {
			t.Errorf("seed %d: two solutions differ:\n%s", seed, diff)
		}
	}
}
