package scheduling

import (
	"encoding/binary"
	"slices"
	"strconv"

	"github.com/bits-and-blooms/bitset"
	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// A newNode is a node to buy.
type newNode struct {
	market *market
	id     string
	offer  int
	steps  []*step
	used   packing.Vector
	// allowed holds the offers that all its pods may use.
	allowed *bitset.BitSet
	// alternatives holds the offers that its launch must list to meet minValues, and
	// chargedPods the pod count at which the ledger was charged for them.
	alternatives []int
	chargedPods  int64
}

// newNode returns the next node to buy, with no pods.
func (r *run) newNode(offer int, used packing.Vector) *newNode {
	return &newNode{market: r.market(), id: unnamed + strconv.Itoa(len(r.nodes)), offer: offer, used: used, allowed: r.market().all}
}

// within reports whether the node is among some offers, whichever of its alternatives EC2 picks.
func (n *newNode) within(offers *bitset.BitSet) bool {
	return offers.Test(uint(n.offer)) && !slices.ContainsFunc(n.alternatives, func(i int) bool { return !offers.Test(uint(i)) })
}

// domain implements [location].
func (n *newNode) domain(key string) (string, bool) {
	if key == corev1.LabelHostname {
		return n.id, true
	}
	return n.market.offers[n.offer].label(key)
}

// buy packs the lots onto new nodes, from the heaviest pools first. What one
// tier cannot take passes to the next.
func (r *run) buy() {
	if len(r.lots) == 0 {
		return
	}
	m := r.market()
	replicas := r.replicaSets()
	for _, tier := range m.tiers {
		for r.buyFrom(tier, replicas) {
		}
	}
}

// buyFrom packs the lots once, and reports whether another round may place more.
func (r *run) buyFrom(tier *bitset.BitSet, replicas map[model.WorkloadID]int) (again bool) {
	m := r.market()
	items, lotsOf := r.itemsFor(tier, replicas)
	bins := packing.Solve(&packing.Problem{
		Items: items, Offers: m.priced, Quota: r.ledger(), ContentQuota: r.ledger(), Evenness: r.evenness(tier, items),
		Quick: r.request.Quick, PriceCutoff: r.request.PriceCutoff,
	})
	var strict []packing.Bin
	for _, bin := range bins {
		if r.strict(m.offers[bin.Offer].pool) {
			strict = append(strict, bin)
			continue
		}
		n := r.newNode(bin.Offer, bin.Used)
		for _, item := range bin.Items {
			lotsOf[item].moveOneTo(n)
		}
		r.nodes = append(r.nodes, n)
	}
	return r.buyStrictly(strict, items, lotsOf)
}

// A lotQueue is the lots behind one item that still have pods.
type lotQueue []*lot

func (q *lotQueue) moveOneTo(n *newNode) {
	l := (*q)[0]
	if n.take(l); len(l.steps) == 0 {
		*q = (*q)[1:]
	}
}

// take moves one pod of a lot, or a whole bundle, onto the node.
func (n *newNode) take(l *lot) {
	count := 1
	if l.bundle {
		count = len(l.steps)
	}
	for _, s := range l.steps[:count] {
		s.node = n
	}
	n.steps, l.steps = append(n.steps, l.steps[:count]...), l.steps[count:]
	n.allowed = n.market.and(n.allowed, l.allowed)
}

// itemsFor turns the lots that a tier could take into items. Lots that the
// packer cannot tell apart, such as those of like bare pods, become one.
func (r *run) itemsFor(tier *bitset.BitSet, replicas map[model.WorkloadID]int) ([]packing.Item, []lotQueue) {
	type key struct {
		allowed  *bitset.BitSet
		replicas int
		priority int32
		rest     string
	}
	m := r.market()
	index := map[key]int{}
	var items []packing.Item
	var lotsOf []lotQueue
	for _, l := range r.lots {
		if len(l.steps) == 0 {
			continue
		}
		c, count := l.steps[0].cohort, len(l.steps)
		k := key{m.and(l.allowed, tier), replicas[c.WorkloadID()], c.Priority, l.signature()}
		if l.bundle {
			count, k.replicas = 1, 0
		}
		at, known := index[k]
		if !known {
			allowed := r.packable(k.allowed, l.size)
			opens, ok := r.opensFor(allowed, l.size)
			if !ok {
				continue
			}
			at, index[k] = len(items), len(items)
			items = append(items, packing.Item{Size: l.size, Allowed: allowed, MayOpen: opens, Tags: l.marks, Caps: l.caps, Replicas: k.replicas, Priority: k.priority})
			lotsOf = append(lotsOf, nil)
		}
		items[at].Count += count
		lotsOf[at] = append(lotsOf[at], l)
	}
	return items, lotsOf
}

func (l *lot) signature() string {
	var b []byte
	for _, amount := range l.size {
		b = binary.AppendVarint(b, amount)
	}
	for _, tag := range l.marks {
		b = binary.AppendVarint(b, int64(tag))
	}
	for _, c := range l.caps {
		b = binary.AppendVarint(binary.AppendVarint(b, -1-int64(c.Tag)), int64(c.Max))
	}
	return string(b)
}

// opensFor returns the offers that may be bought for a size: bare metal and
// accelerated types only if no plain one will do.
func (r *run) opensFor(allowed *bitset.BitSet, size packing.Vector) (*bitset.BitSet, bool) {
	m := r.market()
	for _, opens := range []*bitset.BitSet{m.and(allowed, m.plain), allowed} {
		for i := range opens.EachSet() {
			if m.priced[i].Room.Holds(size) && r.ledger().affords(int(i), size) {
				return opens, true
			}
		}
	}
	return nil, false
}

// replicaSets numbers, from 1, the workloads that would be lost whole if the
// new nodes' pods of it shared a node: those with several and none elsewhere.
func (r *run) replicaSets() map[model.WorkloadID]int {
	pods, elsewhere := map[model.WorkloadID]int{}, map[model.WorkloadID]bool{}
	for _, s := range r.steps {
		if s.host != nil {
			elsewhere[s.cohort.WorkloadID()] = true
		} else {
			pods[s.cohort.WorkloadID()]++
		}
	}
	for _, c := range r.cohorts {
		for h := range r.residentsOf(c.shapeInfo) {
			if !r.leaving[h.index] {
				elsewhere[c.WorkloadID()] = true
				break
			}
		}
	}
	sets := map[model.WorkloadID]int{}
	for _, c := range r.cohorts {
		if pods[c.WorkloadID()] > 1 && !elsewhere[c.WorkloadID()] && sets[c.WorkloadID()] == 0 {
			sets[c.WorkloadID()] = len(sets) + 1
		}
	}
	return sets
}

// forSale returns the offers that the request lets be bought.
func (r *run) forSale() *bitset.BitSet {
	if r.lazyForSale == nil {
		m := r.market()
		r.lazyForSale = m.where(func(i int) bool { return r.request.AllowLaunch(m.offers[i].pool.Pool, m.offers[i].choice()) })
	}
	return r.lazyForSale
}

func (o *offer) choice() model.Choice { return model.Choice{Type: o.kind, Offering: *o.offering} }
