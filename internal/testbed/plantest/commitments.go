package plantest

import (
	"strconv"
	"strings"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// Typical discounts of one-year terms.
const computeDiscount, familyDiscount = 0.28, 0.4

// ComputePlan returns a Compute Savings Plan that covers that many dollars an hour at list prices.
func ComputePlan(covers float64) *model.Commitment {
	perHour := covers * (1 - computeDiscount)
	return &model.Commitment{Name: "compute", Kind: model.ComputeSavingsPlan, PerHour: perHour, Amount: perHour, Discount: computeDiscount}
}

// InstancePlan is [ComputePlan] for one family.
func InstancePlan(family string, covers float64) *model.Commitment {
	perHour := covers * (1 - familyDiscount)
	return &model.Commitment{Name: family, Kind: model.InstanceSavingsPlan, Family: family, PerHour: perHour, Amount: perHour, Discount: familyDiscount}
}

// Reserved returns Reserved Instances. With no zone they are regional, and cover the sizes of their
// family from large up, except metal.
func Reserved(instanceType string, count int, zone string) *model.Commitment {
	c := &model.Commitment{
		Name: instanceType + zone, Kind: model.ZonalReservedInstances, InstanceType: instanceType, Zone: zone, Rates: map[string]float64{instanceType: 1},
		Amount: float64(count), PerHour: float64(count) * ListPrice(instanceType) * (1 - familyDiscount),
	}
	if zone != "" {
		return c
	}
	c.Kind = model.RegionalReservedInstances
	family, reserved, _ := strings.Cut(instanceType, ".")
	for _, t := range catalog.Builtin().Types {
		if size, ok := strings.CutPrefix(t.Name, family+"."); ok && strings.HasSuffix(size, "large") {
			c.Rates[t.Name] = xlarges(size) / xlarges(reserved)
		}
	}
	return c
}

func xlarges(size string) float64 {
	if size == "large" {
		return 0.5
	}
	n, _ := strconv.Atoi(strings.TrimSuffix(size, "xlarge")) // A plain xlarge has no number.
	return float64(max(1, n))
}

// ListPrice returns a type's on-demand price.
func ListPrice(instanceType string) float64 { return catalog.Builtin().OnDemand[instanceType] }
