package surge_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/drain"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/surge"
)

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

// A midSurge is a cluster one minute after a pod was released, with 9 minutes to go. Its successor is ready.
type midSurge struct {
	*model.Snapshot
	old, successor *model.Pod
}

func newMidSurge() midSurge {
	spec := &model.PodSpec{Workload: "/web", Owner: model.OwnerDeployment}
	since := noon.Add(-time.Minute)
	m := midSurge{
		old:       &model.Pod{Name: "old", Spec: spec, Ready: true, Released: &model.Surge{Since: since, Deadline: since.Add(10 * time.Minute), Replicas: 1}},
		successor: &model.Pod{Name: "new", Spec: spec, Ready: true, Created: since, ReadySince: noon.Add(-5 * time.Second)},
	}
	m.Snapshot = &model.Snapshot{
		Now: noon, Deployments: []*model.Deployment{{Name: "web", Replicas: 1, MaxSurge: 1}},
		Nodes: []*model.Node{{Claim: "a", Taints: []corev1.Taint{drain.Taint}, Pods: []*model.Pod{m.old}}, {Claim: "b", Pods: []*model.Pod{m.successor}}},
	}
	return m
}

func TestHowASurgeEnds(t *testing.T) {
	refusing := func(m midSurge) { m.PDBs = []*model.PDB{{Selector: labels.Everything()}} }
	for name, tt := range map[string]struct {
		change func(midSurge)
		want   string
	}{
		"the successor is ready":       {func(midSurge) {}, "evict"},
		"it has only just become so":   {func(m midSurge) { m.successor.ReadySince = noon }, "wait"},
		"the PDB lags":                 {refusing, "wait"},
		"the PDB never allows it":      {func(m midSurge) { refusing(m); m.Now = noon.Add(9 * time.Minute) }, "still refused"},
		"a webhook never allows it":    {func(m midSurge) { m.Now = noon.Add(10 * time.Minute) }, "still refused"},
		"the old pod is not ready":     {func(m midSurge) { refusing(m); m.old.Ready, m.Now = false, noon.Add(9*time.Minute) }, "still refused"},
		"no successor is made":         {func(m midSurge) { m.Nodes[1].Pods, m.Now = nil, noon.Add(9*time.Minute) }, "made no successor"},
		"the history is lost":          {func(m midSurge) { m.Nodes[0].Taints = nil }, "its node stays"},
		"the Deployment shrinks":       {func(m midSurge) { m.old.Released.Replicas = 2 }, "scaled down"},
		"the Deployment is orphaned":   {func(m midSurge) { m.Deployments = nil }, "is gone"},
		"the strategy changes":         {func(m midSurge) { m.Deployments[0].Recreate = true }, "Recreate"},
		"surges are switched off":      {func(m midSurge) { m.Options.NoProtection = true }, "switched off"},
		"the record is broken":         {func(m midSurge) { m.old.Released = &model.Surge{} }, "cannot be read"},
		"the only other pod is doomed": {func(m midSurge) { m.Nodes[1].Deleted, m.successor.Created = noon, noon.Add(-time.Hour) }, "wait"},
		"it cannot be given back": {func(m midSurge) {
			m.Nodes[0].Taints, m.Memory.RefusedSurges = nil, []model.RefusedSurge{{Workload: "/web", Until: noon.Add(time.Hour)}}
		}, "evict"},
	} {
		m := newMidSurge()
		tt.change(m)
		plan, got := surge.Step(m.Snapshot), "nothing, for ever"
		switch {
		case len(plan.Evictions) > 0:
			got = "evict"
		case len(plan.GiveBacks) > 0:
			got = plan.GiveBacks[0].Cause.Detail
		case plan.RequeueAt.After(m.Now):
			got = "wait"
		}
		if !strings.Contains(got, tt.want) || (got == "evict") != (tt.want == "evict") {
			t.Errorf("%s: got %q, want %q", name, got, tt.want)
		}
	}
}

func TestADrainDoesNotOfferTheLastReadyPodToAPDBThatMayBeAboutToAllowIt(t *testing.T) {
	m := newMidSurge()
	m.old.Released, m.old.UID, m.Nodes[0].Name, m.Nodes[0].Deleted, m.Nodes[1].Pods = nil, "1", "a", noon, nil
	m.PDBs = []*model.PDB{{Selector: labels.Everything()}}
	if d := surge.Drain(m.Snapshot, "a")["1"]; !d.Wait || d.Cause.Reason != model.PDBBlocks {
		t.Errorf("while the PDB allows nothing, got %+v", d)
	}
	m.PDBs[0].Allowed = 1
	if d := surge.Drain(m.Snapshot, "a")["1"]; d.Surge == nil {
		t.Errorf("once it allows an eviction, got %+v", d)
	}
}
