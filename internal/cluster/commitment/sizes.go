package commitment

import (
	"slices"
	"strconv"
	"strings"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
)

// inflexibleFamilies are those whose regional Reserved Instances cover only the size that was
// bought. The list is from "How Reserved Instance discounts are applied", in the EC2 user guide.
var inflexibleFamilies = []string{
	"g4ad", "g4dn", "g5", "g5g", "g6", "g6e", "g6f", "gr6", "gr6f", "hpc7a", "inf1", "inf2", "p5", "u7i-6tb", "u7i-8tb",
}

var namedSizes = map[string]float64{"nano": 0.25, "micro": 0.5, "small": 1, "medium": 2, "large": 4, "xlarge": 8}

func familyOf(instanceType string) string {
	family, _, _ := strings.Cut(instanceType, ".")
	return family
}

// reservedRates returns how many Reserved Instances of a type each instance that they cover uses.
// The catalogue may be nil.
func reservedRates(reserved, zone string, cat *catalog.Catalog) map[string]float64 {
	rates, family := map[string]float64{reserved: 1}, familyOf(reserved)
	if zone != "" || cat == nil || slices.Contains(inflexibleFamilies, family) {
		return rates
	}
	factors := normalizationFactors(family, cat)
	if factors[reserved] > 0 {
		for name, factor := range factors {
			rates[name] = factor / factors[reserved]
		}
	}
	return rates
}

// normalizationFactors returns AWS's measure of each size of a family, by instance type.
func normalizationFactors(family string, cat *catalog.Catalog) map[string]float64 {
	factors, largest := map[string]float64{}, 0.0
	for i := range cat.Types {
		name := cat.Types[i].Name
		if size, ok := strings.CutPrefix(name, family+"."); ok && sizeFactor(size) > 0 {
			factors[name], largest = sizeFactor(size), max(largest, sizeFactor(size))
		}
	}
	// Plain metal counts as the largest virtual size, even where it has more vCPUs, as i3.metal does.
	if _, ok := cat.Type(family + ".metal"); ok && largest > 0 {
		factors[family+".metal"] = largest
	}
	return factors
}

// sizeFactor reads sizes such as large, 12xlarge and metal-24xl. It returns zero for any other.
func sizeFactor(size string) float64 {
	if factor, ok := namedSizes[size]; ok {
		return factor
	}
	multiple, _, _ := strings.Cut(strings.TrimPrefix(size, "metal-"), "xl")
	n, _ := strconv.Atoi(multiple)
	return float64(n) * namedSizes["xlarge"]
}
