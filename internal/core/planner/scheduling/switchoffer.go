package scheduling

import (
	"maps"

	"github.com/bits-and-blooms/bitset"
	corev1 "k8s.io/api/core/v1"
)

// After packing, a node may change its offer and keep its pods: for zone balance, for a limit on
// its spot pool, or for an on-demand share.

// switchOffer gives a bought node another offer, if the quota allows that offer and its
// alternatives.
func (r *run) switchOffer(n *newNode, to int) bool {
	q := r.quota()
	q.releaseAlternatives(n)
	q.Return(n.offer, n.used)
	alternatives, ok := r.alternativesFor(to, n.allowed, n.used)
	if ok = ok && q.affords(to, n.used); ok {
		if n.offer, n.alternatives = to, alternatives; !n.covered.Test(uint(to)) {
			n.covered = n.table.all
		}
	}
	q.buyNode(n, n.used)
	return ok
}

// switchWithinZone gives a node the cheapest of some offers in its pool and zone that holds its
// pods and can be bought, and reports whether there is one.
func (r *run) switchWithinZone(n *newNode, among *bitset.BitSet) bool {
	table := r.offerTable()
	own := &table.offers[n.offer]
	for i := range table.and(table.and(r.likeOffers(n), among), table.labelled(corev1.LabelTopologyZone, own.zone)).EachSet() {
		if table.priced[i].Room.Holds(n.used) && maps.Equal(table.offers[i].custom, own.custom) && r.switchOffer(n, int(i)) {
			return true
		}
	}
	return false
}

// likeOffers returns the offers of a node's pool that its pods may use. They are special types only
// if its own is.
func (r *run) likeOffers(n *newNode) *bitset.BitSet {
	table := r.offerTable()
	own := &table.offers[n.offer]
	if own.instanceType.Special {
		return table.and(n.allowed, own.pool.offers)
	}
	return table.and(table.and(n.allowed, own.pool.offers), table.plain)
}
