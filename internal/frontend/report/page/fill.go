package page

import (
	"cmp"
	"maps"
	"slices"
)

// A fill shows how full each node is: a row each for a few, a cell each for many.
type fill struct {
	Caption string
	Dense   bool
	Zones   []zoneFill
}

type zoneFill struct {
	Zone  string
	Nodes []nodeFill
}

type nodeFill struct {
	zone        string
	Name, Type  string
	CPU, Memory float64
	// Class is "going" for a node that the plan removes.
	Class string
}

func newFill(caption string, nodes []nodeFill) *fill {
	const mostRows = 40
	if len(nodes) == 0 {
		return nil
	}
	slices.SortStableFunc(nodes, func(a, b nodeFill) int {
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(max(b.CPU, b.Memory), max(a.CPU, a.Memory)))
	})
	byZone := map[string][]nodeFill{}
	for _, n := range nodes {
		byZone[n.zone] = append(byZone[n.zone], n)
	}
	f := &fill{Caption: caption, Dense: len(nodes) > mostRows}
	for _, zone := range slices.Sorted(maps.Keys(byZone)) {
		f.Zones = append(f.Zones, zoneFill{cmp.Or(zone, "no zone"), byZone[zone]})
	}
	return f
}

// zoneBars shows each zone's share of the sum of the amounts.
func zoneBars(amounts map[string]float64) []bar {
	zones, total := slices.Sorted(maps.Keys(amounts)), 0.0
	for _, zone := range zones {
		total += amounts[zone]
	}
	var bars []bar
	for _, zone := range zones {
		share := ratio(amounts[zone], total)
		bars = append(bars, bar{Label: cmp.Or(zone, "no zone"), Share: share, Detail: percent(share)})
	}
	return bars
}
