package commitment

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
)

// Check returns an error for each entry that names a type, family or zone that the region lacks.
func (f *File) Check(cat *catalog.Catalog) []error {
	var problems []error
	for _, e := range f.entries {
		if err := e.check(cat); err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", e.name, err))
		}
	}
	return problems
}

func (e *entry) check(cat *catalog.Catalog) error {
	if _, ok := cat.Type(e.instanceType); !ok && e.instanceType != "" {
		return fmt.Errorf("no instance type %s is known in %s", e.instanceType, cat.Region)
	}
	if e.family != "" && !slices.ContainsFunc(cat.Types, func(t catalog.InstanceType) bool { return familyOf(t.Name) == e.family }) {
		return fmt.Errorf("no instance family %s is known in %s: want one such as m6a", e.family, cat.Region)
	}
	if e.zone != "" && !slices.ContainsFunc(cat.Types, func(t catalog.InstanceType) bool { return slices.Contains(t.Zones, e.zone) }) {
		return fmt.Errorf("no zone %s is known: the zones are %s", e.zone, strings.Join(zonesOf(cat), ", "))
	}
	return nil
}

func zonesOf(cat *catalog.Catalog) []string {
	var zones []string
	for i := range cat.Types {
		zones = append(zones, cat.Types[i].Zones...)
	}
	slices.Sort(zones)
	return slices.Compact(zones)
}
