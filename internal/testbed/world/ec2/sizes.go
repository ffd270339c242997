package ec2

import (
	"slices"
	"strconv"
	"strings"
)

// fixedSizeFamilies lists the families whose regional Reserved Instances cover only the size that was bought.
var fixedSizeFamilies = []string{
	"g4ad", "g4dn", "g5", "g5g", "g6", "g6e", "g6f", "gr6", "gr6f", "hpc7a", "inf1", "inf2", "p5", "u7i-6tb", "u7i-8tb",
}

var namedSizes = map[string]float64{"nano": 0.25, "micro": 0.5, "small": 1, "medium": 2, "large": 4, "xlarge": 8}

// sizeFactor returns the normalization factor that a type's name states, or 0.
func sizeFactor(instanceType string) float64 {
	_, size, _ := strings.Cut(instanceType, ".")
	if factor, ok := namedSizes[size]; ok {
		return factor
	}
	// The rest are written as 12xlarge or metal-24xl.
	multiple, _, _ := strings.Cut(strings.TrimPrefix(size, "metal-"), "xl")
	n, _ := strconv.Atoi(multiple)
	return float64(n) * namedSizes["xlarge"]
}

// normalizationFactor returns a type's size in the units of Reserved Instances. Plain
// metal is its family's largest size. It is 1 for a type that has no size to go by.
func (a *Account) normalizationFactor(instanceType string) float64 {
	if factor := sizeFactor(instanceType); factor > 0 {
		return factor
	}
	largest := 1.0
	for i := range a.opts.Catalog.Types {
		if name := a.opts.Catalog.Types[i].Name; Family(name) == Family(instanceType) {
			largest = max(largest, sizeFactor(name))
		}
	}
	return largest
}

// covers reports whether the Reserved Instances apply to a type in a zone.
func (r ReservedInstances) covers(instanceType, zone string) bool {
	switch family := Family(r.Type); {
	case r.Zone != "":
		return r.Type == instanceType && r.Zone == zone
	case slices.Contains(fixedSizeFamilies, family):
		return r.Type == instanceType
	default:
		return family == Family(instanceType)
	}
}

// ReservedInstancesUsed returns how many of some Reserved Instances one on-demand instance uses, or zero if they do not cover it.
func (a *Account) ReservedInstancesUsed(r ReservedInstances, instanceType, zone string) float64 {
	if !r.covers(instanceType, zone) {
		return 0
	}
	return a.normalizationFactor(instanceType) / a.normalizationFactor(r.Type)
}
