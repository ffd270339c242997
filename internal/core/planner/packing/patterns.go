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

// patternDrafts returns a draft made of repeated patterns, if the problem suits
// that. The search starts from the patterns of another draft.
func (s *solver) patternDrafts(start draft) []draft {
	classes := s.stock.classes
	if len(s.families) > 1 || len(classes) > maxPatternClasses || len(start.bins) < max(minPatternBins, len(classes)) || start.price < s.worth*1.005 {
		return nil
	}
	s.adopt(style{ceiling: start.style.ceiling, apart: true})
	s.effort = s.first
	var patterns []pattern
	for _, b := range start.bins {
		patterns = s.addPattern(patterns, column{offer: b.Offer, cost: s.cost[b.Offer], room: s.offers[b.Offer].Room}, b.Items)
	}
	plan := s.coverByPatterns(patterns)
	for range maxPatternRounds {
		known := len(patterns)
		if patterns = s.addGainful(patterns, plan.prices); len(patterns) == known {
			break
		}
		plan = s.coverByPatterns(patterns)
	}

	var bins []Bin
	for i, amount := range plan.amounts {
		for range int(amount + 1e-6) {
			if b, ok := s.cut(patterns[i]); ok {
				s.buy(b)
				bins = append(bins, b)
			}
		}
	}
	return []draft{s.shelve(append(bins, s.mergeSmallest(s.packStock(), 6)...))}
}

func (s *solver) addPattern(patterns []pattern, col column, items []int32) []pattern {
	counts := make([]int, len(s.stock.classes))
	for _, item := range items {
		counts[s.stock.classOf[item]]++
	}
	if slices.ContainsFunc(patterns, func(p pattern) bool { return p.offer == col.offer && slices.Equal(p.counts, counts) }) {
		return patterns
	}
	return append(patterns, pattern{column: col, counts: counts})
}

func (s *solver) coverByPatterns(patterns []pattern) cover {
	demand, costs := make([]float64, len(s.stock.classes)), make([]float64, len(patterns))
	for at, c := range s.stock.classes {
		demand[at] = float64(c.left)
	}
	for i, p := range patterns {
		costs[i] = p.cost
	}
	return solveCover(demand, costs, func(column, row int) float64 { return float64(patterns[column].counts[row]) })
}

// addGainful fills each offer for the most value at the classes' prices, and
// adds the fills that are worth more than they cost.
func (s *solver) addGainful(patterns []pattern, prices []float64) []pattern {
	f := s.filler
	var all []int32
	var audiences []*audience
	for at, c := range s.stock.classes {
		all, f.value[at] = append(all, int32(at)), max(prices[at], 1e-12)
		if !slices.Contains(audiences, c.audience) {
			audiences = append(audiences, c.audience)
		}
	}
	for _, a := range audiences {
		for _, col := range s.affordable(a) {
			// An offer that is a poor buy even when full is not worth a search.
			if a.family.worth(col.room) < 0.85*col.cost {
				continue
			}
			f.begin(col, all, a.family.prices)
			f.fill(0.1)
			f.polish(s.effort.rounds, math.Inf(1))
			if f.total > col.cost*1.0005 {
				patterns = s.addPattern(patterns, col, f.picks)
			}
			f.empty()
		}
	}
	return patterns
}

// cut fills one bin to a pattern, if the stock, the caps and the ledger allow.
func (s *solver) cut(p pattern) (Bin, bool) {
	f := s.filler
	if p.room = s.ledger.Room(p.offer); p.room == nil {
		return Bin{}, false
	}
	f.begin(p.column, nil, s.stock.classes[0].audience.family.prices)
	defer f.empty()
	for at, count := range p.counts {
		for range count {
			if !f.takeClass(int32(at)) {
				return Bin{}, false
			}
		}
	}
	b := Bin{Offer: p.offer, Items: slices.Clone(f.picks), Used: slices.Clone(p.room)}
	b.Used.Add(f.free, -1)
	return b, true
}
