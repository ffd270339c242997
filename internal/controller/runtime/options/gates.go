package options

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Gates are Karpenter's feature gates. It is a flag value.
type Gates struct {
	ReservedCapacity        bool
	NodeRepair              bool
	SpotToSpotConsolidation bool
	NodeOverlay             bool
	StaticCapacity          bool
	CapacityBuffer          bool

	// unknown lists the other names that were set.
	unknown []string
}

type gate struct {
	name string
	on   *bool
}

func (g *Gates) all() []gate {
	return []gate{
		{"CapacityBuffer", &g.CapacityBuffer},
		{"NodeOverlay", &g.NodeOverlay},
		{"NodeRepair", &g.NodeRepair},
		{"ReservedCapacity", &g.ReservedCapacity},
		{"SpotToSpotConsolidation", &g.SpotToSpotConsolidation},
		{"StaticCapacity", &g.StaticCapacity},
	}
}

// Set reads a list such as "NodeRepair=true,NodeOverlay=false".
func (g *Gates) Set(list string) error {
	gates := g.all()
	for entry := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		name, value, _ := strings.Cut(entry, "=")
		name = strings.TrimSpace(name)
		on, err := strconv.ParseBool(strings.TrimSpace(value))
		if err != nil {
			return fmt.Errorf("write %[1]s=true or %[1]s=false", name)
		}
		i := slices.IndexFunc(gates, func(known gate) bool { return known.name == name })
		if i < 0 {
			g.unknown = append(g.unknown, name)
			continue
		}
		*gates[i].on = on
	}
	return nil
}

func (g *Gates) String() string {
	var entries []string
	for _, known := range g.all() {
		entries = append(entries, known.name+"="+strconv.FormatBool(*known.on))
	}
	return strings.Join(entries, ",")
}

// Type names the value in the command's help.
func (*Gates) Type() string { return "gates" }

func (g *Gates) warnings() []string {
	var warnings []string
	for _, name := range g.unknown {
		warnings = append(warnings, fmt.Sprintf("feature gate %s is unknown and is ignored", name))
	}
	return warnings
}
