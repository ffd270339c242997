package disruption

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/cost"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/drain"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/job"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/move"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/surge"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/zonebalance"
)

// A node is a node with a NodeClaim, and what a pass has found out about it.
type node struct {
	*model.Node
	// pool is nil if the NodeClaim's pool does not exist.
	pool *pool
	// movable holds the pods that would have to run elsewhere, in the order of eviction.
	movable []*model.Pod
	// released holds the pods that serve until their successors are ready.
	released []*model.Pod
	// hasTolerantPods reports that a movable pod tolerates the disruption taint, so that its
	// successor could be bound to the node again.
	hasTolerantPods bool
	// weight is the summed [cost.Weight] of the movable pods.
	weight float64
	// needed reports that a movable pod costs something to evict, or has nowhere else to run, or
	// that a pod is released.
	needed bool
	// use is the larger of the requested shares of CPU and memory.
	use   float64
	drift string
	// fault is what calls for the node's repair now, or nil.
	fault *fault

	// deleted includes the removals of this pass.
	deleted bool
	// removedBy is the ID of the operation that removes the node.
	removedBy string
	// reservedBy is the ID of the operation that keeps the node for the successors of its pods.
	reservedBy string
	// steered reports that the node is to have the soft taint while it waits for consolidation.
	steered bool
	// closed reports that it is to have [model.TaintClosed] too.
	closed bool
	// assigned counts the pending or displaced pods that are about to be bound to the node.
	assigned int
	// keepCause is why the node is left alone. The first reason found stands.
	keepCause model.Cause
	// replaceBlocker is why an outdated node has not been replaced. It is reported in preference
	// to keepCause.
	replaceBlocker model.Cause
}

func (n *node) empty() bool { return !n.needed }

// ready reports whether the node can take pods now.
func ready(n *model.Node) bool {
	return n.Phase == model.Initialized && n.OpeningTaintSince.IsZero() && !n.ReadySince.IsZero()
}

func (n *node) started() bool { return n.Phase == model.Initialized && n.OpeningTaintSince.IsZero() }

func (n *node) staying() bool { return !n.deleted && n.removedBy == "" }

func (n *node) keep(cause model.Cause) {
	if n.keepCause.Reason == "" {
		n.keepCause = cause
	}
}

// A pool is a pool with its nodes and budgets.
type pool struct {
	*model.Pool
	nodes []*node

	limits map[model.Reason]limit
	// disrupted counts the nodes that use its budgets up: those that are going, and those that are
	// not ready. Against repair only the former count, or a fault would use up the budget for it.
	disrupted, going int
	eligible         map[model.Reason]int
	// operationByReason holds the ID of the operation that is moving the pool's pods for each
	// reason. busy is the ID of one that is not stuck.
	operationByReason map[model.Reason]string
	busy              string
	// paused reports that consolidation does not search the pool in this step.
	paused bool

	lazyZones zonebalance.Zones
}

// running counts the nodes that have started and are not going.
func (pl *pool) running() int {
	return len(filter(pl.nodes, func(n *node) bool { return n.staying() && n.started() }))
}

func (pl *pool) owns(n *node) bool { return n.pool == pl }

// A specInfo is what a pass has found out about a [model.PodSpec].
type specInfo struct {
	workload *workload
	size     size
	// mayReturn is [drain.MayReturn].
	mayReturn bool

	lazyPDBs []*model.PDB
	matched  bool
}

// A workload counts the pods of one owner.
type workload struct {
	// replicas leaves out the pods that are ending or released.
	replicas, ready, ending, pending int
	// readyPod is one of the ready pods, and readyOn its node.
	readyPod *model.Pod
	readyOn  *model.Node
	// mayReturn reports that some of its pods tolerate the taint, and so may end with a node.
	mayReturn bool
	// evicting reports that this step evicts some of the workload's pods.
	evicting bool
	// relocations holds the indexes of the workload's entries in the history's Moves, oldest
	// first.
	relocations []int
}

func newPass(s *model.Snapshot) *pass {
	p := &pass{
		Snapshot:  s,
		nodeOf:    make(map[*model.Node]*node, len(s.Nodes)),
		byClaim:   make(map[string]*node, len(s.Nodes)),
		specs:     map[*model.PodSpec]*specInfo{},
		workloads: map[model.WorkloadID]*workload{},
		pdbs:      map[string][]*model.PDB{},

		evictedByPDB: map[*model.PDB]int{},
		searchWork:   move.WorkLimit,
	}
	p.moves = &move.Planner{Snapshot: s, Scheduler: p.scheduler}
	p.surges, p.jobs = surge.NewPlanner(s), job.NewChecker(s)
	for _, pod := range slices.Concat(s.Pending, s.Ignored) {
		of := p.specOf(pod)
		p.load += of.size[cpu]
		of.workload.replicas++
		of.workload.pending++
	}
	for _, n := range s.Nodes {
		if info := p.newNode(n); n.Claim != "" {
			p.nodes = append(p.nodes, info)
			p.nodeOf[n], p.byClaim[n.Claim] = info, info
		}
	}
	slices.SortFunc(p.nodes, byClaim)
	slices.SortFunc(p.samples, func(a, b *model.Pod) int { return cmp.Compare(a.Spec.Key, b.Spec.Key) })
	for _, pdb := range s.PDBs {
		p.pdbs[pdb.Namespace] = append(p.pdbs[pdb.Namespace], pdb)
	}
	p.loadPools()
	p.loadHistory()
	return p
}

func (p *pass) newNode(of *model.Node) *node {
	n := &node{Node: of, deleted: !of.Deleted.IsZero(), movable: make([]*model.Pod, 0, len(of.Pods))}
	if op := p.ReservedBy(of); op != nil {
		n.reservedBy = op.ID
	}
	var requested size
	for _, pod := range of.Pods {
		s := p.specOf(pod)
		if pod.Released == nil {
			s.workload.count(pod, of, s.mayReturn && n.deleted)
		} else if pod.Deleted.IsZero() {
			n.released, n.needed = append(n.released, pod), true
		}
		requested.add(s.size)
		if pod.Movable() {
			n.movable, n.hasTolerantPods = append(n.movable, pod), n.hasTolerantPods || s.mayReturn
			p.load += s.size[cpu]
		}
	}
	drain.SortForEviction(n.movable)
	drain.SortForEviction(n.released)
	for _, pod := range n.movable {
		n.weight += cost.Weight(pod)
		n.needed = n.needed || cost.Weight(pod) > 0 || pod.EvictionCost.Amount > 0
	}
	for d, room := range sizeOf(of.Allocatable) {
		n.use = max(n.use, float64(requested[d])/float64(max(1, room)))
	}
	return n
}

// A size holds an amount of CPU and one of memory.
type size [2]int64

const cpu, memory = 0, 1

func sizeOf(r model.Resources) size {
	return size{cpu: r[corev1.ResourceCPU], memory: r[corev1.ResourceMemory]}
}

func (s *size) add(other size) {
	for d := range s {
		s[d] += other[d]
	}
}

// count adds a bound pod.
func (w *workload) count(pod *model.Pod, on *model.Node, endsWithNode bool) {
	if endsWithNode || !pod.Deleted.IsZero() {
		w.ending++
		return
	}
	w.replicas++
	if pod.Ready {
		w.ready, w.readyPod, w.readyOn = w.ready+1, pod, on
	}
}

func (p *pass) loadPools() {
	byName := map[string]*pool{}
	for _, of := range p.Pools {
		byName[of.Name] = &pool{Pool: of, eligible: map[model.Reason]int{}, operationByReason: map[model.Reason]string{}}
		p.pools = append(p.pools, byName[of.Name])
	}
	slices.SortFunc(p.pools, func(a, b *pool) int { return cmp.Compare(a.Name, b.Name) })
	for _, n := range p.nodes {
		if n.pool = byName[n.Pool]; n.pool == nil {
			continue
		}
		n.pool.nodes = append(n.pool.nodes, n)
	}
	for _, pl := range p.pools {
		p.readBudgets(pl)
	}
}

func (p *pass) poolNamed(name string) *pool {
	return p.pools[slices.IndexFunc(p.pools, func(pl *pool) bool { return pl.Name == name })]
}

func (p *pass) specOf(pod *model.Pod) *specInfo {
	of := pod.Spec
	s := p.specs[of]
	if s == nil {
		s = &specInfo{workload: p.workload(of.WorkloadID()), size: sizeOf(of.Requests), mayReturn: drain.MayReturn(of)}
		p.specs[of], s.workload.mayReturn = s, s.workload.mayReturn || s.mayReturn
		if !of.Owner.TiesToNode() {
			p.samples = append(p.samples, pod)
		}
	}
	return s
}

func (p *pass) workload(id model.WorkloadID) *workload {
	if p.workloads[id] == nil {
		p.workloads[id] = &workload{}
	}
	return p.workloads[id]
}

func byClaim(a, b *node) int { return cmp.Compare(a.Claim, b.Claim) }

func modelsOf(nodes []*node) []*model.Node {
	models := make([]*model.Node, len(nodes))
	for i, n := range nodes {
		models[i] = n.Node
	}
	return models
}

func setOf[T comparable](lists ...[]T) map[T]bool {
	set := map[T]bool{}
	for _, list := range lists {
		for _, item := range list {
			set[item] = true
		}
	}
	return set
}

// filter returns the nodes that keep is true of.
func filter(nodes []*node, keep func(*node) bool) []*node {
	var kept []*node
	for _, n := range nodes {
		if keep(n) {
			kept = append(kept, n)
		}
	}
	return kept
}

func claimsOf(nodes []*node) []string {
	claims := make([]string, len(nodes))
	for i, n := range nodes {
		claims[i] = n.Claim
	}
	return claims
}

func (p *pass) nodesOf(models []*model.Node) []*node {
	nodes := make([]*node, len(models))
	for i, n := range models {
		nodes[i] = p.nodeOf[n]
	}
	return nodes
}

func nameOf(pod *model.Pod) string { return pod.Namespace + "/" + pod.Name }
