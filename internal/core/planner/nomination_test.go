package planner_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

func nominatedTo(node string, pods []*model.Pod) []*model.Pod {
	for _, p := range pods {
		p.Nominated = node
	}
	return pods
}

func withPriority(priority int32) func(*model.PodSpec) {
	return func(s *model.PodSpec) { s.Priority = priority }
}

func TestNominationIsBelievedOnlyWhileThePodCouldRunThere(t *testing.T) {
	type app = *plantest.WorkloadBuilder
	large := func() app { return plantest.Workload("other").CPU("3500m") }
	small := func() app { return plantest.Workload("other").CPU("100m") }
	nominee := func() app { return plantest.Workload("app").CPU("1") }
	endsIn := func(d time.Duration) func(*model.Snapshot) {
		return func(s *model.Snapshot) { s.Nodes[0].Pods[0].Deleted = s.Now.Add(d) }
	}
	failedAgo := func(d time.Duration) func(*model.Snapshot) {
		return func(s *model.Snapshot) { s.Pending[0].UnschedulableSince = s.Now.Add(-d) }
	}
	tainted := func(key string) func(*model.Snapshot) {
		return func(s *model.Snapshot) {
			s.Nodes[0].Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}}
		}
	}
	stoppedBy := func(reason model.Reason) func(*model.PodSpec) {
		return func(s *model.PodSpec) { s.Blocker = &model.Cause{Reason: reason} }
	}
	tests := map[string]struct {
		resident, pod app
		change        func(*model.Snapshot)
		stale         bool
	}{
		"there is room":                    {small(), nominee(), nil, false},
		"the room is taken":                {large(), nominee(), nil, true},
		"a victim is terminating":          {large(), nominee(), endsIn(time.Hour), false},
		"a victim never ends":              {large(), nominee(), endsIn(-10 * time.Minute), true},
		"a victim is about to be deleted":  {large(), nominee().With(withPriority(1)), failedAgo(time.Second), false},
		"no victim was ever deleted":       {large(), nominee().With(withPriority(1)), failedAgo(time.Minute), true},
		"no pod there could be a victim":   {large(), nominee(), failedAgo(time.Second), true},
		"the node is cordoned":             {small(), nominee(), tainted(corev1.TaintNodeUnschedulable), true},
		"the node is tainted":              {small(), nominee(), tainted("team"), true},
		"the node is gone":                 {small(), nominee(), func(s *model.Snapshot) { s.Nodes = nil }, true},
		"the node is in another zone":      {small(), nominee().Select(plantest.Zone, plantest.ZoneB), nil, true},
		"its claim is missing":             {small(), nominee().With(stoppedBy(model.VolumeNotReady)), nil, true},
		"a victim has its claim":           {small(), nominee().With(stoppedBy(model.VolumeNotReady)), endsIn(time.Minute), false},
		"it has resource claims":           {small(), nominee().With(stoppedBy(model.DynamicResources)), nil, false},
		"the port is taken":                {small().HostPort(80), nominee().HostPort(80), nil, true},
		"the port is a victim's":           {small().HostPort(80), nominee().HostPort(80), endsIn(time.Minute), false},
		"a pod there repels it":            {small().Avoid("app", plantest.Hostname), nominee(), nil, true},
		"it shuns a pod there":             {small(), nominee().Avoid("other", plantest.Hostname), nil, true},
		"it shuns a victim":                {small(), nominee().Avoid("other", plantest.Hostname), endsIn(time.Minute), false},
		"its spread knows no further zone": {small(), nominee().SpreadOver(plantest.Zone, 1), func(s *model.Snapshot) { s.Nodes[0].Pods[0].Spec = s.Pending[0].Spec }, false},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			s := plantest.Cluster(plantest.Pool("default").Types("m5.xlarge"))
			s.Nodes = []*model.Node{plantest.Node(s, "one", "m5.xlarge", plantest.ZoneA, tt.resident.Pods(1)...)}
			s.Pending = nominatedTo("one", tt.pod.Pods(1))
			if tt.change != nil {
				tt.change(s)
			}
			plan := planner.Provision(s)
			if tt.stale == (len(plan.Assignments) == 1) || tt.stale != (len(plan.StaleNominations) == 1) {
				t.Errorf("%d assignments and %d stale nominations; want stale: %v", len(plan.Assignments), len(plan.StaleNominations), tt.stale)
			}
		})
	}
}

func TestNomineesGetTheRoomByPriority(t *testing.T) {
	s := plantest.Cluster(plantest.Pool("default").Types("m5.xlarge"))
	s.Nodes = []*model.Node{plantest.Node(s, "one", "m5.xlarge", plantest.ZoneA)}
	low, high := plantest.Workload("low").CPU("3").Pods(1), plantest.Workload("high").CPU("2").With(withPriority(1)).Pods(1)
	s.Pending = nominatedTo("one", slices.Concat(low, high))
	if plan := planner.Provision(s); !slices.Equal(plan.StaleNominations, low) || !slices.Equal(plan.Launches[0].Pods, low) {
		t.Errorf("stale: %v, launches: %+v", plan.StaleNominations, plan.Launches)
	}
}

func TestNomineeMayWaitForThePodThatItFollows(t *testing.T) {
	s := plantest.Cluster(plantest.Pool("default").Types("m5.xlarge"))
	s.Nodes = []*model.Node{plantest.Node(s, "one", "m5.xlarge", plantest.ZoneA)}
	follower := nominatedTo("one", plantest.Workload("web").CPU("2").Beside("cache", plantest.Hostname).Pods(1))
	for _, node := range []string{"one", ""} {
		s.Pending = slices.Concat(follower, nominatedTo(node, plantest.Workload("cache").CPU("1").Pods(1)))
		if stale := planner.Provision(s).StaleNominations; len(stale) > 0 {
			t.Errorf("with the cache nominated to %q, %s is stale", node, stale[0].Name)
		}
	}
	s.Pending = follower
	if stale := planner.Provision(s).StaleNominations; len(stale) != 1 {
		t.Error("the nomination is believed with no cache in sight")
	}
}

func TestStaleNominationKeepsNoNode(t *testing.T) {
	s := plantest.Cluster(plantest.Pool("default").Types("m5.xlarge"))
	s.Nodes = []*model.Node{plantest.Node(s, "one", "m5.xlarge", plantest.ZoneA)}
	s.Pending = nominatedTo("one", plantest.Workload("app").CPU("6").Pods(1))
	if d := planner.Disrupt(s); len(d.Outlook.Removals) != 1 {
		t.Errorf("the empty node stays: %+v", d.Kept)
	}
}

func TestOpeningReplacesAStaleNomination(t *testing.T) {
	s := taintedFleet(t, nominatedTo("gone", plantest.Workload("app").CPU("1").Pods(9)))
	wantOpenings(t, s, 3, 9)
	if stale := planner.Provision(s).StaleNominations; len(stale) > 0 {
		t.Errorf("%d new nominations are erased again", len(stale))
	}
}

func TestPlansWakeWhenAnUntriedPodStopsCounting(t *testing.T) {
	s := plantest.Cluster(plantest.Pool("default").Types("m5.xlarge"))
	s.Nodes = []*model.Node{plantest.Node(s, "one", "m5.xlarge", plantest.ZoneA)}
	s.Pending = plantest.Workload("app").Pods(1)
	pod := s.Pending[0]
	pod.Unschedulable, pod.Created = false, s.Now
	if requeueAt := planner.Disrupt(s).RequeueAt; pod.Ignored(requeueAt).Reason != model.NotTried {
		t.Errorf("the node is kept for the pod, and the plan requeues at %v", requeueAt)
	}
}
