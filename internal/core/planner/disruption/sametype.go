package disruption

import (
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/move"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/scheduling"
)

// At a limit every node is full and nothing larger may be launched. The forecast of memory is
// cautious, so a node's pods may seem not to fit even its own type, which would stall upgrades. An
// operation checks its real replacements before it evicts, so it can afford to expect more.

// planReplacing plans a move of outdated nodes. If a limit may be what leaves a single node's pods no
// room, it plans for a node of the same type, with the memory that the old one really has.
func (p *pass) planReplacing(pl *pool, m *move.Move, skip func(*model.Node) bool) *move.Move {
	p.moves.Plan(m, skip)
	old := m.Nodes[0]
	forecast := pl.Class.Type(old.InstanceType())
	if m.Blocker.Reason != model.NoRoom || len(m.Nodes) > 1 || len(pl.Limits)+len(p.Caps()) == 0 || forecast == nil {
		return m
	}
	actual := *forecast
	actual.Allocatable = maps.Clone(forecast.Allocatable)
	actual.Allocatable[corev1.ResourceMemory] += max(0, old.Capacity[corev1.ResourceMemory]-forecast.Capacity[corev1.ResourceMemory])
	s := withType(p.Snapshot, pl.Pool, &actual)
	planner := move.Planner{Snapshot: s, Scheduler: sync.OnceValue(func() *scheduling.Scheduler { return p.newScheduler(s) })}
	same := planner.Emptying(m.Nodes)
	same.Allow = func(_ *model.Pool, c model.Choice) bool { return c.Type == &actual }
	planner.Plan(same, skip)
	// Compiling a snapshot costs as much as many what-ifs.
	if p.moves.Work += planner.Work + len(p.Nodes); same.Blocker.Reason != "" {
		return m
	}
	// A NodeClaim is launched only as a type whose forecast holds its requests.
	for _, l := range slices.Concat(same.Launches, same.First) {
		l.Requests[corev1.ResourceMemory] = min(l.Requests[corev1.ResourceMemory], forecast.Allocatable[corev1.ResourceMemory])
	}
	return same
}

// withType returns a snapshot in which a pool has another forecast for one instance type.
func withType(s *model.Snapshot, of *model.Pool, t *model.InstanceType) *model.Snapshot {
	changed, pool, class := *s, *of, *of.Class
	pool.Class, class.Types = &class, slices.Clone(class.Types)
	class.Types[slices.Index(class.Types, class.Type(t.Name))] = t
	// Its offers are used once, and must not push others out of the shared cache.
	changed.Pools, changed.Cache = slices.Clone(s.Pools), &model.Cache{}
	changed.Pools[slices.Index(s.Pools, of)] = &pool
	return &changed
}
