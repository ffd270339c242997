package address

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// trustLaunch is how long a new node keeps its planned pods whatever its subnet
// shows. A count that is briefly off must not buy the same node twice.
const trustLaunch = 3 * time.Minute

// A NodeState is one node's place in the ledger.
type NodeState struct {
	node    *model.Node
	route   NodeSubnets
	profile Profile
	// home is the account that has most of its pods' addresses.
	home int
	// overflowing reports that its own subnet cannot fill its first interface, so
	// that further interfaces have to serve all its pods.
	overflowing bool

	// pods and branches count the bound pods, with the daemons to come, that
	// need an address. Those that are waiting have none yet.
	pods, branches, hostPods int
	waiting                  []*model.Pod
	// ready counts those of pods that surely have one.
	ready   int
	maxPods int
	// covered is how many pods its promise pays for, and sure how many it can
	// serve even if its subnets are overdrawn.
	covered, sure int

	// listed reports that holds was read from EC2.
	listed  bool
	holds   Usage
	forPods int

	promised, exposure bill
}

// stand returns nil for a node whose subnet or type is not known. What such a
// node holds is in EC2's count, like any other tenant's.
func (l *Availability) stand(n *model.Node, awaited func(*model.Node) []*model.PodSpec) *NodeState {
	holdings := l.snapshot.Network.Allocations[n.InstanceID]
	subnet := n.Subnet
	if len(holdings) > 0 {
		subnet = holdings[0].Subnet
	}
	at := slices.IndexFunc(l.snapshot.Pools, func(p *model.Pool) bool { return p.Name == n.Pool && p.Class != nil })
	if _, known := l.index[subnet]; !known || at < 0 {
		return nil
	}
	pool := l.snapshot.Pools[at]
	kind := pool.Class.Type(n.InstanceType())
	if kind == nil {
		return nil
	}
	st := &NodeState{node: n, route: l.SubnetsFor(l.cniOf(labelsOf(n)), subnet, pool, labelsOf(n))}
	st.profile, st.maxPods = st.route.Profile(kind.Network), limitOf(n, n.Capacity)
	l.readHoldings(st, holdings)
	st.countPods(awaited)
	if !n.Deleted.IsZero() {
		return st
	}
	l.forecast(st, kind, pool.Class)
	if st.route.overflows() && !l.accounts[st.route.own].left.pays(st.promised[0]) {
		st.overflowing, st.route, st.promised = true, st.route.overflowing(), bill{}
		st.profile = st.route.Profile(kind.Network)
		l.forecast(st, kind, pool.Class)
	}
	return st
}

func limitOf(n *model.Node, capacity model.Resources) int {
	return min(int(capacity[corev1.ResourcePods]), cmp.Or(n.MaxPods, unbounded))
}

func (l *Availability) readHoldings(st *NodeState, holdings []model.AddressAllocation) {
	st.listed, st.home = len(holdings) > 0, st.route.podsAccount()
	most := 0
	for i, h := range holdings {
		if i == 0 {
			st.holds.Primary = amountOf(h)
		} else {
			st.holds.Secondary = st.holds.Secondary.plus(amountOf(h))
		}
		st.forPods += h.ForPods()
		if at, known := l.index[h.Subnet]; known && h.ForPods() > most {
			st.home, most = at, h.ForPods()
		}
	}
	if st.route.cni.Custom != nil && most > 0 {
		// What the node does outranks what its ENIConfig says today.
		st.route.further = st.home
	}
}

func (st *NodeState) countPods(awaited func(*model.Node) []*model.PodSpec) {
	count := func(shape *model.PodSpec) {
		switch {
		case shape.HostNetwork:
			st.hostPods++
		case st.isBranch(shape):
			st.branches++
		default:
			st.pods++
		}
	}
	for _, p := range st.node.Pods {
		count(p.Spec)
		switch {
		case p.AwaitsAddress:
			st.waiting = append(st.waiting, p)
		case st.isBranch(p.Spec):
			// EC2 counts a branch interface, but lists it with no instance.
			st.holds = st.holds.withBranch(st.route)
		case p.Ready && !p.Spec.HostNetwork && p.Deleted.IsZero():
			st.ready++
		}
	}
	if st.starting() {
		for _, shape := range awaited(st.node) {
			count(shape)
		}
	}
}

func (st *NodeState) isBranch(shape *model.PodSpec) bool {
	return st.profile.trunk && shape.Requests[podENI] > 0
}

func (d Usage) withBranch(r NodeSubnets) Usage {
	if r.cni.Custom != nil {
		d.Secondary.Singles++
	} else {
		d.Primary.Singles++
	}
	return d
}

// starting reports that the scheduler has yet to bind pods to the node.
func (st *NodeState) starting() bool {
	return st.node.Phase != model.Initialized || !st.node.OpeningTaintSince.IsZero()
}

// forecast sets what the node is promised and what more it could take.
func (l *Availability) forecast(st *NodeState, kind *model.InstanceType, class *model.Class) {
	n := st.node
	st.covered = st.pods + st.plannedToCome(l.snapshot.Now)
	if !st.listed && l.snapshot.Network.Allocations == nil && !st.starting() {
		// With nothing known of any instance, a running node has what it needs.
		st.holds, st.forPods = st.profile.Peak(st.load(st.pods)), st.pods
	}
	st.sure = st.served()
	if trusted := n.Created.Add(trustLaunch); st.covered > st.pods && trusted.After(l.snapshot.Now) {
		st.sure = max(st.sure, st.covered)
		l.wakeAt(trusted)
	}

	var full bill
	lowered := false
	for _, t := range possibleTypes(n, kind, class) {
		profile, maxPods := st.route.Profile(t.Network), st.maxPods
		if len(n.Fallbacks) > 0 {
			maxPods = limitOf(n, t.Capacity)
		}
		terms := l.Demand(st.route, t, st.hostPods)
		lowered = lowered || n.MaxPods > 0 && n.MaxPods < terms.MaxAddressablePods()
		most := terms.load(maxPods)
		most.Branches = max(most.Branches, st.branches)
		full = full.atLeast(st.owes(profile.Peak(most)))
		st.promised = st.promised.atLeast(st.owes(profile.Peak(Load{Pods: st.covered, Branches: st.branches, MaxPods: maxPods})))
	}
	if lowered {
		st.covered, st.promised = max(st.covered, st.maxPods-st.hostPods), st.promised.atLeast(full)
	}
	st.exposure = full.beyond(st.promised)
}

func possibleTypes(n *model.Node, first *model.InstanceType, class *model.Class) []*model.InstanceType {
	types := []*model.InstanceType{first}
	for _, name := range n.Fallbacks {
		if t := class.Type(name); t != nil {
			types = append(types, t)
		}
	}
	return types
}

// plannedToCome returns how many of the pods that the node was bought for are
// still on their way. A replacement's come only as the old nodes drain.
func (st *NodeState) plannedToCome(now time.Time) int {
	const drainTime = 10 * time.Minute
	n := st.node
	if !st.starting() && (n.Operation == "" || now.After(n.Created.Add(drainTime))) {
		return 0
	}
	toCome := 0
	for _, pods := range n.Planned {
		toCome += pods
	}
	for _, p := range n.Pods {
		toCome -= oneIf(n.Planned[p.Spec.Key] > 0)
	}
	return max(0, toCome)
}

func (st *NodeState) load(pods int) Load {
	return Load{Pods: pods, Branches: st.branches, MaxPods: st.maxPods}
}

// owes returns the bill for the part of a draw that the node does not hold.
func (st *NodeState) owes(d Usage) bill {
	if st.overflowing {
		// The few addresses that the first interface did get save no further interface.
		return st.route.bill(Usage{Primary: d.Primary.beyond(st.holds.Primary), Secondary: d.Secondary.beyond(st.holds.Secondary)})
	}
	all := d.Primary.plus(d.Secondary).beyond(st.holds.Primary.plus(st.holds.Secondary))
	further := all.beyond(d.Primary.beyond(st.holds.Primary))
	return st.route.bill(Usage{Primary: all.beyond(further), Secondary: further})
}

// growth returns what one more pod adds to the node's promise, after so many.
func (st *NodeState) growth(pods int) bill {
	if pods < st.covered {
		return bill{}
	}
	return st.owes(st.profile.Peak(st.load(pods + 1))).beyond(st.owes(st.profile.Peak(st.load(pods))))
}

// served returns how many pods the addresses that it holds can serve.
func (st *NodeState) served() int { return max(0, st.forPods-st.profile.kept()) }

// reclaimable returns what the node would give back under a warm IP target.
func (st *NodeState) reclaimable() int {
	if !st.listed || st.route.cni.Kind != model.CNIVPC || st.profile.byTargets() {
		return 0
	}
	thrifty, cni := st.profile, *st.route.cni
	cni.WarmIPs, thrifty.cni = model.SuggestedWarmIPTarget, &cni
	needs := thrifty.Settled(st.load(st.pods))
	return max(0, st.holds.Primary.plus(st.holds.Secondary).Addresses()-needs.Primary.plus(needs.Secondary).Addresses())
}
