package address

import "slices"

// SpareSlots is how many pod slots a node keeps beyond its planned pods, for
// DaemonSets that are added later and for pods that overlap in a rollout. They
// get the addresses that a plan's pods leave, and never change what is bought.
const SpareSlots = 3

// An Launch is a launch that has been bought, while its fallbacks and its pod
// limit are chosen. EC2 may pick any of its types, so it pays for the worst.
type Launch struct {
	book *Allocator
	// tariffs share one route.
	tariffs []*Demand
	// pods is how many the node must hold, daemons included, and useful how many
	// its other resources would hold.
	pods, useful int
	// limit is the pod limit that has been paid for.
	limit int
	// servable is the highest pod limit at which no type runs out of interfaces.
	servable int
	paid     bill
}

// NewLaunch takes up a node that [Allocator.AllocateNode] has paid for.
func (b *Allocator) NewLaunch(t *Demand, pods, useful int) *Launch {
	t = b.terms(t)
	return &Launch{book: b, tariffs: []*Demand{t}, pods: pods, useful: useful, limit: pods, servable: t.servable(), paid: b.bill(t, pods)}
}

func (o *Launch) route() NodeSubnets { return o.tariffs[0].route }

// AddFallback adds a fallback that must hold so many pods, if it can be paid for and
// takes no spare slot away.
func (o *Launch) AddFallback(t *Demand, pods int) bool {
	t = o.book.terms(t)
	// A fallback may run more daemons, and all types share one pod limit.
	limit, servable := max(pods, o.limit), min(o.servable, t.servable())
	if t.route != o.route() || limit > servable {
		return false
	}
	total := o.paid.atLeast(o.book.bill(t, limit))
	if limit > o.limit {
		total = total.atLeast(o.worst(limit))
	}
	if !affords(o.route(), total.minus(o.paid), o.book.spare) {
		return false
	}
	o.settle(total)
	if !slices.Contains(o.tariffs, t) {
		o.tariffs = append(o.tariffs, t)
	}
	o.pods, o.limit, o.servable = max(o.pods, pods), limit, servable
	return true
}

// settle makes total what the order has paid.
func (o *Launch) settle(total bill) {
	o.book.spend(o.route(), total.minus(o.paid))
	o.paid = total
}

// worst returns the most that the node could take under a pod limit.
func (o *Launch) worst(maxPods int) bill {
	var worst bill
	for _, t := range o.tariffs {
		worst = worst.atLeast(o.book.bill(t, maxPods))
	}
	return worst
}

// highest returns the largest pod limit that any of the types has by itself.
func (o *Launch) highest() int {
	highest := 0
	for _, t := range o.tariffs {
		highest = max(highest, t.capacity)
	}
	return highest
}

// ceiling returns the pod limit that the node has if addresses are plentiful.
func (o *Launch) ceiling() int { return min(o.highest(), o.servable) }

// KeepSpareSlots gives each order [SpareSlots], as far as its subnets can pay.
// It spends no block that may not be whole.
func (b *Allocator) KeepSpareSlots(orders []*Launch) {
	raiseInTurn(orders, func(o *Launch) int { return o.pods + SpareSlots }, func(_ *Launch, at int) cost {
		return b.accounts[at].spare(min(b.stance, UseReserve))
	})
}

// FinalizeMaxPods settles the orders' pod limits.
//
// In a roomy subnet a limit stays, and pods beyond the plan count as exposure.
// In a tighter one the nodes pay for every slot that they keep, up to as many as
// their other resources would hold, and leave some addresses for later launches.
func (b *Allocator) FinalizeMaxPods(orders []*Launch) {
	var tight []*Launch
	for _, o := range orders {
		if !o.route().fixedLimit && !o.expose() {
			tight = append(tight, o)
		}
	}
	raiseInTurn(tight, func(o *Launch) int { return o.useful }, (*Launch).beyondLaunchReserve)
	for _, o := range tight {
		o.limit = largest(o.limit, o.ceiling(), func(maxPods int) bool { return o.worst(maxPods).beyond(o.paid) == bill{} })
	}
}

// MaxPods returns a closed order's pod limit, or zero to leave each type its own.
func (o *Launch) MaxPods() int {
	if o.route().fixedLimit || o.limit >= o.highest() {
		return 0
	}
	return o.limit
}

// raiseInTurn raises pod limits by one slot an order at a time, so that no node
// gets a second slot before every node that can has its first.
func raiseInTurn(orders []*Launch, wanted func(*Launch) int, budget func(o *Launch, at int) cost) {
	for rising := slices.Clone(orders); len(rising) > 0; {
		rising = slices.DeleteFunc(rising, func(o *Launch) bool {
			if o.route().fixedLimit || o.limit >= min(wanted(o), o.ceiling()) {
				return true
			}
			total := o.worst(o.limit + 1).atLeast(o.paid)
			if !affords(o.route(), total.minus(o.paid), func(at int) cost { return budget(o, at) }) {
				return true
			}
			o.settle(total)
			o.limit++
			return false
		})
	}
}

// beyondLaunchReserve returns what a subnet has to spare beyond its last quarter,
// which is for later launches. Addresses too few for a node with one pod are not
// kept for them.
func (o *Launch) beyondLaunchReserve(at int) cost {
	a, t := &o.book.accounts[at], o.tariffs[0]
	if least := t.bill(t.hostPods + 1)[oneIf(at != t.route.own)]; !a.spare(KeepReserve).pays(least) {
		return a.spare(KeepReserve)
	}
	return a.beyondShare(4)
}

// expose books the node under a limit that it does not pay for in full, if half
// of each of its subnets would be spare even so.
func (o *Launch) expose() bool {
	limit := o.ceiling()
	full := o.worst(limit)
	if !affords(o.route(), full.beyond(o.paid), func(at int) cost { return o.book.accounts[at].beyondShare(2) }) {
		return false
	}
	// Without a low limit to stop it, the CNI keeps addresses warm beyond the plan's pods.
	var warm bill
	for _, t := range o.tariffs {
		load := t.load(o.pods)
		load.MaxPods = min(limit, t.capacity)
		warm = warm.atLeast(t.route.bill(t.profile.Peak(load)))
	}
	for part, at := range o.route().accounts() {
		if at != nowhere {
			o.book.accounts[at].exposure = o.book.accounts[at].exposure.plus(full.beyond(warm)[part])
		}
	}
	o.settle(warm)
	o.limit = limit
	return true
}
