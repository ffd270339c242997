package chart_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/commitment"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

func TestTheControllerReadsTheRenderedCommitments(t *testing.T) {
	var configMap corev1.ConfigMap
	rendered := helm(t, "template", "other", chartDir, everyValue, "--namespace=autoscaler", "--show-only=templates/commitments.yaml")
	if err := yaml.UnmarshalStrict([]byte(rendered), &configMap); err != nil || configMap.Namespace != "autoscaler" || configMap.Name != commitment.ConfigMapName {
		t.Fatalf("%v in\n%s", err, rendered)
	}
	file, problems := commitment.Parse(must(commitment.Text(&configMap)))
	if len(problems) > 0 {
		t.Fatalf("%v in\n%s", problems, rendered)
	}
	march := time.Date(2028, time.March, 1, 0, 0, 0, 0, time.UTC)
	want := []*model.Commitment{
		{Name: "savingsPlans[0]", Kind: model.ComputeSavingsPlan, PerHour: 12.5, Amount: 12.5, Discount: 0.28, Ends: march},
		{Name: "savingsPlans[1]", Kind: model.InstanceSavingsPlan, PerHour: 3, Amount: 3, Discount: 0.4, Family: "m6a", Ends: march.Add(14 * time.Hour)},
		{Name: "reservedInstances[0]", Kind: model.RegionalReservedInstances, Amount: 10, InstanceType: "r6i.2xlarge", Rates: map[string]float64{"r6i.2xlarge": 1}},
	}
	got, _ := file.Resolve(&cloud.Inventory{})
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestThereIsNoConfigMapWithoutCommitments(t *testing.T) {
	if rendered := helm(t, "template", chartDir, named); strings.Contains(rendered, "kind: ConfigMap") {
		t.Errorf("got a ConfigMap in\n%s", rendered)
	}
}
