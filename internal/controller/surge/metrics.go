package surge

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// The outcomes of a surge.
const (
	completed = "completed"
	cutShort  = "cut_short"
	failed    = "failed"
	cancelled = "cancelled"
	refused   = "refused"
)

// NewCounter registers the counter of surges.
func NewCounter(registry prometheus.Registerer) *prometheus.CounterVec {
	counter := promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
		Name: "dovetail_surges_total", Help: "Surges that have ended, by how.",
	}, []string{"outcome"})
	// An alert on an increase misses the first, unless the series is there before it.
	for _, outcome := range []string{completed, cutShort, failed, cancelled, refused} {
		counter.WithLabelValues(outcome)
	}
	return counter
}
