package scheduling

import (
	"github.com/bits-and-blooms/bitset"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/address"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/bill"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/zonebalance"
)

// A run is one attempt at a request. It holds all the state that the attempt changes.
type run struct {
	*Scheduler
	request Request
	classes []*equivalenceClass

	// These are indexed like Scheduler.existing.
	leaving, skipped []bool
	// free is nil where it is the node's own.
	free []packing.Vector
	// lazyWithRoom holds the existing nodes that may have room for some pod of the request.
	lazyWithRoom []*nodeInfo
	// assumedDevices holds the devices of the existing nodes that have been given claims.
	assumedDevices map[*nodeInfo]nodeDevices

	counters         []*domainCounter
	counterOf        map[counterKey]*domainCounter
	seenAntiAffinity map[antiAffinityTerm]bool
	// existingDomains caches the domains of the existing nodes, by feasible set and
	// topology key.
	existingDomains map[counterKey][]string

	// assignments is in an order in which the scheduler could bind the pods.
	assignments []*assignment
	// spareAssignments is the memory for those still to be made.
	spareAssignments []assignment
	podSets          []*podSet
	// bundles holds the pod sets that other pods may join.
	bundles []*podSet
	// spreadBundles holds the bundles that [Request.spreadNodes] asks for.
	spreadBundles map[*bitset.BitSet][]*podSet
	// relaxed counts the preferences that were dropped, once for each pod affected.
	relaxed int
	// load sums the scalar sizes of the pods assigned to each domain.
	load       map[*topologyDomain]int64
	addresses  *address.Allocator
	lazyDemand packing.Vector
	// explainOnly marks a run that only explains a pod which another run has placed.
	explainOnly bool

	lazyStaying *bill.Fleet
	// lazyUnusedZonal holds the offers of the zonal reservations that the staying nodes leave over.
	lazyUnusedZonal *bitset.BitSet
	lazyQuota       *launchQuota
	lazyLaunchable  *bitset.BitSet
	newNodes        []*newNode
	launches        []model.Launch

	lazyZones map[*pool]zonebalance.Zones
	// missingOnDemand sums the vCPUs that pools' on-demand shares needed of the new nodes, and did not get.
	missingOnDemand float64
	// rebalanced reports that a node changed its zone for balance.
	rebalanced bool
	notices    []model.Notice
}

// An assignment says where one pod goes: to an existing node, or to a topology domain and,
// after packing, to a new node there.
type assignment struct {
	pod      *model.Pod
	class    *equivalenceClass
	existing *nodeInfo
	// preassigned marks a node that an earlier plan or kube-scheduler's nomination chose.
	preassigned bool
	domain      *topologyDomain
	newNode     *newNode
	// rejected marks an assignment that [run.validate] found kube-scheduler would refuse.
	rejected bool
}

func (asg *assignment) placed() bool {
	return !asg.rejected && (asg.existing != nil || asg.newNode != nil)
}

func (sch *Scheduler) newRun(request Request, hints retryHints) *run {
	r := &run{
		Scheduler:        sch,
		request:          request,
		addresses:        sch.Addresses().NewAllocator(request.reservePolicy),
		classes:          sch.groupPods(request.Pods),
		assignments:      make([]*assignment, 0, len(request.Pods)),
		leaving:          make([]bool, len(sch.existing)),
		skipped:          make([]bool, len(sch.existing)),
		free:             make([]packing.Vector, len(sch.existing)),
		counterOf:        map[counterKey]*domainCounter{},
		seenAntiAffinity: map[antiAffinityTerm]bool{},
		existingDomains:  map[counterKey][]string{},
		load:             map[*topologyDomain]int64{},
	}
	for _, n := range request.Leaving {
		r.leaving[sch.nodeInfoOf(n).index] = true
	}
	for i, ni := range sch.existing {
		r.leaving[i] = r.leaving[i] || ni.deleted
		r.skipped[i] = r.leaving[i] || request.SkipNode != nil && request.SkipNode(ni.Node)
	}
	for _, c := range r.classes {
		c.hint = hints.of(c.PodSpec)
		r.relaxed += oneIf(c.hint.withoutPreferences) * len(c.unassigned)
		c.sharedClaimZone = request.sharedClaimZones[c.PodSpec]
	}
	r.compile()
	return r
}

func (r *run) counterFor(key counterKey) *domainCounter {
	dc := r.counterOf[key]
	if dc == nil {
		dc = &domainCounter{counterKey: key, tag: packing.Tag(len(r.counters))}
		r.counterOf[key] = dc
		r.counters = append(r.counters, dc)
	}
	return dc
}

func (r *run) execute() {
	r.preassign()
	r.assign()
	r.buy()
	r.withinSpotLimits(r.spreadOverZones)
	r.keepOnDemandShares()
	r.spreadOverPartitions()
	r.validate()
}

// addAssignment records an assignment for the class's first unassigned pod.
func (r *run) addAssignment(c *equivalenceClass, asg assignment) *assignment {
	asg.pod, asg.class, c.unassigned = c.unassigned[0], c, c.unassigned[1:]
	if len(r.spareAssignments) == 0 {
		r.spareAssignments = make([]assignment, len(r.request.Pods))
	}
	added := &r.spareAssignments[0]
	*added, r.assignments, r.spareAssignments = asg, append(r.assignments, added), r.spareAssignments[1:]
	return added
}

func (r *run) placedCount() int {
	n := 0
	for _, asg := range r.assignments {
		n += oneIf(asg.placed())
	}
	return n
}
