package scheduling

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/address"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// ledger keeps what new nodes share: pool limits, reservations and subnets.
// It implements [packing.Quota].
type ledger struct {
	run    *run
	market *market
	// budgets holds, by site order, the budgets that a node there draws on.
	budgets [][]*budget
	epoch   int
	// lowered holds, by offer, the last room that addresses took slots from.
	lowered []packing.Vector
}

// A budget is an amount that nodes draw on.
type budget struct {
	left, start int64
	// charge is what a node takes, and largest the most that any does.
	charge  func(*offer) int64
	largest int64
	// refusal says why a node cannot be had, with left as it then stands.
	refusal func(o *offer, left int64) model.Cause
}

func (r *run) ledger() *ledger {
	if r.lazyLedger != nil {
		return r.lazyLedger
	}
	m := r.market()
	l := &ledger{run: r, market: m, budgets: make([][]*budget, m.sites)}
	limits := r.limitBudgets()
	reservations := map[string]*budget{}
	for i := range m.offers {
		o := &m.offers[i]
		if l.budgets[o.order] == nil {
			l.budgets[o.order] = append([]*budget{}, limits[o.pool.Name]...)
			if o.reservation != "" {
				if reservations[o.reservation] == nil {
					reservations[o.reservation] = reservationBudget(o.offering.Available)
				}
				l.budgets[o.order] = append(l.budgets[o.order], reservations[o.reservation])
			}
		}
		for _, b := range l.budgets[o.order] {
			b.start, b.largest = b.left, max(b.largest, b.charge(o))
		}
	}
	r.lazyLedger = l
	return l
}

// limitBudgets returns what each pool's limits leave. Launching nodes count,
// at their largest type. Nodes on their way out do not, so that a pool at its
// limit can still replace them.
func (r *run) limitBudgets() map[string][]*budget {
	budgets := map[string][]*budget{}
	for _, p := range r.snapshot.Pools {
		for _, name := range slices.Sorted(maps.Keys(p.Limits)) {
			limit := p.Limits[name]
			b := &budget{left: limit, charge: func(o *offer) int64 { return o.kind.Capacity.AgainstLimit(name) }}
			for _, h := range r.hosts {
				if h.Pool == p.Name && !r.leaving[h.index] {
					b.left -= h.Capacity.AgainstLimit(name)
				}
			}
			b.refusal = func(o *offer, left int64) model.Cause {
				return model.Cause{Reason: model.LimitReached, Key: string(name), Subject: o.kind.Name, Need: b.charge(o), Have: limit - left, Limit: limit}
			}
			budgets[p.Name] = append(budgets[p.Name], b)
		}
	}
	return budgets
}

func reservationBudget(available int) *budget {
	return &budget{left: int64(available), charge: onePerNode, refusal: func(o *offer, _ int64) model.Cause {
		return model.Cause{Reason: model.ReservationUsed, Subject: o.reservation}
	}}
}

func onePerNode(*offer) int64 { return 1 }

// short returns a budget that cannot pay for an offer.
func (l *ledger) short(offer int) *budget {
	o := &l.market.offers[offer]
	for _, b := range l.budgets[o.order] {
		if b.left < b.largest && b.charge(o) > max(0, b.left) {
			return b
		}
	}
	return nil
}

// refusal says why an offer has no room.
func (l *ledger) refusal(offer int) model.Cause {
	if b := l.short(offer); b != nil {
		return b.refusal(&l.market.offers[offer], b.left)
	}
	return l.run.book.Shortage(l.run.tariff(offer), l.market.podLimit(offer, 1))
}

// affords reports whether a node of the offer that holds size can be bought.
func (l *ledger) affords(offer int, size packing.Vector) bool {
	room := l.Room(offer)
	return room != nil && room.Holds(size)
}

// Room implements [packing.Quota].
func (l *ledger) Room(offer int) packing.Vector {
	if l.short(offer) != nil {
		return nil
	}
	return l.addressedRoom(offer)
}

// Buy implements [packing.Quota].
func (l *ledger) Buy(offer int, used packing.Vector) {
	l.draw(offer, 1)
	l.run.book.AllocateNode(l.run.tariff(offer), l.market.podLimit(offer, used[dimPods]))
}

// Return implements [packing.Quota].
func (l *ledger) Return(offer int, used packing.Vector) {
	l.draw(offer, -1)
	l.run.book.ReleaseNode(l.run.tariff(offer), l.market.podLimit(offer, used[dimPods]))
}

func (l *ledger) draw(offer int, nodes int64) {
	o := &l.market.offers[offer]
	for _, b := range l.budgets[o.order] {
		l.take(b, nodes*b.charge(o))
	}
}

func (l *ledger) take(b *budget, amount int64) {
	if amount != 0 && min(b.left, b.left-amount) < b.largest {
		l.epoch++
	}
	b.left -= amount
}

// Epoch implements [packing.Quota].
func (l *ledger) Epoch() int { return l.epoch + l.run.book.Generation() }

// Strain implements [packing.Quota].
func (l *ledger) Strain(offer int) float64 {
	o, strain := &l.market.offers[offer], l.addressStrain(offer)
	for _, b := range l.budgets[o.order] {
		strain = max(strain, float64(b.charge(o))/float64(max(1, b.start)))
	}
	return strain
}

// buyNode pays for a node that holds used, at the most that it or any of its alternatives takes.
func (l *ledger) buyNode(n *newNode, used packing.Vector) {
	l.Buy(n.offer, used)
	n.chargedPods = used[dimPods]
	l.drawForAlternatives(n, 1)
}

// releaseAlternatives leaves a node paid for as its planned type alone.
func (l *ledger) releaseAlternatives(n *newNode) { l.drawForAlternatives(n, -1) }

func (l *ledger) drawForAlternatives(n *newNode, sign int64) {
	if len(n.alternatives) == 0 {
		return
	}
	m, book := l.market, l.run.book
	own := &m.offers[n.offer]
	for _, b := range l.budgets[own.order] {
		most := b.charge(own)
		for _, i := range n.alternatives {
			most = max(most, b.charge(&m.offers[i]))
		}
		l.take(b, sign*(most-b.charge(own)))
	}
	strain := func(i int) float64 { return book.Share(l.run.tariff(i), m.podLimit(i, n.chargedPods)) }
	bought := slices.MaxFunc(append([]int{n.offer}, n.alternatives...), func(a, b int) int { return cmp.Compare(strain(a), strain(b)) })
	returned := n.offer
	if sign < 0 {
		bought, returned = returned, bought
	}
	book.ReleaseNode(l.run.tariff(returned), m.podLimit(returned, n.chargedPods))
	book.AllocateNode(l.run.tariff(bought), m.podLimit(bought, n.chargedPods))
}

// sharedRoom returns what a node could hold as any of its alternatives, or nil if one cannot be bought.
func (l *ledger) sharedRoom(n *newNode) packing.Vector {
	shared := slices.Clone(l.Room(n.offer))
	for _, i := range n.alternatives {
		room := l.Room(i)
		if room == nil {
			return nil
		}
		for d := range shared {
			shared[d] = min(shared[d], room[d])
		}
	}
	return shared
}

// A hold is what a launch has drawn from each budget of its site.
type hold []int64

func (l *ledger) holdOf(offer int) hold {
	o := &l.market.offers[offer]
	var h hold
	for _, b := range l.budgets[o.order] {
		h = append(h, b.charge(o))
	}
	return h
}

// widen raises a launch's hold so that it covers another offer at the same
// site, since EC2 may pick either. It reports whether the budgets allow that.
func (l *ledger) widen(h hold, order *address.Launch, used packing.Vector, offer int) bool {
	o := &l.market.offers[offer]
	for i, b := range l.budgets[o.order] {
		if b.charge(o)-h[i] > max(0, b.left) {
			return false
		}
	}
	if !order.AddFallback(l.run.tariff(offer), l.market.podLimit(offer, used[dimPods])) {
		return false
	}
	for i, b := range l.budgets[o.order] {
		extra := max(0, b.charge(o)-h[i])
		l.take(b, extra)
		h[i] += extra
	}
	return true
}
