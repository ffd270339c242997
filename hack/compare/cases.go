package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/examples"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

// A side is a controller and its settings. Only the tuned side has other settings than the defaults and the scenario's.
type side struct{ name, title string }

var (
	dovetailSide = side{"dovetail", "Dovetail"}
	defaultSide  = side{"karpenter", "Karpenter"}
	tunedSide    = side{"tuned", "Karpenter, tuned"}
	sides        = []side{dovetailSide, defaultSide, tunedSide}
)

// A kind is what a case measures.
type kind int

const (
	// arrival is a workload that comes all at once.
	arrival kind = iota
	// change is a running cluster that changes.
	change
	// fault is whether a known failure is avoided.
	fault
)

// A benchmark is one case of the comparison.
type benchmark struct {
	name string
	kind kind
	// scenario is a built-in scenario's name, or a path from the repository's root.
	scenario string
	edits    []edit
	// once is set for a case that runs with one seed.
	once bool
	// span is how long every side is measured. A fault has none, and ends with its timeline.
	span time.Duration
	// doneAfter, if set, is how long the case's task took.
	doneAfter figure
	// tuning holds Karpenter's best settings for the case. Where its defaults do best, the tuned side is not run.
	tuning []setting
}

type edit func(*scenario.Scenario) error

const scenarios = "hack/compare/scenarios/"

// benchmarks lists the most telling first.
var benchmarks = []benchmark{
	{name: "large", scenario: "large", once: true, span: 4 * time.Minute, doneAfter: allRunningAfter},
	{name: "living", kind: change, scenario: scenarios + "living.yaml", span: 12 * time.Minute, tuning: []setting{balanced}},
	{name: "web", scenario: "web", span: 4 * time.Minute, doneAfter: allRunningAfter, tuning: []setting{smallNodes, noDelay}},
	{name: "spread", scenario: "spread", span: 4 * time.Minute, doneAfter: allRunningAfter},
	{name: "batch", scenario: "batch", span: 4 * time.Minute, doneAfter: allRunningAfter},
	{name: "upgrade", kind: change, scenario: scenarios + "upgrade.yaml", span: 6 * time.Minute, doneAfter: oldNodesGoneAfter, tuning: []setting{balanced}},
	{name: "single-replicas", kind: change, scenario: scenarios + "single-replicas.yaml", span: 5 * time.Minute, tuning: []setting{whenEmpty}},
	{name: "living-spot", kind: change, scenario: scenarios + "living.yaml", edits: []edit{withSpot}, span: 12 * time.Minute, tuning: []setting{balanced, spotToSpot}},
	{name: "subnet-exhaustion", kind: fault, scenario: "subnet-exhaustion", once: true},
	{name: "zone-balance", kind: fault, scenario: "zone-balance", once: true, edits: []edit{untilFirstReport}},
	{name: "hidden-reservation", kind: fault, scenario: "small-node", once: true, edits: []edit{fromFirstPatch}},
	{name: "ec2-outage", kind: fault, scenario: "ec2-outage", once: true},
}

// load returns the scenario that a job runs.
func (j job) load() (*scenario.Scenario, error) {
	s, err := examples.Load(j.scenario)
	if err != nil {
		return nil, err
	}
	s.Name, s.Seed = j.name, int64(j.seed)
	// A restart would otherwise wait for the lease.
	s.Controller.SetEnv("DISABLE_LEADER_ELECTION", "true")
	for _, edit := range j.edits {
		if err := edit(s); err != nil {
			return nil, fmt.Errorf("scenario %s: %w", j.scenario, err)
		}
	}
	if j.side == tunedSide {
		for _, setting := range j.tuning {
			setting.apply(s)
		}
	}
	if j.kind == fault {
		return s, nil
	}
	return s, s.EndAfter(j.span)
}

func withSpot(s *scenario.Scenario) error {
	s.Pools.CapacityTypes = []string{"spot", "on-demand"}
	return nil
}

func untilFirstReport(s *scenario.Scenario) error {
	i, err := find(s, "report", func(step scenario.Step) bool { return step.Report != "" })
	if err == nil {
		s.Timeline, s.Expect = s.Timeline[:i], nil
	}
	return err
}

// fromFirstPatch keeps the first step, which waits for the pools.
func fromFirstPatch(s *scenario.Scenario) error {
	i, err := find(s, "patch", func(step scenario.Step) bool { return step.Patch != nil })
	if err == nil {
		s.Timeline = slices.Delete(s.Timeline, min(1, i), i)
	}
	return err
}

func find(s *scenario.Scenario, action string, is func(scenario.Step) bool) (int, error) {
	i := slices.IndexFunc(s.Timeline, is)
	if i < 0 {
		return 0, fmt.Errorf("it has no %s step", action)
	}
	return i, nil
}
