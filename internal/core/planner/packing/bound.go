package packing

import "math"

// A Demand is what bins have to supply.
type Demand struct {
	Total   Vector
	MinBins int
	// Parts, if not nil, lists the units. They may sum to more than Total, if there is free room
	// elsewhere. They tighten a bound under commitments.
	Parts []Part
}

// A Part stands for Count units of one size.
type Part struct {
	Size  Vector
	Count int
	// Most holds, for each commitment, how many of them its offers may take.
	Most []int
}

// LowerBound returns a price below which no whole number of offers supplies the demand. An offer
// with no room is not for sale. The commitments may be nil.
//
// It is the optimum of a linear programme in which bins are bought in fractions, and only the sum
// of their rooms counts. A commitment's bins supply no more than the parts that fit in them.
func LowerBound(demand Demand, offers []Offer, commitments *Commitments) float64 {
	var all []column
	for i, o := range offers {
		if o.Room != nil {
			all = append(all, column{offer: i, cost: o.Price, room: o.Room})
		}
	}
	covered := commitments.columnsAmong(all)
	if countUsable(covered) > fewCommitments {
		demand.Parts = nil
	}
	b := &boundProgram{measures: measuresOf(demand, covered)}
	for _, m := range b.measures {
		need := float64(max(0, m.need(demand)))
		b.addRow(need, need)
	}
	b.binsRow = b.addRow(float64(demand.MinBins), float64(demand.MinBins))
	if commitments != nil {
		b.addCommitments(demand, covered, commitments.Left)
	}
	for _, col := range undominated(all) {
		b.addColumn(col.cost, math.Inf(1), b.supplyOf(col))
	}
	return max(0, b.solve(func(column, row int) float64 { return b.supplies[column][row] }).cost)
}

// A boundProgram builds the linear programme of [LowerBound]. Its first rows are the measures.
type boundProgram struct {
	program
	measures []measure
	supplies []map[int]float64
	binsRow  int
}

// supplyOf returns what one bin supplies of the demand.
func (b *boundProgram) supplyOf(col column) map[int]float64 {
	supply := map[int]float64{b.binsRow: 1}
	for row, m := range b.measures {
		// Bins are bought whole, so room beyond the entire demand has no value.
		supply[row] = min(b.need[row], float64(m.of(col.room)))
	}
	return supply
}

func (b *boundProgram) addRow(need, scale float64) int {
	b.need, b.scales = append(b.need, need), append(b.scales, scale)
	return len(b.need) - 1
}

func (b *boundProgram) addColumn(cost, most float64, supply map[int]float64) {
	b.costs, b.most, b.supplies = append(b.costs, cost), append(b.most, most), append(b.supplies, supply)
}
