package main

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
)

// finalSeconds is how many seconds at a run's end its settled cost is taken from.
const finalSeconds = 90

// A comparison holds the results of one case.
type comparison struct {
	benchmark
	// bound is the least that the workload can cost, in dollars an hour.
	bound   float64
	entries []entry
}

// An entry holds one side's runs, of which there is at least one.
type entry struct {
	side side
	runs []*record.Result
}

// A figure is a number taken from a run. It is infinite for what never happened.
type figure func(*record.Result) float64

func (e entry) values(f figure) []float64 {
	var values []float64
	for _, r := range e.runs {
		values = append(values, f(r))
	}
	slices.Sort(values)
	return values
}

func (e entry) median(f figure) float64 {
	values := e.values(f)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// show gives the median and, if the runs differ, their range.
func (e entry) show(f figure, decimals int) string {
	values := e.values(f)
	median, low, high := number(e.median(f), decimals), number(values[0], decimals), number(values[len(values)-1], decimals)
	if low == high {
		return median
	}
	return fmt.Sprintf("%s (%s–%s)", median, low, high)
}

func number(v float64, decimals int) string {
	if math.IsInf(v, 1) {
		return "never"
	}
	return fmt.Sprintf("%.*f", decimals, v)
}

// settledCost is the lowest cost at which every pod ran in the run's last
// seconds. A run that is stopped in the middle of a replacement is thus not
// charged for both nodes.
func settledCost(r *record.Result) float64 {
	lowest := r.CostPerHour
	for _, s := range slices.Backward(r.Series) {
		if s.NotRunning() == 0 && s.Running >= r.Running {
			lowest = min(lowest, s.CostPerHour)
		}
		if s.Seconds <= r.Seconds-finalSeconds {
			break
		}
	}
	return lowest
}

func (c comparison) overBound(r *record.Result) float64 { return settledCost(r) / c.bound }

// meanCost covers the same span for every run of the case, that of the longest.
// A run that ended sooner is taken to stay at its settled cost.
func (c comparison) meanCost(r *record.Result) float64 {
	span := 0.0
	for _, e := range c.entries {
		span = max(span, slices.Max(e.values(measured)))
	}
	if span == 0 {
		return r.MeanCostPerHour
	}
	return (r.MeanCostPerHour*measured(r) + settledCost(r)*(span-measured(r))) / span
}

func measured(r *record.Result) float64 { return r.Seconds - r.MeasuredFrom }

func allRunningAfter(r *record.Result) float64 {
	if r.AllRunningAfter == nil {
		return math.Inf(1)
	}
	return *r.AllRunningAfter
}

// meanWait is the time that a pod spent not running, after evictions too.
func meanWait(r *record.Result) float64 {
	return r.PendingPodSeconds / float64(max(1, r.Running+r.NotRunning()))
}

func evictions(r *record.Result) float64        { return float64(r.Evictions) }
func launches(r *record.Result) float64         { return float64(r.Launches) }
func instances(r *record.Result) float64        { return float64(r.Instances) }
func running(r *record.Result) float64          { return float64(r.Running) }
func leftWaiting(r *record.Result) float64      { return float64(r.NotRunning()) }
func peakStuck(r *record.Result) float64        { return float64(r.PeakStuck) }
func largestNode(r *record.Result) float64      { return 100 * r.LargestNodeShare }
func oneNodeWorkloads(r *record.Result) float64 { return float64(r.OneNodeWorkloads) }
func missed(r *record.Result) float64           { return float64(len(r.Missed())) }
func cpuSeconds(r *record.Result) float64       { return r.Controller.CPUSeconds }
func peakMemory(r *record.Result) float64       { return r.Controller.PeakMemoryMiB }
func crashes(r *record.Result) float64          { return float64(r.Controller.Crashes) }

func largestZone(r *record.Result) float64 {
	return 100 * slices.Max(slices.AppendSeq([]float64{0}, maps.Values(r.ZoneShares)))
}
