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

const pivotTolerance, perturbation = 1e-9, 1e-6

// solveLP returns the cheapest way to supply a demand. A negative demand, with negative supplies,
// is an upper limit.
func solveLP(demand, costs []float64, supply func(column, row int) float64) lpSolution {
	return (&program{need: demand, scales: demand, costs: costs}).solve(supply)
}

// A program is a linear programme, apart from what each column supplies to each row.
type program struct {
	// need holds the least that each row must sum to, and scales a typical amount for it, of either
	// sign. A row with no scale is ignored.
	need, scales []float64
	// most, if not nil, holds an upper limit on each column that the rows imply, or infinity.
	costs, most []float64
}

// solve runs the dual simplex method. There are only a few rows, and the
// empty purchase is dual feasible, so it takes a handful of pivots. A row that
// no column supplies is ignored.
func (p *program) solve(supply func(column, row int) float64) lpSolution {
	t := p.newTableau(supply)
	for range 20 * (len(p.need) + 1) {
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

	lp := lpSolution{duals: make([]float64, len(p.need)), amounts: make([]float64, len(p.costs))}
	for row, scale := range p.scales {
		if scale != 0 {
			lp.duals[row] = max(0, t.reduced[len(p.costs)+row]) / math.Abs(scale)
		}
		if column := t.basis[row]; column < len(p.costs) {
			lp.amounts[column] = max(0, t.rhs[row])
		}
	}
	p.makeFeasible(&lp, supply)
	return lp
}

// makeFeasible scales the prices down until no column is worth more than it costs, and sets the
// cost from them. A column with an upper limit may be worth more, which comes off the cost.
func (p *program) makeFeasible(lp *lpSolution, supply func(column, row int) float64) {
	scale, excess := 1.0, 0.0
	for column, cost := range p.costs {
		value := 0.0
		for row, price := range lp.duals {
			value += price * supply(column, row)
		}
		switch {
		case value <= cost:
		case p.most != nil && !math.IsInf(p.most[column], 1):
			excess += (value - cost) * p.most[column]
		default:
			scale = min(scale, cost/value)
		}
	}
	for row := range lp.duals {
		lp.duals[row] *= scale
		lp.cost += lp.duals[row] * p.need[row]
	}
	lp.cost -= excess
}

// A tableau has each row divided by its scale, and a slack column per row.
type tableau struct {
	rows    [][]float64
	rhs     []float64
	reduced []float64
	basis   []int
}

func (p *program) newTableau(supply func(column, row int) float64) *tableau {
	rows := len(p.need)
	width := len(p.costs) + rows
	cells := make([]float64, width*(rows+1))
	t := &tableau{rows: make([][]float64, rows), rhs: make([]float64, rows), reduced: cells[width*rows:], basis: make([]int, rows)}
	copy(t.reduced, p.costs)
	for column, most := range p.most {
		// Among many free columns the search would go in circles, so each gets a slight cost of its own.
		t.reduced[column] += perturbation * (1 + math.Mod(float64(column)*math.Phi, 1)) / most
	}
	for row, need := range p.need {
		t.rows[row] = cells[row*width : (row+1)*width]
		t.basis[row] = len(p.costs) + row
		t.rows[row][t.basis[row]] = 1
		scale := math.Abs(p.scales[row])
		if scale == 0 {
			continue
		}
		t.rhs[row] = -need / scale
		for column := range p.costs {
			t.rows[row][column] = -supply(column, row) / scale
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
		if factor == 0 {
			return 0
		}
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
