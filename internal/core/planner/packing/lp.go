package packing

import "math"

// An lpSolution solves the linear relaxation: buy fractions of columns, as cheaply as
// possible, so that together they supply a demand.
type lpSolution struct {
	// duals is the dual solution, in dollars per unit of each row. No column
	// is worth more at these prices than it costs.
	duals []float64
	// amounts is how much of each column is bought.
	amounts []float64
	// cost is the demand's value at the dual prices. By weak duality no purchase that
	// supplies the demand is cheaper, whatever rounding did to the search.
	cost float64
}

const pivotTolerance = 1e-9

// solveLP runs the dual simplex method. There are only a few rows, and the
// empty purchase is dual feasible, so it takes a handful of pivots. A row that
// no column supplies is ignored.
func solveLP(demand, costs []float64, supply func(column, row int) float64) lpSolution {
	t := newTableau(demand, costs, supply)
	for range 20 * (len(demand) + 1) {
		row := t.mostShort()
		if row < 0 {
			break
		}
		if column := t.cheapestFor(row); column >= 0 {
			t.pivot(row, column)
		} else {
			t.rhs[row] = 0
		}
	}

	lp := lpSolution{duals: make([]float64, len(demand)), amounts: make([]float64, len(costs))}
	for row, need := range demand {
		if need > 0 {
			lp.duals[row] = max(0, t.reduced[len(costs)+row]) / need
		}
		if column := t.basis[row]; column < len(costs) {
			lp.amounts[column] = max(0, t.rhs[row])
		}
	}
	lp.makeFeasible(demand, costs, supply)
	return lp
}

// makeFeasible scales the prices down until no column is worth more than it
// costs, and sets the cost from them.
func (lp *lpSolution) makeFeasible(demand, costs []float64, supply func(column, row int) float64) {
	scale := 1.0
	for column, cost := range costs {
		value := 0.0
		for row, price := range lp.duals {
			value += price * supply(column, row)
		}
		if value > cost {
			scale = min(scale, cost/value)
		}
	}
	for row := range lp.duals {
		lp.duals[row] *= scale
		lp.cost += lp.duals[row] * demand[row]
	}
}

// A tableau has each row scaled to a demand of one, and a slack column per row.
type tableau struct {
	rows    [][]float64
	rhs     []float64
	reduced []float64
	basis   []int
}

func newTableau(demand, costs []float64, supply func(column, row int) float64) *tableau {
	width := len(costs) + len(demand)
	cells := make([]float64, width*(len(demand)+1))
	t := &tableau{
		rows:    make([][]float64, len(demand)),
		rhs:     make([]float64, len(demand)),
		reduced: cells[width*len(demand):],
		basis:   make([]int, len(demand)),
	}
	copy(t.reduced, costs)
	for row, need := range demand {
		t.rows[row] = cells[row*width : (row+1)*width]
		t.basis[row] = len(costs) + row
		t.rows[row][t.basis[row]] = 1
		if need <= 0 {
			continue
		}
		t.rhs[row] = -1
		for column := range costs {
			t.rows[row][column] = -supply(column, row) / need
		}
	}
	return t
}

func (t *tableau) mostShort() int {
	worst, at := -pivotTolerance, -1
	for row, v := range t.rhs {
		if v < worst {
			worst, at = v, row
		}
	}
	return at
}

func (t *tableau) cheapestFor(row int) int {
	least, at := math.Inf(1), -1
	for column, v := range t.rows[row] {
		if v < -pivotTolerance && t.reduced[column]/-v < least {
			least, at = t.reduced[column]/-v, column
		}
	}
	return at
}

func (t *tableau) pivot(row, column int) {
	lead := t.rows[row]
	scale := 1 / lead[column]
	for j := range lead {
		lead[j] *= scale
	}
	t.rhs[row] *= scale
	eliminate := func(other []float64) float64 {
		factor := other[column]
		for j, v := range lead {
			other[j] -= factor * v
		}
		return factor
	}
	for i, other := range t.rows {
		if i != row {
			t.rhs[i] -= eliminate(other) * t.rhs[row]
		}
	}
	eliminate(t.reduced)
	t.basis[row] = column
}
