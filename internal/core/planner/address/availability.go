package address

import (
	"cmp"
	"slices"
	"time"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/nodeindex"
)

// An Availability is what a snapshot's subnets have left: EC2's free counts, less the
// committed addresses. Those are the addresses that each node is forecast to take beyond
// what it already holds. A node that was launched after EC2's allocations were read is
// charged in full.
//
// It is not safe for concurrent use.
type Availability struct {
	snapshot *model.Snapshot
	// cnis ends with a CNI whose rules every node meets.
	cnis []*model.CNI
	// branches reports that some pod has a branch interface of its own.
	branches bool

	// subnets is sorted by subnet ID.
	subnets []subnetState
	index   map[string]int
	// neighbours holds, for each subnet, those in its VPC and zone.
	neighbours [][]int
	// seenElsewhere holds, by zone, a subnet in which nodes of other subnets have their
	// pods. The value is an index into subnets plus 1.
	seenElsewhere map[string]int

	// nodes is sorted by node ID.
	nodes []*NodeState
	// records is in the order of nodeIndex.
	nodeIndex *nodeindex.Index
	records   []nodeRecord
	demands   map[demandKey]*Demand
	requeueAt time.Time
}

// NewAvailability computes a snapshot's Availability. It calls missingDaemons for the
// daemons that a starting node has yet to run.
func NewAvailability(s *model.Snapshot, missingDaemons func(*model.Node) []*model.PodSpec) *Availability {
	av := &Availability{
		snapshot: s, index: map[string]int{}, seenElsewhere: map[string]int{}, nodeIndex: nodeindex.Of(s), demands: map[demandKey]*Demand{},
	}
	last := model.CacheOf[earlierAvailability](s)
	earlier := last.Load()
	av.initSubnets()
	av.listRecords(earlier)
	av.cnis, av.branches = append(slices.Clone(s.Network.CNIs), av.learnCNI()), av.hasBranchPods()
	reusable := av.hasInputsOf(earlier)
	if reusable {
		av.cnis = earlier.cnis // The states point to these.
	}
	av.nodes = make([]*NodeState, 0, len(av.records))
	for i, n := range av.nodeIndex.Nodes {
		r := &av.records[i]
		if !reusable || r.state == nil || !av.stillHolds(r.state) {
			r.state = av.newNodeState(n, r, missingDaemons)
		}
		if r.state != nil {
			av.nodes = append(av.nodes, r.state)
			av.chargeNode(r.state)
		}
	}
	av.markPools()
	if len(s.Pools) > 0 { // A view that only checks nominations would leave the next decision nothing to reuse.
		last.Store(av.kept())
	}
	return av
}

func (av *Availability) initSubnets() {
	s, inZone := av.snapshot, map[vpcZone][]int{}
	for at, subnet := range slices.SortedFunc(slices.Values(s.Subnets), func(a, b *model.Subnet) int { return cmp.Compare(a.ID, b.ID) }) {
		av.subnets = append(av.subnets, subnetState{Subnet: subnet})
		av.index[subnet.ID] = at
		inZone[av.vpcZoneOf(at)] = append(inZone[av.vpcZoneOf(at)], at)
	}
	for at := range av.subnets {
		av.neighbours = append(av.neighbours, inZone[av.vpcZoneOf(at)])
	}
	for _, allocations := range s.Network.Allocations {
		for i, h := range allocations {
			at, known := av.index[h.Subnet]
			if !known {
				continue
			}
			sub := &av.subnets[at]
			sub.held, sub.interfaces, sub.inUse = sub.held.plus(amountOf(h)), sub.interfaces+h.Interfaces, true
			if i > 0 && h.ForPods() > 0 {
				av.seenElsewhere[sub.Zone] = max(av.seenElsewhere[sub.Zone], at+1)
			}
		}
	}
	for _, suspect := range s.Memory.SuspectSubnets {
		if at, known := av.index[suspect.Subnet]; known && suspect.Until.After(s.Now) {
			av.subnets[at].suspect = true
		}
	}
	for at := range av.subnets {
		av.subnets[at].initFree()
	}
}

func amountOf(h model.AddressAllocation) Amount {
	return Amount{h.Interfaces + h.Secondary, h.Prefixes}
}

// chargeNode charges a node to its subnets.
func (av *Availability) chargeNode(st *NodeState) {
	for part, at := range st.subnets.indexes() {
		if at != unknownSubnet {
			sub := &av.subnets[at]
			sub.left, sub.maxGrowth = sub.left.minus(st.committed[part]), sub.maxGrowth.plus(st.maxGrowth[part])
		}
	}
	av.markInUse(st.subnets)
	home := &av.subnets[st.mainSubnet]
	home.idle += max(0, st.served()-st.pods)
	home.reclaimable += st.reclaimable
	if st.contradictsEstimate(av) {
		av.subnets[st.subnets.podSubnet()].failing++
	}
}

// markPools marks the subnets that the pools' next nodes would use.
func (av *Availability) markPools() {
	for _, p := range av.snapshot.Pools {
		for _, ns := range av.subnetsOfPool(p) {
			av.markInUse(ns)
		}
	}
}

// overflows reports that a subnet is nearly full, and that its nodes can put their pods in
// another.
func (av *Availability) overflows(at int) bool {
	sub := &av.subnets[at]
	return sub.overflows && sub.scarce(sub.spare(UseReserve))
}

// cheaperWithReserve reports whether some node needs fewer addresses under [UseReserve]
// than under [KeepReserve].
func (av *Availability) cheaperWithReserve() bool {
	for at := range av.subnets {
		if av.overflows(at) {
			return true
		}
	}
	return slices.ContainsFunc(av.snapshot.Pools, func(p *model.Pool) bool { return p.Class != nil && p.Class.FixedPodLimit })
}

func (av *Availability) markInUse(ns NodeSubnets) {
	av.subnets[ns.primary].overflows = av.subnets[ns.primary].overflows || ns.overflows()
	for part, c := range ns.nodeCost(Usage{Primary: Amount{Singles: 1}, Secondary: Amount{Singles: 1}}) {
		if at := ns.indexes()[part]; at != unknownSubnet {
			av.subnets[at].inUse, av.subnets[at].chargedForPart[part] = true, true
			av.subnets[at].prefixed = av.subnets[at].prefixed || c.blocks > 0
		}
	}
}

// CNIs returns the plugins that nodes may run. A node runs the first whose
// rules it meets, and the last has none.
func (av *Availability) CNIs() []*model.CNI { return av.cnis }

func (av *Availability) cniOf(label Labels) *model.CNI {
	return av.cnis[slices.IndexFunc(av.cnis, func(cni *model.CNI) bool { return model.RulesHold(cni.NodeRules, label) })]
}

// RequeueAt returns when time alone changes the Availability, or zero.
func (av *Availability) RequeueAt() time.Time { return av.requeueAt }

func (av *Availability) requeueBy(t time.Time) {
	av.requeueAt = model.EarliestAfter(av.snapshot.Now, av.requeueAt, t)
}

func (av *Availability) hasBranchPods() bool {
	if !slices.ContainsFunc(av.snapshot.Network.CNIs, func(cni *model.CNI) bool { return cni.Trunk }) {
		return false
	}
	return slices.ContainsFunc(av.snapshot.Pending, func(p *model.Pod) bool { return p.Spec.Requests[awsv1.ResourcePodENI] > 0 }) ||
		slices.ContainsFunc(av.nodeIndex.Nodes, func(n *nodeindex.Summary) bool { return n.Requested(awsv1.ResourcePodENI) > 0 })
}

// learnCNI describes the plugin of the nodes that run no known one. If they
// hold addresses for pods, it keeps as many idle as the median node does.
// Otherwise only a node's own address is certain.
func (av *Availability) learnCNI() *model.CNI {
	learned := &model.CNI{}
	var idle []int
	for i, n := range av.nodeIndex.Nodes {
		if av.records[i].cni < len(av.snapshot.Network.CNIs) {
			continue
		}
		forPods, prefixes := 0, 0
		for _, h := range av.records[i].allocations {
			forPods, prefixes = forPods+h.ForPods(), prefixes+h.Prefixes
		}
		if forPods == 0 {
			continue
		}
		for _, p := range n.Pods {
			forPods -= oneIf(!p.Spec.HostNetwork)
		}
		idle, learned.Prefixes = append(idle, forPods), learned.Prefixes || prefixes > 0
	}
	if len(idle) > 0 {
		slices.Sort(idle)
		learned.WarmIPs = max(1, idle[len(idle)/2])
	}
	return learned
}

func labelsOf(n *model.Node) Labels {
	return func(key string) (string, bool) {
		value, ok := n.Labels[key]
		return value, ok
	}
}
