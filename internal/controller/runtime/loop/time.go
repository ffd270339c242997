package loop

import (
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"
)

// Earliest returns the first of the times that are set, or zero.
func Earliest(times ...time.Time) time.Time {
	var first time.Time
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}

// Reached reports whether t is set and has come.
func Reached(t, now time.Time) bool { return !t.IsZero() && !now.Before(t) }

// Backoff returns delays that double from first, and then stay at longest.
func Backoff(first, longest time.Duration) wait.Backoff {
	return wait.Backoff{Duration: first, Factor: 2, Cap: longest, Steps: math.MaxInt}
}

// ReadOnlyClock serves a library that asks for a whole clock, but only reads the time.
func ReadOnlyClock(clk clock.PassiveClock) clock.Clock { return readOnlyClock{source: clk} }

type readOnlyClock struct {
	clock.RealClock
	source clock.PassiveClock
}

func (c readOnlyClock) Now() time.Time                  { return c.source.Now() }
func (c readOnlyClock) Since(t time.Time) time.Duration { return c.source.Since(t) }
