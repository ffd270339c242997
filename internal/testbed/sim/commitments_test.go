package sim_test

import (
	"math"
	"strings"
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim"
)

// amountsSeen returns options that note each new amount of commitments that the planner is given.
func amountsSeen(opts sim.Options, amounts *[]float64) sim.Options {
	opts.Planner.Disrupt = func(s *model.Snapshot) model.DisruptionPlan {
		sum := 0.0
		for _, c := range s.Commitments {
			sum += c.PerHour
		}
		if n := len(*amounts); n == 0 && sum > 0 || n > 0 && (*amounts)[n-1] != sum {
			*amounts = append(*amounts, sum)
		}
		return planner.Disrupt(s)
	}
	return opts
}

func TestTheControllerFollowsTheConfigMapAndTheAccountDoesNot(t *testing.T) {
	s := loadText(t, oneTeam+`commitments: {savingsPlans: [{id: mine, type: Compute, dollarsPerHour: 5, discount: 30%}]}
timeline:
`+team(0, 2, 1000)+`
  - apply: [{apiVersion: v1, kind: ConfigMap, metadata: {name: dovetail-commitments}, data: {commitments.yaml: "{version: 1, savingsPlans: [{id: mine, dollarsPerHour: 1}]}"}}]
  - after: 10m
    apply: [{apiVersion: v1, kind: ConfigMap, metadata: {name: dovetail-commitments, namespace: kube-system}, data: {commitments.yaml: "{version: 1, savingsPlans: [id: mine]}"}}]
  - after: 10m
    patch: {kind: ConfigMap, namespace: kube-system, name: dovetail-commitments, merge: {data: {commitments.yaml: "{version: 1, savingsPlans: [{id: mine, dollarsPerHour: 2}]}"}}}
  - {after: 10m, delete: {kind: ConfigMap, namespace: kube-system, name: dovetail-commitments}}
  - wait: {for: 10m}
expect: {meanBillPerHour: {min: 4.999, max: 5.001}}`)
	var amounts []float64
	var warnings string
	meet(t, s, amountsSeen(sim.Options{Warn: func(text string) { warnings += text }}, &amounts))
	if len(amounts) != 3 || amounts[0] != 5 || amounts[1] != 2 || amounts[2] != 0 {
		t.Errorf("the planner was given %v dollars an hour, want 5, 2 and 0", amounts)
	}
	if !strings.Contains(warnings, "outside the controller's namespace") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestASavedClusterKeepsItsCommitments(t *testing.T) {
	saved := save(t, "testdata/saved-cluster.yaml", "testdata/saved-commitments.yaml")
	s := loadText(t, "version: 1\ntimeline: [wait: {for: 20s}]")
	var warnings string
	if result := meet(t, s, sim.Options{From: saved, Warn: func(text string) { warnings += text }}); result.Bill != nil || !strings.Contains(warnings, "savingsPlans[0]") {
		t.Errorf("with an ID that was never read, the bill is %+v and the warnings are %q", result.Bill, warnings)
	}

	saved.Inventory.Commitments = []cloud.Commitment{{ID: "mine", Kind: model.ComputeSavingsPlan, PerHour: 9, Rates: map[string]float64{"m5.xlarge": 0.1}}}
	var amounts []float64
	bill := meet(t, s, amountsSeen(sim.Options{From: saved}, &amounts)).Bill
	// Of the three m5.xlarge, one is reserved at $0.12 and two use $0.20 of the plan.
	if bill == nil || math.Abs(bill.MeanBillPerHour-1.12) > 1e-6 || math.Abs(bill.UnusedCommitmentPerHour-0.8) > 1e-6 {
		t.Errorf("the bill is %+v", bill)
	}
	if len(amounts) == 0 || math.Abs(amounts[len(amounts)-1]-1.12) > 1e-6 {
		t.Errorf("the planner was given %v dollars an hour", amounts)
	}
}
