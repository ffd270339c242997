package packing

import (
	"cmp"
	"slices"
)

// In a bound, a commitment's bins cost nothing, and have to hold whole parts. Otherwise the spare
// memory of reserved instances would count for pods whose CPU is elsewhere.

// mostPartColumns bounds the parts that are told apart, times the commitments.
const mostPartColumns = 120

// fewCommitments is the most for which a bound tells parts apart, and a solution is sought by
// patterns and exact regrouping. The work of those grows steeply with their number.
const fewCommitments = 12

// A boundPart is a [Part], or the sum of the smallest parts in one measure.
type boundPart struct {
	// size is nil for a sum.
	size Vector
	// total is what all its units need, by measure, and most the share of that which each
	// commitment may take.
	total, most []float64
	// row keeps the commitments from taking more than all of it between them.
	row int
}

// columnsAmong returns, for each commitment, the undominated columns that it covers, with their
// rates as costs.
func (c *Commitments) columnsAmong(all []column) (covered [][]column) {
	if c == nil {
		return nil
	}
	for at, left := range c.Left {
		var columns []column
		for _, col := range all {
			if col.cost = c.Rates[at][col.offer]; col.cost > 0 && left > 0 {
				columns = append(columns, col)
			}
		}
		covered = append(covered, undominated(columns))
	}
	return covered
}

func countUsable(covered [][]column) int {
	return len(slices.DeleteFunc(slices.Clone(covered), func(columns []column) bool { return len(columns) == 0 }))
}

func (b *boundProgram) addCommitments(demand Demand, covered [][]column, left []float64) {
	if demand.Parts == nil {
		b.addCoveredBins(covered, left)
		return
	}
	parts := b.partsOf(demand, len(covered), mostPartColumns/max(1, countUsable(covered)))
	for i := range parts {
		parts[i].row = b.addRow(-1, 1)
	}
	for at, columns := range covered {
		if len(columns) > 0 {
			b.addCommitment(at, left[at], columns, parts)
		}
	}
}

// addCoveredBins lets the commitments' bins supply the demand as any other bin does.
func (b *boundProgram) addCoveredBins(covered [][]column, left []float64) {
	for at, columns := range covered {
		if len(columns) == 0 {
			continue
		}
		leftRow := b.addRow(-left[at], left[at])
		for _, col := range columns {
			supply := b.supplyOf(col)
			supply[leftRow] = -col.cost
			b.addColumn(0, left[at]/col.cost, supply)
		}
	}
}

// partsOf returns so many of the largest parts, and then the sums of the others.
func (b *boundProgram) partsOf(demand Demand, commitments, apart int) (parts []boundPart) {
	sums := make([]boundPart, len(b.measures))
	for m := range sums {
		sums[m] = boundPart{total: make([]float64, len(sums)), most: make([]float64, commitments)}
	}
	share := func(p Part) (largest float64) {
		for d, amount := range p.Size {
			largest = max(largest, float64(amount*int64(p.Count))/float64(max(1, demand.Total[d])))
		}
		return largest
	}
	for i, p := range slices.SortedStableFunc(slices.Values(demand.Parts), func(a, b Part) int { return cmp.Compare(share(b), share(a)) }) {
		part := boundPart{size: p.Size}
		for _, most := range p.Most {
			part.most = append(part.most, float64(most)/float64(p.Count))
		}
		for _, m := range b.measures {
			part.total = append(part.total, float64(m.of(p.Size)*int64(p.Count)))
		}
		if i < apart {
			parts = append(parts, part)
			continue
		}
		for m, amount := range part.total {
			sums[m].total[m] += amount
			for at, most := range part.most {
				sums[m].most[at] += most * amount
			}
		}
	}
	for m, sum := range sums {
		if sum.total[m] > 0 {
			for at := range sum.most {
				sum.most[at] /= sum.total[m]
			}
			parts = append(parts, sum)
		}
	}
	return parts
}

// addCommitment adds a commitment's bins, and the shares of the parts that they hold.
func (b *boundProgram) addCommitment(at int, left float64, columns []column, parts []boundPart) {
	leftRow := b.addRow(-left, left)
	var roomRows []int
	for _, m := range b.measures {
		roomRows = append(roomRows, b.addRow(0, float64(max(1, largestOf(columns, m)))))
	}
	for _, col := range columns {
		supply := map[int]float64{b.binsRow: 1, leftRow: -col.cost}
		for i, m := range b.measures {
			supply[roomRows[i]] = float64(m.of(col.room))
		}
		b.addColumn(0, left/col.cost, supply)
	}
	for _, part := range parts {
		if part.most[at] == 0 || !slices.ContainsFunc(columns, func(c column) bool { return c.room.Holds(part.size) }) {
			continue
		}
		supply := map[int]float64{part.row: -1}
		if part.most[at] < 1 {
			supply[b.addRow(-part.most[at], 1)] = -1
		}
		for m, amount := range part.total {
			supply[m], supply[roomRows[m]] = amount, -amount
		}
		b.addColumn(0, part.most[at], supply)
	}
}
