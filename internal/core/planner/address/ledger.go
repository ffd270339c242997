package address

import (
	"cmp"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A Availability is what a snapshot's subnets have left: EC2's counts, less what
// each node's forecast exceeds its holdings by. A node that was launched after
// the holdings were read is charged in full.
//
// It is not safe for concurrent use.
type Availability struct {
	snapshot *model.Snapshot
	// cnis ends with one that every node meets the rules of.
	cnis []*model.CNI
	// branches reports that some pod has an interface of its own.
	branches bool

	// accounts is sorted by subnet ID.
	accounts   []account
	index      map[string]int
	neighbours map[place][]int
	// seenElsewhere holds, by zone and counted from 1, an account in which nodes
	// of other subnets have their pods.
	seenElsewhere map[string]int

	// standings is sorted by node ID.
	standings  []*NodeState
	standingOf map[*model.Node]*NodeState
	tariffs    map[tariffKey]*Demand
	wake       time.Time
}

// NewAvailability derives the ledger of a snapshot. It calls awaited for the daemons
// that a starting node has yet to run.
func NewAvailability(s *model.Snapshot, awaited func(*model.Node) []*model.PodSpec) *Availability {
	l := &Availability{
		snapshot: s, index: map[string]int{}, neighbours: map[place][]int{}, seenElsewhere: map[string]int{},
		standingOf: map[*model.Node]*NodeState{}, tariffs: map[tariffKey]*Demand{},
	}
	l.openAccounts()
	nodes := slices.SortedFunc(slices.Values(s.Nodes), func(a, b *model.Node) int { return cmp.Compare(a.ID(), b.ID()) })
	l.cnis = append(slices.Clone(s.Network.CNIs), learnCNI(s, nodes))
	l.branches = hasBranchPods(s)
	for _, n := range nodes {
		if st := l.stand(n, awaited); st != nil {
			l.standings = append(l.standings, st)
			l.standingOf[n] = st
			l.enter(st)
		}
	}
	l.markPools()
	return l
}

func (l *Availability) openAccounts() {
	s := l.snapshot
	for at, subnet := range slices.SortedFunc(slices.Values(s.Subnets), func(a, b *model.Subnet) int { return cmp.Compare(a.ID, b.ID) }) {
		l.accounts = append(l.accounts, account{Subnet: subnet})
		l.index[subnet.ID] = at
		l.neighbours[l.placeOf(at)] = append(l.neighbours[l.placeOf(at)], at)
	}
	for _, holdings := range s.Network.Allocations {
		for i, h := range holdings {
			at, known := l.index[h.Subnet]
			if !known {
				continue
			}
			a := &l.accounts[at]
			a.held, a.interfaces, a.inUse = a.held.plus(amountOf(h)), a.interfaces+h.Interfaces, true
			if i > 0 && h.ForPods() > 0 {
				l.seenElsewhere[a.Zone] = max(l.seenElsewhere[a.Zone], at+1)
			}
		}
	}
	for _, suspect := range s.Memory.SuspectSubnets {
		if at, known := l.index[suspect.Subnet]; known && suspect.Until.After(s.Now) {
			l.accounts[at].suspect = true
		}
	}
	for at := range l.accounts {
		l.accounts[at].open()
	}
}

func amountOf(h model.AddressAllocation) Amount {
	return Amount{h.Interfaces + h.Secondary, h.Prefixes}
}

// enter charges a node to its subnets.
func (l *Availability) enter(st *NodeState) {
	for part, at := range st.route.accounts() {
		if at != nowhere {
			a := &l.accounts[at]
			a.left, a.exposure = a.left.minus(st.promised[part]), a.exposure.plus(st.exposure[part])
		}
	}
	l.mark(st.route)
	home := &l.accounts[st.home]
	home.idle += max(0, st.served()-st.pods)
	home.reclaimable += st.reclaimable()
	if st.belies(l) {
		l.accounts[st.route.podsAccount()].failing++
	}
}

// markPools marks the subnets that pools' next nodes would draw on.
func (l *Availability) markPools() {
	for _, p := range l.snapshot.Pools {
		for _, r := range l.routesOf(p) {
			l.mark(r)
		}
	}
}

// overflows reports that a subnet is near its end, and that its nodes can put
// their pods in another.
func (l *Availability) overflows(at int) bool {
	a := &l.accounts[at]
	return a.overflows && a.scarce(a.spare(UseReserve))
}

// cheaperWhenLean reports whether [UseReserve] prices some node lower than [KeepReserve] does.
func (l *Availability) cheaperWhenLean() bool {
	for at := range l.accounts {
		if l.overflows(at) {
			return true
		}
	}
	return slices.ContainsFunc(l.snapshot.Pools, func(p *model.Pool) bool { return p.Class != nil && p.Class.FixedPodLimit })
}

func (l *Availability) mark(r NodeSubnets) {
	l.accounts[r.own].overflows = l.accounts[r.own].overflows || r.overflows()
	for part, c := range r.bill(Usage{Primary: Amount{Singles: 1}, Secondary: Amount{Singles: 1}}) {
		if at := r.accounts()[part]; at != nowhere {
			l.accounts[at].inUse, l.accounts[at].paysPart[part] = true, true
			l.accounts[at].prefixed = l.accounts[at].prefixed || c.blocks > 0
		}
	}
}

// CNIs returns the plugins that nodes may run. A node runs the first whose
// rules it meets, and the last has none.
func (l *Availability) CNIs() []*model.CNI { return l.cnis }

func (l *Availability) cniOf(label Labels) *model.CNI {
	return l.cnis[slices.IndexFunc(l.cnis, func(cni *model.CNI) bool { return model.RulesHold(cni.NodeRules, label) })]
}

// RequeueAt returns when the ledger changes by time alone, or zero.
func (l *Availability) RequeueAt() time.Time { return l.wake }

func (l *Availability) wakeAt(t time.Time) {
	if t.After(l.snapshot.Now) && (l.wake.IsZero() || t.Before(l.wake)) {
		l.wake = t
	}
}

// podENI is the resource that a pod with security groups of its own asks for.
const podENI = "vpc.amazonaws.com/pod-eni"

func hasBranchPods(s *model.Snapshot) bool {
	if !slices.ContainsFunc(s.Network.CNIs, func(cni *model.CNI) bool { return cni.Trunk }) {
		return false
	}
	isBranch := func(p *model.Pod) bool { return p.Spec.Requests[podENI] > 0 }
	return slices.ContainsFunc(s.Pending, isBranch) ||
		slices.ContainsFunc(s.Nodes, func(n *model.Node) bool { return slices.ContainsFunc(n.Pods, isBranch) })
}

// learnCNI describes the plugin of the nodes that run no known one. If they
// hold addresses for pods, it keeps as many idle as the median node does.
// Otherwise only a node's own address is certain.
func learnCNI(s *model.Snapshot, nodes []*model.Node) *model.CNI {
	learned := &model.CNI{}
	var idle []int
	for _, n := range nodes {
		forPods, prefixes := 0, 0
		for _, h := range s.Network.Allocations[n.InstanceID] {
			forPods, prefixes = forPods+h.ForPods(), prefixes+h.Prefixes
		}
		if forPods == 0 || slices.ContainsFunc(s.Network.CNIs, func(cni *model.CNI) bool { return model.RulesHold(cni.NodeRules, labelsOf(n)) }) {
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
