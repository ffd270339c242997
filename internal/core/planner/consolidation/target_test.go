package consolidation

import (
	"slices"
	"testing"
	"time"
)

func TestSearchesThatTryFewNodesReachThemAllInTime(t *testing.T) {
	start := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	for nodes := 100; nodes <= 5000; nodes += 50 {
		tried := make([]bool, nodes)
		for waited := time.Duration(0); waited <= timeToTry(nodes); waited += Interval {
			for i := range alwaysTried {
				tried[(offsetAt(start.Add(waited), nodes)+i)%nodes] = true
			}
		}
		if at := slices.Index(tried, false); at >= 0 {
			t.Errorf("of %d nodes, number %d is not tried in %s", nodes, at, timeToTry(nodes))
		}
	}
}
