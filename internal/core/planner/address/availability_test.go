package address_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

func m5Large() *plantest.PoolBuilder { return plantest.Pool("default").Types("m5.large") }

func tiny(name string, n int) []*model.Pod { return plantest.Workload(name).CPU("10m").Pods(n) }

// addNode adds an m5.large with so many pods, which holds that many full interfaces.
func addNode(s *model.Snapshot, subnet, pods, interfaces int) *model.Node {
	name := fmt.Sprint("node-", len(s.Nodes))
	n := plantest.Node(s, name, "m5.large", s.Subnets[subnet].Zone, tiny(name, pods)...)
	n.InstanceID, n.Subnet = name, s.Subnets[subnet].ID
	s.Network.Allocations[name] = []model.AddressAllocation{{Subnet: n.Subnet, Interfaces: interfaces, Secondary: 9 * interfaces}}
	s.Subnets[subnet].Size += 10 * interfaces
	s.Nodes = append(s.Nodes, n)
	return n
}

var dedicated = []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}

func provision(s *model.Snapshot) model.ProvisionPlan { return planner.Provision(s) }

func wantCause(t *testing.T, plan model.ProvisionPlan, reason model.Reason, words ...string) {
	t.Helper()
	if len(plan.Unschedulable) == 0 {
		t.Fatalf("every pod has a place, want %s", reason)
	}
	cause := plan.Unschedulable[0].Cause
	if cause.Reason != reason || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(cause.Message(), w) }) {
		t.Errorf("got %s: %s; want %s saying %q", cause.Reason, cause.Message(), reason, words)
	}
}

func TestRoomySubnetsChangeNothing(t *testing.T) {
	plans := map[string]model.ProvisionPlan{}
	for name, cnis := range map[string][]*model.CNI{"overlay": {{Kind: model.CNIOverlay}}, "VPC CNI": {vpcCNI("")}} {
		s := cluster(plantest.Pool("default").General().Capped(), "", 16379, 16379, 16379)
		s.Network.CNIs = cnis
		s.Pending = slices.Concat(tiny("a", 90), plantest.Workload("b").CPU("700m").Memory("1Gi").Pods(60))
		plans[name] = provision(s)
	}
	if diff := cmp.Diff(plans["overlay"].Launches, plans["VPC CNI"].Launches, cmp.Comparer(func(a, b *model.Pod) bool { return a.Name == b.Name })); diff != "" {
		t.Errorf("addresses changed the launches (-overlay +VPC CNI):\n%s", diff)
	}
	if launches := plans["VPC CNI"].Launches; len(launches) == 0 || slices.ContainsFunc(launches, func(l model.Launch) bool { return l.MaxPods != 0 }) {
		t.Errorf("got %d launches, want some and none with a pod limit", len(launches))
	}
}

func TestTightSubnetLowersThePodLimitToWhatItCanServe(t *testing.T) {
	s := cluster(m5Large(), "", 25)
	s.Pending = tiny("web", 10)
	plan := provision(s)
	if len(plan.Launches) != 1 || plan.Launches[0].MaxPods != 18 || plan.Subnets[0].Planned != 20 {
		t.Fatalf("got %d launches and %+v, want one of two interfaces and 18 pods", len(plan.Launches), plan.Subnets)
	}
}

func TestPodLimitFallsToWhatInterfacesServeEvenInARoomySubnet(t *testing.T) {
	for settings, want := range map[string]int{trunk: 20, "MAX_ENI=1": 11, "MINIMUM_IP_TARGET=5": 7, "": 0} {
		s := cluster(m5Large(), settings, 16379)
		s.Pending = tiny("web", 1)
		if got := provision(s).Launches[0].MaxPods; got != want {
			t.Errorf("with %q the pod limit is %d, want %d", settings, got, want)
		}
	}
}

func TestFullSubnetIsNamedWithItsCountAndTheNeed(t *testing.T) {
	s := cluster(m5Large(), "", 7)
	s.Pending = tiny("web", 1)
	plan := provision(s)
	wantCause(t, plan, model.SubnetFull, "subnet-0", "7 free", "needs 10")
	if len(plan.Launches) > 0 || !slices.ContainsFunc(plan.Notices, func(n model.Notice) bool { return n.Cause.Reason == model.SubnetLow }) {
		t.Errorf("got %d launches and %v, want none and a warning", len(plan.Launches), plan.Notices)
	}
}

func TestCommittedAddressesOutlastACountThatDoesNotShowThem(t *testing.T) {
	s := cluster(m5Large(), "", 45)
	s.Pending = tiny("first", 26)
	s = plantest.Launched(s, provision(s))
	s.Pending = append(s.Pending, tiny("second", 26)...)
	plan := provision(s)
	if use := plan.Subnets[0]; use.Promised != 30 || use.Planned != 10 {
		t.Errorf("got %+v, want 30 promised and 10 planned", use)
	}

	// The node has booted and taken its first interface, and the count shows it.
	s.Nodes[0].InstanceID, s.Subnets[0].Free = "i-1", 35
	s.Network.Allocations["i-1"] = []model.AddressAllocation{{Subnet: "subnet-0", Interfaces: 1, Secondary: 9}}
	if use := provision(s).Subnets[0]; use.Promised != 20 || use.Planned != 10 {
		t.Errorf("got %+v, want 20 promised and 10 planned", use)
	}
}

func TestLaunchIsChargedForItsWorstFallbackUntilEC2Answers(t *testing.T) {
	s := cluster(plantest.Pool("default").Types("m5.large", "m5.4xlarge"), "", 1000)
	n := addNode(s, 0, 0, 0)
	delete(s.Network.Allocations, n.InstanceID)
	n.Phase, n.Planned, n.Fallbacks = model.Launching, map[string]int{"web": 1}, []string{"m5.4xlarge"}
	if got := provision(s).Subnets[0].Promised; got != 60 {
		t.Errorf("promised %d, want the larger type's two interfaces of 30", got)
	}
}

func TestClassesThatShareASubnetShareItsAddresses(t *testing.T) {
	s := cluster(m5Large(), "", 30)
	other, class := *s.Pools[0], *s.Pools[0].Class
	class.Name, other.Name, other.Class, other.Labels = "other", "other", &class, map[string]string{model.LabelPool: "other"}
	s.Pools = append(s.Pools, &other)
	for _, pool := range []string{"default", "other"} {
		s.Pending = append(s.Pending, plantest.Workload(pool).Select(model.LabelPool, pool).Pods(20)...)
	}
	plan := provision(s)
	checkFits(t, "two classes", s, plan)
	if placed(plan) < 20 {
		t.Errorf("placed %d pods, want at least 20", placed(plan))
	}
}

func TestSecondSubnetOfAZoneTakesWhatTheFirstCannot(t *testing.T) {
	s := cluster(m5Large().In(plantest.Zone, plantest.ZoneA), "", 30, 0, 0, 30)
	s.Pending = tiny("web", 52)
	if plan := provision(s); placed(plan) != 52 {
		t.Errorf("placed %d of 52 pods", placed(plan))
	}
}

func TestDiscoveryLetsASmallSubnetHoldOnlyFirstInterfaces(t *testing.T) {
	s := cluster(m5Large(), "", 20)
	s.Subnets = append(s.Subnets, &model.Subnet{ID: "tagged", Zone: plantest.ZoneA, Size: 4091, Free: 4091, Discovery: model.ForWholeZone})
	s.Pending = tiny("web", 52)
	plan := provision(s)
	if placed(plan) != 52 || plan.Subnets[0].Planned != 20 || plan.Subnets[1].Planned != 40 {
		t.Errorf("placed %d pods with %+v, want 52 with 20 and 40 planned", placed(plan), plan.Subnets)
	}
}

func TestCustomNetworkingTakesOneAddressFromTheNodesSubnet(t *testing.T) {
	s := cluster(m5Large(), byZone, 27, 27)
	s.Subnets = append(s.Subnets, &model.Subnet{ID: "pods", Zone: plantest.ZoneA, Size: 16379, Free: 16379})
	s.Network.CNIs[0].Custom.Subnets = map[string]string{plantest.ZoneA: "pods"}
	s.Pending = plantest.Workload("web").CPU("1500m").Pods(27)
	if plan := provision(s); len(plan.Launches) != 27 {
		t.Errorf("launched %d nodes into a subnet with 27 addresses", len(plan.Launches))
	}
	s.Pending = plantest.Workload("web").Select(plantest.Zone, plantest.ZoneB).Pods(1)
	wantCause(t, provision(s), model.NoPodSubnet, "ENIConfig named us-east-1b")
}

func TestFreeAddressesWithoutWholeBlocksLaunchNothing(t *testing.T) {
	s := cluster(m5Large(), prefixes+"WARM_PREFIX_TARGET=1", 400)
	s.Subnets[0].FreeBlocks, s.Pending = new(0), tiny("web", 1)
	wantCause(t, provision(s), model.SubnetFragmented, "400 free", "0 whole")
}

func TestDoubtfulBlocksAreUsedOnlyWhenNoOthersAreLeft(t *testing.T) {
	s := cluster(m5Large().ScalePrices(plantest.ZoneA, 0.5), prefixes+"WARM_PREFIX_TARGET=1", 600, 1019)
	s.Subnets[0].Size, s.Subnets[0].FreeBlocks, s.Subnets[1].FreeBlocks, s.Pending = 1019, nil, nil, tiny("web", 1)
	if got := provision(s).Launches[0].Subnet; got != "subnet-1" {
		t.Errorf("launched into %s, where 419 stray addresses may have spoiled every block", got)
	}
	s.Subnets[1].Free = 0
	if plan := provision(s); len(plan.Launches) != 1 {
		t.Errorf("refused a launch that may work: %v", plan.Unschedulable[0].Cause.Message())
	}
}

func TestRunningNodesKeepRoomToGrowWhileAnotherSubnetHasSome(t *testing.T) {
	s := cluster(m5Large().ScalePrices(plantest.ZoneA, 0.5), "", 10, 100)
	addNode(s, 0, 5, 2).Taints = dedicated
	s.Pending = tiny("web", 1)
	if got := provision(s).Launches[0].Subnet; got != "subnet-1" {
		t.Errorf("launched into %s, whose last addresses a running node may need", got)
	}
	s.Subnets[1].Free = 0
	if plan := provision(s); len(plan.Launches) != 1 {
		t.Errorf("refused a launch that would work: %v", plan.Unschedulable[0].Cause.Message())
	}
}

func TestNodeInAFullSubnetTakesOnlyPodsThatItHoldsAddressesFor(t *testing.T) {
	s := cluster(m5Large(), "", 0, 100)
	addNode(s, 0, 14, 2)
	s.Pending = tiny("web", 10)
	if plan := provision(s); len(plan.Assignments) != 1 || len(plan.Assignments[0].Pods) != 4 || placed(plan) != 6 {
		t.Errorf("got assignments %v and %d pods on new nodes, want 4 and 6", plan.Assignments, placed(plan))
	}
}

func TestReplacementNeedsAddressesBesideTheNodeItReplaces(t *testing.T) {
	for free, want := range map[int]bool{9: false, 10: true} {
		s := cluster(m5Large(), "", free)
		old := addNode(s, 0, 3, 3)
		got := scheduling.NewScheduler(s, old.Pods).Place(scheduling.Request{Pods: old.Pods, Leaving: s.Nodes, WhatIf: true}).Complete()
		if got != want {
			t.Errorf("with %d free addresses, replaceable = %t", free, got)
		}
	}
}

func TestNodeWhoseLimitIsFixedIsChargedForAllItsSlots(t *testing.T) {
	s := cluster(m5Large().ScalePrices(plantest.ZoneA, 0.5), "", 25, 30)
	s.Pools[0].Class.FixedPodLimit, s.Pending = true, tiny("web", 1)
	if l := provision(s).Launches[0]; l.Subnet != "subnet-1" || l.MaxPods != 0 {
		t.Errorf("launched into %s with limit %d, want the subnet with 30 and no limit", l.Subnet, l.MaxPods)
	}
	s.Subnets[1].Free = 0
	if plan := provision(s); len(plan.Launches) != 1 || plan.Subnets[0].Planned != 20 {
		t.Errorf("got %d launches and %+v, want one with its warm interface", len(plan.Launches), plan.Subnets)
	}
}

func TestUnknownCNIIsToldAndLearned(t *testing.T) {
	s := cluster(m5Large(), "", 12)
	s.Network.CNIs, s.Pending = nil, plantest.Workload("big").CPU("1650m").Pods(5)
	if plan := provision(s); len(plan.Launches) != 5 || plan.Subnets[0].Planned != 5 {
		t.Errorf("got %d launches and %+v, want 5 of one address each", len(plan.Launches), plan.Subnets)
	}
	if notices := planner.Addresses(s).Notices; len(notices) != 1 || notices[0].Cause.Reason != model.UnknownCNI {
		t.Errorf("got %v, want the unknown CNI told", notices)
	}
	addNode(s, 0, 5, 1).Taints = dedicated
	if plan := provision(s); len(plan.Launches) != 1 {
		t.Errorf("got %d launches after a node was seen to hold 10 addresses, want 1", len(plan.Launches))
	}
}

func TestUseShowsIdleAddressesAndWhatAWarmTargetWouldFree(t *testing.T) {
	s := cluster(m5Large(), "", 100)
	addNode(s, 0, 10, 3)
	want := []model.SubnetUse{{ID: "subnet-0", Zone: plantest.ZoneA, Size: 130, Free: 100, Held: 30, Idle: 17, Reclaimable: 13}}
	if diff := cmp.Diff(want, planner.Addresses(s).Subnets); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func BenchmarkPlanning(b *testing.B) {
	for _, c := range []struct {
		name string
		free []int
	}{{"roomy", []int{16379, 16379, 16379}}, {"one small", []int{59, 1019, 1019}}, {"all full", []int{59, 123, 123}}} {
		b.Run(c.name, func(b *testing.B) {
			s := cluster(plantest.Pool("default").General().Capped().ScalePrices(plantest.ZoneA, 0.9), "", c.free...)
			s.Pending = plantest.Services(1, 60, false)
			for b.Loop() {
				provision(s)
			}
		})
	}
}
