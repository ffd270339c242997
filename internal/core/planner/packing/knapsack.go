package packing

import (
	"math/rand/v2"
	"slices"
)

const (
	// sizeBias is how much the knapsack favours the largest class at equal value, and
	// constraintBias how much a class with few offers or with caps.
	sizeBias       = 0.10
	constraintBias = 0.05
	// maxCandidates bounds the classes considered for one bin.
	maxCandidates = 96
	// maxProbes bounds the items of a class tried against a bin's caps.
	maxProbes = 12
)

// A knapsack chooses the contents of one bin: a knapsack problem in several dimensions. It
// never changes the remaining items. It counts its picks apart, and [knapsack.empty]
// discards them.
type knapsack struct {
	remaining *remainingItems
	caps      *capCounter
	rng       *rand.Rand
	// work counts the classes looked at, as a measure of effort.
	work int

	room, free Vector
	// valueShare is each dimension's share of the bin's value at the dual prices.
	valueShare, weight []float64
	candidates         []candidate
	open               []int32 // candidates that may still fit

	picks []int32
	// fixed is how many of the first picks must stay.
	fixed int
	// taken is per item, and value and takenOfClass per class.
	taken, takenOfClass []int
	value               []float64
	total               float64

	removed []int32
}

// A candidate is a class that the knapsack may take.
type candidate struct {
	class       int32
	size        Vector
	biasedValue float64
}

func newKnapsack(r *remainingItems, cc *capCounter, dims int, rng *rand.Rand) *knapsack {
	return &knapsack{
		remaining: r, caps: cc, rng: rng,
		free:         make(Vector, dims),
		valueShare:   make([]float64, dims),
		weight:       make([]float64, dims),
		taken:        make([]int, len(r.items)),
		takenOfClass: make([]int, len(r.classes)),
		value:        make([]float64, len(r.classes)),
	}
}

// begin starts on an empty bin. classes lists the remaining classes, hardest first, and
// duals are the prices of the pricing group that the bin is for.
func (k *knapsack) begin(col column, classes []int32, duals []float64) {
	k.room = col.room
	copy(k.free, col.room)
	sum := 1e-300
	for d, amount := range col.room {
		k.valueShare[d] = duals[d] * float64(amount)
		sum += k.valueShare[d]
	}
	for d := range k.valueShare {
		k.valueShare[d] /= sum
	}

	k.candidates = k.candidates[:0]
	for _, at := range classes {
		if c := k.remaining.classes[at]; c.allowed.Test(uint(col.offer)) && col.room.Holds(c.size) {
			k.candidates = append(k.candidates, candidate{class: at, size: c.size, biasedValue: k.value[at] * c.bias})
		}
	}
	k.work += len(classes)
	k.sampleCandidates()
}

// sampleCandidates keeps the hardest classes and an even sample of the rest.
func (k *knapsack) sampleCandidates() {
	const hardest = maxCandidates / 4
	if len(k.candidates) <= maxCandidates {
		return
	}
	stride := float64(len(k.candidates)-hardest) / (maxCandidates - hardest)
	offset := k.rng.Float64()
	for i := hardest; i < maxCandidates; i++ {
		k.candidates[i] = k.candidates[min(len(k.candidates)-1, hardest+int((float64(i-hardest)+offset)*stride))]
	}
	k.candidates = k.candidates[:maxCandidates]
}

// takeItem adds one of an item if there is one left and the bin can take it.
func (k *knapsack) takeItem(item int32) bool {
	if k.taken[item] >= k.remaining.left[item] || !k.free.Holds(k.remaining.items[item].Size) || !k.caps.add(item) {
		return false
	}
	k.count(item, 1)
	k.picks = append(k.picks, item)
	return true
}

func (k *knapsack) count(item int32, n int) {
	at := k.remaining.classOf[item]
	k.taken[item] += n
	k.takenOfClass[at] += n
	k.free.Add(k.remaining.items[item].Size, -n)
	k.total += float64(n) * k.value[at]
}

// takeClass adds one item of a class. Items take turns, which mixes workloads.
func (k *knapsack) takeClass(at int32) bool {
	c := k.remaining.classes[at]
	if k.takenOfClass[at] >= c.left {
		return false
	}
	for probes, i := 0, 0; probes < maxProbes && i < len(c.available); i++ {
		c.turn++
		item := c.available[c.turn%len(c.available)]
		if k.taken[item] < k.remaining.left[item] {
			if k.takeItem(item) {
				return true
			}
			probes++
			k.work++
		}
	}
	return false
}

func (k *knapsack) drop(pick int) int32 {
	item := k.picks[pick]
	k.picks = slices.Delete(k.picks, pick, pick+1)
	k.caps.shift(item, -1)
	k.count(item, -1)
	return item
}

func (k *knapsack) dropFrom(pick int) {
	for len(k.picks) > pick {
		k.drop(len(k.picks) - 1)
	}
}

// empty ends work on the bin.
func (k *knapsack) empty() {
	k.dropFrom(0)
	k.total, k.fixed = 0, 0
}

// fill adds items until nothing fits, each time the one with the most value for the room
// it takes. A dimension weighs more as it runs out, so that all dimensions tend to run out
// together. Noise, from 0 to 1, varies the choice.
func (k *knapsack) fill(noise float64) {
	k.open = k.open[:0]
	for i := range k.candidates {
		k.open = append(k.open, int32(i))
	}
	for {
		at := k.choose(noise)
		if at < 0 {
			return
		}
		c := k.candidates[k.open[at]]
		for range k.batchSize(c.size) {
			if !k.takeClass(c.class) {
				k.open = slices.Delete(k.open, at, at+1)
				break
			}
		}
	}
}

// batchSize is how many of a size to take at once: a small part of what fits.
func (k *knapsack) batchSize(size Vector) int {
	n := int64(32)
	for d, need := range size {
		if need > 0 {
			n = min(n, k.free[d]/need/16)
		}
	}
	return int(max(1, n))
}

// choose removes the candidates that no longer fit from open, and returns the index in
// open of the best one, or -1.
func (k *knapsack) choose(noise float64) int {
	k.weigh()
	k.work += len(k.open) + 4
	best, bestScore, n := -1, -1.0, 0
candidates:
	for _, i := range k.open {
		c := &k.candidates[i]
		weightedSize := 1e-300
		for d, need := range c.size {
			if need > k.free[d] {
				continue candidates
			}
			weightedSize += k.weight[d] * float64(need)
		}
		score := c.biasedValue / weightedSize
		if noise > 0 {
			score *= 1 + noise*k.rng.Float64()
		}
		if score > bestScore {
			best, bestScore = n, score
		}
		k.open[n] = i
		n++
	}
	k.open = k.open[:n]
	return best
}

func (k *knapsack) weigh() {
	const nearlyNone = 1e-4
	mean := nearlyNone
	for d, valueShare := range k.valueShare {
		k.weight[d] = float64(k.free[d])/float64(max(1, k.room[d])) + nearlyNone
		mean += valueShare * k.weight[d]
	}
	for d, share := range k.weight {
		scarcity := mean / share * (mean / share)
		// A dimension with no price costs nothing until it is the one running out.
		k.weight[d] = (k.valueShare[d]*scarcity + 0.2*max(0, scarcity-1)) / float64(max(1, k.room[d]))
	}
}

// localSearch takes a few items out and refills the bin, keeping each change that loses no
// value, until the value reaches enough or the rounds are used up.
func (k *knapsack) localSearch(rounds int, enough float64) {
	for ; rounds > 0 && k.total < enough && len(k.picks) > k.fixed; rounds-- {
		before := k.total
		k.removed = k.removed[:0]
		for n := 1 + k.rng.IntN(4); n > 0 && len(k.picks) > k.fixed; n-- {
			k.removed = append(k.removed, k.drop(k.fixed+k.rng.IntN(len(k.picks)-k.fixed)))
		}
		mark := len(k.picks)
		k.fill(k.rng.Float64())
		if k.total < before*(1-1e-12) {
			k.dropFrom(mark)
			k.restore(k.removed)
		}
	}
}

// restore puts back items that are known to fit.
func (k *knapsack) restore(items []int32) {
	for _, item := range items {
		k.caps.shift(item, 1)
		k.count(item, 1)
	}
	k.picks = append(k.picks, items...)
}
