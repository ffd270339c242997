package scenario

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario/hpa"
)

func TestLevelIsTheCycleTimesThePoints(t *testing.T) {
	curve := &LoadCurve{
		Cycle:  &Cycle{Period: Duration(day), Swing: 0.4, PeakAt: new(Duration(12 * time.Hour))},
		Points: []Point{{At: Duration(day), Level: new(2.0)}, {At: Duration(2 * day), Level: new(0.5)}},
	}
	for hours, want := range map[time.Duration]float64{0: 0.6, 6: 1.25, 12: 1.4 * 1.5, 24: 0.6 * 2, 36: 1.4 * 1.25, 108: 1.4 * 0.5} {
		if got := curve.level(hours*time.Hour, 0); math.Abs(got-want) > 1e-9 {
			t.Errorf("after %d hours the level is %g, want %g", hours, got, want)
		}
	}
	if got := curve.level(114*time.Hour, 0.25); math.Abs(got-0.7) > 1e-9 {
		t.Errorf("a peak that is six hours late has the level %g, want 0.7", got)
	}
}

func TestNoiseHasItsDeviationAndCorrelationTime(t *testing.T) {
	const apart = int(10 * time.Minute / hpa.SyncPeriod)
	d := newDemand(&LoadCurve{Noise: 0.12, NoiseTime: Duration(10 * time.Minute)}, 0, 1, rand.NewPCG(1, 2))
	noise := make([]float64, 200_000)
	var variance, covariance float64
	for i := range noise {
		noise[i] = d.next(time.Duration(i)*hpa.SyncPeriod) - 1
		variance += noise[i] * noise[i]
		covariance += noise[i] * noise[max(0, i-apart)]
	}
	deviation, correlation := math.Sqrt(variance/float64(len(noise))), covariance/variance
	if math.Abs(deviation-0.12) > 0.01 || math.Abs(correlation-1/math.E) > 0.05 {
		t.Errorf("the deviation is %.3f and the correlation over ten minutes %.3f, want 0.12 and 1/e", deviation, correlation)
	}
}
