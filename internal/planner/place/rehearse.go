package place

import (
	"math"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/model"
	"github.com/dovetail-autoscaler/dovetail/internal/planner/pack"
)

// An evicted pod's successor cannot be nominated in time, so it goes where
// kube-scheduler's default scoring sends it: to the emptiest node with the
// fewest of its siblings. That strands room which a packer would have used.

// scored is how many feasible nodes the scheduler compares, at the least.
const scored = 100

// A Rehearsal is a move as the scheduler would carry it out. Its placement has
// further nodes for the pods that are then left without room.
type Rehearsal struct {
	Placement
	// Bound holds the pods that need none of those, in the order to evict them in.
	Bound []*model.Pod
}

// Rehearse evicts the request's pods from its leaving nodes one by one, and
// binds each successor as the scheduler would. It keeps to the order given, but
// puts off a pod that has to wait for others.
func (w *World) Rehearse(request Request) Rehearsal { return w.rehearseWith(request, nil) }

// Rehearse is [World.Rehearse] for another request, with the placement's new
// nodes running. Those that get no pod are not bought.
func (p Placement) Rehearse(request Request) Rehearsal {
	return p.run.rehearseWith(request, p.run.nodes)
}

func (w *World) rehearseWith(request Request, nodes []*newNode) Rehearsal {
	r := w.newRun(request, nil)
	r.rehearse(nodes)
	bound, running := Placement{r}.Order(), len(r.nodes)
	if len(bound) < len(request.Pods) {
		r.assign()
		r.buy()
	}
	if len(r.nodes) == running {
		bound = Placement{r}.Order()
	}
	r.nodes = slices.DeleteFunc(r.nodes, func(n *newNode) bool { return len(n.steps) == 0 })
	return Rehearsal{Placement{r}, bound}
}

// A berth is a host or a new node, as the scheduler scores it.
type berth struct {
	location
	host *host
	node *newNode
	// cpu and memory are allocatable.
	cpu, memory float64
	free        pack.Vector
	zone        string
	// siblings counts its pods of the shapes that move.
	siblings map[*cohort]int
}

func newBerth(at location, allocatable model.Resources, free pack.Vector) *berth {
	zone, _ := at.domain(corev1.LabelTopologyZone)
	return &berth{location: at, zone: zone, free: slices.Clone(free),
		cpu: float64(max(1, allocatable[corev1.ResourceCPU])), memory: float64(max(1, allocatable[corev1.ResourceMemory]))}
}

func (b *berth) within(r *reach) bool {
	if b.host != nil {
		return r.includes(b.host)
	}
	return r.offers().Test(uint(b.node.offer))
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
	cohortOf map[*model.Shape]*cohort
	origin   map[*model.Pod]*host
	inZone   map[*cohort]map[string]int
	// next is where the scheduler's search resumes.
	next int
}

// rehearse gives steps to the pods that the scheduler would bind, and leaves the rest waiting.
func (r *run) rehearse(bought []*newNode) {
	play := &rehearsal{run: r, cohortOf: map[*model.Shape]*cohort{}, origin: map[*model.Pod]*host{}, inZone: map[*cohort]map[string]int{}}
	play.openBerths(bought)
	play.countLeaving()
	waiting := slices.Clone(r.request.Pods)
	for before := 0; len(waiting) != before; {
		before = len(waiting)
		waiting = slices.DeleteFunc(waiting, play.move)
	}
	for _, p := range waiting {
		c := play.cohortOf[p.Shape]
		play.stay(p, -1)
		c.waiting = append(c.waiting, p)
	}
	for _, b := range play.berths {
		if b.host != nil {
			r.free[b.host.index] = b.free
		}
	}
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
		m, room := r.market(), r.ledger().Room(planned.offer)
		if room == nil {
			continue
		}
		n := &newNode{market: m, id: unnamed + strconv.Itoa(len(r.nodes)), offer: planned.offer, used: make(pack.Vector, len(r.dims)), allowed: planned.allowed}
		b := newBerth(n, m.offers[n.offer].kind.Allocatable, room)
		b.node = n
		r.ledger().Buy(n.offer, planned.used)
		r.nodes, r.berths = append(r.nodes, n), append(r.berths, b)
	}
	for _, c := range r.cohorts {
		c.waiting, r.cohortOf[c.Shape], r.inZone[c] = nil, c, map[string]int{}
		for h, deleting := range r.residentsOf(c.shapeInfo) {
			r.inZone[c][h.zone] += oneIf(!deleting)
			if b := onHost[h.index]; b != nil && !deleting {
				b.addSibling(c)
			}
		}
	}
}

// countLeaving makes spread rules see what the scheduler does: a leaving node
// makes a domain to the last, and each of its pods counts until it is evicted.
func (r *rehearsal) countLeaving() {
	r.resetTallies()
	for _, n := range r.request.Leaving {
		for _, p := range n.Pods {
			if r.cohortOf[p.Shape] != nil && p.Deleted.IsZero() {
				r.origin[p] = r.hostOf[n]
				r.stay(p, 1)
			}
		}
	}
	for _, c := range r.cohorts {
		for _, ru := range c.rules {
			if ru.kind == even {
				r.addLeavingDomains(ru)
			}
		}
	}
}

func (r *rehearsal) addLeavingDomains(ru *rule) {
	for _, n := range r.request.Leaving {
		h := r.hostOf[n]
		if domain, ok := h.domain(ru.tally.key); ok && !slices.Contains(ru.domains, domain) && ru.tally.eligible.includes(h) {
			ru.domains = append(slices.Clip(ru.domains), domain)
		}
	}
}

// stay adds a pod to the spread counts of the node that it is leaving, or with -1 takes it off.
func (r *rehearsal) stay(p *model.Pod, n int) {
	h := r.origin[p]
	if h == nil {
		return
	}
	for _, t := range r.cohortOf[p.Shape].countedBy {
		if domain, ok := h.domain(t.key); ok && t.eligible != nil && t.eligible.includes(h) {
			if t.counts == nil {
				t.counts = map[string]int{}
			}
			t.counts[domain] += n
		}
	}
}

// move evicts a pod and binds its successor, if that finds a node.
func (r *rehearsal) move(p *model.Pod) bool {
	c := r.cohortOf[p.Shape]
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
	for seen := 0; seen < len(r.berths) && len(feasible) < scored && c.Obstacle == nil; seen++ {
		b := r.berths[r.next]
		r.next = (r.next + 1) % len(r.berths)
		if b.free.Holds(c.size) && b.within(c.must) && c.admittedAt(b, false) {
			feasible = append(feasible, b)
		}
	}
	return feasible
}

// choose returns the berth that scores highest. Each plugin gives 0 to 1, times its default weight.
func (r *rehearsal) choose(c *cohort, feasible []*berth) *berth {
	spread := r.defaultSpread(c, feasible)
	best, highest := feasible[0], math.Inf(-1)
	for i, b := range feasible {
		cpu := float64(b.free[dimCPU]-c.size[dimCPU]) / b.cpu
		memory := float64(b.free[dimMemory]-c.size[dimMemory]) / b.memory
		leastAllocated, balanced := (cpu+memory)/2, 1-math.Abs(cpu-memory)/2
		score := leastAllocated + balanced + 2*spread[i]
		if c.hasPreferences() {
			score += 2 * float64(oneIf(b.within(c.like))+oneIf(c.admittedAt(b, true)))
		}
		if score > highest {
			best, highest = b, score
		}
	}
	return best
}

// defaultSpread scores the soft constraints that the scheduler gives to
// replicas with none of their own: a skew of 3 over nodes, and of 5 over zones.
func (r *rehearsal) defaultSpread(c *cohort, feasible []*berth) []float64 {
	const skews = (3 - 1) + (5 - 1)
	scores := make([]float64, len(feasible))
	if len(c.Spread) > 0 || c.Owner != model.OwnerDeployment && c.Owner != model.OwnerStatefulSet {
		return scores
	}
	var zones []string
	for _, b := range feasible {
		if !slices.Contains(zones, b.zone) {
			zones = append(zones, b.zone)
		}
	}
	perNode, perZone, inZone := math.Log(float64(len(feasible)+2)), math.Log(float64(len(zones)+2)), r.inZone[c]
	for i, b := range feasible {
		scores[i] = perNode*float64(b.siblings[c]) + perZone*float64(inZone[b.zone]) + skews
	}
	least, most := slices.Min(scores), slices.Max(scores)
	for i, crowding := range scores {
		scores[i] = (most + least - crowding) / most
	}
	return scores
}
