package packing

import (
	"cmp"
	"slices"
)

// LowerBound returns a price below which no whole number of offers, at least
// minBins of them, supplies the demand.
func LowerBound(demand Vector, minBins int, offers []Offer) float64 {
	need := make([]float64, len(demand)+1)
	for d, amount := range demand {
		need[d] = float64(max(0, amount))
	}
	need[len(demand)] = float64(minBins)

	byPrice := slices.SortedStableFunc(slices.Values(offers), func(a, b Offer) int { return cmp.Compare(a.Price, b.Price) })
	var columns []column
	for _, o := range byPrice {
		columns = appendUndominated(columns, column{cost: o.Price, room: o.Room})
	}
	// Bins are bought whole, so room beyond the entire demand has no value.
	return solveLP(need, costsOf(columns), func(c, row int) float64 {
		if row == len(demand) {
			return 1
		}
		return min(need[row], float64(columns[c].room[row]))
	}).cost
}

// A column is an offer with its present cost and room: a column of the linear programme.
type column struct {
	offer int
	cost  float64
	room  Vector
}

// appendUndominated adds c unless one of the columns, which all cost no more,
// holds all that c does.
func appendUndominated(columns []column, c column) []column {
	for i := len(columns) - 1; i >= 0; i-- {
		if columns[i].room.Holds(c.room) {
			return columns
		}
	}
	return append(columns, c)
}

func costsOf(columns []column) []float64 {
	costs := make([]float64, len(columns))
	for i, c := range columns {
		costs[i] = c.cost
	}
	return costs
}
