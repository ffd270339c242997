package scheduling

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// An evicted pod's successor cannot be nominated in time, so it goes where
// kube-scheduler's default scoring sends it: to the emptiest node with the
// fewest of its siblings. That strands room which a packer would have used.

// scored is how many feasible nodes the scheduler compares, at the least.
const scored = 100

// A Simulation is a move as the scheduler would carry it out. Its placement has
// further nodes for the pods that are then left without room.
type Simulation struct {
	Placement
	// Bound holds the pods that need none of those, in the order to evict them in.
	Bound []*model.Pod
	// Last reports that Bound holds all that is left, and that the successors are
	// bound only once the leaving nodes are gone. Evict those pods together.
	Last bool
}

// SimulateScheduling evicts the request's pods from its leaving nodes one by one, and
// binds each successor as the scheduler would. It keeps to the order given, but
// puts off a pod that has to wait for others.
func (w *Scheduler) SimulateScheduling(request Request) Simulation {
	return w.rehearseWith(request, nil)
}

// SimulateScheduling is [Scheduler.SimulateScheduling] for another request, with the placement's new
// nodes running. Those that get no pod are not bought.
func (p Placement) SimulateScheduling(request Request) Simulation {
	return p.run.rehearseWith(request, p.run.nodes)
}

func (w *Scheduler) rehearseWith(request Request, nodes []*newNode) Simulation {
	r := w.newRun(request, nil)
	last := r.rehearse(nodes)
	bound, running := Placement{r}.Order(), len(r.nodes)
	if len(bound)+len(last) < len(request.Pods) {
		r.assign()
		r.buy()
	}
	enough := len(r.nodes) == running
	if enough {
		bound = Placement{r}.Order()
	}
	r.steps = append(r.steps, last...)
	rehearsal := Simulation{Placement: Placement{r}, Bound: bound}
	if enough && len(last) > 0 && !slices.ContainsFunc(bound, func(p *model.Pod) bool { return p.Deleted.IsZero() }) {
		rehearsal.Bound, rehearsal.Last = rehearsal.Order(), true
	}
	r.nodes = slices.DeleteFunc(r.nodes, func(n *newNode) bool { return len(n.steps) == 0 })
	return rehearsal
}

// A berth is a host or a new node, as the scheduler scores it.
type berth struct {
	location
	host *host
	node *newNode
	// cpu and memory are allocatable.
	cpu, memory float64
	free        packing.Vector
	zone        string
	// siblings counts its pods of the shapes that move.
	siblings map[*cohort]int
}

func newBerth(at location, allocatable model.Resources, free packing.Vector) *berth {
	zone, _ := at.domain(corev1.LabelTopologyZone)
	return &berth{location: at, zone: zone, free: slices.Clone(free),
		cpu: float64(max(1, allocatable[corev1.ResourceCPU])), memory: float64(max(1, allocatable[corev1.ResourceMemory]))}
}

func (b *berth) within(r *reach) bool {
	if b.host != nil {
		return r.includes(b.host)
	}
	return b.node.within(r.offers())
}

func (b *berth) addSibling(c *cohort) {
	if b.siblings == nil {
		b.siblings = map[*cohort]int{}
	}
	b.siblings[c]++
}

// A rehearsal is the state of the scheduler's play.
type rehearsal struct {
	*run
	berths   []*berth
	cohortOf map[*model.PodSpec]*cohort
	origin   map[*model.Pod]*host
	inZone   map[*cohort]map[string]int
	// leftOn counts, by leaving host, the pods yet to move that must spread over nodes.
	leftOn map[*cohort]map[*host]int
	// next is where the scheduler's search resumes.
	next int
}

// rehearse gives steps to the pods that the scheduler would bind, and leaves the
// rest waiting. It returns the steps that can only follow the nodes' removal.
func (r *run) rehearse(bought []*newNode) (last []*step) {
	play := &rehearsal{run: r, cohortOf: map[*model.PodSpec]*cohort{}, origin: map[*model.Pod]*host{}, inZone: map[*cohort]map[string]int{}}
	play.leftOn = map[*cohort]map[*host]int{}
	play.openBerths(bought)
	play.countLeaving()
	waiting := slices.Clone(r.request.Pods)
	for before := 0; len(waiting) != before; {
		before = len(waiting)
		waiting = slices.DeleteFunc(waiting, func(p *model.Pod) bool { return !play.othersGoFirst(p) && play.move(p) })
	}
	for _, p := range waiting {
		play.stay(p, -1)
		delete(play.origin, p)
	}
	before := len(r.steps)
	for _, p := range play.moveAfterRemoval(waiting) {
		c := play.cohortOf[p.Spec]
		c.waiting = append(c.waiting, p)
	}
	r.steps, last = r.steps[:before], slices.Clone(r.steps[before:])
	for _, b := range play.berths {
		if b.host != nil {
			r.free[b.host.index] = b.free
		}
	}
	return last
}

func (r *rehearsal) openBerths(bought []*newNode) {
	onHost := make([]*berth, len(r.hosts))
	for i, h := range r.hosts {
		if !r.closed[i] && slices.ContainsFunc(r.cohorts, func(c *cohort) bool { return h.free.Holds(c.size) }) {
			onHost[i] = newBerth(h, h.Allocatable, h.free)
			onHost[i].host = h
			r.berths = append(r.berths, onHost[i])
		}
	}
	for _, planned := range bought {
		m, room := r.market(), r.ledger().sharedRoom(planned)
		if room == nil {
			continue
		}
		n := r.newNode(planned.offer, make(packing.Vector, len(r.dims)))
		n.allowed, n.alternatives = planned.allowed, planned.alternatives
		b := newBerth(n, m.offers[n.offer].kind.Allocatable, room)
		b.node = n
		r.ledger().buyNode(n, planned.used)
		r.nodes, r.berths = append(r.nodes, n), append(r.berths, b)
	}
	for _, c := range r.cohorts {
		c.waiting, r.cohortOf[c.PodSpec], r.inZone[c] = nil, c, map[string]int{}
		for h, deleting := range r.residentsOf(c.shapeInfo) {
			r.inZone[c][h.zone] += oneIf(!deleting)
			if b := onHost[h.index]; b != nil && !deleting {
				b.addSibling(c)
			}
		}
	}
}

// move evicts a pod and binds its successor, if that finds a node.
func (r *rehearsal) move(p *model.Pod) bool {
	c := r.cohortOf[p.Spec]
	r.stay(p, -1)
	feasible := r.filter(c)
	if len(feasible) == 0 {
		r.stay(p, 1)
		return false
	}
	if h := r.origin[p]; h != nil {
		r.inZone[c][h.zone]--
	}
	b := r.choose(c, feasible)
	b.free.Add(c.size, -1)
	b.addSibling(c)
	r.inZone[c][b.zone]++
	c.record(b, b.within)
	s := &step{pod: p, cohort: c, host: b.host, node: b.node}
	r.steps = append(r.steps, s)
	if n := b.node; n != nil {
		n.steps, n.allowed = append(n.steps, s), r.market().and(n.allowed, c.must.offers())
		n.used.Add(c.size, 1)
	}
	return true
}

func (r *rehearsal) filter(c *cohort) []*berth {
	var feasible []*berth
	for seen := 0; seen < len(r.berths) && len(feasible) < scored && c.Blocker == nil; seen++ {
		b := r.berths[r.next]
		r.next = (r.next + 1) % len(r.berths)
		if b.free.Holds(c.size) && b.within(c.must) && c.admittedAt(b, false) {
			feasible = append(feasible, b)
		}
	}
	return feasible
}
