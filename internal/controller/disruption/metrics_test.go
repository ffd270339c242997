package disruption

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/metrics"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// upgradeSeries lists each series as the end of its name, its label values and its value.
func upgradeSeries(t *testing.T, registry *prometheus.Registry) (series []string) {
	t.Helper()
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		name, ok := strings.CutPrefix(family.GetName(), "dovetail_nodepool_upgrade_")
		if !ok {
			continue
		}
		for _, m := range family.Metric {
			words := []string{name}
			for _, l := range m.Label {
				words = append(words, l.GetValue())
			}
			series = append(series, fmt.Sprint(strings.Join(words, " "), " ", m.Gauge.GetValue()))
		}
	}
	return series
}

func TestUpgradeSeriesLastAsLongAsWhatTheyShow(t *testing.T) {
	registry := prometheus.NewRegistry()
	m := NewMetrics(registry, metrics.New(registry, "test"))
	for i, step := range []struct {
		upgrades []model.Upgrade
		want     []string
	}{
		{
			[]model.Upgrade{{Pool: "a", Replaced: 4, Replacing: 2, ToGo: 8, Blocked: 3, BlockedByReason: map[model.Reason]int{model.PDBBlocks: 3}, End: time.Unix(600, 0)}},
			[]string{"blocked_nodes a PDBBlocks 3", "earliest_end_timestamp_seconds a 600", "nodes a blocked 3", "nodes a replaced 4", "nodes a replacing 2", "nodes a waiting 5"},
		},
		{
			[]model.Upgrade{{Pool: "a", ToGo: 1, Blocked: 1, BlockedByReason: map[model.Reason]int{model.DoNotDisrupt: 1}}},
			[]string{"blocked_nodes a DoNotDisrupt 1", "nodes a blocked 1", "nodes a replaced 0", "nodes a replacing 0", "nodes a waiting 0"},
		},
		{
			[]model.Upgrade{{Pool: "b", ToGo: 1, Never: true}},
			[]string{"earliest_end_timestamp_seconds b +Inf", "nodes b blocked 0", "nodes b replaced 0", "nodes b replacing 0", "nodes b waiting 1"},
		},
		{nil, nil},
	} {
		m.observe(&model.DisruptionPlan{Upgrades: step.upgrades}, 0)
		if got := upgradeSeries(t, registry); !slices.Equal(got, step.want) {
			t.Errorf("step %d: got %q, want %q", i, got, step.want)
		}
	}
}
