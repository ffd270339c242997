package scheduling_test

import (
	"testing"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

// launchingFor turns a node into one that has not joined yet, and was bought for so many pods of a workload.
func launchingFor(workload string, pods int) func(*model.Node) {
	return func(n *model.Node) {
		n.Name, n.Phase, n.ReadySince, n.Planned = "", model.Launching, time.Time{}, map[string]int{workload: pods}
	}
}

func TestNomination(t *testing.T) {
	// nominated returns a pod that has been nominated to a node for so long.
	nominated := func(w *plantest.WorkloadBuilder, to string, since time.Duration) []*model.Pod {
		pods := w.Pods(1)
		pods[0].Nominated, pods[0].UnschedulableSince = to, plantest.Now.Add(-since)
		return pods
	}
	urgent := func() *plantest.WorkloadBuilder {
		return large("urgent").With(func(s *model.PodSpec) { s.Priority = 1 })
	}
	overdue := func(n *model.Node) { n.Pods[0].Deleted = plantest.Now.Add(-time.Minute) }
	// Node a is empty, and is where a pod goes without a valid nomination to b.
	for _, tc := range []struct {
		name    string
		b       node
		pods    []*model.Pod
		want    []string
		stale   string
		requeue time.Duration
	}{
		{name: "the node has room", pods: nominated(large("web"), "b", 0), want: []string{"b: web=1"}},
		{name: "the node is gone", pods: nominated(large("web"), "gone", 0), want: []string{"a: web=1"}, stale: "web=1"},
		{name: "the node is being deleted", b: node{change: func(n *model.Node) { n.Deleted = plantest.Now }}, pods: nominated(large("web"), "b", 0), want: []string{"a: web=1"}, stale: "web=1"},
		{name: "the node is tainted", b: node{change: tainted}, pods: nominated(large("web"), "b", 0), want: []string{"a: web=1"}, stale: "web=1"},
		{name: "the node is full", b: node{pods: large("db").Pods(1)}, pods: nominated(large("web"), "b", 0), want: []string{"a: web=1"}, stale: "web=1"},
		{name: "anti-affinity forbids it", b: node{pods: small("db").Avoid("web", hostname).Pods(1)}, pods: nominated(large("web"), "b", 0), want: []string{"a: web=1"}, stale: "web=1"},
		{
			name: "the victim is terminating", b: node{pods: large("db").Pods(1), change: terminating}, pods: nominated(urgent(), "b", time.Hour),
			want: []string{"b: urgent=1"}, requeue: time.Minute,
		},
		{
			name: "the victim is a minute overdue", b: node{pods: large("db").Pods(1), change: overdue}, pods: nominated(urgent(), "b", time.Hour),
			want: []string{"a: urgent=1"}, stale: "urgent=1",
		},
		{
			name: "the victim may not show as deleted yet", b: node{pods: large("db").Pods(1)}, pods: nominated(urgent(), "b", 10*time.Second),
			want: []string{"b: urgent=1"}, requeue: 20 * time.Second,
		},
		{
			name: "no victim has shown in 30 seconds", b: node{pods: large("db").Pods(1)}, pods: nominated(urgent(), "b", 30*time.Second),
			want: []string{"a: urgent=1"}, stale: "urgent=1",
		},
		{
			name: "the higher priority gets the room", pods: append(nominated(cpu("web", "2"), "b", time.Hour), nominated(urgent(), "b", time.Hour)...),
			want: []string{"a: web=1", "b: urgent=1"}, stale: "web=1",
		},
	} {
		t.Run(tc.name, func(t *testing.T) {
			tc.b.name, tc.b.zone = "b", zoneA
			s := testCase{nodes: []node{{name: "a", zone: zoneA}, tc.b}, pods: tc.pods}.snapshot()
			wantPlacement(t, place(s), nil, tc.want)

			got := scheduling.NewScheduler(s, s.Pending).Nominations()
			var requeueAt time.Time
			if tc.requeue > 0 {
				requeueAt = s.Now.Add(tc.requeue)
			}
			if countPods(got.Stale) != tc.stale || !got.RequeueAt.Equal(requeueAt) {
				t.Errorf("stale %q and requeue at %v, want %q and %v", countPods(got.Stale), got.RequeueAt, tc.stale, requeueAt)
			}
		})
	}
}

func TestLaunchingNodesGetTheirPlannedPods(t *testing.T) {
	run(t, []testCase{
		{
			// First fit would put both db pods on a, and need a third node for one of web's.
			name:  "a tight fit is kept",
			nodes: []node{{name: "a", zone: zoneA, change: plannedMix}, {name: "b", zone: zoneA, change: plannedMix}},
			pods:  append(cpu("db", "800m").Pods(2), cpu("web", "600m").Pods(4)...), want: []string{"a: db=1 web=2", "b: db=1 web=2"},
		},
		{
			name: "other pods get only the room that is left", nodes: []node{{name: "a", zone: zoneA, change: launchingFor("web", 1)}},
			pods: append(cpu("db", "2").Pods(1), small("web").Pods(1)...), want: []string{"a: web=1", "new: db=1"},
		},
		{
			name: "a planned pod must still tolerate the node", nodes: []node{{name: "a", zone: zoneA, change: func(n *model.Node) { launchingFor("web", 1)(n); tainted(n) }}},
			pods: small("web").Pods(1), want: []string{"new: web=1"},
		},
	})
}

func plannedMix(n *model.Node) {
	launchingFor("web", 2)(n)
	n.Planned["db"] = 1
}
