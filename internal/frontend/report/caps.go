package report

import (
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/english"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A Cap is the use of one resource that a cap limits, in cores, bytes, counts or dollars an hour.
type Cap struct {
	Name      string  `json:"name"`
	Resource  string  `json:"resource"`
	Limit     float64 `json:"limit"`
	Used      float64 `json:"used"`
	AfterPlan float64 `json:"afterPlan"`

	// row is the same for people.
	row []string
}

func (d *Decision) caps() []Cap {
	s := d.Snapshot
	return each(s.Caps(), func(l model.Limit) Cap {
		used, after := s.Used(&l, s.Nodes), s.Used(&l, d.Staying())
		for _, launch := range d.Launches() {
			launch.Choices = launch.Choices[:1] // as in the plan's cost
			after += s.Taken(&l, launch)
		}
		row := []string{l.Cap, l.What(), l.Format(l.Amount), l.Format(used), l.Format(after)}
		return Cap{l.Cap, l.What(), l.Value(l.Amount), l.Value(used), l.Value(after), row}
	})
}

// CapRows returns the caps as rows of a table.
func (p *Plan) CapRows() [][]string { return each(p.Caps, func(c Cap) []string { return c.row }) }

// unpricedUnderCap warns of the nodes that the cap on cost cannot count.
func unpricedUnderCap(s *model.Snapshot) []string {
	unpriced := slices.DeleteFunc(slices.Clone(s.Nodes), func(n *model.Node) bool { return n.Price > 0 || n.CapacityType() == model.Reserved })
	if s.Options.MaxCostPerHour == 0 || len(unpriced) == 0 {
		return nil
	}
	return []string{model.CostCap + " leaves out " + english.Count(len(unpriced), "node") + " with no known price"}
}
