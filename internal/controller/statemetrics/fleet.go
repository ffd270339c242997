package statemetrics

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

var (
	typeCores     = describe("karpenter_cloudprovider_instance_type_cpu_cores", "vCPUs of an instance type.", "instance_type")
	typeMemory    = describe("karpenter_cloudprovider_instance_type_memory_bytes", "Memory that a node of an instance type is expected to have.", "instance_type")
	offeringOpen  = describe("karpenter_cloudprovider_instance_type_offering_available", "1 if an offering may be bought now.", "instance_type", "capacity_type", "zone")
	offeringPrice = describe("karpenter_cloudprovider_instance_type_offering_price_estimate", "Price of an offering, in dollars an hour.", "instance_type", "capacity_type", "zone")

	poolCost  = describe("dovetail_nodepool_cost_dollars_per_hour", "What a pool's nodes cost at today's list and spot prices.", "nodepool")
	cooldowns = describe("dovetail_launch_cooldowns", "Cool-downs in force, by the error that caused them.", "code")
	breakers  = describe("dovetail_launch_failures", "The most launches in a row that have failed for any one workload.", "nodepool", "reason")
)

func collectFleet(to sink, s *model.Snapshot) {
	costs := map[string]float64{}
	for _, n := range s.Nodes {
		costs[n.Pool] += n.Price
	}
	for _, pool := range s.Pools {
		to.gauge(poolCost, costs[pool.Name], pool.Name)
	}
	byCode := map[string]float64{}
	for _, c := range s.Memory.Cooldowns {
		if c.Until.After(s.Now) {
			byCode[c.Code]++
		}
	}
	for code, n := range byCode {
		to.gauge(cooldowns, n, code)
	}
	worst := map[[2]string]int{}
	for _, b := range s.Memory.Observations.Breakers {
		labels := [2]string{b.Pool, string(b.Reason)}
		worst[labels] = max(worst[labels], b.Failures)
	}
	for labels, n := range worst {
		to.gauge(breakers, float64(n), labels[:]...)
	}
}

// collectOfferings merges the classes, since the series do not name one.
func collectOfferings(to sink, s *model.Snapshot) {
	type offer struct{ price, open float64 }
	types, offers, seen := map[string]*model.InstanceType{}, map[[3]string]offer{}, map[*model.Class]bool{nil: true}
	for _, pool := range s.Pools {
		if seen[pool.Class] {
			continue
		}
		seen[pool.Class] = true
		for _, t := range pool.Class.Types {
			types[t.Name] = t
			for _, o := range t.Offerings {
				labels := [3]string{t.Name, o.CapacityType, o.Zone}
				merged := offer{o.Price, offers[labels].open}
				if isOpen(s, pool.Class, model.Choice{Type: t, Offering: o}) {
					merged.open = 1
				}
				offers[labels] = merged
			}
		}
	}
	for name, t := range types {
		to.gauge(typeCores, float64(t.Capacity[corev1.ResourceCPU])/1000, name)
		to.gauge(typeMemory, float64(t.Capacity[corev1.ResourceMemory]), name)
	}
	for labels, o := range offers {
		to.gauge(offeringOpen, o.open, labels[:]...)
		to.gauge(offeringPrice, o.price, labels[:]...)
	}
}

func isOpen(s *model.Snapshot, class *model.Class, choice model.Choice) bool {
	if choice.Offering.Reservation != "" && choice.Offering.Available == 0 {
		return false
	}
	return !slices.ContainsFunc(s.Memory.Cooldowns, func(c model.Cooldown) bool { return c.Until.After(s.Now) && c.Covers(class.Name, "", choice) })
}
