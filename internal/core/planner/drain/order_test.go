package drain_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/disruption"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/drain"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

func requesting(milliCPU, gibibytes int64) trait {
	return func(p *model.Pod) {
		p.Spec.Requests = model.Resources{corev1.ResourceCPU: milliCPU, corev1.ResourceMemory: gibibytes << 30, corev1.ResourcePods: 1}
	}
}

func names(pods []*model.Pod) (list []string) {
	for _, p := range pods {
		list = append(list, p.Name)
	}
	return list
}

func TestEvictionOrder(t *testing.T) {
	small, large := requesting(100, 0), requesting(2000, 0)
	returning := tolerating(corev1.Toleration{Key: model.TaintDisrupted, Operator: corev1.TolerationOpExists})
	// Each case lists its pods in the order wanted.
	for name, pods := range map[string][]*model.Pod{
		"terminating pods first": {pod("z", small, critical, deletedAt(0)), pod("a", large)},
		"tiers outrank size": {
			pod("z", small), pod("y", daemon, requesting(200, 0)), pod("x", critical, requesting(300, 0)), pod("w", daemon, critical, large),
		},
		"tolerating the taint outranks size, within a tier": {
			pod("z", small, returning), pod("y", large), pod("x", small, critical, returning), pod("w", large, critical),
		},
		"large pods first, with a CPU as 4 GiB": {
			pod("z", requesting(1000, 4)), pod("y", requesting(0, 7)), pod("x", requesting(1500, 0)), pod("w", requesting(0, 5)), pod("v", small),
		},
		"then namespace and name": {pod("b", small), pod("c", small), pod("a", small, guarded)},
	} {
		t.Run(name, func(t *testing.T) {
			check := func(caller string, order func([]*model.Pod) []*model.Pod, applies func(*model.Pod) bool) {
				input := slices.Clone(pods)
				slices.Reverse(input)
				want := slices.DeleteFunc(slices.Clone(pods), func(p *model.Pod) bool { return !applies(p) })
				if diff := cmp.Diff(names(want), names(order(input))); diff != "" {
					t.Errorf("%s (-want +got):\n%s", caller, diff)
				}
			}
			check("SortForEviction", func(pods []*model.Pod) []*model.Pod { drain.SortForEviction(pods); return pods }, func(*model.Pod) bool { return true })
			check("a drain", evictedByDrain, func(p *model.Pod) bool { return p.Deleted.IsZero() })
			// An operation leaves daemons to the drain that follows it.
			check("an operation", evictedByOperation, (*model.Pod).Movable)
		})
	}
}

// evictedByDrain takes steps of a drain, in which each evicted pod ends at once.
func evictedByDrain(pods []*model.Pod) (evicted []*model.Pod) {
	for range len(pods) {
		batch := drain.Next(drain.Drain{Pods: pods, Since: start}, start.Add(time.Hour)).Evict
		evicted, pods = append(evicted, batch...), without(pods, batch)
	}
	return evicted
}

// evictedByOperation takes steps of an operation whose pods all fit on another node.
func evictedByOperation(pods []*model.Pod) (evicted []*model.Pod) {
	s := plantest.Cluster(plantest.Pool("default").Types("m6a.4xlarge"))
	for _, p := range pods {
		p.Spec.Key, p.Spec.Workload = p.Name, "default/"+p.Name
	}
	old, other := plantest.Node(s, "old", "m6a.4xlarge", plantest.ZoneA, pods...), plantest.Node(s, "other", "m6a.4xlarge", plantest.ZoneA)
	old.Drift, old.Taints, old.SoftTainted, other.DoNotDisrupt = "NodePoolDrifted", []corev1.Taint{drain.Taint}, true, true
	s.Nodes = []*model.Node{old, other}
	s.Memory.Disruption.Operations = []model.Operation{{
		ID: "old.a", Reason: model.NodeDrifted, Stage: model.StageEvicting, Started: s.Now, Since: s.Now.Add(-time.Minute), Nodes: []string{old.Claim},
	}}
	for _, p := range old.Pods {
		p.Created = s.Now.Add(-time.Hour)
	}
	for range len(pods) {
		for _, e := range disruption.Step(s).Evictions {
			evicted = append(evicted, e.Pod)
		}
		old.Pods = without(old.Pods, evicted)
	}
	return evicted
}

func without(pods, gone []*model.Pod) []*model.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(p *model.Pod) bool { return slices.Contains(gone, p) })
}
