package snapshot_test

import (
	"math"
	"strings"
	"testing"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/forecast"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
)

func TestAPanicInOneClasssForecastStopsOnlyItsPools(t *testing.T) {
	store := storeWithPool(t)
	class := &awsv1.EC2NodeClass{}
	class.Name, class.Spec.AMISelectorTerms = "odd", []awsv1.AMISelectorTerm{{Alias: "al2023@latest"}}
	store.SetNodeClass(forecast.Offline(class))
	for _, object := range read(t, `{apiVersion: karpenter.sh/v1, kind: NodePool, metadata: {name: odd}, spec: {weight: 100,
  template: {spec: {nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: odd}}}}}`,
		`{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: a}]}}`) {
		store.Set(object)
	}
	poolThatLaunches := func() string {
		plan := planner.Provision(store.Snapshot(noon))
		if len(plan.Launches) != 1 {
			t.Fatalf("got %d launches, want 1", len(plan.Launches))
		}
		return plan.Launches[0].Pool
	}
	setPartitions := func(n int) {
		var facts cloud.ClassFacts
		facts.PlacementGroup.Partitions = n
		subnets := forecast.OfflineSubnets()
		store.SetInventory(&cloud.Inventory{Catalog: catalog.Builtin(), Subnets: subnets, Classes: map[string]cloud.ClassFacts{"odd": facts}})
	}

	setPartitions(math.MaxInt) // no slice can be that long
	func() {
		defer func() {
			if recover() == nil {
				t.Fatal("the panic was hidden from the caller, who logs and counts it")
			}
		}()
		store.Snapshot(noon)
	}()
	if got := poolThatLaunches(); got != "default" {
		t.Errorf("pool %s launches", got)
	}
	if why := store.Snapshot(noon).Pools[1].NotReady; why == nil || !strings.Contains(why.Detail, "bug") {
		t.Errorf("the class's pool is not ready because of %v", why)
	}

	setPartitions(0)
	if got := poolThatLaunches(); got != "odd" {
		t.Errorf("once the class has a forecast, pool %s launches", got)
	}
}
