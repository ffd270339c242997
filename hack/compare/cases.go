package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/examples"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

// A side is a controller and its settings.
type side struct {
	name, title string
	peer        bool
	// policy, if set, replaces the pools' consolidation policy.
	policy string
}

var (
	dovetailSide = side{name: "dovetail", title: "Dovetail"}
	defaultSide  = side{name: "karpenter", title: "Karpenter", peer: true}
	balancedSide = side{name: "balanced", title: "Karpenter, Balanced", peer: true, policy: "Balanced"}
	sides        = []side{dovetailSide, defaultSide, balancedSide}
)

// A kind is what a case measures.
type kind int

const (
	// arrival is the cost of a workload that comes all at once.
	arrival kind = iota
	// change is the cost of a workload that changes over minutes.
	change
	// fault is whether a known failure is avoided.
	fault
	// scale is what the controller itself consumes.
	scale
)

// A benchmark is one case of the comparison: an example scenario, edited.
type benchmark struct {
	name, example string
	kind          kind
	// long cases are run with one seed.
	long  bool
	edits []edit
}

type edit func(*scenario.Scenario) error

// benchmarks lists the most telling first. The pods of batch are too large for capped pools.
var benchmarks = []benchmark{
	{name: "churn", example: "churn", kind: change, long: true},
	{name: "web-capped", example: "web", edits: []edit{capped}},
	{name: "spread-capped", example: "spread", edits: []edit{capped}},
	{name: "batch", example: "batch"},
	{name: "subnet-exhaustion", example: "subnet-exhaustion", kind: fault},
	{name: "zone-balance", example: "zone-balance", kind: fault, edits: []edit{untilFirstReport}},
	{name: "hidden-reservation", example: "small-node", kind: fault, edits: []edit{fromFirstPatch}},
	{name: "ec2-outage", example: "ec2-outage", kind: fault},
	{name: "web", example: "web"},
	{name: "spread", example: "spread"},
	{name: "large", example: "large", kind: scale, long: true, edits: []edit{untilFirstReport}},
	{name: "web-capped-waves", example: "web", kind: change, edits: []edit{capped, inWaves}},
	{name: "spread-capped-waves", example: "spread", kind: change, edits: []edit{capped, inWaves}},
	{name: "batch-waves", example: "batch", kind: change, edits: []edit{inWaves}},
	{name: "web-waves", example: "web", kind: change, edits: []edit{inWaves}},
	{name: "spread-waves", example: "spread", kind: change, edits: []edit{inWaves}},
}

func (b benchmark) aboutCost() bool { return b.kind == arrival || b.kind == change }

// takes reports whether the side is run. A policy matters only to cost.
func (b benchmark) takes(s side) bool { return s.policy == "" || b.aboutCost() }

func (b benchmark) load() (*scenario.Scenario, error) {
	s, err := examples.Load(b.example)
	if err != nil {
		return nil, err
	}
	s.Name = b.name
	for _, edit := range b.edits {
		if err := edit(s); err != nil {
			return nil, fmt.Errorf("scenario %s: %w", b.example, err)
		}
	}
	return s, nil
}

// capped keeps nodes to the size that careful operators allow.
func capped(s *scenario.Scenario) error {
	s.Pools.MaxVCPUs = 32
	return nil
}

func inWaves(s *scenario.Scenario) error {
	i, err := find(s, "apply", func(step scenario.Step) bool { return step.Apply != nil })
	if err == nil {
		s.Timeline[i].Waves = &scenario.Waves{Count: 6, Every: scenario.Duration(20 * time.Second)}
	}
	return err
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

// shorten keeps a controller that never gets there from holding up the rest.
func shorten(s *scenario.Scenario, limit time.Duration) {
	longest := scenario.Duration(limit)
	for _, step := range append(slices.Clip(s.Timeline), scenario.Step{Expect: s.Expect}) {
		if step.Wait != nil {
			step.Wait.Timeout = min(step.Wait.Timeout, longest)
		}
		if step.Expect != nil {
			step.Expect.Within = min(step.Expect.Within, longest)
		}
	}
}
