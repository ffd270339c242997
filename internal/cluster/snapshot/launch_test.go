package snapshot_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
)

func TestACooldownBeforeTheLaunchDoesNotRelaxMinValues(t *testing.T) {
	store, pool := storeWithPool(t), read(t, generalPool)[0].(*karpv1.NodePool)
	pool.Spec.Template.Spec.Requirements = append(pool.Spec.Template.Spec.Requirements, karpv1.Requirement{
		Key: corev1.LabelInstanceTypeStable, Operator: corev1.NodeSelectorOpIn, Values: []string{"c5.large", "m5.large", "r5.large"}, MinValues: new(3),
	})
	store.Set(pool)
	store.Set(read(t, pod("p", `spec: {containers: [{name: a}]}`))[0])
	claim := snapshot.NewNodeClaim(pool, planner.Provision(store.Snapshot(noon)).Launches[0])
	wantChoices := func(when string, want int) {
		t.Helper()
		if spec, _ := store.LaunchSpec(claim, noon); len(spec.Choices) != want {
			t.Errorf("%s: %d choices, want %d", when, len(spec.Choices), want)
		}
	}
	wantChoices("as planned", 3)
	store.SetMemory(model.Memory{Cooldowns: []model.Cooldown{{InstanceType: "m5.large", Until: noon.Add(time.Minute)}}})
	wantChoices("under Strict", 0)
	store.SetOptions(model.Options{RelaxMinValues: true})
	wantChoices("under BestEffort", 2)
}
