package health_test

import (
	"maps"
	"runtime"
	"testing"
	"weak"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/health"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

const gibi = 1 << 30

func sizes() *plantest.PoolBuilder {
	return plantest.Pool("default").In(corev1.LabelArchStable, "arm64").Types("t4g.small", "t4g.medium", "t4g.large", "t4g.xlarge", "t4g.2xlarge")
}

func TestForecastIsWrongAtMostOnce(t *testing.T) {
	// What a node really offers, given the first forecast.
	truths := map[string]func(*model.Node){
		"reserves more on top": func(n *model.Node) { n.Allocatable[corev1.ResourceMemory] -= gibi },
		"reserves a fixed 1.5Gi": func(n *model.Node) {
			n.Allocatable[corev1.ResourceMemory] = n.Capacity[corev1.ResourceMemory] - 3*gibi/2
		},
		"reserves CPU and memory": func(n *model.Node) {
			n.Allocatable[corev1.ResourceCPU] -= 1700
			n.Allocatable[corev1.ResourceMemory] -= gibi
		},
	}
	for name, truth := range truths {
		for _, order := range [][]string{{"1000Mi", "3000Mi", "6000Mi"}, {"6000Mi", "3000Mi", "1000Mi"}} {
			l, wrong := newLoop(t, sizes()), 0
			for _, size := range order {
				l.Pending = plantest.Workload("app" + size).CPU("400m").Memory(size).Pods(1)
				for len(l.Pending) > 0 && wrong < 2 {
					n := l.buyOne()
					l.join(n, model.Initialized)
					n.Allocatable = maps.Clone(l.Pools[0].Class.Type(n.InstanceType()).Allocatable)
					truth(n)
					if want := l.Pending[0].Spec.Requests; n.Allocatable[corev1.ResourceMemory] >= want[corev1.ResourceMemory] && n.Allocatable[corev1.ResourceCPU] >= want[corev1.ResourceCPU] {
						l.bind(n)
					} else {
						wrong++
					}
					// The measurement must outlive the node that it came from.
					l.Memory.Observations = learned(l)
					l.remove(n)
				}
			}
			if wrong != 1 {
				t.Errorf("%s, pods of %v: %d nodes were too small, want just the first", name, order, wrong)
			}
		}
	}
}

func learned(l *loop) model.Observations {
	if e := health.Examine(l.Snapshot).Observations(); e != nil {
		return stored(l.t, *e)
	}
	return l.Memory.Observations
}

// surprised returns a loop with one node whose resource is off by so much.
func surprised(t *testing.T, resource corev1.ResourceName, by int64) (*loop, *model.Node) {
	l := newLoop(t, sizes(), plantest.Workload("app").Memory("100Mi").Pods(1)...)
	n := l.buyOne()
	l.join(n, model.Initialized)
	l.bind(n)
	n.Allocatable[resource] += by
	return l, n
}

func TestNodesThatAreNotMeasured(t *testing.T) {
	roomier, _ := surprised(t, corev1.ResourceMemory, gibi/10)
	capped, n := surprised(t, corev1.ResourcePods, -3)
	n.MaxPods = int(n.Allocatable[corev1.ResourcePods])
	drifted, n := surprised(t, corev1.ResourceMemory, -gibi)
	n.Origin.ClassHash = "earlier"
	for name, l := range map[string]*loop{"a roomier node": roomier, "our own pod limit": capped, "an earlier class": drifted} {
		if e := learned(l); len(e.Measurements) > 0 {
			t.Errorf("%s taught %+v", name, e.Measurements)
		}
	}
}

func TestMeasurementSurvivesAMissingCatalogueButNotAnEdit(t *testing.T) {
	l, _ := surprised(t, corev1.ResourceMemory, -gibi)
	if l.settle(); !l.noticed(model.ForecastCorrected) {
		t.Errorf("notices are %+v", l.plan.Notices)
	}
	class := *l.Pools[0].Class
	l.Pools[0].Class = nil
	if e := learned(l); len(e.Measurements) != 1 {
		t.Errorf("without a catalogue the measurements are %+v", e.Measurements)
	}
	class.DriftFields.Hash, l.Pools[0].Class = "edited", &class
	if e := learned(l); len(e.Measurements) > 0 {
		t.Errorf("after an edit the measurements are %+v", e.Measurements)
	}
}

func TestMeasurementSurvivesANewVersionOfTheHash(t *testing.T) {
	l, n := surprised(t, corev1.ResourceMemory, -gibi)
	class := *l.Pools[0].Class
	class.DriftFields.Hash, n.Origin.ClassHash, l.Pools[0].Class = "v5", "v5", &class
	l.Memory.Observations = learned(l)
	l.remove(n)
	class.DriftFields = model.DriftFields{Hash: "v6", EarlierHash: "v5"}
	if e := learned(l); len(e.Measurements) != 1 || e.Measurements[0].ClassHash != "v6" {
		t.Errorf("the measurements are %+v", e.Measurements)
	}
}

func TestANodeTeachesBeforeItIsRegistered(t *testing.T) {
	l, n := surprised(t, corev1.ResourceMemory, -gibi)
	n.Phase = model.Launching
	if e := learned(l); len(e.Measurements) != 1 {
		t.Errorf("the measurements are %+v", e.Measurements)
	}
}

// Each read of spot prices makes a new class, of a few megabytes.
func TestACorrectedClassIsNotKeptOnceItHasBeenReplaced(t *testing.T) {
	l, _ := surprised(t, corev1.ResourceMemory, -gibi)
	first := weak.Make(health.Examine(l.Snapshot).Corrected().Pools[0].Class)
	l.Pools[0].Class = new(*l.Pools[0].Class)
	health.Examine(l.Snapshot).Corrected()
	if runtime.GC(); first.Value() != nil {
		t.Error("the first correction is still in memory")
	}
}
