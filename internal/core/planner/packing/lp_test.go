package packing

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func solveColumns(demand, costs []float64, columns [][]float64) lpSolution {
	return solveLP(demand, costs, func(column, row int) float64 { return columns[column][row] })
}

func TestLPDuals(t *testing.T) {
	for _, tc := range []struct {
		name           string
		demand, costs  []float64
		columns        [][]float64
		duals, amounts []float64
		cost           float64
	}{
		{"one row", []float64{10}, []float64{2, 3}, [][]float64{{4}, {8}}, []float64{0.375}, []float64{0, 1.25}, 3.75},
		{"a row with slack is free", []float64{8, 4}, []float64{1}, [][]float64{{4, 8}}, []float64{0.25, 0}, []float64{2}, 2},
		// The duals solve 2x + 4y = 10 and 2x + 16y = 16.
		{"two rows that bind", []float64{10, 44}, []float64{10, 16}, [][]float64{{2, 4}, {2, 16}}, []float64{4, 0.5}, []float64{3, 2}, 62},
		// At those duals the third column is worth 12, and costs 13.
		{"a column that costs more than its value", []float64{10, 44}, []float64{10, 16, 13}, [][]float64{{2, 4}, {2, 16}, {2, 8}}, []float64{4, 0.5}, []float64{3, 2, 0}, 62},
		{"a row with no demand", []float64{0, 16}, []float64{1}, [][]float64{{4, 8}}, []float64{0, 0.125}, []float64{2}, 2},
		{"a row with no supply", []float64{5, 16}, []float64{1}, [][]float64{{0, 8}}, []float64{0, 0.125}, []float64{2}, 2},
		{"millicores beside bytes", []float64{4000, 64 << 30}, []float64{1}, [][]float64{{2000, 8 << 30}}, []float64{0, 1.0 / (8 << 30)}, []float64{8}, 8},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got := solveColumns(tc.demand, tc.costs, tc.columns)
			if !slices.EqualFunc(got.duals, tc.duals, near) || !slices.EqualFunc(got.amounts, tc.amounts, near) || !near(got.cost, tc.cost) {
				t.Errorf("got %+v, want duals %v, amounts %v and cost %v", got, tc.duals, tc.amounts, tc.cost)
			}
		})
	}
}

// A feasible purchase and feasible duals with the same cost prove each other optimal.
func TestLPSolutionsMeetStrongDuality(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		draw := func(n, most int) []float64 {
			values := make([]float64, n)
			for i := range values {
				values[i] = float64(1 + rng.IntN(most))
			}
			return values
		}
		demand, costs := draw(1+rng.IntN(5), 1000), draw(1+rng.IntN(12), 50)
		var columns [][]float64
		for range costs {
			columns = append(columns, draw(len(demand), 20))
		}
		got := solveColumns(demand, costs, columns)

		supplied := make([]float64, len(demand))
		for i, column := range columns {
			if value := dot(got.duals, column); value > costs[i]+1e-6 {
				t.Errorf("seed %d: column %d is worth %v and costs %v", seed, i, value, costs[i])
			}
			for row, amount := range column {
				supplied[row] += got.amounts[i] * amount
			}
		}
		for row, need := range demand {
			if supplied[row] < need-1e-6 || got.duals[row] < 0 {
				t.Errorf("seed %d: row %d gets %v of %v at a dual of %v", seed, row, supplied[row], need, got.duals[row])
			}
		}
		if primal, dual := dot(got.amounts, costs), dot(got.duals, demand); !near(primal, got.cost) || !near(dual, got.cost) {
			t.Errorf("seed %d: the purchase costs %v and the demand is worth %v, want both %v", seed, primal, dual, got.cost)
		}
	}
}

func dot(a, b []float64) float64 {
	sum := 0.0
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}
