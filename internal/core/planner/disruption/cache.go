package disruption

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/cost"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/drain"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/steering"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/surge"
)

// A podCache holds what steps have found out about pods, so that the next step reads only the pods of
// the nodes that have changed. It has no effect on any plan. The zero value is ready to use, for one
// step at a time.
type podCache struct {
	contents  model.NodeCache[*contents]
	specs     map[*model.PodSpec]*specInfo
	workloads map[model.WorkloadID]*workload
	// unbound holds the pods without a node that are counted.
	unbound []*model.Pod
	// load is the millicores that all movable pods request.
	load int64
	// noted holds the workloads on which the last step has noted its moves.
	noted       []*workload
	lazySamples []*model.Pod

	pdbs     drain.PDBIndex
	steering steering.Index
}

// contents is what follows from a node's pods alone. Its lists spare a step the look at ordinary pods.
type contents struct {
	// movable holds the pods that would have to run elsewhere, in the order of eviction.
	movable []*model.Pod
	// released holds the pods that serve until their successors are ready.
	released []*model.Pod
	// annotated holds the pods with do-not-disrupt.
	annotated []*model.Pod
	// jobPods holds the movable pods of Jobs, and mayBlock those that [unmovable] may be true of.
	jobPods, mayBlock []*model.Pod
	// constraining holds the ready pods of which [surge.ConstrainsSuccessor] is true.
	constraining []*model.Pod
	// mayHoldBack reports that a movable pod has failed to surge, or shares a ResourceClaim.
	mayHoldBack bool
	// hasTolerantPods reports that a movable pod tolerates the disruption taint, so that its
	// successor could be bound to the node again.
	hasTolerantPods bool
	// costly reports that a movable pod costs something to evict, or that a pod is released.
	costly bool
	// weight is the summed [cost.Weight] of the movable pods.
	weight float64
	// use is the larger of the requested shares of CPU and memory.
	use  float64
	pdbs drain.PDBSet
}

// A specInfo is what is known of a [model.PodSpec].
type specInfo struct {
	workload *workload
	size     size
	// mayReturn is [drain.MayReturn], and constrains [surge.ConstrainsSuccessor].
	mayReturn, constrains bool
	pods                  int
	// sharers counts each of the pods, if they share a ResourceClaim.
	sharers map[*model.Pod]int
}

// A workload counts the pods of one owner.
type workload struct {
	id    model.WorkloadID
	specs int
	// replicas leaves out the pods that are ending or released.
	replicas, ready, ending, pending int
	// tolerantSpecs counts the specs whose pods tolerate the taint, and so may end with a node.
	tolerantSpecs int

	// evicting reports that this step evicts some of the workload's pods.
	evicting bool
	// relocations holds the indexes of the workload's entries in the history's Moves, oldest
	// first.
	relocations []int
}

// update takes in the next snapshot.
func (c *podCache) update(s *model.Snapshot) {
	if c.specs == nil {
		c.specs, c.workloads = map[*model.PodSpec]*specInfo{}, map[model.WorkloadID]*workload{}
	}
	for _, w := range c.noted {
		w.evicting, w.relocations = false, nil
		c.dropIfUnused(w)
	}
	c.noted = nil
	c.pdbs.Update(s.PDBs)
	c.steering.Update(s.Nodes)
	// New pods are counted before old ones are taken off, so that a spec which has both stays.
	unbound := slices.Concat(s.Pending, s.Ignored)
	c.countUnbound(unbound, 1)
	c.contents.Update(s.Nodes, c.addNode, func(n *model.Node, _ *contents) {
		for _, pod := range n.Pods {
			c.countBound(pod, n, -1)
		}
	})
	c.countUnbound(c.unbound, -1)
	c.unbound = unbound
}

func (c *podCache) addNode(n *model.Node) *contents {
	on := &contents{movable: make([]*model.Pod, 0, len(n.Pods))}
	var requested size
	for _, pod := range n.Pods {
		s := c.countBound(pod, n, 1)
		requested.add(s.size)
		if pod.Movable() {
			on.movable, on.hasTolerantPods = append(on.movable, pod), on.hasTolerantPods || s.mayReturn
		}
		if !pod.Deleted.IsZero() {
			continue
		}
		appendIf(&on.released, pod, pod.Released != nil)
		appendIf(&on.annotated, pod, pod.DoNotDisrupt.Set)
		appendIf(&on.constraining, pod, pod.Ready && pod.Released == nil && (!s.mayReturn || n.Deleted.IsZero()) && s.constrains)
	}
	drain.SortForEviction(on.movable)
	drain.SortForEviction(on.released)
	on.movable, on.costly = slices.Clip(on.movable), len(on.released) > 0
	for _, pod := range on.movable {
		on.weight += cost.Weight(pod)
		on.costly = on.costly || cost.Weight(pod) > 0 || pod.EvictionCost.Amount > 0
		on.mayHoldBack = on.mayHoldBack || !pod.FailedSurges.Last.IsZero() || len(pod.Spec.SharedResourceClaims()) > 0
		appendIf(&on.jobPods, pod, pod.Spec.Owner == model.OwnerJob)
		appendIf(&on.mayBlock, pod, unmovable(pod, model.NodeUnderutilized).Reason != "")
	}
	for d, room := range sizeOf(n.Allocatable) {
		on.use = max(on.use, float64(requested[d])/float64(max(1, room)))
	}
	return on
}

func appendIf(pods *[]*model.Pod, pod *model.Pod, wanted bool) {
	if wanted {
		*pods = append(*pods, pod)
	}
}

// countBound adds a node's pod to the counts if by is 1, and takes it off if by is -1.
func (c *podCache) countBound(pod *model.Pod, on *model.Node, by int) *specInfo {
	s := c.countSpec(pod, by)
	if pod.Movable() {
		c.load += int64(by) * s.size[cpu]
	}
	switch w := s.workload; {
	case pod.Released != nil:
	case s.mayReturn && !on.Deleted.IsZero() || !pod.Deleted.IsZero():
		w.ending += by
	case pod.Ready:
		w.replicas, w.ready = w.replicas+by, w.ready+by
	default:
		w.replicas += by
	}
	return s
}

func (c *podCache) countUnbound(pods []*model.Pod, by int) {
	for _, pod := range pods {
		s := c.countSpec(pod, by)
		c.load += int64(by) * s.size[cpu]
		s.workload.replicas += by
		s.workload.pending += by
	}
}

func (c *podCache) countSpec(pod *model.Pod, by int) *specInfo {
	spec := pod.Spec
	s := c.specs[spec]
	if s == nil {
		s = &specInfo{workload: c.workloadOf(spec.WorkloadID()), size: sizeOf(spec.Requests), mayReturn: drain.MayReturn(spec), constrains: surge.ConstrainsSuccessor(spec)}
		if c.specs[spec] = s; len(spec.SharedResourceClaims()) > 0 {
			s.sharers = map[*model.Pod]int{}
		}
	}
	if s.sharers != nil {
		c.lazySamples = nil
		if s.sharers[pod] += by; s.sharers[pod] == 0 {
			delete(s.sharers, pod)
		}
	}
	if s.pods == 0 || s.pods+by == 0 {
		c.lazySamples = nil
		if s.workload.specs += by; s.mayReturn {
			s.workload.tolerantSpecs += by
		}
	}
	if s.pods += by; s.pods == 0 {
		delete(c.specs, spec)
		c.pdbs.Forget(spec)
		c.dropIfUnused(s.workload)
	}
	return s
}

func (c *podCache) workloadOf(id model.WorkloadID) *workload {
	w := c.workloads[id]
	if w == nil {
		w = &workload{id: id}
		c.workloads[id] = w
	}
	return w
}

func (c *podCache) dropIfUnused(w *workload) {
	if w.specs == 0 {
		delete(c.workloads, w.id)
	}
}

// workload returns a workload, which may have no pods, for the step to note its moves on.
func (p *pass) workload(id model.WorkloadID) *workload {
	w := p.cache.workloadOf(id)
	p.cache.noted = append(p.cache.noted, w)
	return w
}

func (p *pass) specOf(pod *model.Pod) *specInfo { return p.cache.specs[pod.Spec] }

// samples returns a pod of each spec that may need a node. Only the spec is read of it, so it is made
// up, unless it would then count as one more user of a ResourceClaim.
func (c *podCache) samples() []*model.Pod {
	if c.lazySamples == nil {
		pods := make([]model.Pod, 0, len(c.specs))
		for spec, s := range c.specs {
			switch {
			case spec.Owner.TiesToNode():
			case s.sharers != nil:
				c.lazySamples = append(c.lazySamples, slices.MinFunc(slices.Collect(maps.Keys(s.sharers)), model.ByAge))
			default:
				pods = append(pods, model.Pod{Namespace: spec.Namespace, Spec: spec})
				c.lazySamples = append(c.lazySamples, &pods[len(pods)-1])
			}
		}
		slices.SortFunc(c.lazySamples, func(a, b *model.Pod) int { return cmp.Compare(a.Spec.Key, b.Spec.Key) })
	}
	return c.lazySamples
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
