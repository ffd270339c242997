package packing

import (
	"math/rand/v2"
	"slices"
)

const (
	// sizeBias and constraintBias are how much the filler favours the largest
	// class, and one with few offers or with caps, at equal value.
	sizeBias       = 0.10
	constraintBias = 0.05
	// menuSize bounds the classes considered for one bin.
	menuSize = 96
	// maxProbes bounds the items of a class tried against a bin's caps.
	maxProbes = 12
)

// A filler chooses the contents of one bin: a knapsack problem in several
// dimensions. It only borrows from the stock, and gives all back in empty.
type filler struct {
	stock *stock
	tally *tally
	rng   *rand.Rand
	// work counts the classes looked at, as a measure of effort.
	work int

	room, free Vector
	// stake is each dimension's share of the bin's worth.
	stake, weight []float64
	menu          []dish
	open          []int32 // dishes that may still fit

	picks []int32
	// fixed is how many of the first picks must stay.
	fixed int
	// taken is per item, and value and takenOfClass per class.
	taken, takenOfClass []int
	value               []float64
	total               float64

	removed []int32
}

// A dish is a class that the filler may take.
type dish struct {
	class  int32
	size   Vector
	appeal float64
}

func newFiller(s *stock, t *tally, dims int, rng *rand.Rand) *filler {
	return &filler{
		stock: s, tally: t, rng: rng,
		free:         make(Vector, dims),
		stake:        make([]float64, dims),
		weight:       make([]float64, dims),
		taken:        make([]int, len(s.items)),
		takenOfClass: make([]int, len(s.classes)),
		value:        make([]float64, len(s.classes)),
	}
}

// begin starts on an empty bin. The candidates are the classes in stock,
// hardest first, and prices are those of the family that the bin is for.
func (f *filler) begin(col column, candidates []int32, prices []float64) {
	f.room = col.room
	copy(f.free, col.room)
	sum := 1e-300
	for d, amount := range col.room {
		f.stake[d] = prices[d] * float64(amount)
		sum += f.stake[d]
	}
	for d := range f.stake {
		f.stake[d] /= sum
	}

	f.menu = f.menu[:0]
	for _, at := range candidates {
		if c := f.stock.classes[at]; c.allowed.Test(uint(col.offer)) && col.room.Holds(c.size) {
			f.menu = append(f.menu, dish{class: at, size: c.size, appeal: f.value[at] * c.bias})
		}
	}
	f.work += len(candidates)
	f.sampleMenu()
}

// sampleMenu keeps the hardest classes and an even sample of the rest.
func (f *filler) sampleMenu() {
	const hardest = menuSize / 4
	if len(f.menu) <= menuSize {
		return
	}
	stride := float64(len(f.menu)-hardest) / (menuSize - hardest)
	offset := f.rng.Float64()
	for i := hardest; i < menuSize; i++ {
		f.menu[i] = f.menu[min(len(f.menu)-1, hardest+int((float64(i-hardest)+offset)*stride))]
	}
	f.menu = f.menu[:menuSize]
}

// takeItem adds one of an item if there is one left and the bin can take it.
func (f *filler) takeItem(item int32) bool {
	if f.taken[item] >= f.stock.left[item] || !f.free.Holds(f.stock.items[item].Size) || !f.tally.add(item) {
		return false
	}
	f.account(item, 1)
	f.picks = append(f.picks, item)
	return true
}

func (f *filler) account(item int32, n int) {
	at := f.stock.classOf[item]
	f.taken[item] += n
	f.takenOfClass[at] += n
	f.free.Add(f.stock.items[item].Size, -n)
	f.total += float64(n) * f.value[at]
}

// takeClass adds one item of a class. Items take turns, which mixes workloads.
func (f *filler) takeClass(at int32) bool {
	c := f.stock.classes[at]
	if f.takenOfClass[at] >= c.left {
		return false
	}
	for probes, i := 0, 0; probes < maxProbes && i < len(c.stocked); i++ {
		c.turn++
		item := c.stocked[c.turn%len(c.stocked)]
		if f.taken[item] < f.stock.left[item] {
			if f.takeItem(item) {
				return true
			}
			probes++
			f.work++
		}
	}
	return false
}

func (f *filler) drop(pick int) int32 {
	item := f.picks[pick]
	f.picks = slices.Delete(f.picks, pick, pick+1)
	f.tally.shift(item, -1)
	f.account(item, -1)
	return item
}

func (f *filler) dropFrom(pick int) {
	for len(f.picks) > pick {
		f.drop(len(f.picks) - 1)
	}
}

// empty ends work on the bin.
func (f *filler) empty() {
	f.dropFrom(0)
	f.total, f.fixed = 0, 0
}

// fill adds items until nothing fits, each time the one with the most value
// for the room it takes. Room counts for more as it runs out, which steers
// all dimensions to run out together. Noise, from 0 to 1, varies the choice.
func (f *filler) fill(noise float64) {
	f.open = f.open[:0]
	for i := range f.menu {
		f.open = append(f.open, int32(i))
	}
	for {
		at := f.choose(noise)
		if at < 0 {
			return
		}
		d := f.menu[f.open[at]]
		for range f.helping(d.size) {
			if !f.takeClass(d.class) {
				f.open = slices.Delete(f.open, at, at+1)
				break
			}
		}
	}
}

// helping is how many of a size to take at once: a small part of what fits.
func (f *filler) helping(size Vector) int {
	n := int64(32)
	for d, need := range size {
		if need > 0 {
			n = min(n, f.free[d]/need/16)
		}
	}
	return int(max(1, n))
}

// choose returns the best dish's place in open, having struck out those that
// no longer fit.
func (f *filler) choose(noise float64) int {
	f.weigh()
	f.work += len(f.open) + 4
	best, bestScore, n := -1, -1.0, 0
dishes:
	for _, i := range f.open {
		dish := &f.menu[i]
		burden := 1e-300
		for d, need := range dish.size {
			if need > f.free[d] {
				continue dishes
			}
			burden += f.weight[d] * float64(need)
		}
		score := dish.appeal / burden
		if noise > 0 {
			score *= 1 + noise*f.rng.Float64()
		}
		if score > bestScore {
			best, bestScore = n, score
		}
		f.open[n] = i
		n++
	}
	f.open = f.open[:n]
	return best
}

func (f *filler) weigh() {
	const nearlyNone = 1e-4
	mean := nearlyNone
	for d, stake := range f.stake {
		f.weight[d] = float64(f.free[d])/float64(max(1, f.room[d])) + nearlyNone
		mean += stake * f.weight[d]
	}
	for d, share := range f.weight {
		scarcity := mean / share * (mean / share)
		// A dimension with no price costs nothing until it is the one running out.
		f.weight[d] = (f.stake[d]*scarcity + 0.2*max(0, scarcity-1)) / float64(max(1, f.room[d]))
	}
}

// polish takes a few items out and refills, keeping each change that loses no
// value, until the bin is worth enough or the rounds are used up.
func (f *filler) polish(rounds int, enough float64) {
	for ; rounds > 0 && f.total < enough && len(f.picks) > f.fixed; rounds-- {
		before := f.total
		f.removed = f.removed[:0]
		for n := 1 + f.rng.IntN(4); n > 0 && len(f.picks) > f.fixed; n-- {
			f.removed = append(f.removed, f.drop(f.fixed+f.rng.IntN(len(f.picks)-f.fixed)))
		}
		mark := len(f.picks)
		f.fill(f.rng.Float64())
		if f.total < before*(1-1e-12) {
			f.dropFrom(mark)
			f.restore(f.removed)
		}
	}
}

// restore puts back items that are known to fit.
func (f *filler) restore(items []int32) {
	for _, item := range items {
		f.tally.shift(item, 1)
		f.account(item, 1)
	}
	f.picks = append(f.picks, items...)
}
