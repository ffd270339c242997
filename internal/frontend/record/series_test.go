package record_test

import (
	"cmp"
	"slices"
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
)

func TestAWeeksSeriesIsBoundedAndKeepsItsEndsAndSpikes(t *testing.T) {
	const week = 7 * 24 * 60 * 60
	spikes := map[int]int{1001: 50, week / 2: 90, week - 5000: 70}
	var series []record.Sample
	for second := range week {
		series = record.AppendSample(series, record.Sample{Seconds: float64(second), Pending: spikes[second]})
		if second < record.MaxSamples && len(series) != second+1 || len(series) > record.MaxSamples {
			t.Fatalf("%d samples are kept of %d", len(series), second+1)
		}
	}
	if series[0].Seconds != 0 || series[len(series)-1].Seconds != week-1 ||
		!slices.IsSortedFunc(series, func(a, b record.Sample) int { return cmp.Compare(a.Seconds, b.Seconds) }) {
		t.Errorf("the series runs from %v to %v, or is out of order", series[0], series[len(series)-1])
	}
	for second, pods := range spikes {
		if !slices.Contains(series, record.Sample{Seconds: float64(second), Pending: pods}) {
			t.Errorf("the spike at %d s is lost", second)
		}
	}
}
