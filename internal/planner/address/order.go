package address

import "slices"

// An Order is a launch that has been bought, while its fallbacks and its pod
// limit are chosen. EC2 may pick any of its types, so it pays for the worst.
type Order struct {
	book *Book
	// tariffs share one route.
	tariffs []*Tariff
	// pods is how many the node must hold, daemons included.
	pods int
	// servable is the highest pod limit at which no type runs out of interfaces.
	servable int
	paid     bill
}

// Order takes up a node that [Book.Buy] has paid for.
func (b *Book) Order(t *Tariff, pods int) *Order {
	return &Order{book: b, tariffs: []*Tariff{t}, pods: pods, servable: t.servable(), paid: b.bill(t, pods)}
}

// Widen adds a fallback that must hold so many pods, if it can be paid for.
func (o *Order) Widen(t *Tariff, pods int) bool {
	route := o.tariffs[0].route
	more := o.book.bill(t, max(pods, o.pods))
	if pods > o.pods {
		// The fallback runs more daemons, and all types share one pod limit.
		more = more.atLeast(o.worst(pods))
	}
	more = more.beyond(o.paid)
	if t.route != route || max(pods, o.pods) > min(o.servable, t.servable()) || !affords(route, more, o.book.spare) {
		return false
	}
	o.pay(more)
	if !slices.Contains(o.tariffs, t) {
		o.tariffs = append(o.tariffs, t)
	}
	o.pods, o.servable = max(o.pods, pods), min(o.servable, t.servable())
	return true
}

func (o *Order) pay(more bill) {
	o.book.spend(o.tariffs[0].route, more)
	o.paid = bill{o.paid[0].plus(more[0]), o.paid[1].plus(more[1])}
}

// worst returns the most that the node could take under a pod limit.
func (o *Order) worst(maxPods int) bill {
	var worst bill
	for _, t := range o.tariffs {
		worst = worst.atLeast(t.bill(min(maxPods, t.capacity)))
	}
	return worst
}

// Close returns the node's pod limit, or zero to leave each type its own.
//
// In a roomy subnet the limit stays, and pods beyond the plan count as
// exposure. In a tighter one the node pays for every slot that it keeps: up to
// useful, which is how many pods its other resources would hold, while a
// quarter of the subnet remains, and after that only those that come free.
func (o *Order) Close(useful int) int {
	if o.tariffs[0].route.fixedLimit {
		return 0
	}
	highest := 0
	for _, t := range o.tariffs {
		highest = max(highest, t.capacity)
	}
	limit := min(highest, o.servable)
	if !o.expose(limit) {
		more := func(maxPods int) bill { return o.worst(maxPods).beyond(o.paid) }
		kept := largest(o.pods, min(limit, useful), func(maxPods int) bool { return o.leaves(more(maxPods), 4) })
		o.pay(more(kept))
		limit = largest(kept, limit, func(maxPods int) bool { return more(maxPods) == bill{} })
	}
	if limit >= highest {
		return 0
	}
	return limit
}

// leaves reports whether paying more leaves each subnet one part in so many of
// its size, or else the growth reserve.
func (o *Order) leaves(more bill, parts int) bool {
	return affords(o.tariffs[0].route, more, func(at int) cost {
		a := &o.book.accounts[at]
		return a.spare(Careful).minus(inBothUnits(min(a.Size/parts, growthReserve)))
	})
}

// expose books the node under a limit that it does not pay for in full, if its
// subnets are roomy enough.
func (o *Order) expose(limit int) bool {
	more := o.worst(limit).beyond(o.paid)
	if !o.leaves(more, 2) {
		return false
	}
	// Without a low limit to stop it, the CNI keeps addresses warm beyond the plan's pods.
	var warm bill
	for _, t := range o.tariffs {
		load := t.load(o.pods)
		load.MaxPods = min(limit, t.capacity)
		warm = warm.atLeast(t.route.bill(t.profile.Peak(load)).beyond(o.paid))
	}
	for part, at := range o.tariffs[0].route.accounts() {
		if at != nowhere {
			o.book.accounts[at].exposure = o.book.accounts[at].exposure.plus(more.beyond(warm)[part])
		}
	}
	o.pay(warm)
	return true
}
