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

// The forecast of memory is cautious, so a full node's pods may not fit a new node of its own type.
// At a limit every node is full and nothing larger may be launched, which would stall upgrades. An
// operation checks its real replacements before it evicts, so it can afford to expect more.

// planReplacing plans a move of outdated nodes. If a limit may be what leaves a single node's pods
// no room, it plans again with the memory that running nodes really have.
func (p *pass) planReplacing(pl *pool, m *move.Move, skip func(*model.Node) bool) *move.Move {
	if p.moves.Plan(m, skip); m.Blocker.Reason != model.NoRoom || len(m.Nodes) > 1 || len(pl.Limits)+len(p.Caps()) == 0 {
		return m
	}
	if p.lazyRealMemory == nil {
		s := withRealMemory(p.Snapshot)
		p.lazyRealMemory = &move.Planner{Snapshot: s, Scheduler: sync.OnceValue(func() *scheduling.Scheduler { return p.newScheduler(s) })}
	}
	again := p.lazyRealMemory.Plan(p.lazyRealMemory.Emptying(m.Nodes), skip)
	if again.Blocker.Reason != "" {
		return m
	}
	// A NodeClaim is launched only as a type whose forecast holds its requests.
	for _, l := range slices.Concat(again.Launches, again.First) {
		for _, c := range l.Choices {
			forecast := p.Pool(l.Pool).Class.Type(c.Type.Name).Allocatable[corev1.ResourceMemory]
			l.Requests[corev1.ResourceMemory] = min(l.Requests[corev1.ResourceMemory], forecast)
		}
	}
	return again
}

// withRealMemory returns a snapshot in which each type that runs in a pool offers as much more
// memory as its smallest node there has beyond the forecast's capacity.
func withRealMemory(s *model.Snapshot) *model.Snapshot {
	type kind struct{ pool, instanceType string }
	least := map[kind]int64{}
	for _, n := range s.Nodes {
		if k, memory := (kind{n.Pool, n.InstanceType()}), n.Capacity[corev1.ResourceMemory]; n.Name != "" && (least[k] == 0 || memory < least[k]) {
			least[k] = memory
		}
	}
	raised := *s
	raised.Pools = slices.Clone(s.Pools)
	for i, of := range s.Pools {
		if of.Class == nil {
			continue
		}
		pool, class := *of, *of.Class
		pool.Class, class.Types, raised.Pools[i] = &class, slices.Clone(class.Types), &pool
		for j, t := range class.Types {
			if more := least[kind{pool.Name, t.Name}] - t.Capacity[corev1.ResourceMemory]; more > 0 {
				larger := *t
				larger.Allocatable = maps.Clone(t.Allocatable)
				larger.Allocatable[corev1.ResourceMemory] += more
				class.Types[j] = &larger
			}
		}
	}
	return &raised
}
