package planner_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

func podsPerLaunch(plan model.ProvisionPlan) []int {
	var pods []int
	for _, l := range plan.Launches {
		pods = append(pods, len(l.Pods))
	}
	slices.Sort(pods)
	return pods
}

func TestReplicasThatSpreadOverNodesShareThem(t *testing.T) {
	web := func(cpu string) *plantest.WorkloadBuilder {
		return plantest.Workload("web").CPU(cpu).SpreadOver(plantest.Hostname, 1)
	}
	soft := func(s *model.PodSpec) { s.Spread[0].Soft = true }
	shy := plantest.Workload("web").CPU("100m").OnePer(plantest.Hostname).With(func(s *model.PodSpec) { s.AntiAffinity[0].Weight = 1 })
	for name, c := range map[string]struct {
		pods  []*model.Pod
		limit int
		want  []int
	}{
		"hard":                  {pods: web("100m").Pods(20), want: []int{6, 7, 7}},
		"hard, and large":       {pods: web("1").Pods(20), want: []int{2, 3, 3, 3, 3, 3, 3}},
		"hard, over zones too":  {pods: web("1").SpreadOver(plantest.Zone, 1).Pods(12), want: []int{2, 2, 2, 2, 2, 2}},
		"hard, with minDomains": {pods: web("100m").With(func(s *model.PodSpec) { s.Spread[0].MinDomains = 5 }).Pods(20), want: []int{4, 4, 4, 4, 4}},
		"hard, under a limit":   {pods: web("100m").Pods(20), limit: 2, want: []int{10, 10}},
		"soft":                  {pods: web("100m").With(soft).Pods(20), want: []int{6, 7, 7}},
		"soft, two replicas":    {pods: web("100m").With(soft).Pods(2), want: []int{1, 1}},
		"soft anti-affinity":    {pods: shy.Pods(21), want: []int{7, 7, 7}},
	} {
		t.Run(name, func(t *testing.T) {
			pool := plantest.Pool("default").Types("m5.xlarge")
			if c.limit > 0 {
				pool.Limit(model.ResourceNodes, fmt.Sprint(c.limit))
			}
			s := plantest.Cluster(pool)
			s.Pending = c.pods
			if diff := cmp.Diff(c.want, podsPerLaunch(provisionAll(t, s))); diff != "" {
				t.Errorf("pods on each new node (-want +got):\n%s", diff)
			}
		})
	}
}

func TestTheEmptiestNodeBoundsAHardSpreadOverNodes(t *testing.T) {
	for onFullNode, want := range map[int][]int{0: {1, 1, 1, 1, 1, 1}, 1: {2, 2, 2}, 2: {3, 3}} {
		web := plantest.Workload("web").CPU("100m").SpreadOver(plantest.Hostname, 1)
		filler := plantest.Workload("filler").CPU(fmt.Sprint(3900-100*onFullNode, "m"))
		s := plantest.Cluster(plantest.Pool("default").Types("m5.xlarge"))
		s.Nodes = []*model.Node{plantest.Node(s, "full", "m5.xlarge", plantest.ZoneA, append(web.Pods(onFullNode), filler.Pods(1)...)...)}
		s.Pending = web.Pods(6)
		if diff := cmp.Diff(want, podsPerLaunch(provisionAll(t, s))); diff != "" {
			t.Errorf("with %d on a full node, pods on each new one (-want +got):\n%s", onFullNode, diff)
		}
	}
}
