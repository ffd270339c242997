package disruption

import (
	"maps"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A Window is a stretch of time in which a pool's budgets allow the same.
type Window struct {
	From time.Time
	// Nodes holds how many may be disrupted at once for each budget reason. A
	// reason that is absent is not limited.
	Nodes map[model.Reason]int
}

// Calendar returns what a pool's budgets allow over the week from the
// snapshot's time, at the pool's present size.
func Calendar(s *model.Snapshot, of *model.Pool) []Window {
	pl := poolWithNodes(s, of)
	var windows []Window
	for at := s.Now; !at.IsZero() && at.Before(s.Now.Add(week)); {
		p := &pass{Snapshot: &model.Snapshot{Now: at, Options: s.Options}}
		p.readBudgets(pl)
		nodes := map[model.Reason]int{}
		for reason, l := range pl.limits {
			nodes[reason] = l.nodes
		}
		if len(windows) == 0 || !maps.Equal(nodes, windows[len(windows)-1].Nodes) {
			windows = append(windows, Window{at, nodes})
		}
		at = p.plan.RequeueAt
	}
	return windows
}

// NeverAllowed returns the reasons for which a pool's budgets allow no node at any time.
func NeverAllowed(s *model.Snapshot, of *model.Pool) (reasons []model.Reason) {
	pl := poolWithNodes(s, of)
	for _, reason := range budgetReasons(s.Options) {
		if walk := newBudgetWalk(pl, reason, s.Now); !walk.skipToOpen(s.Now) && walk.closedForGood() {
			reasons = append(reasons, reason)
		}
	}
	return reasons
}

func poolWithNodes(s *model.Snapshot, of *model.Pool) *pool {
	pl := &pool{Pool: of}
	for _, n := range s.Nodes {
		if n.Pool == of.Name {
			pl.nodes = append(pl.nodes, &node{Node: n})
		}
	}
	return pl
}
