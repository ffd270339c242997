package scheduling_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

// preferring adds a preferred pod affinity to the zone of an app.
func preferring(app string, weight int32) func(*model.PodSpec) {
	return func(s *model.PodSpec) {
		s.Affinity = append(s.Affinity, model.PodTerm{Selector: plantest.App(app), TopologyKey: zone, Weight: weight})
	}
}

func TestPreferencesAreRelaxedInOrder(t *testing.T) {
	twoTypes := pools(pool("default", "c5.large", "m5.large"))
	// The nodes are full, so that every pod needs a new one.
	full := []node{{name: "b", zone: zoneB, pods: cpu("db", "2").Pods(1)}, {name: "c", zone: zoneC, pods: cpu("cache", "2").Pods(1)}}
	softTainted := pool("tainted").Weight(10).With(func(p *model.Pool) {
		p.Taints = []corev1.Taint{{Key: "spare", Effect: corev1.TaintEffectPreferNoSchedule}}
	})
	softSpread := func(s *model.Spread) { s.Soft, s.Selector = true, plantest.App("db") }
	byType, byZone, byPool := []string{instanceType}, []string{zone}, []string{model.LabelPool}
	run(t, []testCase{
		{name: "a preference beats the price", pools: twoTypes, pods: small("web").Prefer(1, family, "m5").Pods(1), show: byType, want: []string{"new m5.large: web=1"}},
		{
			name: "IgnorePreferences", pools: twoTypes, change: func(s *model.Snapshot) { s.Options.IgnorePreferences = true },
			pods: small("web").Prefer(1, family, "m5").Pods(1), show: byType, want: []string{"new c5.large: web=1"},
		},
		{
			name: "compatible terms all hold", pools: twoTypes, pods: small("web").Prefer(1, family, "m5").Prefer(2, zone, zoneC).Pods(1),
			show: []string{instanceType, zone}, want: []string{"new m5.large us-east-1c: web=1"},
		},
		{name: "the heavier node term wins", pods: small("web").Prefer(1, zone, zoneB).Prefer(2, zone, zoneC).Pods(1), show: byZone, want: []string{"new us-east-1c: web=1"}},
		{
			name: "an impossible term does not cost a lighter one", pods: small("web").Prefer(2, family, "r5").Prefer(1, zone, zoneC).Pods(1),
			show: byZone, want: []string{"new us-east-1c: web=1"},
		},
		{name: "a requirement beats a preference", pods: small("web").Select(zone, zoneB).Prefer(100, zone, zoneC).Pods(1), show: byZone, want: []string{"new us-east-1b: web=1"}},
		{
			name: "the heavier pod affinity wins", nodes: full, pods: small("web").With(preferring("db", 1)).With(preferring("cache", 2)).Pods(1),
			show: byZone, want: []string{"new us-east-1c: web=1"},
		},
		{
			name: "pod affinity is relaxed before node affinity", nodes: full, pods: small("web").With(preferring("db", 100)).Prefer(1, zone, zoneC).Pods(1),
			show: byZone, want: []string{"new us-east-1c: web=1"},
		},
		{
			name: "pod affinity is relaxed before spread", pools: pools(pool("default").In(zone, zoneB, zoneC)),
			nodes: []node{{name: "b", zone: zoneB, pods: cpu("db", "1").Pods(2)}},
			pods:  spread(1, softSpread).With(preferring("db", 100)).Pods(1), show: byZone, want: []string{"new us-east-1c: web=1"},
		},
		{name: "PreferNoSchedule beats a pool's weight", pools: pools(pool("default"), softTainted), pods: small("web").Pods(1), show: byPool, want: []string{"new default: web=1"}},
		{
			name: "a preference is dropped at its pool's limit", pools: pools(pool("default"), pool("limited").Limit(model.ResourceNodes, "0")),
			pods: small("web").Prefer(1, model.LabelPool, "limited").Pods(1), show: byPool, want: []string{"new default: web=1"},
		},
		{name: "a running node beats a preference", nodes: []node{{name: "a", zone: zoneA}}, pods: small("web").Prefer(100, zone, zoneC).Pods(1), want: []string{"a: web=1"}},
		{
			name: "preferred anti-affinity buys three nodes and no more",
			pods: small("web").OnePer(hostname).With(func(s *model.PodSpec) { s.AntiAffinity[0].Weight = 1 }).Pods(6),
			want: []string{"new: web=2", "new: web=2", "new: web=2"},
		},
		{
			name: "the cause is a requirement and not a preference", pods: cpu("web", "3").Prefer(1, family, "r5").Pods(1),
			want: []string{pending("web=1", model.Insufficient, "cpu")},
		},
	})
}

func TestWhatIfKeepsAPreferenceOverARunningNode(t *testing.T) {
	s := testCase{nodes: []node{{name: "a", zone: zoneA}, {name: "c", zone: zoneC, pods: small("web").Prefer(1, zone, zoneC).Pods(1)}}}.snapshot()
	request := scheduling.Request{Pods: s.Nodes[1].Pods, Leaving: s.Nodes[1:]}
	scheduler := scheduling.NewScheduler(s, request.Pods)
	wantPlacement(t, scheduler.Place(request), nil, []string{"a: web=1"})
	request.WhatIf = true
	wantPlacement(t, scheduler.Place(request), []string{zone}, []string{"new us-east-1c: web=1"})
}
