package address

import "slices"

// SpareSlots is how many pod slots a node keeps beyond its planned pods, for
// DaemonSets that are added later and for pods that overlap in a rollout. They
// get the addresses that a plan's pods leave, and never change what is bought.
const SpareSlots = 3

// A Launch holds a new node's addresses while its fallback types and its pod limit are
// chosen. EC2 may pick any of the types, so it is charged for the most demanding.
type Launch struct {
	allocator *Allocator
	// demands all have the same subnets.
	demands []*Demand
	// pods is how many the node must hold, daemons included, and useful how many
	// its other resources would hold.
	pods, useful int
	// limit is the pod limit that addresses have been allocated for.
	limit int
	// servable is the highest pod limit at which no type runs out of interfaces.
	servable int
	charged  nodeCost
}

// NewLaunch returns the Launch of a node that [Allocator.AllocateNode] has been called
// for.
func (al *Allocator) NewLaunch(d *Demand, pods, useful int) *Launch {
	d = al.effectiveDemand(d)
	return &Launch{allocator: al, demands: []*Demand{d}, pods: pods, useful: useful, limit: pods, servable: d.servable(), charged: al.nodeCost(d, pods)}
}

func (l *Launch) subnets() NodeSubnets { return l.demands[0].subnets }

// AddFallback adds a fallback type that must hold so many pods, if the subnets have the
// addresses and the node loses no spare slot. It reports whether it did.
func (l *Launch) AddFallback(d *Demand, pods int) bool {
	d = l.allocator.effectiveDemand(d)
	// A fallback may run more daemons, and all types share one pod limit.
	limit, servable := max(pods, l.limit), min(l.servable, d.servable())
	if d.subnets != l.subnets() || limit > servable {
		return false
	}
	total := l.charged.atLeast(l.allocator.nodeCost(d, limit))
	if limit > l.limit {
		total = total.atLeast(l.worst(limit))
	}
	if !withinLimit(l.subnets(), total.minus(l.charged), l.allocator.spare) {
		return false
	}
	l.setCharged(total)
	if !slices.Contains(l.demands, d) {
		l.demands = append(l.demands, d)
	}
	l.pods, l.limit, l.servable = max(l.pods, pods), limit, servable
	return true
}

// setCharged changes the launch's allocation to total.
func (l *Launch) setCharged(total nodeCost) {
	l.allocator.charge(l.subnets(), total.minus(l.charged))
	l.charged = total
}

// worst returns the most that the node could take under a pod limit.
func (l *Launch) worst(maxPods int) nodeCost {
	var worst nodeCost
	for _, d := range l.demands {
		worst = worst.atLeast(l.allocator.nodeCost(d, maxPods))
	}
	return worst
}

// highest returns the largest pod limit that any of the types has by itself.
func (l *Launch) highest() int {
	highest := 0
	for _, d := range l.demands {
		highest = max(highest, d.capacity)
	}
	return highest
}

// ceiling returns the pod limit that the node has if addresses are plentiful.
func (l *Launch) ceiling() int { return min(l.highest(), l.servable) }

// KeepSpareSlots gives each launch [SpareSlots], as far as its subnets have addresses. It
// uses no /28 block that may be fragmented.
func (al *Allocator) KeepSpareSlots(launches []*Launch) {
	raiseInTurn(launches, func(l *Launch) int { return l.pods + SpareSlots }, func(_ *Launch, at int) cost {
		return al.subnets[at].spare(min(al.policy, UseReserve))
	})
}

// FinalizeMaxPods sets the launches' final pod limits.
//
// In a subnet with plenty of addresses a node keeps its full limit, and pods beyond the
// plan count only as possible growth. In a tighter subnet a node is charged for every slot
// that it keeps, up to as many pods as its other resources would hold, and some addresses
// are left for later launches.
func (al *Allocator) FinalizeMaxPods(launches []*Launch) {
	var tight []*Launch
	for _, l := range launches {
		if !l.subnets().fixedLimit && !l.keepFullLimit() {
			tight = append(tight, l)
		}
	}
	raiseInTurn(tight, func(l *Launch) int { return l.useful }, (*Launch).beyondLaunchReserve)
	for _, l := range tight {
		l.limit = largest(l.limit, l.ceiling(), func(maxPods int) bool { return l.worst(maxPods).beyond(l.charged) == nodeCost{} })
	}
}

// MaxPods returns the pod limit that [Allocator.FinalizeMaxPods] set, or zero to leave
// each type its own.
func (l *Launch) MaxPods() int {
	if l.subnets().fixedLimit || l.limit >= l.highest() {
		return 0
	}
	return l.limit
}

// raiseInTurn raises the launches' pod limits round-robin, one slot at a time, so that no
// node gets a second slot before every node that can has its first.
func raiseInTurn(launches []*Launch, wanted func(*Launch) int, budget func(l *Launch, at int) cost) {
	for rising := slices.Clone(launches); len(rising) > 0; {
		rising = slices.DeleteFunc(rising, func(l *Launch) bool {
			if l.subnets().fixedLimit || l.limit >= min(wanted(l), l.ceiling()) {
				return true
			}
			total := l.worst(l.limit + 1).atLeast(l.charged)
			if !withinLimit(l.subnets(), total.minus(l.charged), func(at int) cost { return budget(l, at) }) {
				return true
			}
			l.setCharged(total)
			l.limit++
			return false
		})
	}
}

// beyondLaunchReserve returns what a subnet has to spare beyond its last quarter, which is
// kept for later launches. If too few addresses are left for a node with one pod, none are
// kept.
func (l *Launch) beyondLaunchReserve(at int) cost {
	sub, d := &l.allocator.subnets[at], l.demands[0]
	if least := d.nodeCost(d.hostNetworkPods + 1)[oneIf(at != d.subnets.primary)]; !sub.spare(KeepReserve).covers(least) {
		return sub.spare(KeepReserve)
	}
	return sub.beyondShare(4)
}

// keepFullLimit leaves a node its full pod limit but charges it only for its planned pods,
// if half of each of its subnets would be spare even with the node full. It reports
// whether it did.
func (l *Launch) keepFullLimit() bool {
	limit := l.ceiling()
	full := l.worst(limit)
	if !withinLimit(l.subnets(), full.beyond(l.charged), func(at int) cost { return l.allocator.subnets[at].beyondShare(2) }) {
		return false
	}
	// Without a low limit to stop it, the CNI keeps addresses warm beyond the plan's pods.
	var warm nodeCost
	for _, d := range l.demands {
		load := d.load(l.pods)
		load.MaxPods = min(limit, d.capacity)
		warm = warm.atLeast(d.subnets.nodeCost(d.profile.Peak(load)))
	}
	for part, at := range l.subnets().indexes() {
		if at != unknownSubnet {
			l.allocator.subnets[at].maxGrowth = l.allocator.subnets[at].maxGrowth.plus(full.beyond(warm)[part])
		}
	}
	l.setCharged(warm)
	l.limit = limit
	return true
}
