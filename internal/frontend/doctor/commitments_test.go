package doctor

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/commitment"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest"
)

// applied returns what the controller would make of the manifest for some commitments.
func applied(t *testing.T, active []cloud.Commitment) []*model.Commitment {
	t.Helper()
	var configMap corev1.ConfigMap
	if err := yaml.UnmarshalStrict([]byte(commitmentsManifest("007", active)), &configMap); err != nil || configMap.Namespace != "007" {
		t.Fatalf("got %+v; error: %v", configMap, err)
	}
	file, problems := commitment.Parse(configMap.Data[commitment.Key])
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	resolved, warnings := file.Resolve(&cloud.Inventory{Catalog: catalog.Builtin(), Commitments: active})
	if len(warnings) > 0 {
		t.Error(warnings)
	}
	return resolved
}

func TestThePrintedConfigMapGivesTheClusterEveryCommitment(t *testing.T) {
	ends := time.Date(2028, time.March, 1, 0, 0, 0, 0, time.UTC)
	var got []string
	for _, c := range applied(t, []cloud.Commitment{
		{ID: "a", Kind: model.InstanceSavingsPlan, Family: "m6a", PerHour: 0.001},
		{ID: "b", Kind: model.ZonalReservedInstances, InstanceType: "m5.large", Zone: "us-east-1a", Count: 2, PerHour: 0.06, Ends: ends},
		{ID: "c", Kind: model.ComputeSavingsPlan, PerHour: 12.5, Ends: ends},
		{ID: "d", Kind: model.RegionalReservedInstances, InstanceType: "r6i.2xlarge", Count: 10, PerHour: 0.31},
	}) {
		got = append(got, fmt.Sprint(c.Kind, " ", c.Amount))
	}
	const want = "ComputeSavingsPlan 12.5, EC2InstanceSavingsPlan 0.001, RegionalReservedInstances 10, ZonalReservedInstances 2"
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %s", got, want)
	}
}

func TestThePrintedConfigMapKeepsTheLargestCommitmentsThatFit(t *testing.T) {
	var active []cloud.Commitment
	for i := range commitment.MaxEntries + 5 {
		active = append(active, cloud.Commitment{ID: fmt.Sprintf("%036d", i), Kind: model.ComputeSavingsPlan, PerHour: float64(i + 1)})
	}
	if got := applied(t, active); len(got) != commitment.MaxEntries || got[len(got)-1].PerHour != 6 {
		t.Errorf("%d entries are printed, down to %+v", len(got), got[len(got)-1])
	}
}

func TestCommitmentFindings(t *testing.T) {
	stated := []manifest.Object{commitment.NewConfigMap("kube-system", "version: 1")}
	listed := &Commitments{Active: []cloud.Commitment{{ID: "a", Kind: model.RegionalReservedInstances, InstanceType: "m5.large", Count: 2, PerHour: 0.06}}}
	notice := func(reason model.Reason) []model.Notice {
		return []model.Notice{{Kind: "ConfigMap", Name: commitment.ConfigMapName, Cause: model.Cause{Reason: reason, Detail: "the cause"}}}
	}
	const has = "ok: a: 2 reserved m5.large in any zone at $0.06/h each"
	wantFindings(t, "none", commitments(nil, nil, nil), "ok: planned at list prices")
	wantFindings(t, "not stated", commitments(nil, nil, listed), "warning: although the account has commitments", has)
	wantFindings(t, "stated", commitments(stated, nil, listed), "ok: is valid", has)
	wantFindings(t, "bad", commitments(stated, notice(model.BadCommitments), nil), "failed: the cause")
	wantFindings(t, "unknown ID", commitments(stated, notice(model.CommitmentUnresolved), nil), "warning: the cause")
}

func TestADenialNamesTheUsersCredentials(t *testing.T) {
	got := whyUnlisted(&cloud.CallError{Action: "savingsplans:DescribeSavingsPlans", Denied: true, Message: "the controller's IAM policy must allow it"})
	if want := "your credentials may not call savingsplans:DescribeSavingsPlans"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
