package scenario

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario/hpa"
)

// A LoadCurve sets the load on workloads from now on, and their HPAs follow it.
// The load is a level, the product of Cycle, Points and Noise. At level 1 a
// workload needs the replicas that it has when the step is taken.
type LoadCurve struct {
	// Target picks Deployments, the default, or StatefulSets. Those without an HPA are left out.
	Target
	// Replicas, if set, keeps only the workloads whose present count is in the range.
	Replicas *Range `json:"replicas"`
	// Autoscale gives an HPA with the default behavior to each workload that has none.
	Autoscale *Autoscale `json:"autoscale"`
	// Utilization is that of the present replicas at level 1, in percent of
	// their requests. It defaults to the target of each workload's HPA.
	Utilization float64 `json:"utilization"`

	Cycle *Cycle `json:"cycle"`
	// Points are joined by straight lines, starting from level 1. The last level holds.
	Points []Point `json:"points"`
	// Noise is the standard deviation of a random factor around 1, each workload's own.
	Noise float64 `json:"noise"`
	// NoiseTime is the noise's correlation time: about how long a deviation lasts. It defaults to ten minutes.
	NoiseTime Duration `json:"noiseTime"`
}

// Autoscale bounds the HPAs that a [LoadCurve] adds.
type Autoscale struct {
	// MinReplicas defaults to 1, and MaxReplicas to the limit on any workload.
	MinReplicas int `json:"minReplicas"`
	MaxReplicas int `json:"maxReplicas"`
}

// A Cycle is a sine wave between the levels 1-Swing and 1+Swing.
type Cycle struct {
	Period Duration `json:"period"`
	Swing  float64  `json:"swing"`
	// PeakAt is the time from the step to a peak. It defaults to a quarter of
	// the period, so that the wave starts at level 1 and rises.
	PeakAt *Duration `json:"peakAt"`
	// Lag is the standard deviation of a random shift in time, each workload's own.
	Lag Duration `json:"lag"`
}

// A Point is the level at a time after the step.
type Point struct {
	At    Duration `json:"at"`
	Level *float64 `json:"level"`
}

func (c *LoadCurve) complete(p *problems, field string) {
	c.completeWorkload(p, field, autoscaledKinds...)
	c.NoiseTime = cmp.Or(c.NoiseTime, Duration(10*time.Minute))
	p.require(c.Cycle != nil || len(c.Points) > 0 || c.Noise != 0 || c.Utilization != 0, field, "needs a cycle, points, noise or a utilization")
	p.require(c.Noise >= 0 && c.Noise <= 1, field+".noise", "want a number from 0 to 1")
	p.require(c.Utilization == 0 || c.Utilization >= 1 && c.Utilization <= MaxReplicas, field+".utilization", "want a percentage, such as 60")
	if a := c.Autoscale; a != nil {
		a.MinReplicas, a.MaxReplicas = cmp.Or(a.MinReplicas, 1), cmp.Or(a.MaxReplicas, MaxReplicas)
		ordered := 1 <= a.MinReplicas && a.MinReplicas <= a.MaxReplicas && a.MaxReplicas <= MaxReplicas
		p.require(ordered, field+".autoscale", "want minReplicas and maxReplicas from 1 to %d, in that order of size", MaxReplicas)
	}
	if cycle := c.Cycle; cycle != nil {
		cycle.PeakAt = cmp.Or(cycle.PeakAt, new(cycle.Period/4))
		p.require(cycle.Period > 0, field+".cycle.period", "is required")
		p.require(cycle.Swing > 0 && cycle.Swing <= 1, field+".cycle.swing", "want a number above 0, up to 1")
	}
	for i, point := range c.Points {
		field := fmt.Sprintf("%s.points[%d]", field, i)
		p.require(point.Level != nil && *point.Level >= 0 && *point.Level <= MaxReplicas, field+".level", "want a number from 0 to %d", MaxReplicas)
		p.require(i == 0 || point.At > c.Points[i-1].At, field+".at", "must be later than the point before")
	}
}

// level returns the level without noise, at a time after the step, for a workload whose cycle is lag periods late.
func (c *LoadCurve) level(at time.Duration, lag float64) float64 {
	level := interpolate(c.Points, Duration(at))
	if cycle := c.Cycle; cycle != nil {
		periods := float64(at-cycle.PeakAt.Std())/float64(cycle.Period) - lag
		level *= 1 + cycle.Swing*math.Cos(2*math.Pi*periods)
	}
	return level
}

func interpolate(points []Point, at Duration) float64 {
	next, exact := slices.BinarySearchFunc(points, at, func(p Point, at Duration) int { return cmp.Compare(p.At, at) })
	if exact {
		return *points[next].Level
	}
	from, level := Duration(0), 1.0
	if next > 0 {
		from, level = points[next-1].At, *points[next-1].Level
	}
	if next == len(points) {
		return level
	}
	return level + (*points[next].Level-level)*float64(at-from)/float64(points[next].At-from)
}

// A demand is a load curve as one workload follows it. A copy goes on independently, with the same noise.
type demand struct {
	curve *LoadCurve
	start time.Duration
	// base is the usage at level 1, in percent of one pod's requests.
	base       float64
	lag, noise float64
	source     rand.PCG
}

func newDemand(curve *LoadCurve, start time.Duration, base float64, source *rand.PCG) demand {
	d := demand{curve: curve, start: start, base: base, source: *source}
	if cycle := curve.Cycle; cycle != nil {
		d.lag = d.normal() * float64(cycle.Lag) / float64(cycle.Period)
	}
	return d
}

// next returns the usage at a time, and moves the noise on by one sync period.
func (d *demand) next(now time.Duration) float64 {
	usage := d.base * d.curve.level(now-d.start, d.lag) * max(0, 1+d.noise)
	if d.curve.Noise > 0 {
		kept := math.Exp(-float64(hpa.SyncPeriod) / float64(d.curve.NoiseTime))
		d.noise = kept*d.noise + d.curve.Noise*math.Sqrt(1-kept*kept)*d.normal()
	}
	return usage
}

func (d *demand) normal() float64 {
	return rand.New(&d.source).NormFloat64() //nolint:gosec // A seed must give the same run again.
}
