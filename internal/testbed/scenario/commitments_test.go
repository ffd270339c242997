package scenario_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

func commitmentsFile(lists string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: dovetail-commitments, namespace: kube-system}, data: {commitments.yaml: %q}}", "version: 1\n"+lists)
}

func TestTheAccountHasItsOwnCommitmentsOrTheFirstConfigMaps(t *testing.T) {
	plan := func(dollars int) string {
		return fmt.Sprintf("savingsPlans: [{type: Compute, dollarsPerHour: %d, discount: 28%%, ends: 2028-03-01}]", dollars)
	}
	later := "timeline: [apply: [" + commitmentsFile(plan(2)) + "]]"
	for text, want := range map[string]string{
		"manifests: [m.yaml]\n" + later:        "$1 at 0.28 until 2028-03-01",
		later:                                  "$2 at 0.28 until 2028-03-01",
		"manifests: [m.yaml]\ncommitments: {}": "",
		"manifests: [m.yaml]\ncommitments: {savingsPlans: [{type: Compute, dollarsPerHour: 3, discount: 0.5, ends: 2d}]}": "$3 at 0.5 until 1970-01-03",
	} {
		s, err := parse("version: 1\n"+text, commitmentsFile(plan(1)))
		must(t, err)
		got := ""
		for _, p := range s.Commitments.SavingsPlans {
			got += fmt.Sprintf("$%v at %v until %s", *p.DollarsPerHour, *p.Discount, p.Ends.In(time.Unix(0, 0)).UTC().Format(time.DateOnly))
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestBadCommitmentsAreRefusedByField(t *testing.T) {
	plan := func(fields string) string {
		return "commitments: {savingsPlans: [{dollarsPerHour: 1, " + fields + "}]}"
	}
	reserved := func(fields string) string { return "commitments: {reservedInstances: [{" + fields + "}]}" }
	told := func(lists string) string { return "manifests: [" + commitmentsFile(lists) + "]" }
	const good = "type: Compute, discount: 10%, "
	for text, want := range map[string]string{
		plan("type: Fargate, discount: 10%"):                 "commitments.savingsPlans[0].type",
		plan("type: Compute"):                                "savingsPlans[0].discount: is required",
		plan("type: Compute, discount: 28"):                  "savingsPlans[0].discount: want a share such as 28%",
		plan("type: EC2Instance, family: m0, discount: 1%"):  `want an instance family such as m6a, not "m0"`,
		plan(good + "family: m5"):                            "a Compute plan has none",
		plan(good + "discounts: {m0: 5%}"):                   `"m0" is not a known family`,
		plan(good + "ends: soon"):                            "savingsPlans[0].ends: want a date",
		plan(good + "starts: 2h, ends: 1h"):                  "must be after starts",
		plan(good + "id: a}, {id: a"):                        `"a" is also the ID of commitments.savingsPlans[0]`,
		reserved("instanceType: m5.huge"):                    `"m5.huge" is not a known instance type`,
		reserved("instanceType: m5.large, count: 1"):         "reservedInstances[0].dollarsPerHour: is required",
		reserved("instanceType: m5.large, zone: us-east-1e"): "reservedInstances[0].zone",
		told("savingsPlans: [id: a]"):                        "commitments: is required, since the account cannot take them from the ConfigMap dovetail-commitments: savingsPlans[0]",
		told("savingsPlans: [ends: 3d]"):                     "its ends is a date or a time",
		told("plans: []"):                                    `unknown field "plans"`,
	} {
		if _, err := parse("version: 1\n"+text, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", text, err, want)
		}
	}
}

func TestTheBillCountsFromTheLastMeasure(t *testing.T) {
	o := frame("pod", scenario.Running, "a")
	var asked string
	o.Bill = func(from, to time.Time) ec2.Bill {
		asked = fmt.Sprint(from.Unix(), " to ", to.Unix())
		return ec2.Bill{Committed: 2, Uncovered: 1, Unused: 1, AvoidablyUnused: 0.5}
	}
	world := &film{frames: []scenario.Observation{o}}
	result, err := world.play(t, `
timeline: [{after: 10s, measure: true}, expect: {meanBillPerHour: {min: 0}}, wait: {for: 30m}]
expect: {meanBillPerHour: 6, unusedCommitmentPerHour: 2, avoidablyUnusedShare: 0.25, meanCostPerHour: 1}`)
	must(t, err)
	if diff := cmp.Diff([]string{"timeline[1].expect.meanBillPerHour: no bill, since no time has passed"}, missed(result)); diff != "" {
		t.Errorf("missed (-want +got):\n%s", diff)
	}
	if asked != "10 to 1810" || result.Bill.CommitmentPerHour != 4 {
		t.Errorf("the bill for %s is %+v", asked, result.Bill)
	}
}

func TestWithoutCommitmentsTheBillIsTheCost(t *testing.T) {
	world := &film{frames: []scenario.Observation{frame("pod", scenario.Running, "a")}}
	result, err := world.play(t, "timeline: [wait: {for: 5s}]\nexpect: {meanBillPerHour: 1, unusedCommitmentPerHour: 0}")
	must(t, err)
	if len(missed(result)) > 0 || result.Bill != nil {
		t.Errorf("missed %q, with the bill %+v", missed(result), result.Bill)
	}
}
