package scheduling

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bits-and-blooms/bitset"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/device"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/packing"
)

// A claimMix is the resource claims of the pods on one new node. Equal ones are the same pointer,
// and nil is none.
type claimMix struct {
	key string
	// pods holds each pod's claims, the hardest to place first.
	pods []*device.Claims
	// The other fields cache [claimTable.sum], [offerTable.serving] and [newNode.keepDeviceDrivers].
	plus        map[*claimMix]*claimMix
	lazyOffers  *bitset.BitSet
	sameDrivers map[*device.State]*bitset.BitSet
}

func (t *claimTable) mixOf(pods ...*device.Claims) *claimMix {
	if pods = slices.DeleteFunc(pods, func(c *device.Claims) bool { return c == nil }); len(pods) == 0 {
		return nil
	}
	slices.SortFunc(pods, func(a, b *device.Claims) int {
		return cmp.Or(cmp.Compare(b.Constraints(), a.Constraints()), cmp.Compare(b.FewestDevices(), a.FewestDevices()), cmp.Compare(a.Key, b.Key))
	})
	var key strings.Builder
	for _, claims := range pods {
		key.WriteString(claims.Key)
		key.WriteByte(' ')
	}
	if t.mixes[key.String()] == nil {
		t.mixes[key.String()] = &claimMix{key: key.String(), pods: pods, plus: map[*claimMix]*claimMix{}, sameDrivers: map[*device.State]*bitset.BitSet{}}
	}
	return t.mixes[key.String()]
}

func (t *claimTable) sum(a, b *claimMix) *claimMix {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	if a.plus[b] == nil {
		a.plus[b] = t.mixOf(slices.Concat(a.pods, b.pods)...)
	}
	return a.plus[b]
}

// allocate returns a node's devices once all the pods have theirs. kube-scheduler gives each pod the
// first devices that suit it, and takes the pods in any order. So they must fit both with the
// hardest first and with the hardest last.
func (m *claimMix) allocate(empty *device.State) (full *device.State, fits bool) {
	full, backwards := empty, empty
	for i, claims := range m.pods {
		if full, fits = full.Allocate(claims); !fits {
			return nil, false
		}
		if backwards, fits = backwards.Allocate(m.pods[len(m.pods)-1-i]); !fits {
			return nil, false
		}
	}
	return full, true
}

// serving narrows some offers to those whose devices serve a mix.
func (table *offerTable) serving(offers *bitset.BitSet, m *claimMix) *bitset.BitSet {
	if m == nil {
		return offers
	}
	if m.lazyOffers == nil {
		m.lazyOffers = table.whereDevices(func(s *device.State) bool {
			_, fits := m.allocate(s)
			return fits
		})
	}
	return table.and(offers, m.lazyOffers)
}

// servingPod narrows some offers to those whose devices serve one pod of a spec.
func (sch *Scheduler) servingPod(offers *bitset.BitSet, info *specInfo) *bitset.BitSet {
	if info.allClaims == nil {
		return offers
	}
	return sch.offerTable().serving(offers, sch.claims.mixOf(info.allClaims))
}

// A podLoad is what pods that go on one new node take of it.
type podLoad struct {
	size packing.Vector
	mix  *claimMix
	// held names the shared claims that size and mix include.
	held []claimName
}

// plusPod returns a load with one more pod. The zero podLoad is empty.
func (sch *Scheduler) plusPod(load podLoad, info *specInfo) podLoad {
	if load.size == nil && info.allClaims == nil {
		return podLoad{size: info.size}
	}
	size := slices.Clone(info.size)
	if load.size != nil {
		size.Add(load.size, 1)
	}
	if load.size = size; info.allClaims != nil {
		claims, added := sch.claims.claimsBeside(info, load.held)
		for _, claim := range added {
			size.Add(sch.claims.sizes[claim.Request.Key], 1)
		}
		load.mix, load.held = sch.claims.sum(load.mix, sch.claims.mixOf(claims)), withNames(load.held, info.Namespace, added)
	}
	return load
}

// servesBin reports whether a packed bin's devices serve its pods.
func (r *run) servesBin(bin packing.Bin, podSetsOf []podSetQueue) bool {
	if r.claims == nil {
		return true
	}
	var mix *claimMix
	for _, item := range bin.Items {
		mix = r.claims.sum(mix, podSetsOf[item][0].mix)
	}
	table := r.offerTable()
	return table.serving(table.all, mix).Test(uint(bin.Offer))
}

// devicesStretchTo reports whether the offer that the packer chose has devices for a node's pods and
// one more. If not, that pod is better packed again: the next type that serves them all may cost
// several times as much. A node's first pod is always let in, so that each round places some.
func (r *run) devicesStretchTo(n *newNode, set *podSet, packed int) bool {
	return len(n.assignments) == 0 || n.table.serving(n.table.all, r.claims.sum(n.mix, set.mix)).Test(uint(packed))
}

// drivers returns the drivers whose devices the pods get on an empty node.
func (m *claimMix) drivers(empty *device.State) []string {
	if m == nil {
		return nil
	}
	full := empty
	for _, claims := range m.pods {
		if next, fits := full.Allocate(claims); fits {
			full = next
		}
	}
	return empty.DriversUsedBy(full)
}

// deviceDrivers returns the drivers that a new node must wait for.
func (n *newNode) deviceDrivers() []string {
	if n.mix == nil {
		return nil
	}
	return n.mix.drivers(n.table.devices[n.offer])
}

// keepDeviceDrivers takes off a node's fallbacks the types on which a claim with alternatives would
// use other drivers. The node would wait in vain for the planned ones.
func (n *newNode) keepDeviceDrivers() {
	if n.mix == nil {
		return
	}
	own := n.table.devices[n.offer]
	if n.mix.sameDrivers[own] == nil {
		planned := n.mix.drivers(own)
		n.mix.sameDrivers[own] = n.table.whereDevices(func(s *device.State) bool { return slices.Equal(n.mix.drivers(s), planned) })
	}
	n.allowed = n.table.and(n.allowed, n.mix.sameDrivers[own])
}

// filterByDevices keeps the offers whose devices serve the pod's claims. Its cause tells a type
// that lacks the devices from one on which their driver would not run.
func (r *run) filterByDevices(c *equivalenceClass, p *pool, offers *bitset.BitSet) (*bitset.BitSet, model.Cause) {
	table := r.offerTable()
	if left := r.servingPod(offers, c.specInfo); left != table.none {
		return left, model.Cause{}
	}
	var states []*device.State
	for i := range offers.EachSet() {
		if !r.hasDevices(table.offers[i].instanceType) {
			continue
		}
		s := r.claims.State(r.deviceForecast(p.Pool, table.offers[i].instanceType).devices)
		if full, fits := s.Allocate(c.allClaims); fits {
			for _, driver := range s.DriversUsedBy(full) {
				if table.devices[i].Free(driver) == 0 {
					return table.none, r.whyDriverIsMissing(driver, int(i))
				}
			}
		}
		if !slices.Contains(states, s) {
			states = append(states, s)
		}
	}
	return table.none, r.claims.Explain(states, c.ResourceClaims)
}

func (r *run) whyDriverIsMissing(driver string, offer int) model.Cause {
	cause, o := model.Cause{Reason: model.DriverMissing, Key: driver}, &r.offerTable().offers[offer]
	for _, d := range r.daemons {
		if d.DeviceDriver != driver {
			continue
		}
		cause.Subject, cause.Detail = d.Spec.Workload, "its node selector or affinity does not match "+o.instanceType.Name+" there; widen that"
		if taint, untolerated := d.Spec.Untolerated(o.pool.Taints); untolerated && model.RulesHold(d.Spec.NodeRules, o.label) {
			cause.Detail = "it does not tolerate the taint " + taint.ToString() + "; add that toleration"
			break
		}
	}
	return cause
}
