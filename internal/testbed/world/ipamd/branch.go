package ipamd

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// A branch is the interface of one pod that has its own security groups.
type branch struct {
	id           string
	ended        bool
	cooldownEnds time.Time
}

// AssignBranch gives a pod that requests vpc.amazonaws.com/pod-eni its own
// interface, outside the warm pool. Its errors wrap [ErrNoAddress].
func (p *Pool) AssignBranch(pod string) (netip.Addr, error) {
	defer p.lock()()
	if l, ok := p.pods[pod]; ok {
		return l.addr, nil
	}
	if !p.hasTrunk || len(p.branches) >= p.instanceType.BranchInterfaces() {
		return netip.Addr{}, fmt.Errorf("%w: the node has no trunk with room", ErrNoAddress)
	}
	attached, err := p.attachOutsidePool(ec2.KindBranch)
	if err != nil {
		return netip.Addr{}, fmt.Errorf("%w: %w", ErrNoAddress, err)
	}
	b := &branch{id: attached.ID}
	p.branches = append(p.branches, b)
	p.pods[pod] = assignment{addr: attached.Address, branch: b}
	return attached.Address, nil
}

// syncTrunk attaches the trunk if it is missing, and deletes branches whose cooldown has ended.
func (p *Pool) syncTrunk() bool {
	if p.config.PodENI && !p.hasTrunk {
		_, err := p.attachOutsidePool(ec2.KindTrunk)
		p.hasTrunk = err == nil
		return p.hasTrunk
	}
	before := len(p.branches)
	p.branches = slices.DeleteFunc(p.branches, func(b *branch) bool {
		return b.ended && !p.now.Before(b.cooldownEnds) && p.account.DeleteInterface(b.id) == nil
	})
	return len(p.branches) < before
}

func (p *Pool) attachOutsidePool(kind string) (ec2.Interface, error) {
	spec := ec2.InterfaceSpec{Kind: kind}
	if p.config.CustomNetworking {
		spec.Subnet = p.node.PodSubnet
	}
	return p.account.AttachInterface(p.node.InstanceID, spec)
}
