package cli

import (
	"strings"
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/report"
)

// twoNodes has two m5.xlarge at $0.192, and its plan without commitments removes one.
const twoNodes = "testdata/plan/an-underused-node-goes.yaml"

func TestAPlanShowsTheBillAndWhatIsUnused(t *testing.T) {
	const stated = `
version: 1
savingsPlans: [{type: Compute, dollarsPerHour: 7, discount: 30%, ends: 2020-01-01}]
reservedInstances:
  - {instanceType: m5.xlarge, count: 1, dollarsPerHour: 0.1}
  - {instanceType: r6i.large, count: 2, dollarsPerHour: 0.05, zone: us-east-1b}`
	args := []string{"plan", "-f", twoNodes, "-f", "-"}
	plan := view[report.Plan](t, stated, args...)
	if plan.CostPerHour != 0.192 || plan.CurrentBillPerHour != 0.392 || plan.BillPerHour != 0.2 || plan.UnusedCommitmentPerHour != 0.1 || len(plan.Commitments) != 2 {
		t.Fatalf("want one node covered, one removed and the r6i unused: %+v", plan)
	}
	unused, used := plan.Commitments[0], plan.Commitments[1]
	if unused.Name != "reservedInstances[1]" || unused.Use != 0 || len(unused.WhyUnused) == 0 || used.Use != 1 || len(used.WhyUnused) > 0 {
		t.Fatalf("got the commitments %+v", plan.Commitments)
	}
	text := run(t, stated, args...)
	wantAll(t, text, "$0.2000/h ($146 a month)", "saving 49%", "Of that, unused", "2 r6i.large in us-east-1b", unused.WhyUnused[0].Message, "savingsPlans[0] ended on Wed 2020-01-01")
	if strings.Contains(text, "Savings are at list price") {
		t.Errorf("the footnote denies the commitments:\n%s", text)
	}
	wantPlainPage(t, run(t, stated, append(args, "-o", "html")...), "$0.1920/h off the bill", "2 r6i.large in us-east-1b")
	wantAll(t, run(t, stated, "explain", "nodepool", "default", "-f", twoNodes, "-f", "-"), "list price of $0.3840/h", "they add $0.1920/h ($140 a month) to the bill")
}

func TestNothingIsSavedOrAtStakeOnNodesThatArePaidFor(t *testing.T) {
	const stated = "{version: 1, savingsPlans: [{type: Compute, dollarsPerHour: 1, discount: 30%}]}"
	plan := view[report.Plan](t, stated, "plan", "-f", twoNodes, "-f", "-")
	if plan.CurrentBillPerHour != 1 || plan.BillPerHour != 1 || len(plan.HeldBack) == 0 || strings.Contains(run(t, stated, "plan", "-f", twoNodes, "-f", "-"), ", saving ") {
		t.Errorf("want a bill of $1 before and after: %+v", plan)
	}
	for _, held := range plan.HeldBack {
		if held.AtStakePerHour != 0 {
			t.Errorf("got %+v", held)
		}
	}
}

func TestABadFileOfCommitmentsIsAWarning(t *testing.T) {
	const stated = `{version: 1, savingsPlans: [{id: a}, {type: "<script>alert(1)</script>"}]}`
	got := try(t, stated, "plan", "-f", twoNodes, "-f", "-")
	wantAll(t, got.stdout, "Savings are at list price")
	wantAll(t, got.stderr, "ConfigMap dovetail-commitments: savingsPlans[1]: type is", "nodes are planned at list prices")
	wantPlainPage(t, run(t, stated, "plan", "-f", twoNodes, "-f", "-", "-o", "html"), "&lt;script&gt;alert(1)")
}
