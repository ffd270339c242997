package address_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

// spareSlots returns, in rising order, the pod slots that each launch has beyond its pods and daemons.
func spareSlots(plan model.ProvisionPlan) []int {
	var spare []int
	for _, l := range plan.Launches {
		limit := int(l.Choices[0].Type.Capacity[corev1.ResourcePods])
		if l.MaxPods > 0 {
			limit = min(limit, l.MaxPods)
		}
		spare = append(spare, limit-daemons-len(l.Pods))
	}
	slices.Sort(spare)
	return spare
}

func onePerNode(n int) []*model.Pod { return plantest.Workload("big").CPU("1500m").Pods(n) }

func TestLoweredPodLimitKeepsTheSpareSlotsThatTheSubnetCanAfford(t *testing.T) {
	for name, c := range map[string]struct {
		settings string
		free     int
		pods     []*model.Pod
		want     []int
	}{
		// A node with one pod takes 4 addresses, and one more for each spare slot.
		"three for each node":          {"WARM_IP_TARGET=1", 28, onePerNode(4), []int{3, 3, 3, 3}},
		"shared in turn":               {"WARM_IP_TARGET=1", 22, onePerNode(4), []int{1, 1, 2, 2}},
		"none at the cost of a launch": {"WARM_IP_TARGET=1", 16, onePerNode(4), []int{0, 0, 0, 0}},
		"a further interface":          {"", 30, tiny("web", 15), []int{11}},
		"two warm interfaces":          {"WARM_ENI_TARGET=2", 20, tiny("web", 6), []int{9}},
		"a further prefix":             {prefixes + "WARM_PREFIX_TARGET=1", 48, tiny("web", 13), []int{13}},
		"all that no node could use":   {"WARM_IP_TARGET=1 MINIMUM_IP_TARGET=12", 22, tiny("web", 10), []int{7}},
	} {
		s := cluster(m5Large(), c.settings, c.free)
		s.Pending = c.pods
		plan := provision(s)
		checkFits(t, name, s, plan)
		if got := spareSlots(plan); placed(plan) != len(c.pods) || !slices.Equal(got, c.want) {
			t.Errorf("%s: placed %d of %d pods with %v spare slots, want %v", name, placed(plan), len(c.pods), got, c.want)
		}
	}
}

func TestSpareSlotsComeFromThePodsSubnetUnderCustomNetworking(t *testing.T) {
	s := cluster(m5Large(), custom, 1)
	s.Subnets = append(s.Subnets, &model.Subnet{ID: "pods", Zone: plantest.ZoneA, Size: 59, Free: 20})
	s.Pending = tiny("web", 6)
	if got := spareSlots(provision(s)); !slices.Equal(got, []int{11}) {
		t.Errorf("got %v spare slots, want those of a second interface", got)
	}
}

func TestAFallbackTakesNoSpareSlotAway(t *testing.T) {
	// With a trunk, the interfaces of an m5.large serve exactly these pods.
	s := cluster(plantest.Pool("default").Types("t3.large", "m5.large").In(corev1.LabelTopologyZone, plantest.ZoneA).Spot(), trunk, 16379)
	s.Pending = tiny("web", 17)
	if got := spareSlots(provision(s)); len(got) != 1 || got[0] < 3 {
		t.Errorf("got %v spare slots, want one node with at least 3", got)
	}
}

func TestDaemonsAddedLaterFitOnEveryNodeOfASmallSubnet(t *testing.T) {
	simulate(t, "WARM_IP_TARGET=1", subnets("", 26)+`
pools: {consolidateAfter: Never, maxVCPUs: 2}
timeline:
  - scale: {name: large, replicas: 11}
  - wait: {until: running}
  - apply:
      - {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {selector: {matchLabels: {app: agent}}, template: {metadata: {labels: {app: agent}},
          spec: {priorityClassName: system-node-critical, containers: [{name: c, image: x}]}}}}
  - wait: {for: 5m}
expect: {running: 11, pendingDaemons: 0, lostPods: 0, peakStuck: 0}
`)
}

// Subnet discovery exists for nodes whose own subnet has run out.
func TestNodesOfAnExhaustedSubnetRunTheirPodsInADiscoveredOne(t *testing.T) {
	for _, settings := range []string{"", "WARM_IP_TARGET=3", prefixes + "WARM_PREFIX_TARGET=1"} {
		t.Run(settings, func(t *testing.T) {
			simulate(t, settings, `
subnets:
  - {id: subnet-nodes, zone: us-east-1a, cidr: 10.0.0.0/28}
  - {zone: us-east-1a, cidr: 10.1.0.0/21, tags: {kubernetes.io/role/cni: "1"}}
pools: {consolidateAfter: Never, maxVCPUs: 2}
timeline:
  - scale: {name: tiny, replicas: 100}
  - expect: {within: 5m, running: 100}
  - scale: {name: tiny, replicas: 400}
  - wait: {for: 5m}
expect: {running: {min: 100}, peakStuck: 0}
`)
		})
	}
}
