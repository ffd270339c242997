package sim

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/capture"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// savedCommitments returns those that a saved cluster's ConfigMap states, or nil if it has none.
// What an entry leaves to its ID comes from the saved inventory.
func savedCommitments(saved *capture.Capture) (*scenario.Commitments, error) {
	configMaps := manifest.All[*corev1.ConfigMap](saved.Objects)
	at := slices.IndexFunc(configMaps, func(m *corev1.ConfigMap) bool { return m.Name == scenario.CommitmentsConfigMap })
	if at < 0 {
		return nil, nil
	}
	c, err := scenario.ReadCommitments(configMaps[at].Data[scenario.CommitmentsKey])
	if err != nil {
		return nil, err
	}
	for i := range c.SavingsPlans {
		plan := &c.SavingsPlans[i]
		if read := completeFromInventory(&plan.Commitment, &saved.Inventory); read != nil {
			completePlan(plan, read, saved.Inventory.Catalog.OnDemand)
		}
	}
	for i := range c.ReservedInstances {
		r := &c.ReservedInstances[i]
		if read := completeFromInventory(&r.Commitment, &saved.Inventory); read != nil {
			r.InstanceType, r.Zone, r.Count, r.DollarsPerHour = read.InstanceType, read.Zone, cmp.Or(r.Count, read.Count), &read.PerHour
		}
	}
	return c, c.Check(saved.Inventory.Catalog)
}

// completeFromInventory returns what was read for an entry's ID, or nil.
func completeFromInventory(c *scenario.Commitment, inventory *cloud.Inventory) *cloud.Commitment {
	read, _ := inventory.Commitment(c.ID)
	if read != nil {
		c.DollarsPerHour, c.Ends = cmp.Or(c.DollarsPerHour, &read.PerHour), cmp.Or(scenario.MomentAt(read.Ends), c.Ends)
	}
	return read
}

// completePlan turns the rates that were read into discounts. Types without a rate get their mean.
func completePlan(plan *scenario.SavingsPlan, read *cloud.Commitment, listPrices map[string]float64) {
	plan.Type, plan.Family, plan.Discounts = ec2.ComputePlan, read.Family, map[string]scenario.Percent{}
	if read.Family != "" {
		plan.Type = ec2.InstancePlan
	}
	var sum scenario.Percent
	for _, name := range slices.Sorted(maps.Keys(read.Rates)) {
		if listPrices[name] > 0 {
			plan.Discounts[name] = scenario.Percent(1 - read.Rates[name]/listPrices[name])
			sum += plan.Discounts[name]
		}
	}
	plan.Discount = new(sum / scenario.Percent(max(1, len(plan.Discounts))))
}
