package addresses

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/record"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/events"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

var errWebhook = errors.New("a webhook denied the request")

// An apiServer refuses to patch the node "locked". It records the other patches, and the
// reads of pods with which evictions begin.
type apiServer struct {
	client.Reader
	state.Writer
	loop.Runner
	cloud.InventoryCache
	lockedHas model.AddressTaint
	calls     []string
}

func (a *apiServer) Get(_ context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	object.SetName(key.Name)
	if node, ok := object.(*corev1.Node); !ok {
		a.calls = append(a.calls, "evict from "+key.Name)
	} else if key.Name == "locked" {
		node.Spec.Taints = a.lockedHas.On(nil)
	}
	return nil
}

func (a *apiServer) Patch(_ context.Context, _, node client.Object) error {
	if node.GetName() == "locked" {
		return errWebhook
	}
	a.calls = append(a.calls, "taint "+node.GetName())
	return nil
}

func (*apiServer) Hold() func()                { return func() {} }
func (*apiServer) Inventory() *cloud.Inventory { return &cloud.Inventory{} }
func (*apiServer) OnChange(func())             {}

func TestANodeThatCannotBeTaintedHoldsUpOnlyWhatDependsOnIt(t *testing.T) {
	for _, tc := range []struct {
		from, to model.AddressTaint
		want     []string
	}{
		{model.NoAddressTaint, model.HardAddressTaint, []string{"taint same-pool", "taint other-pool", "evict from same-pool", "evict from other-pool"}},
		{model.HardAddressTaint, model.NoAddressTaint, []string{"taint other-pool", "evict from other-pool"}},
	} {
		plan := model.AddressPlan{Taints: []model.AddressTaintChange{
			{Node: &model.Node{Name: "locked", Pool: "a", AddressTaint: tc.from}, To: tc.to},
			{Node: &model.Node{Name: "same-pool", Pool: "a"}, To: model.HardAddressTaint},
			{Node: &model.Node{Name: "other-pool", Pool: "b"}, To: model.HardAddressTaint},
		}}
		for _, change := range plan.Taints {
			plan.Evictions = append(plan.Evictions, model.StrandedPod{Pod: &model.Pod{Name: change.Node.Name}, From: change.Node})
		}
		api, clk := &apiServer{lockedHas: tc.from}, clock.RealClock{}
		r := &Controller{
			Cluster: state.New(api, state.API{Live: api, Writer: api}, snapshot.NewStore(), api, clk),
			Events:  events.NewRecorder(&record.FakeRecorder{}, clk), Log: slog.New(slog.DiscardHandler),
		}
		if _, err := r.apply(t.Context(), plan); !errors.Is(err, errWebhook) || !slices.Equal(api.calls, tc.want) {
			t.Errorf("from %v to %v: got %q and the error %v, want %q", tc.from, tc.to, api.calls, err, tc.want)
		}
	}
}
