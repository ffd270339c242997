package packing

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// A measure counts the whole steps in one dimension of a size or a room. What a bin holds never
// has more of them than its room. With a step of 16 CPUs, a room of 31 has one, which shows what
// the sum of the CPUs does not: that it holds only one such pod.
type measure struct {
	dimension int
	step      int64
}

func (m measure) of(v Vector) int64 { return v[m.dimension] / m.step }

// need returns how many steps the bins have to supply.
func (m measure) need(demand Demand) int64 {
	if m.step == 1 {
		return demand.Total[m.dimension]
	}
	steps, elsewhere := int64(0), -demand.Total[m.dimension]
	for _, p := range demand.Parts {
		steps, elsewhere = steps+int64(p.Count)*m.of(p.Size), elsewhere+int64(p.Count)*p.Size[m.dimension]
	}
	return steps - elsewhere/m.step
}

// Of the sizes that some commitment's largest room holds at most finestStep times, the mostSteps
// with the most demand become steps, in each dimension.
const finestStep, mostSteps = 32, 10

// measuresOf returns the dimensions themselves, and then their steps.
func measuresOf(demand Demand, covered [][]column) []measure {
	var measures, coarse []measure
	for d := range demand.Total {
		measures = append(measures, measure{d, 1})
		room, total := int64(math.MaxInt64), map[int64]int64{}
		for _, columns := range covered {
			room = min(room, cmp.Or(largestOf(columns, measures[d]), room))
		}
		for _, p := range demand.Parts {
			if size := p.Size[d]; size > 1 && size >= room/finestStep {
				total[size] += size * int64(p.Count)
			}
		}
		steps := slices.SortedFunc(maps.Keys(total), func(a, b int64) int { return cmp.Or(cmp.Compare(total[b], total[a]), cmp.Compare(b, a)) })
		for _, step := range steps[:min(mostSteps, len(steps))] {
			coarse = append(coarse, measure{d, step})
		}
	}
	return append(measures, coarse...)
}

func largestOf(columns []column, m measure) (largest int64) {
	for _, col := range columns {
		largest = max(largest, m.of(col.room))
	}
	return largest
}
