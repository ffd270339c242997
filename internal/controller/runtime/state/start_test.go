package state_test

import (
	"errors"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"k8s.io/utils/clock"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/inventory"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A heldRunner counts the holds that have not been released.
type heldRunner struct {
	loop.Runner
	holds int
}

func (r *heldRunner) Hold() (release func()) {
	r.holds++
	return sync.OnceFunc(func() { r.holds-- })
}

type idleInventory struct{ *inventory.Cache }

func (idleInventory) RefreshSubnets() {}

// A leader that planned before it had any data would cancel its predecessor's operations.
func TestNothingRunsUntilTheInventoryHasLoadedOrFailedTo(t *testing.T) {
	readTypes := func(k *inventory.State) { k.Types, k.Offerings = []catalog.InstanceType{}, map[string][]string{} }
	readSubnets := func(k *inventory.State) { k.Subnets = []catalog.Subnet{} }
	denied := errors.New("denied")
	for name, c := range map[string]struct {
		happen func(*inventory.Cache)
		held   bool
	}{
		"nothing is read":         {func(*inventory.Cache) {}, true},
		"subnets are awaited":     {func(c *inventory.Cache) { c.Update(readTypes) }, true},
		"only list prices fail":   {func(c *inventory.Cache) { c.Record(cloud.SourceOnDemandPrices, denied) }, true},
		"all is read":             {func(c *inventory.Cache) { c.Update(readTypes); c.Update(readSubnets) }, false},
		"the read of types fails": {func(c *inventory.Cache) { c.Record(cloud.SourceInstanceTypes, denied) }, false},
	} {
		runner, cache := new(heldRunner), inventory.New("us-east-1", cloud.Cluster{}, clock.RealClock{}, logr.Discard())
		cluster := state.New(runner, state.API{}, snapshot.NewStore(), idleInventory{cache}, clock.RealClock{})
		cluster.MarkSynced()
		cluster.SetMemory(model.Memory{})
		if c.happen(cache); runner.holds > 0 != c.held {
			t.Errorf("%s: %d holds are left, want held to be %t", name, runner.holds, c.held)
		}
	}
}
