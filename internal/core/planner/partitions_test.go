package planner_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/plantest"
)

const partitionLabel = "karpenter.k8s.aws/placement-group-partition"

// partitioned returns a one-zone cluster in a placement group of three partitions.
func partitioned() *model.Snapshot {
	return plantest.Cluster(plantest.Pool("default").Types("m5.xlarge").In(plantest.Zone, plantest.ZoneA).With(func(p *model.Pool) {
		kind := *p.Class.Types[0]
		whole := kind.Offerings
		kind.Offerings = nil
		for _, o := range whole {
			for _, partition := range []string{"1", "2", "3"} {
				o.Labels = maps.Clone(o.Labels)
				o.Labels[partitionLabel] = partition
				kind.Offerings = append(kind.Offerings, o)
			}
		}
		p.Class.Types[0] = &kind
	}))
}

func byPartition(l model.Launch) string { return l.Choices[0].Offering.Labels[partitionLabel] }

func TestNodesTakeTheEmptiestPartition(t *testing.T) {
	s := partitioned()
	web := plantest.Workload("web").CPU("3")
	s.Pending = web.Pods(2)
	first := provisionAll(t, s)
	wantLaunches(t, first, byPartition, "1", "2")

	s = plantest.Settled(s, first)
	s.Pending = web.Pods(1)
	wantLaunches(t, provisionAll(t, s), byPartition, "3")
}

func TestPodsChooseTheirPartitions(t *testing.T) {
	s := partitioned()
	s.Pending = slices.Concat(
		plantest.Workload("pinned").CPU("3").Select(partitionLabel, "2").Pods(2),
		plantest.Workload("quorum").CPU("2").OnePer(partitionLabel).Pods(3),
	)
	wantLaunches(t, provisionAll(t, s), byPartition, "1", "2", "2", "2", "3")
}
