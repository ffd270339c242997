package scheduling_test

import (
	"maps"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

func TestPoolWeights(t *testing.T) {
	cheap := func() *plantest.PoolBuilder { return pool("cheap", "c5.large") }
	heavy := func() *plantest.PoolBuilder { return pool("heavy").Weight(10) }
	notReady := func(p *model.Pool) { p.NotReady = &model.Cause{Reason: model.PoolNotReady} }
	static := func(p *model.Pool) { p.Replicas = new(int64(1)) }
	web, show := large("web"), []string{model.LabelPool}
	run(t, []testCase{
		{name: "weight beats price", pools: pools(cheap(), heavy()), pods: web.Pods(1), show: show, want: []string{"new heavy: web=1"}},
		{name: "price decides at equal weights", pools: pools(cheap(), pool("other")), pods: web.Pods(1), show: show, want: []string{"new cheap: web=1"}},
		{name: "the later name wins a tie", pools: pools(pool("a"), pool("b")), pods: web.Pods(1), show: show, want: []string{"new b: web=1"}},
		{name: "a running node beats any weight", pools: pools(pool("light"), heavy()), nodes: []node{{name: "a", zone: zoneA}}, pods: web.Pods(1), want: []string{"a: web=1"}},
		{name: "the heavier pool is tainted", pools: pools(cheap(), heavy().Taint("dedicated")), pods: web.Pods(1), show: show, want: []string{"new cheap: web=1"}},
		{name: "the heavier pool is not ready", pools: pools(cheap(), heavy().With(notReady)), pods: web.Pods(1), show: show, want: []string{"new cheap: web=1"}},
		{
			name: "the heavier pool overflows at its limit", pools: pools(cheap(), heavy().Limit(model.ResourceNodes, "1")),
			pods: web.Pods(2), show: show, want: []string{"new cheap: web=1", "new heavy: web=1"},
		},
		{name: "the only pool is not ready", pools: pools(heavy().With(notReady)), pods: web.Pods(1), want: []string{pending("web=1", model.PoolNotReady, "")}},
		{name: "the only pool is static", pools: pools(heavy().With(static)), pods: web.Pods(1), want: []string{pending("web=1", model.NoPool, "")}},
		{name: "the only pool allows no type", pools: pools(heavy().In(family, "r5")), pods: web.Pods(1), want: []string{pending("web=1", model.NoOfferings, "")}},
		{
			name: "the nearest miss is reported whatever the weights", pools: pools(cheap().Limit(corev1.ResourceCPU, "1"), heavy().Taint("dedicated")),
			pods: web.Pods(1), want: []string{pending("web=1", model.LimitReached, "cpu")},
		},
	})
}

func TestPoolLimits(t *testing.T) {
	limited := func(name corev1.ResourceName, amount string) []*plantest.PoolBuilder {
		return pools(pool("default").Limit(name, amount))
	}
	full := func(change func(*model.Node)) []node {
		return []node{{name: "a", zone: zoneA, pods: cpu("db", "2").Pods(1), change: change}}
	}
	web := large("web")
	urgent := large("urgent").With(func(s *model.PodSpec) { s.Priority = 1 })
	run(t, []testCase{
		{name: "exactly at the limit", pools: limited("cpu", "4"), pods: web.Pods(2), want: []string{"new: web=1", "new: web=1"}},
		{name: "capacity counts and not requests", pools: limited("cpu", "3999m"), pods: web.Pods(2), want: []string{"new: web=1", pending("web=1", model.LimitReached, "cpu")}},
		{name: "memory", pools: limited("memory", "10Gi"), pods: web.Pods(2), want: []string{"new: web=1", pending("web=1", model.LimitReached, "memory")}},
		{name: "nodes", pools: limited("nodes", "1"), pods: web.Pods(2), want: []string{"new: web=1", pending("web=1", model.LimitReached, "nodes")}},
		{name: "a resource that the type lacks", pools: limited("nvidia.com/gpu", "0"), pods: web.Pods(1), want: []string{"new: web=1"}},
		{name: "a running node counts", pools: limited("cpu", "2"), nodes: full(nil), pods: web.Pods(1), want: []string{pending("web=1", model.LimitReached, "cpu")}},
		{name: "a launching node counts", pools: limited("cpu", "2"), nodes: full(launchingFor("", 0)), pods: web.Pods(1), want: []string{pending("web=1", model.LimitReached, "cpu")}},
		{name: "a deleted node does not", pools: limited("cpu", "2"), nodes: full(func(n *model.Node) { n.Deleted = plantest.Now }), pods: web.Pods(1), want: []string{"new: web=1"}},
		{name: "another pool's node does not", pools: limited("cpu", "2"), nodes: full(func(n *model.Node) { n.Pool = "other" }), pods: web.Pods(1), want: []string{"new: web=1"}},
		{
			name: "priority decides who gets the last node", pools: limited("nodes", "1"), pods: append(cpu("web", "2").Pods(1), urgent.Pods(1)...),
			want: []string{"new: urgent=1", pending("web=1", model.LimitReached, "nodes")},
		},
		{
			name: "a limit on nodes picks a larger type", pools: pools(pool("default", "c5.large", "m5.xlarge").Limit("nodes", "1")),
			pods: web.Pods(2), show: []string{instanceType}, want: []string{"new m5.xlarge: web=2"},
		},
	})
}

// minFamilies returns a pool whose launches must list so many instance families.
func minFamilies(n int, types ...string) *plantest.PoolBuilder {
	return pool("default", types...).Require(model.Requirement{Key: family, Operator: corev1.NodeSelectorOpExists, MinValues: n})
}

func TestMinValues(t *testing.T) {
	// An r5.large costs 48% more than a c5.large, and an r5.xlarge 196% more, so
	// only minValues makes them fallbacks.
	for _, tc := range []struct {
		name       string
		pool       *plantest.PoolBuilder
		pods       []*model.Pod
		bestEffort bool
		// want holds each launch's types. If it is empty, minValues leaves the pods pending.
		want    [][]string
		relaxed bool
	}{
		{name: "one value", pool: minFamilies(1, "c5.large", "r5.large"), pods: small("web").Pods(1), want: [][]string{{"c5.large"}}},
		{name: "two values", pool: minFamilies(2, "c5.large", "r5.large"), pods: small("web").Pods(1), want: [][]string{{"c5.large", "r5.large"}}},
		{name: "sizes of one family count once", pool: minFamilies(2, "c5.large", "c5.xlarge"), pods: small("web").Pods(1)},
		{name: "the pod's selector leaves one value", pool: minFamilies(2, "c5.large", "r5.large"), pods: small("web").Select(family, "c5").Pods(1)},
		{name: "the pod's size leaves one value", pool: minFamilies(2, "c5.large", "r5.large"), pods: small("web").Memory("8Gi").Pods(1)},
		{name: "the limit leaves one value", pool: minFamilies(2, "c5.large", "r5.xlarge").Limit("cpu", "2"), pods: small("web").Pods(1)},
		{
			name: "nodes take fewer pods to keep both values", pool: minFamilies(2, "c5.large", "r5.large"), pods: small("web").Memory("2Gi").Pods(2),
			want: [][]string{{"c5.large", "r5.large"}, {"c5.large", "r5.large"}},
		},
		{name: "BestEffort meets it if it can", pool: minFamilies(2, "c5.large", "r5.large"), pods: small("web").Pods(1), bestEffort: true, want: [][]string{{"c5.large", "r5.large"}}},
		{
			name: "BestEffort launches with too few", pool: minFamilies(3, "c5.large", "r5.large"), pods: small("web").Pods(1), bestEffort: true,
			want: [][]string{{"c5.large", "r5.large"}}, relaxed: true,
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := testCase{pools: pools(tc.pool), pods: tc.pods}.snapshot()
			s.Options.RelaxMinValues = tc.bestEffort
			p := place(s)
			if tc.want == nil {
				wantPlacement(t, p, nil, []string{pending("web=1", model.TooFewChoices, family)})
				return
			}
			var got [][]string
			for _, l := range p.Launches() {
				var types []string
				for _, c := range l.Choices {
					types = append(types, c.Type.Name)
				}
				got = append(got, types)
				if l.MinValuesRelaxed != tc.relaxed {
					t.Errorf("MinValuesRelaxed = %t, want %t", l.MinValuesRelaxed, tc.relaxed)
				}
			}
			if !slices.EqualFunc(got, tc.want, slices.Equal) || !p.Complete() {
				t.Errorf("launches list %v with %d workloads pending, want %v and none", got, len(p.Unschedulable()), tc.want)
			}
		})
	}
}

func TestADroppedNodeReturnsWhatMinValuesTookOfTheLimit(t *testing.T) {
	// Each c5.large (4Gi) is charged as its alternative, an m5a.large (8Gi). The m5.large
	// is given 14Gi, so the limit allows it as a fallback only beside no other charge.
	strict := minFamilies(2, "c5.large", "m5a.large", "m5.large").Limit("memory", "16Gi").With(func(p *model.Pool) {
		t := p.Class.Types[slices.IndexFunc(p.Class.Types, func(t *model.InstanceType) bool { return t.Name == "m5.large" })]
		t.Capacity = maps.Clone(t.Capacity)
		t.Capacity[corev1.ResourceMemory] = t.Capacity[corev1.ResourceMemory] * 14 / 8
	})
	// urgent takes the only node that db could have, so the node bought for web is dropped.
	urgent := large("urgent").Select(model.LabelPool, "single").With(func(s *model.PodSpec) { s.Priority = 10 })
	s := testCase{pools: pools(strict, pool("single").Limit("nodes", "1")), pods: slices.Concat(
		urgent.Pods(1), large("db").Select(model.LabelPool, "single").Pods(1),
		large("web").Select(model.LabelPool, "default").Beside("db", zone).Pods(1), large("api").Select(model.LabelPool, "default").Pods(1),
	)}.snapshot()
	// WhatIf gives the first attempt. A retry would leave web out from the start.
	p := scheduling.NewScheduler(s, s.Pending).Place(scheduling.Request{Pods: s.Pending, WhatIf: true})
	var got []string
	for _, l := range p.Launches() {
		for _, choice := range l.Choices {
			got = append(got, countPods(l.Pods)+" "+choice.Type.Name)
		}
	}
	slices.Sort(got)
	if want := []string{"api=1 c5.large", "api=1 m5.large", "api=1 m5a.large", "urgent=1 m5.large"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
