package capture_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture"
)

func commitmentsFile(dollars int) string {
	return fmt.Sprintf("{version: 1, savingsPlans: [{id: sp, type: Compute, dollarsPerHour: %d, discount: 30%%, ends: 2028-03-01}]}", dollars)
}

func commitmentsIn(namespace string, dollars int) string {
	return object("v1", "ConfigMap", "dovetail-commitments, namespace: '"+namespace+"'", "data: {other: hunter2, commitments.yaml: '"+commitmentsFile(dollars)+"'}")
}

func onlyCommitment(t *testing.T, documents ...string) *model.Commitment {
	t.Helper()
	got := read(t, documents...).Snapshot().Commitments
	if len(got) != 1 {
		t.Fatalf("got %d commitments, want one", len(got))
	}
	return got[0]
}

func TestCommitmentsAreReadFromAnyNamespaceOrTheirOwnFile(t *testing.T) {
	all := []string{commitmentsIn("", 3), commitmentsIn("karpenter", 3), commitmentsIn("kube-system", 3), commitmentsFile(3)}
	for _, document := range append(all, strings.Join(all, "\n---\n")) {
		if got := onlyCommitment(t, document); got.PerHour != 3 {
			t.Errorf("%s: got %+v", document, got)
		}
	}
	_, err := tryRead(capture.Account{}, commitmentsIn("a", 3), commitmentsIn("b", 4))
	if err == nil || !strings.Contains(err.Error(), "differ from those at standard input:1") {
		t.Errorf("two that differ: got %v", err)
	}
}

func TestASavedSnapshotKeepsCommitmentsUntilAFileReplacesThem(t *testing.T) {
	c := read(t, commitmentsIn("karpenter", 3))
	c.Inventory.Commitments = []cloud.Commitment{{ID: "sp", Kind: model.ComputeSavingsPlan, PerHour: 9, Rates: map[string]float64{"m5.large": 0.07}}}
	var out strings.Builder
	if err := c.Save(&out); err != nil {
		t.Fatal(err)
	}
	saved := out.String()
	if strings.Contains(saved, "hunter2") {
		t.Error("another key of the ConfigMap was saved")
	}
	for want, documents := range map[float64][]string{3: {saved}, 4: {saved, commitmentsIn("", 4)}, 5: {commitmentsFile(5), saved}} {
		if got := onlyCommitment(t, documents...); got.PerHour != want || got.Rates["m5.large"] != 0.07 {
			t.Errorf("got %+v, want $%v an hour at AWS's rates", got, want)
		}
	}
}
