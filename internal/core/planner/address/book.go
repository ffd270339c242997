package address

import (
	"math/bits"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const (
	// plenty is more than any one node takes.
	plenty = 2048
	// exactBelow is the spare count under which a node may have all of it. Above,
	// it may have the next lower power of two, so that what each offer can hold
	// changes a few times in a placement and not with every purchase.
	exactBelow = 256
)

// A Allocator spends a ledger on one placement, and leaves the ledger as it was.
type Allocator struct {
	ledger   *Availability
	stance   ReservePolicy
	accounts []account
	// allowance is, by account, the most that one node may take.
	allowance []cost
	epoch     int
	// totals is what there was to spare at first, for each part of a bill.
	totals bill
	// slots caches Slots, by tariff.
	slots  []memo
	seated map[*NodeState]int
}

type memo struct {
	// epoch counts from 1, so that the zero value is stale.
	epoch, slots int
}

// NewAllocator returns a book with nothing spent.
func (l *Availability) NewAllocator(stance ReservePolicy) *Allocator {
	b := &Allocator{ledger: l, stance: stance, accounts: slices.Clone(l.accounts), allowance: make([]cost, len(l.accounts)), epoch: 1}
	for at := range b.accounts {
		b.allowance[at] = allowanceOf(b.spare(at))
		for part, pays := range b.accounts[at].paysPart {
			if pays {
				b.totals[part] = b.totals[part].plus(b.spare(at).atLeast(cost{}))
			}
		}
	}
	return b
}

func allowanceOf(spare cost) cost {
	round := func(n, exactBelow int) int {
		if n < exactBelow {
			return max(0, n)
		}
		return 1 << (bits.Len(uint(n)) - 1)
	}
	spare = spare.atMost(inBothUnits(plenty))
	return cost{round(spare.addresses, exactBelow), round(spare.blocks, 2*exactBelow/model.PrefixSize)}
}

func (b *Allocator) spend(r NodeSubnets, amounts bill) {
	for part, at := range r.accounts() {
		if at == nowhere || amounts[part] == (cost{}) {
			continue
		}
		b.accounts[at].left = b.accounts[at].left.minus(amounts[part])
		if allowance := allowanceOf(b.accounts[at].spare(b.stance)); allowance != b.allowance[at] {
			b.allowance[at] = allowance
			b.epoch++
		}
	}
}

// affords reports whether each of the route's accounts has a bill's part in limit.
func affords(r NodeSubnets, amounts bill, limit func(at int) cost) bool {
	for part, at := range r.accounts() {
		if at != nowhere && !limit(at).pays(amounts[part]) {
			return false
		}
	}
	return true
}

func (b *Allocator) allowed(at int) cost { return b.allowance[at] }
func (b *Allocator) spare(at int) cost   { return b.accounts[at].spare(b.stance) }

// Generation changes whenever [Allocator.MaxPods] may have.
func (b *Allocator) Generation() int { return b.epoch }

// Plentiful reports that any one node on the route can be paid for.
func (b *Allocator) Plentiful(r *NodeSubnets) bool {
	enough := func(at int) bool {
		return at == nowhere || b.allowance[at].addresses == plenty && (!r.cni.Prefixes || b.allowance[at] == inBothUnits(plenty))
	}
	return r.missing == "" && enough(r.own) && enough(r.further)
}

// MaxPods returns the highest pod limit that a node can be paid for at, or zero.
func (b *Allocator) MaxPods(t *Demand) int {
	if t.route.missing != "" {
		return 0
	}
	if t.id >= len(b.slots) {
		b.slots = append(b.slots, make([]memo, t.id+1-len(b.slots))...)
	}
	m := &b.slots[t.id]
	if m.epoch != b.epoch {
		*m = memo{b.epoch, largest(0, b.terms(t).MaxAddressablePods(), func(maxPods int) bool { return affords(t.route, b.bill(t, maxPods), b.allowed) })}
	}
	return m.slots
}

// terms returns the tariff that holds under the book's stance. Under subnet
// discovery a node needs only one address from its own subnet, if the pod limit
// does not count on the first interface.
func (b *Allocator) terms(t *Demand) *Demand {
	if t.overflowing != nil && b.stance >= UseReserve && b.ledger.overflows(t.route.own) {
		return t.overflowing
	}
	return t
}

// bill prices a node under a pod limit. One whose limit cannot be lowered pays
// for all its slots, for as long as the stance is careful.
func (b *Allocator) bill(t *Demand, maxPods int) bill {
	if t.route.fixedLimit && b.stance == KeepReserve {
		maxPods = t.capacity
	}
	return b.terms(t).bill(min(maxPods, t.capacity))
}

// AllocateNode pays for a node with a pod limit.
func (b *Allocator) AllocateNode(t *Demand, maxPods int) { b.spend(t.route, b.bill(t, maxPods)) }

// ReleaseNode undoes [Allocator.AllocateNode].
func (b *Allocator) ReleaseNode(t *Demand, maxPods int) {
	b.spend(t.route, bill{}.minus(b.bill(t, maxPods)))
}

// Share returns a node's share of all that the subnets had to spare.
func (b *Allocator) Share(t *Demand, maxPods int) float64 {
	strain := 0.0
	for part, c := range b.bill(t, maxPods) {
		total := b.totals[part]
		strain += max(float64(c.addresses)/float64(max(1, total.addresses)), float64(c.blocks)/float64(max(1, total.blocks)))
	}
	return strain
}

// Scarce reports whether some subnet is near its end.
func (b *Allocator) Scarce() bool {
	for at := range b.accounts {
		if a := &b.accounts[at]; a.inUse && a.scarce(b.allowance[at]) {
			return true
		}
	}
	return false
}

// NextPolicy returns the next stance under which a node costs less or some subnet
// has more to spare.
func (b *Allocator) NextPolicy() (ReservePolicy, bool) {
	if b.stance == KeepReserve && b.ledger.cheaperWhenLean() {
		return UseReserve, true
	}
	for stance := b.stance + 1; stance <= UseUncertain; stance++ {
		for at := range b.accounts {
			a := &b.accounts[at]
			now, then := a.spare(b.stance), a.spare(stance)
			if a.inUse && (now.addresses < min(plenty, then.addresses) || a.prefixed && now.blocks < min(plenty/model.PrefixSize, then.blocks)) {
				return stance, true
			}
		}
	}
	return b.stance, false
}

// Shortage says why a node with a pod limit cannot be paid for.
func (b *Allocator) Shortage(t *Demand, maxPods int) model.Cause {
	if t.route.missing != "" {
		return model.Cause{Reason: model.NoPodSubnet, Subject: t.route.missing}
	}
	amounts, accounts := b.bill(t, maxPods), t.route.accounts()
	part := oneIf(accounts[1] != nowhere && b.allowed(accounts[0]).pays(amounts[0]))
	a, need, spare := &b.accounts[accounts[part]], amounts[part], b.spare(accounts[part]).atLeast(cost{})
	cause := model.Cause{Reason: model.SubnetFull, Key: a.Zone, Subject: a.ID, Need: int64(need.addresses), Have: int64(spare.addresses), Limit: int64(a.Free)}
	if need.blocks > spare.blocks && need.addresses <= a.left.addresses {
		cause.Reason, cause.Need, cause.Have = model.SubnetFragmented, int64(need.blocks), int64(spare.blocks)
		cause.Detail = a.estimated()
	}
	return cause
}

func (a *account) estimated() string {
	if a.FreeBlocks == nil {
		return " (an estimate)"
	}
	return ""
}

// AddressLimited returns a node's standing if addresses may keep pods off it, and
// nil if its pod slots are all that counts.
func (l *Availability) AddressLimited(n *model.Node) *NodeState {
	st := l.standingOf[n]
	if st == nil || !st.profile.pooled() {
		return nil
	}
	margin := func(at int) cost { return l.accounts[at].spare(UseReserve).minus(l.accounts[at].exposure) }
	needed := st.route.bill(Usage{Primary: Amount{Prefixes: plenty / model.PrefixSize}, Secondary: Amount{Singles: 1}})
	if st.route.further != st.route.own {
		needed = bill{st.exposure[0], needed[0].atLeast(needed[1])}
	}
	if st.maxPods-st.hostPods <= st.profile.Addressable() && affords(st.route, needed, margin) {
		return nil
	}
	return st
}

// CanAllocatePod reports whether one more pod of a shape would get an address on a node.
func (b *Allocator) CanAllocatePod(st *NodeState, shape *model.PodSpec) bool {
	pods := st.pods + b.seated[st]
	switch {
	case shape.HostNetwork:
		return true
	case st.isBranch(shape):
		return pods < st.sure && st.starting() || b.accounts[st.route.podsAccount()].left.addresses > 0
	case pods < st.sure:
		return true
	}
	return pods < st.profile.Addressable() && b.canGrow(st, st.growth(pods))
}

// canGrow reports whether a node's subnets have all that they have promised,
// and so much more. Growth has first call on what is kept back for it.
func (b *Allocator) canGrow(st *NodeState, more bill) bool {
	for part, at := range st.route.accounts() {
		if at == nowhere || more[part] == (cost{}) && st.promised[part] == (cost{}) && at != st.route.podsAccount() {
			continue
		}
		a := &b.accounts[at]
		left := a.left.minus(more[part])
		if a.barren() || left.addresses < 0 || a.prefixed && left.blocks < 0 {
			return false
		}
	}
	return true
}

// AllocatePod pays for a pod on a node.
func (b *Allocator) AllocatePod(st *NodeState, shape *model.PodSpec) {
	if shape.HostNetwork {
		return
	}
	more := st.growth(st.pods + b.seated[st])
	if st.isBranch(shape) {
		more = st.route.bill(Usage{}.withBranch(st.route))
	} else {
		if b.seated == nil {
			b.seated = map[*NodeState]int{}
		}
		b.seated[st]++
	}
	for part, at := range st.route.accounts() {
		if at != nowhere {
			b.accounts[at].exposure = b.accounts[at].exposure.minus(more[part]).atLeast(cost{})
		}
	}
	b.spend(st.route, more)
}
