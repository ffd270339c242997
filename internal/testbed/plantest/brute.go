package plantest

import (
	"math"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// Cheapest tries every way to put the pending pods on new nodes of the first
// pool, and returns the least price, or +Inf. It suits a handful of pods and
// types, and rules that concern one node at a time.
func Cheapest(s *model.Snapshot) float64 {
	pool := s.Pools[0]
	var blanks []*model.Node
	for _, kind := range pool.Class.Types {
		for _, o := range kind.Offerings {
			n := nodeOf(pool, "new", model.Choice{Type: kind, Offering: o})
			n.Labels[Hostname] = n.Claim
			if !slices.ContainsFunc(pool.Requirements, func(r model.Requirement) bool { return !r.Matches(n.Labels) }) {
				n.Pods = daemonPods(s, n)
				blanks = append(blanks, n)
			}
		}
	}

	// best is indexed by a set of pods: first the price of one node, then of any number.
	best := make([]float64, 1<<len(s.Pending))
	for set := 1; set < len(best); set++ {
		best[set] = math.Inf(1)
		for _, blank := range blanks {
			if blank.Price < best[set] && holdsSet(s, *blank, set) {
				best[set] = blank.Price
			}
		}
		for part := (set - 1) & set; part > 0; part = (part - 1) & set {
			best[set] = min(best[set], best[part]+best[set&^part])
		}
	}
	return best[len(best)-1]
}

func holdsSet(s *model.Snapshot, n model.Node, set int) bool {
	n.Pods = slices.Clone(n.Pods)
	f := &fleet{nodes: []*model.Node{&n}, namespaces: s.Namespaces}
	for i, p := range s.Pending {
		if set&(1<<i) == 0 {
			continue
		}
		if f.filter(p.Spec, &n) != nil {
			return false
		}
		n.Pods = append(n.Pods, p)
	}
	return true
}
