package scheduling

import (
	"slices"
	"sort"

	"github.com/bits-and-blooms/bitset"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// The replacement of an evicted pod cannot be nominated in time, so it goes where
// kube-scheduler's scoring sends it: to the emptiest node, or under MostAllocated the fullest,
// with the fewest replicas of its workload. That leaves gaps which the packer would have filled.

// minFeasibleNodes is how many feasible nodes kube-scheduler scores, at the least.
const minFeasibleNodes = 100

// A Simulation is a move as kube-scheduler would carry it out. Its placement adds further
// nodes for the pods that are then left without room.
type Simulation struct {
	Placement
	// Bound holds the pods that need none of those further nodes, in eviction order.
	Bound []*model.Pod
	// Last reports that Bound holds all the remaining pods, and that their replacements
	// can be bound only once the leaving nodes are gone. Evict those pods together.
	Last bool
}

// SimulateScheduling evicts the request's pods from its leaving nodes one by one, and
// binds each replacement as kube-scheduler would. It keeps to the order given, but defers
// a pod that has to wait for others.
func (sch *Scheduler) SimulateScheduling(request Request) Simulation {
	return sch.simulateWith(request, nil)
}

// SimulateScheduling is [Scheduler.SimulateScheduling] for another request, with the
// placement's new nodes running. New nodes that get no pod are not bought.
func (p Placement) SimulateScheduling(request Request) Simulation {
	return p.run.simulateWith(request, p.run.newNodes)
}

// SimulatePart is [Placement.SimulateScheduling] for a request with only some of the placement's
// pods. It buys as few of the placement's new nodes as those pods need.
func (p Placement) SimulatePart(request Request) Simulation {
	wanted := map[*model.PodSpec]int{}
	for _, pod := range request.Pods {
		wanted[pod.Spec]++
	}
	// Each next node is the one that was planned for the most of what is still wanted.
	nodes := slices.Clone(p.run.newNodes)
	for i := range nodes {
		best, most := i, int64(0)
		for j, n := range nodes[i:] {
			if held := n.holdsOf(wanted); held > most {
				best, most = i+j, held
			}
		}
		if most == 0 {
			break
		}
		nodes[i], nodes[best] = nodes[best], nodes[i]
		for _, asg := range nodes[i].assignments {
			wanted[asg.pod.Spec]--
		}
	}
	fewest := sort.Search(len(nodes), func(count int) bool {
		return len(p.run.simulateWith(request, nodes[:count]).Bound) == len(request.Pods)
	})
	return p.run.simulateWith(request, nodes[:fewest])
}

// holdsOf sums the sizes of the node's pods, up to the number wanted of each spec.
func (n *newNode) holdsOf(wanted map[*model.PodSpec]int) (size int64) {
	taken := map[*model.PodSpec]int{}
	for _, asg := range n.assignments {
		if taken[asg.pod.Spec]++; taken[asg.pod.Spec] <= wanted[asg.pod.Spec] {
			size += 1 + asg.class.scalarSize()
		}
	}
	return size
}

func (sch *Scheduler) simulateWith(request Request, nodes []*newNode) Simulation {
	r := sch.newRun(request, nil)
	last := r.simulateBinding(nodes)
	bound, running := Placement{r}.Order(), len(r.newNodes)
	if len(bound)+len(last) < len(request.Pods) {
		r.assign()
		r.buy()
		r.keepOnDemandShares()
	}
	enough := len(r.newNodes) == running
	if enough {
		bound = Placement{r}.Order()
	}
	r.assignments = append(r.assignments, last...)
	result := Simulation{Placement: Placement{r}, Bound: bound}
	if enough && len(last) > 0 && !slices.ContainsFunc(bound, func(p *model.Pod) bool { return p.Deleted.IsZero() }) {
		result.Bound, result.Last = result.Order(), true
	}
	r.newNodes = slices.DeleteFunc(r.newNodes, func(n *newNode) bool { return len(n.assignments) == 0 })
	return result
}

// A scoredNode is an existing or a new node, with what kube-scheduler's scoring reads.
type scoredNode struct {
	location
	existing    *nodeInfo
	newNode     *newNode
	allocatable model.Resources
	// cpu and memory are from allocatable.
	cpu, memory float64
	free        packing.Vector
	devices     nodeDevices
	// zone indexes bindingSimulation.zones.
	zone        int
	softTainted bool
	// index is its place in bindingSimulation.scoredNodes.
	index int32
	// replicas counts its pods of one class: see [bindingSimulation.showReplicas].
	replicas int
}

func (sim *bindingSimulation) addScoredNode(node *scoredNode, cpu, memory int64) {
	zone, _ := node.domain(corev1.LabelTopologyZone)
	node.zone, node.cpu, node.memory = sim.zoneIndex(zone), float64(max(1, cpu)), float64(max(1, memory))
	node.index, sim.scoredNodes = int32(len(sim.scoredNodes)), append(sim.scoredNodes, node)
}

func (sim *bindingSimulation) zoneIndex(zone string) int {
	at := slices.Index(sim.zones, zone)
	if at < 0 {
		at, sim.zones = len(sim.zones), append(sim.zones, zone)
	}
	return at
}

// A replicaCount counts the pods of a class that is being moved.
type replicaCount struct {
	// onNodes has an index into bindingSimulation.scoredNodes for each pod on one of those.
	onNodes []int32
	// inZone is indexed like bindingSimulation.zones, and may be shorter.
	inZone []int
}

func (c *replicaCount) addInZone(zone, n int) {
	for len(c.inZone) <= zone {
		c.inZone = append(c.inZone, 0)
	}
	c.inZone[zone] += n
}

func (node *scoredNode) within(f *feasibleSet) bool {
	if node.existing != nil {
		return f.includes(node.existing)
	}
	return node.newNode.within(f.offers())
}

// showReplicas makes each node's replicas count the pods of a class. Those are mostly evicted in a row.
func (sim *bindingSimulation) showReplicas(count *replicaCount) {
	if sim.shown == count {
		return
	}
	for _, at := range sim.shown.onNodes {
		sim.scoredNodes[at].replicas = 0
	}
	for _, at := range count.onNodes {
		sim.scoredNodes[at].replicas++
	}
	sim.shown = count
}

// A bindingSimulation is the state of a simulation of kube-scheduler.
type bindingSimulation struct {
	*run
	scoredNodes []*scoredNode
	classOf     map[*model.PodSpec]*equivalenceClass
	origin      map[*model.Pod]*nodeInfo
	zones       []string
	replicas    map[*equivalenceClass]*replicaCount
	shown       *replicaCount
	// leftOn counts, by leaving node, the pods with a spread over nodes that have yet to
	// move.
	leftOn map[*equivalenceClass]map[*nodeInfo]int
	// nextStartIndex is where the scheduler's search resumes.
	nextStartIndex int
	// open and openByKey cache openTo.
	open      map[*equivalenceClass]*bitset.BitSet
	openByKey map[openKey]*bitset.BitSet
	// These are scratch space.
	feasible                  []*scoredNode
	spreadScores, apartScores []float64
}

// simulateBinding assigns the pods that kube-scheduler would bind, and leaves the rest
// unassigned. It returns the assignments that are possible only after the leaving nodes
// are removed.
func (r *run) simulateBinding(bought []*newNode) (last []*assignment) {
	sim := &bindingSimulation{run: r, classOf: map[*model.PodSpec]*equivalenceClass{}, origin: map[*model.Pod]*nodeInfo{}, replicas: map[*equivalenceClass]*replicaCount{}}
	sim.leftOn, sim.shown = map[*equivalenceClass]map[*nodeInfo]int{}, &replicaCount{}
	sim.open, sim.openByKey = map[*equivalenceClass]*bitset.BitSet{}, map[openKey]*bitset.BitSet{}
	sim.listScoredNodes(bought)
	sim.countLeaving()
	waiting := slices.Clone(r.request.Pods)
	for before := 0; len(waiting) != before; {
		before = len(waiting)
		waiting = slices.DeleteFunc(waiting, func(p *model.Pod) bool { return !sim.othersGoFirst(p) && sim.reschedule(p) })
	}
	for _, p := range waiting {
		sim.countOnOrigin(p, -1)
		delete(sim.origin, p)
	}
	before := len(r.assignments)
	for _, p := range sim.rescheduleAfterRemoval(waiting) {
		c := sim.classOf[p.Spec]
		c.unassigned = append(c.unassigned, p)
	}
	r.assignments, last = r.assignments[:before], slices.Clone(r.assignments[before:])
	for _, node := range sim.scoredNodes {
		if node.existing != nil {
			r.free[node.existing.index] = node.free
		}
		if n := node.newNode; n != nil {
			n.allowed = n.table.serving(n.allowed, n.mix)
		} else if node.devices.state != nil {
			r.assumeDevices(node.existing, node.devices)
		}
	}
	return last
}

func (sim *bindingSimulation) listScoredNodes(bought []*newNode) {
	byIndex := make([]*scoredNode, len(sim.existing))
	for _, ni := range sim.nodesWithRoom() {
		// The smallest classes come last.
		for _, c := range slices.Backward(sim.classes) {
			if ni.free.Holds(c.requests) {
				byIndex[ni.index] = &scoredNode{location: ni, existing: ni, allocatable: ni.Allocatable, free: slices.Clone(ni.free), devices: ni.devices, softTainted: ni.SoftTainted}
				sim.addScoredNode(byIndex[ni.index], ni.CommonAllocatable[dimCPU], ni.CommonAllocatable[dimMemory])
				break
			}
		}
	}
	for _, planned := range bought {
		table, room := sim.offerTable(), sim.quota().sharedRoom(planned)
		if room == nil {
			continue
		}
		n := sim.newNode(planned.offer, make(packing.Vector, len(sim.dims)))
		n.allowed, n.covered, n.alternatives = planned.allowed, planned.covered, planned.alternatives
		node := &scoredNode{location: n, newNode: n, allocatable: table.offers[n.offer].instanceType.Allocatable, free: room}
		if sim.claims != nil {
			node.devices = nodeDevices{state: table.devices[n.offer], servesRequests: servesGPURequests(table.devices[n.offer], node.allocatable)}
		}
		sim.quota().buyNode(n, planned.used)
		sim.newNodes = append(sim.newNodes, n)
		sim.addScoredNode(node, node.allocatable[corev1.ResourceCPU], node.allocatable[corev1.ResourceMemory])
	}
	for _, c := range sim.classes {
		count := &replicaCount{}
		c.unassigned, sim.classOf[c.PodSpec], sim.replicas[c] = nil, c, count
		for ni, deleting := range sim.boundPodsOf(c.specInfo) {
			count.addInZone(sim.zoneIndex(ni.Zone()), oneIf(!deleting))
			if node := byIndex[ni.index]; node != nil && !deleting {
				count.onNodes = append(count.onNodes, node.index)
			}
		}
	}
}

// reschedule evicts a pod and binds its replacement, if some node can take it.
func (sim *bindingSimulation) reschedule(p *model.Pod) bool {
	c := sim.classOf[p.Spec]
	sim.countOnOrigin(p, -1)
	sim.feasible = sim.filter(c, sim.feasible[:0])
	if len(sim.feasible) == 0 {
		sim.countOnOrigin(p, 1)
		return false
	}
	count := sim.replicas[c]
	sim.showReplicas(count)
	if ni := sim.origin[p]; ni != nil {
		count.addInZone(sim.zoneIndex(ni.Zone()), -1)
	}
	node := sim.choose(c, sim.feasible)
	node.free.Add(c.requests, -1)
	if n := node.newNode; n != nil && c.allClaims == nil {
		n.used.Add(c.size, 1)
	} else if n != nil {
		load := sim.plusPod(podLoad{n.used, n.mix, node.devices.held}, c.specInfo)
		n.used, n.mix = load.size, load.mix
	}
	node.devices, _ = sim.claims.with(node.devices, c.specInfo)
	node.replicas, count.onNodes = node.replicas+1, append(count.onNodes, node.index)
	count.addInZone(node.zone, 1)
	c.record(node, node.within)
	asg := &assignment{pod: p, class: c, existing: node.existing, newNode: node.newNode}
	sim.assignments = append(sim.assignments, asg)
	if n := node.newNode; n != nil {
		n.assignments, n.allowed = append(n.assignments, asg), sim.offerTable().and(n.allowed, c.required.offers())
	}
	return true
}

// filter goes round the nodes from where the last search ended, until it has appended enough.
func (sim *bindingSimulation) filter(c *equivalenceClass, feasible []*scoredNode) []*scoredNode {
	if c.Blocker != nil {
		return nil
	}
	open, start := sim.openTo(c), uint(sim.nextStartIndex)
	for _, span := range [][2]uint{{start, uint(len(sim.scoredNodes))}, {0, start}} {
		for i, more := open.NextSet(span[0]); more && i < span[1]; i, more = open.NextSet(i + 1) {
			switch node := sim.scoredNodes[i]; {
			case !node.free.Holds(c.requests) || !node.within(c.required):
				open.Clear(i)
			case (!c.takesDevices() || sim.claims.fits(node.devices, c.specInfo)) && c.admittedAt(node, false):
				if feasible = append(feasible, node); len(feasible) == minFeasibleNodes {
					sim.nextStartIndex = (int(i) + 1) % len(sim.scoredNodes)
					return feasible
				}
			}
		}
	}
	return feasible
}

// An openKey stands for the classes that the same nodes have room for and allow.
type openKey struct {
	required *feasibleSet
	size     string
}

// openTo returns the nodes that have not yet been found too full or forbidden for a class. Room only
// shrinks, so a node that has been is never looked at again.
func (sim *bindingSimulation) openTo(c *equivalenceClass) *bitset.BitSet {
	if sim.open[c] == nil {
		key := openKey{c.required, string(c.requests.AppendTo(nil))}
		if sim.openByKey[key] == nil {
			sim.openByKey[key] = bitset.New(uint(len(sim.scoredNodes))).SetAll()
		}
		sim.open[c] = sim.openByKey[key]
	}
	return sim.open[c]
}
