package provisioning

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclaim/openingtaint"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
)

func TestPausesFollowThePlanningTime(t *testing.T) {
	const ms = time.Millisecond
	for took, want := range map[time.Duration][2]time.Duration{
		0:         {50 * ms, 250 * ms},
		10 * ms:   {200 * ms, 250 * ms},
		100 * ms:  {1000 * ms, 1000 * ms},
		2000 * ms: {2000 * ms, 8000 * ms},
	} {
		if opening, other := pauses(took); opening != want[0] || other != want[1] {
			t.Errorf("after %s of planning the pauses are %s and %s, want %s", took, opening, other, want)
		}
	}
}

type (
	noRunner       struct{ loop.Runner }
	emptyInventory struct{ cloud.InventoryCache }
)

func (noRunner) Hold() func()                      { return func() {} }
func (emptyInventory) Inventory() *cloud.Inventory { return &cloud.Inventory{} }
func (emptyInventory) OnChange(func())             {}

func TestOnlyAChangeToANodeWithTheOpeningTaintBringsAPassEarly(t *testing.T) {
	now := time.Date(2026, time.March, 4, 12, 0, 0, 0, time.UTC)
	early, late := now.Add(time.Second), now.Add(time.Minute)
	store := snapshot.NewStore()
	p := &Controller{Cluster: state.New(noRunner{}, state.API{}, store, emptyInventory{}, clocktesting.NewFakePassiveClock(now))}
	reserved := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "reserved"}}
	openingtaint.Add(reserved, now)
	store.SetNode(reserved)
	store.SetNode(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "open"}})
	p.last = lastPass{generation: store.Generation(), opening: store.OpeningNodes(), openingNotBefore: early, notBefore: late}

	if due := p.due(); !due.IsZero() {
		t.Errorf("with no change, a pass is due at %s", due)
	}
	for _, step := range []struct {
		node string
		want time.Time
	}{{"open", late}, {"reserved", early}} {
		store.SetPod(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "on-" + step.node}, Spec: corev1.PodSpec{NodeName: step.node}})
		if due := p.due(); !due.Equal(step.want) {
			t.Errorf("with a pod bound to node %s, a pass is due at %s, want %s", step.node, due, step.want)
		}
	}
}
