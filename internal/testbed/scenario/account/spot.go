package account

import (
	"errors"
	"fmt"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// spotInstances lists, oldest first, the spot instances in some zones that EC2 has not yet interrupted.
func spotInstances(account *ec2.Account, zones scenario.Patterns) []ec2.Instance {
	return slices.DeleteFunc(account.Instances(), func(in ec2.Instance) bool {
		return !in.Alive() || in.Interrupted || in.CapacityType != ec2.Spot || !zones.Allow(in.Zone)
	})
}

// forFirst calls act with the IDs of the first count instances, if there are that many.
func forFirst(count int, instances []ec2.Instance, act func(id string) error) error {
	if len(instances) < count {
		return fmt.Errorf("only %d such spot instances are running", len(instances))
	}
	for _, in := range instances[:count] {
		if err := act(in.ID); err != nil {
			return err
		}
	}
	return nil
}

func interrupt(account *ec2.Account, i *scenario.Interrupt) error {
	return forFirst(i.Count, spotInstances(account, i.Zones), func(id string) error { return account.Interrupt(id, i.Notice.Std()) })
}

func recommendRebalance(account *ec2.Account, r *scenario.RecommendRebalance) error {
	unwarned := slices.DeleteFunc(spotInstances(account, r.Zones), func(in ec2.Instance) bool { return in.RebalanceRecommended })
	return forFirst(r.Count, unwarned, account.RecommendRebalance)
}

// reclaimSpotPool picks the pool with the oldest instance, if several are equally large.
func reclaimSpotPool(account *ec2.Account, r *scenario.ReclaimSpotPool) (end func() error, err error) {
	instances := spotInstances(account, r.Zones)
	if len(instances) == 0 {
		return nil, errors.New("no such spot instance is running")
	}
	type pool struct{ instanceType, zone string }
	poolOf := func(in ec2.Instance) pool { return pool{in.Type.Name, in.Zone} }
	vcpus := map[pool]int{}
	for _, in := range instances {
		vcpus[poolOf(in)] += in.Type.VCPUs
	}
	largest := poolOf(slices.MaxFunc(instances, func(a, b ec2.Instance) int { return vcpus[poolOf(a)] - vcpus[poolOf(b)] }))
	victims := slices.DeleteFunc(instances, func(in ec2.Instance) bool { return poolOf(in) != largest })
	if err := forFirst(len(victims), victims, func(id string) error { return account.Interrupt(id, r.Notice.Std()) }); err != nil {
		return nil, err
	}
	return shortage(account, &scenario.Shortage{
		CapacityType: ec2.Spot, InstanceTypes: scenario.Patterns{largest.instanceType}, Zones: scenario.Patterns{largest.zone},
	}), nil
}
