package packing

import (
	"math"
	"slices"
)

// Where items are a large part of a bin, what one is worth depends on what it
// happens to fit with, and prices per dimension miss that. With few classes and
// many bins it pays to price the classes themselves, by column generation.

const (
	maxPatternClasses = 64
	minPatternBins    = 20
	maxPatternRounds  = 30
)

// A pattern is a way to fill a bin: so many of each class.
type pattern struct {
	column
	counts []int
}

// patternSolutions returns a solution made of repeated patterns, if the problem suits
// that. The search starts from the patterns of another solution.
func (s *solver) patternSolutions(start solution) []solution {
	classes := s.remaining.classes
	if len(s.groups) > 1 || len(classes) > maxPatternClasses || len(start.bins) < max(minPatternBins, len(classes)) || start.price < s.lpCost*1.005 {
		return nil
	}
	s.setStrategy(strategy{maxPrice: start.strategy.maxPrice, apart: true})
	s.effort = s.first
	var patterns []pattern
	for _, b := range start.bins {
		patterns = s.addPattern(patterns, column{offer: b.Offer, cost: s.cost[b.Offer], room: s.offers[b.Offer].Room}, b.Items)
	}
	lp := s.solvePatternLP(patterns)
	for range maxPatternRounds {
		known := len(patterns)
		if patterns = s.addImprovingPatterns(patterns, lp.duals); len(patterns) == known {
			break
		}
		lp = s.solvePatternLP(patterns)
	}

	var bins []Bin
	for i, amount := range lp.amounts {
		for range int(amount + 1e-6) {
			if b, ok := s.fillPattern(patterns[i]); ok {
				s.buy(b)
				bins = append(bins, b)
			}
		}
	}
	return []solution{s.saveAndRelease(append(bins, s.mergeSmallest(s.packRemaining(), 6)...))}
}

func (s *solver) addPattern(patterns []pattern, col column, items []int32) []pattern {
	counts := make([]int, len(s.remaining.classes))
	for _, item := range items {
		counts[s.remaining.classOf[item]]++
	}
	if slices.ContainsFunc(patterns, func(p pattern) bool { return p.offer == col.offer && slices.Equal(p.counts, counts) }) {
		return patterns
	}
	return append(patterns, pattern{column: col, counts: counts})
}

func (s *solver) solvePatternLP(patterns []pattern) lpSolution {
	demand, costs := make([]float64, len(s.remaining.classes)), make([]float64, len(patterns))
	for at, c := range s.remaining.classes {
		demand[at] = float64(c.left)
	}
	for i, p := range patterns {
		costs[i] = p.cost
	}
	return solveLP(demand, costs, func(column, row int) float64 { return float64(patterns[column].counts[row]) })
}

// addImprovingPatterns fills each offer for the most value at the classes' prices, and
// adds the fills that are worth more than they cost.
func (s *solver) addImprovingPatterns(patterns []pattern, duals []float64) []pattern {
	k := s.knapsack
	var all []int32
	var sets []*offerSet
	for at, c := range s.remaining.classes {
		all, k.value[at] = append(all, int32(at)), max(duals[at], 1e-12)
		if !slices.Contains(sets, c.offerSet) {
			sets = append(sets, c.offerSet)
		}
	}
	for _, set := range sets {
		for _, col := range s.affordable(set) {
			// An offer that is a poor buy even when full is not worth a search.
			if set.group.value(col.room) < 0.85*col.cost {
				continue
			}
			k.begin(col, all, set.group.duals)
			k.fill(0.1)
			k.localSearch(s.effort.rounds, math.Inf(1))
			if k.total > col.cost*1.0005 {
				patterns = s.addPattern(patterns, col, k.picks)
			}
			k.empty()
		}
	}
	return patterns
}

// fillPattern fills one bin to a pattern, if the remaining items, the caps and the quota
// allow.
func (s *solver) fillPattern(p pattern) (Bin, bool) {
	k := s.knapsack
	if p.room = s.quota.Room(p.offer); p.room == nil {
		return Bin{}, false
	}
	k.begin(p.column, nil, s.remaining.classes[0].offerSet.group.duals)
	defer k.empty()
	for at, count := range p.counts {
		for range count {
			if !k.takeClass(int32(at)) {
				return Bin{}, false
			}
		}
	}
	b := Bin{Offer: p.offer, Items: slices.Clone(k.picks), Used: slices.Clone(p.room)}
	b.Used.Add(k.free, -1)
	return b, true
}
