package snapshot_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/commitment"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

func planOf(dollars int, family string) string {
	return fmt.Sprintf("{version: 1, savingsPlans: [{type: EC2Instance, family: %s, dollarsPerHour: %d, discount: 30%%}]}", family, dollars)
}

func TestWhichCommitmentsAreInForce(t *testing.T) {
	remembered, good := planOf(1, "m5"), planOf(2, "m5")
	stating := func(text string) func(*snapshot.Store) {
		return func(s *snapshot.Store) { s.Set(commitment.NewConfigMap("autoscaler", text)) }
	}
	for _, tc := range []struct {
		name, memory     string
		change           func(*snapshot.Store)
		dollars          float64
		lastGood, notice string
	}{
		{"a good file", remembered, stating(good), 2, good, ""},
		{"an empty list", remembered, stating("version: 1"), 0, "version: 1", ""},
		{"a bad number", remembered, stating(planOf(-2, "m5")), 1, remembered, "the last good one stays in force"},
		{"an unknown family", remembered, stating(planOf(2, "m0")), 1, remembered, "savingsPlans[0]: no instance family m0"},
		{"a bad first file", "", stating(planOf(2, "m0")), 0, "", "nodes are planned at list prices"},
		{"no key", remembered, func(s *snapshot.Store) {
			configMap := commitment.NewConfigMap("autoscaler", good)
			configMap.Data = map[string]string{"commitments.yml": good}
			s.Set(configMap)
		}, 1, remembered, "the ConfigMap has no key commitments.yaml"},
		{"a deleted file", remembered, func(s *snapshot.Store) {
			stating(good)(s)
			s.Generation()
			s.Delete(commitment.NewConfigMap("autoscaler", good))
		}, 0, "", ""},
		{"no right to read it", remembered, func(s *snapshot.Store) { s.SetCommitmentsUnreadable(true) }, 1, remembered, ""},
		{"no catalogue to check it by", remembered, func(s *snapshot.Store) {
			s.SetInventory(&cloud.Inventory{})
			stating(planOf(2, "m0"))(s)
		}, 2, remembered, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			store := snapshot.NewStore()
			store.SetInventory(&cloud.Inventory{Catalog: catalog.Builtin()})
			store.SetMemory(model.Memory{Commitments: tc.memory})
			tc.change(store)
			s, dollars, notice := store.Snapshot(noon), 0.0, ""
			for _, c := range s.Commitments {
				dollars += c.PerHour
			}
			for _, n := range s.Notices {
				notice += n.Cause.Message()
			}
			if lastGood := store.Commitments().LastGood; dollars != tc.dollars || lastGood != tc.lastGood {
				t.Errorf("got $%v an hour and the last good text %q, want $%v and %q", dollars, lastGood, tc.dollars, tc.lastGood)
			}
			if !strings.Contains(notice, tc.notice) || tc.notice == "" && notice != "" {
				t.Errorf("got the notice %q, want %q", notice, tc.notice)
			}
		})
	}
}

func TestOnlyOtherCommitmentsMakeANewGeneration(t *testing.T) {
	store := storeWithPool(t)
	store.Set(commitment.NewConfigMap("", planOf(1, "m5")))
	first := store.Generation()
	store.Set(commitment.NewConfigMap("", planOf(1, "m5")+" # renewed"))
	if store.Generation() != first {
		t.Error("a comment changed the generation")
	}
	store.Set(commitment.NewConfigMap("", planOf(2, "m5")))
	if store.Generation() == first {
		t.Error("a new amount left the generation as it was")
	}
}
