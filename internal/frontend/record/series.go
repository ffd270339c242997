package record

const (
	// MaxSamples is the most that [AppendSample] lets a series hold.
	MaxSamples = 4000
	// intervals is the resolution that a thinned series keeps, which is a chart's.
	intervals = 1000
)

// AppendSample appends a sample to a series. If that makes it too long, it cuts
// the time so far into 1,000 intervals, and keeps two samples of each: the last,
// and the one with the most pods not running, so that no spike is lost.
func AppendSample(series []Sample, s Sample) []Sample {
	if series = append(series, s); len(series) <= MaxSamples {
		return series
	}
	interval := func(sample Sample) int { return int(intervals * sample.Seconds / max(1, s.Seconds)) }
	kept := series[:1]
	for rest := series[1:]; len(rest) > 0; {
		n, worst := 1, 0
		for ; n < len(rest) && interval(rest[n]) == interval(rest[0]); n++ {
			if rest[n].NotRunning() >= rest[worst].NotRunning() {
				worst = n
			}
		}
		if worst != n-1 {
			kept = append(kept, rest[worst])
		}
		kept, rest = append(kept, rest[n-1]), rest[n:]
	}
	return kept
}
