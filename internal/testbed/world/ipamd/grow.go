package ipamd

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

const (
	prefixSize    = 16
	discoveryTag  = "kubernetes.io/role/cni"
	clusterTagKey = "cni.networking.k8s.aws/cluster/"
)

// Step takes one step if one is due, and reports whether the pool changed. Call
// it at least as often as [Timing.Step]; more often does no harm.
func (p *Pool) Step() bool {
	defer p.lock()()
	if p.now.Before(p.nextStep) {
		return false
	}
	p.nextStep = p.now.Add(p.timing.Step)
	changed := p.syncTrunk()
	switch {
	case p.outsideSubnets():
	case p.tooLow():
		changed = p.grow() || changed
	default:
		changed = p.shrink() || changed
	}
	if changed {
		p.lastChange = p.now
	}
	return changed
}

// NextStep returns the time of the next step that may change the pool, or zero
// if none will until a pod is added or removed or the cordon changes. It lets
// the simulator skip the steps of idle nodes.
func (p *Pool) NextStep() time.Time {
	defer p.lock()()
	t := p.timing
	mayShrink := p.now.Before(p.lastChange.Add(max(t.Cooldown, t.BranchCooldown, t.Release, t.InterfaceLife) + t.Step))
	hasRoom := p.hasFreeSlot() || slices.ContainsFunc(p.enis, func(e *eni) bool { return len(e.cidrs) < p.slotsPerInterface() })
	switch {
	case mayShrink, p.config.PodENI && !p.hasTrunk:
		return p.nextStep
	case p.outsideSubnets(), !p.tooLow(), p.pausedByCordon(), !hasRoom:
		return time.Time{}
	case p.nextGrowth.After(p.nextStep):
		return p.nextGrowth
	}
	return p.nextStep
}

func (p *Pool) available() int { return p.total - p.used }

// slotsPerInterface leaves out the interface's own address.
func (p *Pool) slotsPerInterface() int { return p.instanceType.Network.IPv4PerENI - 1 }

// shortfall is how many addresses the IP targets lack.
func (p *Pool) shortfall() int {
	return max(0, p.config.WarmIPTarget-p.available(), p.config.MinimumIPTarget-p.total)
}

func (p *Pool) tooLow() bool {
	switch {
	case p.config.Mode == VPCCNI && p.total >= p.node.MaxPods:
		return false
	case p.config.hasIPTargets():
		return p.shortfall() > 0
	case p.config.PrefixDelegation:
		return p.available() < p.config.WarmPrefixTarget*prefixSize
	}
	return p.available() < max(1, p.config.WarmENITarget*p.slotsPerInterface())
}

// wanted is how many addresses or prefixes a step asks for, given room.
func (p *Pool) wanted() int {
	switch {
	case p.config.PrefixDelegation && p.config.hasIPTargets():
		return (p.shortfall() + prefixSize - 1) / prefixSize
	case p.config.PrefixDelegation:
		return max(1, p.config.WarmPrefixTarget-p.unusedCIDRs())
	case p.config.hasIPTargets():
		return p.shortfall()
	}
	return p.slotsPerInterface()
}

func (p *Pool) unusedCIDRs() int {
	n := 0
	for _, e := range p.enis {
		for _, c := range e.cidrs {
			if c.used == 0 {
				n++
			}
		}
	}
	return n
}

func (p *Pool) pausedByCordon() bool {
	return p.config.Mode == VPCCNI && p.cordoned && !p.config.ManageCordoned
}

// grow tops up an interface, or else adds one.
func (p *Pool) grow() bool {
	if p.pausedByCordon() || p.now.Before(p.nextGrowth) {
		return false
	}
	var err error
	for _, e := range p.enis {
		room := p.slotsPerInterface() - len(e.cidrs)
		if room <= 0 {
			continue
		}
		if err = p.topUp(e, min(room, p.wanted())); err == nil {
			return true
		}
		if !isShortage(err) || !p.config.SubnetDiscovery && p.config.Mode != CiliumENI {
			return p.backOff(err)
		}
	}
	if p.hasFreeSlot() {
		if err = p.attach(min(p.slotsPerInterface(), p.wanted())); err == nil {
			return true
		}
	}
	return p.backOff(err)
}

// backOff pauses growth if a subnet has run out. It returns false: the pool did not change.
func (p *Pool) backOff(err error) bool {
	if isShortage(err) && p.config.Mode == VPCCNI {
		p.nextGrowth = p.now.Add(p.timing.Backoff)
	}
	return false
}

func isShortage(err error) bool {
	return ec2.Code(err) == ec2.CodeNoAddresses || ec2.Code(err) == ec2.CodeNoBlocks
}

// split turns a count into single addresses or prefixes, depending on prefix delegation.
func (p *Pool) split(n int) (singles, prefixes int) {
	if p.config.PrefixDelegation {
		return 0, n
	}
	return n, 0
}

// amounts lists what to ask for in turn. Cilium takes what is left; ipamd, on
// an interface it already has, falls back to exactly one.
func (p *Pool) amounts(n int, newInterface bool) []int {
	amounts := []int{n}
	if p.config.Mode == CiliumENI {
		for less := n - 1; less > 0; less-- {
			amounts = append(amounts, less)
		}
	} else if !newInterface && n > 1 {
		amounts = append(amounts, 1)
	}
	return amounts
}

func (p *Pool) topUp(e *eni, n int) error {
	var failure error
	for _, amount := range p.amounts(n, false) {
		singles, prefixes := p.split(amount)
		addrs, blocks, err := p.account.Assign(e.id, singles, prefixes)
		if err == nil {
			p.addCIDRs(e, addrs, blocks)
			return nil
		}
		failure = err
	}
	return failure
}

func (p *Pool) hasFreeSlot() bool {
	limit := p.instanceType.Network.ENIs
	if p.config.MaxENI > 0 {
		limit = min(limit, p.config.MaxENI)
	}
	if p.config.PodENI {
		limit-- // Kept for the trunk, attached or not.
	}
	return p.config.Mode != Windows && len(p.enis)+p.otherSlots < limit
}

func (p *Pool) attach(n int) error {
	var failure error = ec2.Errorf(ec2.CodeNoAddresses, "No subnet may hold the node's pods.")
	for _, subnet := range p.subnetsToTry() {
		for _, amount := range p.amounts(n, true) {
			spec := ec2.InterfaceSpec{Subnet: subnet, Tags: ec2.Tags{"node.k8s.amazonaws.com/instance_id": p.node.InstanceID}}
			spec.Secondary, spec.Prefixes = p.split(amount)
			attached, err := p.account.AttachInterface(p.node.InstanceID, spec)
			if err == nil {
				p.addInterface(attached, false)
				return nil
			}
			failure = err
		}
	}
	return failure
}

// subnetsToTry lists the subnets for a new interface, the first choice first.
func (p *Pool) subnetsToTry() []string {
	if p.config.CustomNetworking {
		return []string{p.node.PodSubnet}
	}
	var ids []string
	if p.config.Mode == CiliumENI || !p.config.SubnetDiscovery {
		ids = append(ids, p.subnet)
	}
	subnets := p.account.Subnets()
	slices.SortStableFunc(subnets, func(a, b ec2.Subnet) int { return cmp.Compare(b.ReportedFree, a.ReportedFree) })
	for _, s := range subnets {
		spill := p.config.Mode == CiliumENI && s.ID != p.subnet
		if s.Zone == p.zone && (spill || p.config.SubnetDiscovery && p.isDiscovered(s)) {
			ids = append(ids, s.ID)
		}
	}
	return ids
}

func (p *Pool) isDiscovered(s ec2.Subnet) bool {
	value, tagged := s.Tags[discoveryTag]
	switch {
	case !p.config.Exclusions:
		return tagged || s.ID == p.subnet
	case value == "":
		return s.ID == p.subnet
	case value == "0":
		return false
	}
	if _, ours := s.Tags[clusterTagKey+p.config.Cluster]; ours || p.config.Cluster == "" {
		return true
	}
	for key := range s.Tags {
		if strings.HasPrefix(key, clusterTagKey) {
			return false
		}
	}
	return true
}

// primaryExcluded reports whether the primary interface has no addresses for pods.
func (p *Pool) primaryExcluded() bool {
	s, err := p.account.Subnet(p.subnet)
	return p.config.CustomNetworking || err == nil && p.config.SubnetDiscovery && !p.isDiscovered(s)
}
