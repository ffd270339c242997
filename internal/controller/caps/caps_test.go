package caps_test

import (
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/utils/clock"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/caps"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A standby keeps the loop that it is given, and does not run it.
type standby struct {
	loop.Runner
	cloud.InventoryCache
	loop loop.Loop
}

func (s *standby) AddLoop(l loop.Loop)       { s.loop = l }
func (*standby) Hold() func()                { return func() {} }
func (*standby) Inventory() *cloud.Inventory { return &cloud.Inventory{} }
func (*standby) OnChange(func())             {}

func TestOnlyTheLeaderServesTheCaps(t *testing.T) {
	replica, store, registry := &standby{}, snapshot.NewStore(), prometheus.NewRegistry()
	store.SetOptions(model.Options{MaxCostPerHour: 5})
	cluster := state.New(replica, state.API{}, store, replica, clock.RealClock{})
	cluster.MarkSynced()
	(&caps.Controller{Cluster: cluster, Registry: registry, Clock: clock.RealClock{}}).AddTo(replica)
	if served, err := registry.Gather(); err != nil || len(served) != 0 {
		t.Errorf("a standby serves %v (%v)", served, err)
	}
	replica.loop.Pass(t.Context())
	if served, err := registry.Gather(); err != nil || len(served) != 2 {
		t.Errorf("the leader serves %v (%v), want the limit and the usage", served, err)
	}
}
