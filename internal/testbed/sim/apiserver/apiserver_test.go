package apiserver_test

import (
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/apiserver"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/eventqueue"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
)

// A rig is a server that holds one NodeClaim with a finalizer.
type rig struct {
	*apiserver.Client
	t      *testing.T
	clock  *eventqueue.Queue
	server *apiserver.Server
	claim  *karpv1.NodeClaim
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, clock: eventqueue.New(time.Date(2026, time.January, 5, 0, 0, 0, 5e8, time.UTC))}
	r.server = apiserver.New(r.clock, kube.New(r.clock, 1))
	r.Client = r.server.Connect()
	r.claim = &karpv1.NodeClaim{ObjectMeta: metav1.ObjectMeta{GenerateName: "default-", Finalizers: []string{karpv1.TerminationFinalizer}}}
	r.must(r.Create(t.Context(), r.claim))
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) pass(d time.Duration) {
	for end := r.clock.Now().Add(d); r.clock.Step(end); {
	}
}

func (r *rig) read(from client.Reader) (*karpv1.NodeClaim, error) {
	claim := &karpv1.NodeClaim{}
	return claim, from.Get(r.t.Context(), client.ObjectKeyFromObject(r.claim), claim)
}

func (r *rig) label(claim *karpv1.NodeClaim, value string) error {
	before := claim.DeepCopy()
	claim.Labels = map[string]string{"a": value}
	return r.Patch(r.t.Context(), before, claim)
}

func TestAWriteFromAnOldCopyIsAConflict(t *testing.T) {
	r := newRig(t)
	old := r.claim.DeepCopy()
	r.must(r.label(r.claim, "first"))
	r.claim.Labels["a"] = "never sent"
	err := r.label(old, "second")
	if stored, _ := r.read(r); !apierrors.IsConflict(err) || stored.Labels["a"] != "first" {
		t.Errorf("got %v, and the labels %v", err, stored.Labels)
	}
}

func TestStatusIsWrittenApartAndToTheSecond(t *testing.T) {
	r := newRig(t)
	edit := func() (before *karpv1.NodeClaim) {
		before = r.claim.DeepCopy()
		r.claim.SetCondition(karpv1.ConditionLaunched, metav1.ConditionTrue, "", "", r.clock.Now())
		r.claim.Labels = map[string]string{"version": before.ResourceVersion}
		return before
	}
	r.must(r.Patch(t.Context(), edit(), r.claim))
	label := r.claim.Labels["version"]
	if label == "" || len(r.claim.Status.Conditions) > 0 {
		t.Errorf("a patch stored %+v", r.claim)
	}
	r.must(r.PatchStatus(t.Context(), edit(), r.claim))
	if c := r.claim.Condition(karpv1.ConditionLaunched); r.claim.Labels["version"] != label || c == nil || c.LastTransitionTime.Nanosecond() != 0 {
		t.Errorf("a patch of the status stored %+v", r.claim)
	}
}

func TestAFinalizerHoldsADeletionUp(t *testing.T) {
	r := newRig(t)
	namesake := r.claim.DeepCopy()
	namesake.UID = "another"
	if err := r.Delete(t.Context(), namesake, nil); !apierrors.IsConflict(err) {
		t.Errorf("deleting a namesake gave %v", err)
	}
	r.must(r.Delete(t.Context(), r.claim, nil))
	held, err := r.read(r)
	if err != nil || held.DeletionTimestamp == nil {
		t.Fatalf("got %+v, %v", held, err)
	}
	withFinalizers := func(finalizers ...string) error {
		edited := held.DeepCopy()
		edited.Finalizers = finalizers
		return r.Patch(t.Context(), held, edited)
	}
	if err := withFinalizers(karpv1.TerminationFinalizer, "example.com/late"); !apierrors.IsInvalid(err) {
		t.Errorf("adding a finalizer gave %v", err)
	}
	r.must(withFinalizers())
	if _, err := r.read(r); !apierrors.IsNotFound(err) {
		t.Errorf("without its finalizer: %v", err)
	}
}

func TestTheCacheLagsAndSitsOutARestart(t *testing.T) {
	r := newRig(t)
	cache := r.NewCache(apiserver.CacheOptions{Kinds: []string{karpv1.KindNodeClaim}, Lag: 2 * time.Second})
	var changes []loop.Change
	cache.Start(func(c loop.Change) { changes = append(changes, c) })
	wantAfter := func(d time.Duration, label string) {
		t.Helper()
		r.pass(d)
		if cached, err := r.read(cache); err != nil || cached.Labels["a"] != label {
			t.Errorf("the cache shows %v (%v), want %q", cached.Labels, err, label)
		}
	}
	r.must(r.label(r.claim, "first"))
	wantAfter(time.Second, "")
	wantAfter(time.Second, "first")

	r.must(r.label(r.claim, "second"))
	r.server.Restart(5 * time.Second)
	if _, err := r.read(r); !apierrors.IsServiceUnavailable(err) {
		t.Errorf("a read during the restart gave %v", err)
	}
	wantAfter(4*time.Second, "first")
	wantAfter(time.Second, "second")

	r.must(r.label(r.claim, "third"))
	r.Close()
	wantAfter(time.Minute, "second")
	if len(changes) != 3 || !changes[0].Initial || changes[2].Initial || changes[2].Old.GetLabels()["a"] != "first" || r.label(r.claim, "last") == nil {
		t.Errorf("the changes were %+v", changes)
	}
}
