package capacitybuffer

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	autoscaling "github.com/dovetail-autoscaler/dovetail/api/autoscaling/v1beta1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
)

var (
	errDown      = apierrors.NewInternalError(errors.New("etcd has no leader"))
	errForbidden = apierrors.NewForbidden(schema.GroupResource{Resource: "podtemplates"}, "web", errors.New("no role"))
)

// A rig is the API server and the runner of a new leader, with one buffer that held three pods.
type rig struct {
	client.Reader
	state.Writer
	loop.Runner
	cloud.InventoryCache

	buffer          autoscaling.CapacityBuffer
	listErr, getErr error
	loop            loop.Loop
	holds           int
	cluster         *state.Cluster
	clock           *clocktesting.FakeClock
}

func (r *rig) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	list.(*autoscaling.CapacityBufferList).Items = []autoscaling.CapacityBuffer{*r.buffer.DeepCopy()}
	return r.listErr
}

func (r *rig) Get(context.Context, client.ObjectKey, client.Object, ...client.GetOption) error {
	return r.getErr
}

func (r *rig) PatchStatus(_ context.Context, _, object client.Object) error {
	r.buffer.Status = object.(*autoscaling.CapacityBuffer).Status
	return nil
}

func (r *rig) Hold() func() {
	r.holds++
	return func() { r.holds-- }
}

func (r *rig) AddLoop(l loop.Loop)       { r.loop = l }
func (*rig) Inventory() *cloud.Inventory { return &cloud.Inventory{} }
func (*rig) OnChange(func())             {}

func newRig() *rig {
	r, store := &rig{clock: clocktesting.NewFakeClock(time.Unix(1e9, 0))}, snapshot.NewStore()
	r.buffer.Name, r.buffer.UID, r.buffer.Generation = "web", "web", 1
	r.buffer.Spec = autoscaling.CapacityBufferSpec{PodTemplateRef: &autoscaling.LocalObjectRef{Name: "web"}, Replicas: new(int32(3))}
	r.buffer.Status.Replicas = new(int32(3))
	r.cluster = state.New(r, state.API{Cached: r, Live: r, Writer: r}, store, r, r.clock)
	r.cluster.MarkSynced()
	r.holds = 0
	(&Controller{Cluster: r.cluster, Store: store, Clock: r.clock, Log: slog.New(slog.DiscardHandler)}).AddTo(r)
	return r
}

func TestFailedReadsDoNotMakeABuffersNodesLookEmpty(t *testing.T) {
	type step struct {
		after           time.Duration
		listErr, getErr error
		held            bool
		pods            int
	}
	for name, steps := range map[string][]step{
		"the first list fails":        {{listErr: errDown, held: true}, {after: passEvery, pods: 3}},
		"the first read fails":        {{getErr: errDown, held: true}, {after: passEvery, pods: 3}},
		"the first read is forbidden": {{getErr: errForbidden, held: true}, {after: passEvery, pods: 3}},
		"no read ever works":          {{getErr: errDown, held: true}, {after: gracePeriod, getErr: errDown}, {after: passEvery, getErr: errDown}},
		"a restart after an outage": {
			{pods: 3}, {after: rereadAfter, getErr: errForbidden, pods: 3}, {after: time.Hour, getErr: errDown, pods: 3},
			{after: passEvery, getErr: errForbidden, pods: 3},
		},
		"the right is taken away": {{pods: 3}, {after: rereadAfter, getErr: errForbidden, pods: 3}, {after: gracePeriod, getErr: errForbidden}},
	} {
		r := newRig()
		for i, s := range steps {
			r.clock.Step(s.after)
			r.listErr, r.getErr = s.listErr, s.getErr
			r.loop.Pass(t.Context())
			if seen, _ := r.cluster.Snapshot(); r.holds < 0 || (r.holds > 0) != s.held || len(seen.BufferPods) != s.pods {
				t.Errorf("%s, pass %d: %d holds and %d pods, want held: %t and %d pods", name, i, r.holds, len(seen.BufferPods), s.held, s.pods)
			}
		}
	}
}

func TestANewBufferThatMayNotBeReadSaysSoAndHoldsNothingUp(t *testing.T) {
	r := newRig()
	r.buffer.Status.Replicas, r.getErr = nil, errForbidden
	r.loop.Pass(t.Context())
	if conditions := r.buffer.Status.Conditions; r.holds != 0 || len(conditions) == 0 || conditions[0].Message != errForbidden.Error() {
		t.Errorf("got %d holds and the conditions %v", r.holds, conditions)
	}
}

func TestATemplateThatComesAfterItsBufferIsFoundWithinSeconds(t *testing.T) {
	r := newRig()
	for _, step := range []struct {
		getErr error
		pods   int
	}{{apierrors.NewNotFound(schema.GroupResource{Resource: "podtemplates"}, "web"), 0}, {nil, 3}} {
		r.getErr = step.getErr
		r.loop.Pass(t.Context())
		if seen, _ := r.cluster.Snapshot(); len(seen.BufferPods) != step.pods {
			t.Errorf("after the answer %v it holds %d pods, want %d", step.getErr, len(seen.BufferPods), step.pods)
		}
		r.clock.Step(3 * passEvery)
	}
}
