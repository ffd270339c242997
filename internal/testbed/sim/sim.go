// Package sim runs scenarios in virtual time, with nothing but this process.
//
// The real reconcilers and the real planner run, stepped from an event queue by
// package runner. All around them is a model: the API server (package apiserver),
// the rest of the control plane (package kube), the nodes, and AWS (packages
// provider and ec2). The same scenario and seed give the same result.
package sim

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/report/logparser"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

// DefaultStart is midnight on a Monday, in UTC.
var DefaultStart = time.Date(2026, time.January, 5, 0, 0, 0, 0, time.UTC)

// Options adjust a run. The zero value is ready to use.
type Options struct {
	// Start is the time on the clock at first, which budgets' schedules go by.
	// It defaults to [DefaultStart].
	Start time.Time
	// From, if set, is a saved cluster to start from. It gives the time, the
	// subnets and the prices, and the scenario's manifests are applied on top.
	From *capture.Capture
	// MaxCostPerHour, if set, replaces the cap of the scenario's controller or of the saved cluster.
	MaxCostPerHour *float64
	// Planner may replace some of the planner's entry points. A wrapper sees every snapshot and plan.
	Planner planner.Entrypoints
	Watcher scenario.Watcher
	// Log, if set, takes the controller's log as text, in virtual time.
	Log io.Writer
	// Scrape, if set, is given the metrics of the leading replica every 15 seconds.
	Scrape func(now time.Time, replica string, metrics prometheus.Gatherer)
	// Warn is told, once, of each thing that the run cannot honour.
	Warn func(string)
}

// Run runs a scenario. A missed expectation is a verdict in the result, not an error.
func Run(ctx context.Context, s *scenario.Scenario, opts Options) (*record.Result, error) {
	opts.Start = cmp.Or(opts.Start, DefaultStart)
	w, err := newWorld(s, opts)
	if err != nil {
		return nil, err
	}
	result, err := scenario.Run(ctx, s, w, opts.Watcher)
	w.close() // The controller logs its last totals.
	result.Spending = logparser.Spending(w.totals)
	return result, err
}
