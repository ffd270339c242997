package address

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const (
	// A pod that waits this long has the counts read again. It is stuck after
	// briefWait if they show that its node cannot grow, and otherwise after
	// longWait, which outlasts the VPC CNI's two-minute pause after a failure.
	recountAfter = 5 * time.Second
	briefWait    = 15 * time.Second
	longWait     = 150 * time.Second

	// closedShare is the part of a pool, rounded up, that may be closed at once.
	// An EC2 outage starves every node alike, and moving pods would not help.
	closedShare = 5
	// suspectFor is how long a subnet that failed a node is avoided.
	suspectFor = time.Hour
)

// PlanTaints decides which nodes to close and to reopen. It leaves the moves to the
// caller, who knows where there is room.
//
// Both decisions rest on what EC2 says a node holds. A node closes when it has
// more pods than addresses, or none to spare in a subnet that cannot give it
// more. It reopens only once it holds spare addresses again, so no timer can
// send pods back to it.
func (l *Availability) PlanTaints() model.AddressPlan {
	book := l.NewAllocator(UseReserve)
	var relief model.AddressPlan
	byPool := map[string][]*NodeState{}
	for _, st := range l.standings {
		if st.node.Deleted.IsZero() {
			byPool[st.node.Pool] = append(byPool[st.node.Pool], st)
			// After the long wait, the usual reads will do for a node that was not found stuck.
			if st.node.AddressTaint == model.NoAddressTaint && st.doubtful() && st.waited(l, recountAfter) && !st.waited(l, longWait) {
				relief.Recount = true
			}
		}
	}
	for _, pool := range slices.Sorted(maps.Keys(byPool)) {
		if cause, short := book.reviewPool(byPool[pool], &relief); short {
			relief.Notices = append(relief.Notices, model.Notice{Kind: "NodePool", Name: pool, Warning: true, Cause: cause})
		}
	}
	for _, n := range l.snapshot.Nodes {
		// Nothing can be told of a node whose pool or subnet is gone.
		if l.standingOf[n] == nil && n.AddressTaint != model.NoAddressTaint && len(l.accounts) > 0 {
			relief.Taints = append(relief.Taints, reopening(n))
		}
	}
	slices.SortFunc(relief.Taints, func(a, b model.AddressTaintChange) int {
		return cmp.Or(cmp.Compare(a.To, b.To), cmp.Compare(a.Node.ID(), b.Node.ID()))
	})
	relief.SuspectSubnets = l.suspects()
	return relief
}

// reviewPool reports whether more of a pool's nodes are stuck than it may close.
// Those beyond the limit are shunned, which bars no pod. If the counts prove
// their shortage, each has one turn at the place of a closed node whose pods
// have all been moved.
func (b *Allocator) reviewPool(pool []*NodeState, relief *model.AddressPlan) (model.Cause, bool) {
	limit := ceilDiv(len(pool), closedShare)
	places := limit
	var stuck, dry, done []*NodeState
	for _, st := range pool {
		switch {
		case st.node.AddressTaint != model.NoAddressTaint && b.recovered(st):
			relief.Taints = append(relief.Taints, reopening(st.node))
		case st.closed():
			places--
			if len(b.ledger.Stranded(st.node)) == 0 {
				done = append(done, st)
			}
		case b.stuck(st):
			stuck = append(stuck, st)
		case b.dry(st):
			dry = append(dry, st)
		}
	}
	change := func(st *NodeState, to model.AddressTaint) {
		if to > st.node.AddressTaint || to == model.SoftenedAddressTaint {
			relief.Taints = append(relief.Taints, b.closing(st, to))
		}
	}
	slices.SortStableFunc(stuck, func(a, b *NodeState) int { return cmp.Compare(b.short(), a.short()) })
	unhelped := 0
	for _, st := range stuck {
		for places <= 0 && len(done) > 0 && st.node.AddressTaint != model.SoftenedAddressTaint && b.ledger.exhausted(st) {
			change(done[0], model.SoftenedAddressTaint)
			done, places = done[1:], places+1
		}
		if places--; places >= 0 {
			change(st, model.HardAddressTaint)
		} else {
			change(st, model.SoftAddressTaint)
			unhelped, places = unhelped+1, places+1
		}
	}
	for _, st := range dry {
		if places--; places >= 0 && st.node.AddressTaint != model.SoftenedAddressTaint {
			change(st, model.HardAddressTaint)
		} else {
			change(st, model.SoftAddressTaint)
			places++
		}
	}
	return model.Cause{Reason: model.TooManyClosed, Pool: pool[0].node.Pool, Need: int64(unhelped), Limit: int64(limit)}, unhelped > 0
}

func reopening(n *model.Node) model.AddressTaintChange {
	return model.AddressTaintChange{Node: n, To: model.NoAddressTaint, Cause: model.Cause{Reason: model.AddressesReturned, Pool: n.Pool}}
}

func (b *Allocator) closing(st *NodeState, to model.AddressTaint) model.AddressTaintChange {
	a, wanted := &b.accounts[st.route.podsAccount()], st.pods+st.branches
	cause := model.Cause{
		Reason: model.OutOfAddresses, Pool: st.node.Pool, Subject: a.ID, Need: int64(wanted), Have: int64(wanted - st.short()), Limit: int64(a.Free),
		Detail: "it is closed to new pods",
	}
	if to != model.HardAddressTaint {
		cause.Detail = "new pods avoid it"
	}
	return model.AddressTaintChange{Node: st.node, To: to, Cause: cause}
}

func (st *NodeState) closed() bool { return st.node.AddressTaint == model.HardAddressTaint }

// known reports that EC2 has listed the node's holdings, and that they are not
// plainly out of date, as they are if more pods are ready than it has addresses.
func (st *NodeState) known() bool {
	return st.listed && (!st.profile.pooled() || st.ready <= st.forPods)
}

// short returns how many of the node's pods its holdings leave without an
// address. A pod that is pulling its image has not reported its address either,
// so waiting proves nothing by itself.
func (st *NodeState) short() int {
	return min(len(st.waiting), max(0, st.pods-st.served())+st.waitingBranches())
}

func (st *NodeState) waitingBranches() int {
	branches := 0
	for _, p := range st.waiting {
		branches += oneIf(st.isBranch(p.Spec))
	}
	return branches
}

// doubtful reports that the node may have pods without an address.
func (st *NodeState) doubtful() bool {
	return st.route.cni.Kind != model.CNIOverlay && !st.node.ReadySince.IsZero() && st.short() > 0 &&
		// Under an unknown plugin, a pod that runs without an address of the subnet shows that none needs one.
		(st.profile.pooled() || len(st.waiting) == st.pods)
}

// waited reports whether one of the node's pods has waited that long.
func (st *NodeState) waited(l *Availability, wait time.Duration) bool {
	since := slices.MinFunc(st.waiting, func(a, b *model.Pod) int { return a.Started.Compare(b.Started) }).Started
	if st.node.ReadySince.After(since) {
		since = st.node.ReadySince
	}
	l.wakeAt(since.Add(wait))
	return !l.snapshot.Now.Before(since.Add(wait))
}

func (b *Allocator) stuck(st *NodeState) bool {
	switch {
	case !st.known() || !st.doubtful():
		return false
	case b.ledger.exhausted(st):
		return st.waited(b.ledger, briefWait)
	default:
		// Pods that wait for a volume ask for no address, so a pool with idle ones does not grow for them.
		allInUse := st.pods-len(st.waiting)+st.waitingBranches() >= st.served()
		return st.profile.pooled() && st.pods > st.served() && allInUse && st.waited(b.ledger, longWait)
	}
}

// exhausted reports whether the counts themselves show that a node cannot take
// its next step, whatever has been promised to others.
func (l *Availability) exhausted(st *NodeState) bool {
	a, p := &l.accounts[st.route.podsAccount()], st.profile
	switch {
	case st.pods <= st.served() && st.short() > 0:
		return a.Free == 0 // only pods with interfaces of their own are waiting
	case !p.pooled():
		return a.Free <= p.slots
	case st.served() >= p.Addressable():
		return true
	case st.route.further == nowhere:
		return false
	case p.unit > 1:
		return a.blocks == 0
	case st.forPods%p.slots != 0 || st.forPods == 0 && !p.primaryIdle:
		return a.Free == 0
	case p.byTargets():
		return a.Free <= min(p.slots, max(1, p.cni.WarmIPs))
	default:
		// A new interface comes with all its addresses or not at all.
		return a.Free <= p.slots
	}
}

// dry reports that the next pod sent to the node would be stuck.
func (b *Allocator) dry(st *NodeState) bool {
	return st.known() && st.profile.pooled() && !st.starting() && st.short() == 0 && st.pods >= st.served() &&
		st.hasRoom() && b.ledger.exhausted(st)
}

// hasRoom reports whether the node could take another pod like its smallest.
func (st *NodeState) hasRoom() bool {
	n := st.node
	for _, name := range []corev1.ResourceName{corev1.ResourcePods, corev1.ResourceCPU, corev1.ResourceMemory} {
		free, smallest := n.Allocatable[name], model.Unlimited
		for _, p := range n.Pods {
			free -= p.Spec.Requests[name]
			if p.Movable() {
				smallest = min(smallest, p.Spec.Requests[name])
			}
		}
		if free <= 0 || smallest != model.Unlimited && free < smallest {
			return false
		}
	}
	return true
}

// recovered reports whether a node holds spare addresses, and either
// enough for all its slots or the means to get more.
func (b *Allocator) recovered(st *NodeState) bool {
	switch {
	case st.route.cni.Kind == model.CNIOverlay:
		return true
	case !st.profile.pooled() && st.ready > 0:
		return true // its pods do without the subnet's addresses
	case !st.listed || st.short() > 0:
		return false
	case !st.profile.pooled():
		return !b.ledger.exhausted(st)
	case st.served() >= st.maxPods-st.hostPods:
		return st.branches == 0 || b.accounts[st.route.podsAccount()].Free > 0
	case st.served() >= st.profile.Addressable():
		return st.served() > st.pods // it is full again, and closed again, before it can be short
	default:
		return st.served() > st.pods && !b.ledger.exhausted(st)
	}
}

// belies reports that a closed node fails to grow although its subnet seems to
// have room, where that was only a guess.
func (st *NodeState) belies(l *Availability) bool {
	guessed := st.route.cni.Kind == model.CNIUnknown || st.profile.unit > 1 && l.accounts[st.route.podsAccount()].FreeBlocks == nil
	return guessed && st.node.AddressTaint != model.NoAddressTaint && st.known() && st.pods >= st.served() && !l.exhausted(st)
}

// suspects returns the subnets to avoid, or nil if they are as remembered. The
// memory outlasts the closed node, whose removal would invite the next.
func (l *Availability) suspects() []model.SuspectSubnet {
	now, changed := l.snapshot.Now, false
	until := map[string]time.Time{}
	for _, s := range l.snapshot.Memory.SuspectSubnets {
		if changed = changed || !s.Until.After(now); s.Until.After(now) {
			until[s.Subnet] = s.Until
		}
	}
	for at := range l.accounts {
		if a := &l.accounts[at]; a.failing > 0 && until[a.ID].Before(now.Add(suspectFor/2)) {
			until[a.ID], changed = now.Add(suspectFor), true
		}
	}
	if !changed {
		return nil
	}
	suspects := []model.SuspectSubnet{}
	for _, subnet := range slices.Sorted(maps.Keys(until)) {
		suspects = append(suspects, model.SuspectSubnet{Subnet: subnet, Until: until[subnet]})
	}
	return suspects
}
