package planner_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

func atLeast(n int, key string) model.Requirement {
	return model.Requirement{Key: key, Operator: corev1.NodeSelectorOpExists, MinValues: n}
}

// threeOf returns a pool that wants three of the types in every launch.
func threeOf(types ...string) *plantest.PoolBuilder {
	return plantest.Pool("default").Types(types...).Require(atLeast(3, corev1.LabelInstanceTypeStable))
}

func threeSizes() *plantest.PoolBuilder { return threeOf("c5.large", "c5.xlarge", "c5.2xlarge") }

func byChoices(l model.Launch) string {
	var names []string
	for _, c := range l.Choices {
		names = append(names, c.Type.Name)
	}
	return strings.Join(names, " ")
}

// tighten leaves each subnet so many addresses, for the VPC CNI's default settings.
func tighten(s *model.Snapshot, free int) {
	s.Network.CNIs = []*model.CNI{{Kind: model.CNIVPC, WarmENIs: 1}}
	for _, subnet := range s.Subnets {
		subnet.Size, subnet.Free = 123, free
	}
}

const allSizes = "c5.large c5.xlarge c5.2xlarge"

func TestStrictMinValuesLeavesAPodPendingWithTheReason(t *testing.T) {
	for words, s := range map[string]*model.Snapshot{
		"only 2 can be launched for the pod, since c5.2xlarge would exceed the pool's limit on cpu": plantest.Cluster(threeSizes().Limit(corev1.ResourceCPU, "4")),
		"only 2 can be launched for the pod, since the others are avoided after Short": func() *model.Snapshot {
			s := plantest.Cluster(threeSizes())
			s.Memory.Cooldowns = []model.Cooldown{{InstanceType: "c5.xlarge", Code: "Short", Until: s.Now.Add(time.Minute)}}
			return s
		}(),
		"since its subnet has too few addresses for c5.xlarge": func() *model.Snapshot {
			s := plantest.Cluster(threeSizes())
			tighten(s, 12)
			return s
		}(),
		"minValues 7 of topology.kubernetes.io/zone": plantest.Cluster(plantest.Pool("default").General().Require(atLeast(7, plantest.Zone))),
	} {
		t.Run(words, func(t *testing.T) {
			s.Pending = plantest.Workload("app").CPU("500m").Pods(1)
			wantLeftPending(t, provision(t, s), 1, model.TooFewChoices, words)

			s.Options.RelaxMinValues = true
			plan := provisionAll(t, s)
			said := slices.ContainsFunc(plan.Notices, func(n model.Notice) bool { return n.Cause.Reason == model.MinValuesRelaxed })
			if !plan.Launches[0].MinValuesRelaxed || !said {
				t.Errorf("BestEffort: relaxed is %t, with the notices %+v", plan.Launches[0].MinValuesRelaxed, plan.Notices)
			}
		})
	}
}

func TestStrictMinValuesLaunchesWhatMeetsIt(t *testing.T) {
	for name, c := range map[string]struct {
		pools []*plantest.PoolBuilder
		pods  int
		want  []string
	}{
		"smaller nodes":                 {[]*plantest.PoolBuilder{threeSizes()}, 3, []string{allSizes, allSizes, allSizes}},
		"as many as the limit pays for": {[]*plantest.PoolBuilder{threeSizes().Limit(corev1.ResourceCPU, "20")}, 3, []string{allSizes, allSizes}},
		"a smaller load": {
			[]*plantest.PoolBuilder{plantest.Pool("default").Types("c5.xlarge", "r5.large").Require(atLeast(2, corev1.LabelInstanceTypeStable))},
			2, []string{"r5.large c5.xlarge", "r5.large c5.xlarge"},
		},
		"the next pool": {
			[]*plantest.PoolBuilder{threeSizes().Weight(10).Limit(corev1.ResourceCPU, "10"), plantest.Pool("other").Types("m5.large")}, 2, []string{allSizes, "m5.large"},
		},
		"zones count wherever a type is offered": {
			[]*plantest.PoolBuilder{plantest.Pool("default").Types("m5.large").Require(atLeast(3, plantest.Zone))}, 1, []string{"m5.large"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := plantest.Cluster(c.pools...)
			s.Pending = plantest.Workload("app").CPU("1500m").Pods(c.pods)
			wantLaunches(t, provision(t, s), byChoices, c.want...)
		})
	}
}

func TestStrictMinValuesKeepsNodesOutOfAZoneWithTooFewTypes(t *testing.T) {
	s := plantest.Cluster(threeSizes().With(func(p *model.Pool) { p.Balance.Mode = model.BalanceRequired }))
	s.Memory.Cooldowns = []model.Cooldown{{InstanceType: "c5.xlarge", Zone: plantest.ZoneB, Until: s.Now.Add(time.Minute)}}
	s.Pending = plantest.Workload("app").CPU("1500m").Pods(4)
	wantLaunches(t, provisionAll(t, s), byZone, plantest.ZoneA, plantest.ZoneA, plantest.ZoneC, plantest.ZoneC)
}

func TestStrictMinValuesHoldsInAStaticPool(t *testing.T) {
	s := plantest.Cluster(threeSizes().Limit(corev1.ResourceCPU, "12").With(func(p *model.Pool) { p.Replicas = new(int64(2)) }))
	s.Options.StaticCapacity = true
	plan := planner.Provision(s)
	wantLaunches(t, plan, byChoices, allSizes)
	if !slices.ContainsFunc(plan.Notices, func(n model.Notice) bool { return n.Cause.Reason == model.TooFewChoices }) {
		t.Errorf("notices %+v do not say why a replica is missing", plan.Notices)
	}
}

func TestStrictMinValuesHoldsInRandomClusters(t *testing.T) {
	launches := 0
	for seed := range uint64(24) {
		s, want := plantest.RandomCluster(seed), 2+int(seed%4)
		for _, p := range s.Pools {
			p.Requirements = append(p.Requirements, atLeast(want, corev1.LabelInstanceTypeStable))
		}
		if seed%3 == 0 {
			tighten(s, 20+int(seed%60))
		}
		s.Pending = plantest.RandomPods(seed, "w")
		plan := planner.Provision(s)
		for _, l := range plan.Launches {
			if launches++; len(l.Choices) < want || l.MinValuesRelaxed {
				t.Errorf("seed %d: a launch lists %s, want %d types", seed, byChoices(l), want)
			}
		}
		if err := plantest.Check(s, plan, scheduling.NewScheduler(s, s.Pending).Place(scheduling.Request{Pods: s.Pending}).Order()); err != nil {
			t.Errorf("seed %d: %v", seed, err)
		}
	}
	if launches < 24 {
		t.Errorf("only %d launches", launches)
	}
}
