package address

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const (
	labelExternalENIConfig = "vpc.amazonaws.com/externalEniConfig"
	defaultENIConfig       = "default"

	// nowhere stands for a subnet that is not known, and so is not charged.
	nowhere = -1
	// ciliumStep is about what Cilium takes for one more interface.
	ciliumStep = 16
)

// A NodeSubnets says which subnets a node in one place draws on.
type NodeSubnets struct {
	cni       *model.CNI
	discovery model.Discovery
	// own and further are the accounts for the two parts of a [Usage].
	own, further int
	// missing names the ENIConfig that the node needs and that does not exist.
	missing string
	// fixedLimit reports that the node's pod limit cannot be lowered.
	fixedLimit bool
}

// A Labels returns a node's label.
type Labels = func(key string) (string, bool)

// SubnetsFor returns the route of a node of the pool in one of the snapshot's subnets.
func (l *Availability) SubnetsFor(cni *model.CNI, subnet string, pool *model.Pool, label Labels) NodeSubnets {
	own := l.index[subnet]
	r := NodeSubnets{cni: cni, discovery: l.accounts[own].Discovery, own: own, further: own, fixedLimit: pool.Class.FixedPodLimit}
	switch {
	case cni.Custom != nil:
		r.further, r.missing = l.customSubnet(cni.Custom, own, pool, label)
	case cni.Discovery:
		r.further = l.roomiest(cni, own, func(at int) bool {
			return l.accounts[at].Discovery == model.ForWholeZone || at == own && r.discovery != model.ForNoPods
		})
	case len(cni.Subnets) > 0:
		r.further = l.roomiest(cni, own, func(at int) bool { return slices.Contains(cni.Subnets, l.accounts[at].ID) })
	case cni.Kind == model.CNICilium && l.accounts[own].left.addresses < ciliumStep:
		r.further = l.roomiest(cni, own, func(int) bool { return true })
	case cni.Kind == model.CNIUnknown:
		r.further = cmp.Or(l.seenElsewhere[l.accounts[own].Zone], own+1) - 1
	}
	return r
}

// customSubnet returns the account of a node's ENIConfig. Where that cannot be
// read, or is named by something that labels nodes after they join, it goes by
// where the zone's other nodes have their pods.
func (l *Availability) customSubnet(custom *model.CustomNetworking, own int, pool *model.Pool, label Labels) (at int, missing string) {
	external, _ := label(labelExternalENIConfig)
	labelled, _ := label(model.StableKey(custom.Label))
	name := cmp.Or(external, pool.Annotations[custom.Annotation], labelled, defaultENIConfig)
	subnet, exists := custom.Subnets[name]
	if at, known := l.index[subnet]; known {
		return at, ""
	}
	at = l.seenElsewhere[l.accounts[own].Zone] - 1
	if !exists && at == nowhere && len(custom.Subnets) > 0 && model.StableKey(custom.Label) == corev1.LabelTopologyZone {
		return nowhere, name
	}
	return at, ""
}

// roomiest returns the eligible account beside own with the most left, or own
// if there is none. A CNI that takes prefixes passes over a subnet without any.
func (l *Availability) roomiest(cni *model.CNI, own int, eligible func(at int) bool) int {
	room := func(at int) int {
		a := &l.accounts[at]
		if cni.Prefixes && a.left.blocks <= a.doubt {
			return min(0, a.left.addresses)
		}
		return a.left.addresses
	}
	best := nowhere
	if eligible(own) {
		best = own
	}
	for _, at := range l.neighbours[l.placeOf(own)] {
		if eligible(at) && (best == nowhere || room(at) > room(best)) {
			best = at
		}
	}
	if best == nowhere {
		return own
	}
	return best
}

// A place is where an interface can be attached to an instance from.
type place struct{ vpc, zone string }

func (l *Availability) placeOf(at int) place { return place{l.accounts[at].VPC, l.accounts[at].Zone} }

// overflows reports that pods for which the node's own subnet has no address
// get one from another, on a further interface.
func (r NodeSubnets) overflows() bool {
	return r.cni.Discovery && r.discovery != model.ForNoPods && r.further != r.own
}

// overflowing returns the route of a node whose first interface gets no address for pods.
func (r NodeSubnets) overflowing() NodeSubnets {
	r.discovery = model.ForNoPods
	return r
}

// Profile returns the profile of a type on the route.
func (r NodeSubnets) Profile(limits model.NetworkLimits) Profile {
	return NewProfile(r.cni, limits, r.discovery)
}

// A bill is what a node takes from its route's own and further accounts. If
// those are the same, the first has it all.
type bill [2]cost

func (b bill) minus(c bill) bill   { return bill{b[0].minus(c[0]), b[1].minus(c[1])} }
func (b bill) atLeast(c bill) bill { return bill{b[0].atLeast(c[0]), b[1].atLeast(c[1])} }

// beyond returns the part of b that c does not cover.
func (b bill) beyond(c bill) bill { return b.minus(c).atLeast(bill{}) }

// accounts returns the accounts that the parts of a bill go to.
func (r NodeSubnets) accounts() [2]int {
	if r.further == r.own {
		return [2]int{r.own, nowhere}
	}
	return [2]int{r.own, r.further}
}

func (r NodeSubnets) bill(d Usage) bill {
	price := func(a Amount, servesPods bool) cost {
		return cost{a.Addresses(), (a.Singles + a.Prefixes) * oneIf(servesPods && r.cni.Prefixes)}
	}
	if r.further == r.own {
		return bill{price(d.Primary.plus(d.Secondary), true)}
	}
	return bill{price(d.Primary, r.cni.Custom == nil && r.discovery != model.ForNoPods), price(d.Secondary, true)}
}

// podsAccount returns the account that a growing node draws on.
func (r NodeSubnets) podsAccount() int {
	if r.further == nowhere {
		return r.own
	}
	return r.further
}
