package scheduling_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

func TestPodAffinity(t *testing.T) {
	// dbOnB has an empty node a, and a node b in another zone that runs db.
	dbOnB := func(db *plantest.WorkloadBuilder) []node {
		return []node{{name: "a", zone: zoneA}, {name: "b", zone: zoneB, pods: db.Pods(1)}}
	}
	elsewhere := func(s *model.PodSpec) { s.Namespace = "other" }
	anyNamespace := func(s *model.PodSpec) { s.Affinity[0].Selector.NamespaceLabels = labels.Everything() }
	show := []string{zone}
	run(t, []testCase{
		{name: "the target's node", nodes: dbOnB(small("db")), pods: small("web").Beside("db", hostname).Pods(2), want: []string{"b: web=2"}},
		{
			name: "the target's node is full", nodes: dbOnB(large("db")), pods: large("web").Beside("db", hostname).Pods(1),
			want: []string{pending("web=1", model.TopologyConflict, hostname)},
		},
		{name: "a new node in the target's zone", nodes: dbOnB(large("db")), pods: large("web").Beside("db", zone).Pods(1), show: show, want: []string{"new us-east-1b: web=1"}},
		{name: "no target", pods: small("web").Beside("db", zone).Pods(1), want: []string{pending("web=1", model.TopologyConflict, zone)}},
		{
			name: "a target in another namespace", nodes: dbOnB(small("db").With(elsewhere)), pods: small("web").Beside("db", zone).Pods(1),
			want: []string{pending("web=1", model.TopologyConflict, zone)},
		},
		{name: "a namespace selector", nodes: dbOnB(small("db").With(elsewhere)), pods: small("web").Beside("db", zone).With(anyNamespace).Pods(1), want: []string{"b: web=1"}},
		{
			name: "a pending target's zone", pods: append(cpu("web", "2").Beside("db", zone).Pods(1), large("db").Select(zone, zoneC).Pods(1)...),
			show: show, want: []string{"new us-east-1c: db=1", "new us-east-1c: web=1"},
		},
		{
			name: "a pending target's node is bought large enough for both", pools: pools(pool("default", "m5.large", "m5.xlarge")),
			pods: append(large("web").Beside("db", hostname).Pods(1), large("db").Pods(1)...), show: []string{instanceType}, want: []string{"new m5.xlarge: db=1 web=1"},
		},
		{
			name: "the first replica goes anywhere and the others follow", nodes: []node{{name: "b", zone: zoneB}},
			pods: large("web").Beside("web", zone).Pods(3), show: show, want: []string{"b: web=1", "new us-east-1b: web=1", "new us-east-1b: web=1"},
		},
		{name: "a daemon as the target", daemons: daemons(small("agent")), pods: small("web").Beside("agent", hostname).Pods(1), want: []string{"new: web=1"}},
		{name: "a key that no node has", pods: small("web").Beside("web", "rack").Pods(1), want: []string{pending("web=1", model.LabelConflict, "rack")}},
	})
}

func TestPodAntiAffinity(t *testing.T) {
	twoZones := pools(pool("default").In(zone, zoneA, zoneB))
	onA := func(w *plantest.WorkloadBuilder) []node { return []node{{name: "a", zone: zoneA, pods: w.Pods(1)}} }
	show := []string{zone}
	run(t, []testCase{
		{name: "one replica per node", nodes: []node{{name: "a", zone: zoneA}}, pods: small("web").OnePer(hostname).Pods(3), want: []string{"a: web=1", "new: web=1", "new: web=1"}},
		{
			name: "one replica per zone", pools: twoZones, pods: small("web").OnePer(zone).Pods(3), show: show,
			want: []string{"new us-east-1a: web=1", "new us-east-1b: web=1", pending("web=1", model.TopologyConflict, zone)},
		},
		{name: "a bound pod that it selects", nodes: onA(small("db")), pods: small("web").Avoid("db", hostname).Pods(2), want: []string{"new: web=2"}},
		{name: "a bound pod that it does not select", nodes: onA(small("cache")), pods: small("web").Avoid("db", hostname).Pods(2), want: []string{"a: web=2"}},
		{name: "a bound pod's rule over nodes", nodes: onA(small("db").Avoid("web", hostname)), pods: small("web").Pods(1), want: []string{"new: web=1"}},
		{
			name: "a bound pod's rule over zones", pools: twoZones, nodes: onA(small("db").Avoid("web", zone)),
			pods: small("web").Pods(1), show: show, want: []string{"new us-east-1b: web=1"},
		},
		{
			name: "a bound pod's rule leaves no zone", nodes: onA(small("db").Avoid("web", zone)),
			pods: small("web").Select(zone, zoneA).Pods(1), want: []string{pending("web=1", model.TopologyConflict, zone)},
		},
		{
			name: "a terminating pod still counts", nodes: []node{{name: "a", zone: zoneA, pods: small("db").Pods(1), change: terminating}},
			pods: small("web").Avoid("db", hostname).Pods(1), want: []string{"new: web=1"},
		},
		{name: "a pending pod's rule", pods: append(small("db").Avoid("web", hostname).Pods(1), small("web").Pods(1)...), want: []string{"new: db=1", "new: web=1"}},
		{name: "a daemon that it selects", daemons: daemons(small("agent")), pods: small("web").Avoid("agent", hostname).Pods(1), want: []string{pending("web=1", model.DaemonConflict, "")}},
		{name: "a daemon's rule", daemons: daemons(small("agent").Avoid("web", hostname)), pods: small("web").Pods(1), want: []string{pending("web=1", model.DaemonConflict, "")}},
		{name: "a key that no node has", nodes: onA(small("db")), pods: small("web").Avoid("db", "rack").Pods(1), want: []string{"a: web=1"}},
	})
}

// spread returns the workload web with a hard spread over zones.
func spread(maxSkew int, change func(*model.Spread)) *plantest.WorkloadBuilder {
	return small("web").SpreadOver(zone, maxSkew).With(func(s *model.PodSpec) {
		if change != nil {
			change(&s.Spread[0])
		}
	})
}

func TestSpreadMaxSkew(t *testing.T) {
	twoZones := pools(pool("default").In(zone, zoneA, zoneB))
	// aAndFullB has an empty node in zone A, and a node with no room in zone B.
	aAndFullB := []node{{name: "a", zone: zoneA}, {name: "b", zone: zoneB, pods: cpu("db", "2").Pods(1)}}
	onlyA := func(s *model.Snapshot) { s.Pools[0] = pool("default").In(zone, zoneA).Build() }
	show := []string{zone}
	run(t, []testCase{
		{name: "new nodes in every zone", pods: spread(1, nil).Pods(6), show: show, want: []string{"new us-east-1a: web=2", "new us-east-1b: web=2", "new us-east-1c: web=2"}},
		{
			name: "bound replicas count", pools: twoZones, nodes: []node{{name: "a", zone: zoneA, pods: small("web").Pods(2)}},
			pods: spread(1, nil).Pods(2), show: show, want: []string{"new us-east-1b: web=2"},
		},
		{
			name: "terminating replicas do not count", pools: twoZones, nodes: []node{{name: "a", zone: zoneA, pods: small("web").Pods(2), change: terminating}},
			pods: spread(1, nil).Pods(1), want: []string{"a: web=1"},
		},
		{
			name: "maxSkew 1 against a zone with no room", nodes: aAndFullB, change: onlyA, pods: spread(1, nil).Pods(4),
			want: []string{"a: web=1", pending("web=3", model.TopologyConflict, zone)},
		},
		{
			name: "maxSkew 3 against a zone with no room", nodes: aAndFullB, change: onlyA, pods: spread(3, nil).Pods(4),
			want: []string{"a: web=3", pending("web=1", model.TopologyConflict, zone)},
		},
		{name: "ScheduleAnyway against a zone with no room", nodes: aAndFullB, change: onlyA, pods: spread(1, func(s *model.Spread) { s.Soft = true }).Pods(4), want: []string{"a: web=4"}},
		{
			name: "a pod that its own selector does not match adds no skew", nodes: aAndFullB, change: onlyA,
			pods: spread(1, func(s *model.Spread) { s.Selector = plantest.App("cache") }).Pods(4), want: []string{"a: web=4"},
		},
		{name: "over existing nodes", nodes: []node{{name: "a", zone: zoneA}, {name: "b", zone: zoneA}}, pods: small("web").SpreadOver(hostname, 1).Pods(4), want: []string{"a: web=2", "b: web=2"}},
		{name: "over nodes, of which one has no room", nodes: aAndFullB, pods: small("web").SpreadOver(hostname, 1).Pods(3), want: []string{"a: web=1", "new: web=1", "new: web=1"}},
		{name: "a key that no node has", pods: small("web").SpreadOver("rack", 1).Pods(1), want: []string{pending("web=1", model.LabelConflict, "rack")}},
	})
}

func TestSpreadMinDomains(t *testing.T) {
	twoZones := pools(pool("default").In(zone, zoneA, zoneB))
	minDomains := func(n int) *plantest.WorkloadBuilder { return spread(1, func(s *model.Spread) { s.MinDomains = n }) }
	show := []string{zone}
	run(t, []testCase{
		{name: "enough zones", pools: twoZones, pods: minDomains(2).Pods(4), show: show, want: []string{"new us-east-1a: web=2", "new us-east-1b: web=2"}},
		{
			name: "too few zones hold maxSkew pods each", pools: twoZones, pods: minDomains(3).Pods(4), show: show,
			want: []string{"new us-east-1a: web=1", "new us-east-1b: web=1", pending("web=2", model.TopologyConflict, zone)},
		},
		{
			name: "a new node makes up the number", nodes: []node{{name: "a", zone: zoneA}, {name: "b", zone: zoneB}}, pods: minDomains(3).Pods(6), show: show,
			want: []string{"a: web=2", "b: web=2", "new us-east-1c: web=2"},
		},
	})
}

func TestSpreadInclusionPolicies(t *testing.T) {
	// The pods can never run in zone B. If its node counts, zone A holds only one.
	plain := []node{{name: "a", zone: zoneA}, {name: "b", zone: zoneB}}
	taintedB := []node{{name: "a", zone: zoneA}, {name: "b", zone: zoneB, change: tainted}}
	onlyA := pools(pool("default").In(zone, zoneA))
	counted, ignored := []string{"a: web=1", pending("web=2", model.TopologyConflict, zone)}, []string{"a: web=3"}
	run(t, []testCase{
		{name: "nodeAffinityPolicy Honor", nodes: plain, pods: spread(1, nil).Select(zone, zoneA).Pods(3), want: ignored},
		{name: "nodeAffinityPolicy Ignore", nodes: plain, pods: spread(1, func(s *model.Spread) { s.HonorAffinity = false }).Select(zone, zoneA).Pods(3), want: counted},
		{name: "a volume's zone is no node affinity", nodes: plain, pods: withVolume(zoneA).SpreadOver(zone, 1).Pods(3), want: counted},
		{name: "nodeTaintsPolicy Honor", pools: onlyA, nodes: taintedB, pods: spread(1, func(s *model.Spread) { s.HonorTaints = true }).Pods(3), want: ignored},
		{name: "nodeTaintsPolicy Ignore", pools: onlyA, nodes: taintedB, pods: spread(1, nil).Pods(3), want: counted},
	})
}
