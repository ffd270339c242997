// Package ipamd models one node's pool of pod addresses. The pool grows and
// shrinks a step at a time, as the VPC CNI's ipamd does, and takes its addresses
// from an [ec2.Account], whose clock it shares.
//
// It has no formula for a pool's final size, so that it can check the forecast's
// formula. A [Pool] starts no goroutine and is safe for concurrent use.
package ipamd

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// ErrNoAddress has the text that the CNI puts in a FailedCreatePodSandBox event.
var ErrNoAddress = errors.New("failed to assign an IP address to container")

// A Node is what ipamd learns about its node when it starts.
type Node struct {
	InstanceID string
	// MaxPods is the Node's pod capacity.
	MaxPods int
	// PodSubnet is the subnet of the node's ENIConfig, for custom networking.
	PodSubnet string
}

// A Pool holds a node's pod addresses.
type Pool struct {
	account *ec2.Account
	node    Node
	config  Config
	timing  Timing

	instanceType *catalog.InstanceType
	zone, subnet string
	address      netip.Addr

	mu       sync.Mutex
	rand     *rand.Rand
	now      time.Time
	cordoned bool
	enis     []*eni // those that have addresses for pods
	// otherSlots counts attached interfaces that have no addresses for pods, other than the trunk.
	otherSlots int
	hasTrunk   bool
	pods       map[string]assignment
	branches   []*branch
	// total and used count addresses; one in its cooldown is not used.
	total, used int
	serial      uint16

	nextStep, nextGrowth, nextRelease time.Time
	// lastChange is when something last happened that may let the pool shrink.
	lastChange time.Time
}

type eni struct {
	id      string
	primary bool
	created time.Time
	cidrs   []*cidr
}

// A cidr is a single address or a /28 prefix.
type cidr struct {
	prefix netip.Prefix
	slots  []slot
	used   int
}

type slot struct {
	used         bool
	cooldownEnds time.Time
}

// An assignment is a pod's address. It has a cidr or a branch, or neither if the
// address is from no subnet.
type assignment struct {
	addr   netip.Addr
	cidr   *cidr
	index  int
	branch *branch
}

// Start starts ipamd on an instance, adopts the interfaces it has, and takes a
// first step. After an error the node has no network and must stay NotReady;
// call Start again later, as the kubelet restarts aws-node.
func Start(account *ec2.Account, node Node, config Config, timing Timing) (*Pool, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	instance, err := account.Instance(node.InstanceID)
	if err != nil {
		return nil, err
	}
	config.PrefixDelegation = config.PrefixDelegation && isNitro(instance.Type)
	config.PodENI = config.PodENI && instance.Type.BranchInterfaces() > 0
	if config.Cooldown != nil {
		timing.Cooldown = time.Duration(float64(timing.Cooldown) * float64(*config.Cooldown) / float64(realCooldown))
	}
	a := instance.Address.As4()
	p := &Pool{
		account: account, node: node, config: config, timing: timing,
		instanceType: instance.Type, zone: instance.Zone, subnet: instance.Subnet, address: instance.Address,
		rand: rand.New(rand.NewPCG(uint64(a[2]), uint64(a[3]))), //nolint:gosec // Runs must be repeatable.
		pods: map[string]assignment{},
	}
	if config.Mode == Overlay {
		return p, nil
	}
	if err := account.NodeCall(); err != nil {
		return nil, fmt.Errorf("describing the node's interfaces: %w", err)
	}
	if config.CustomNetworking && node.PodSubnet == "" {
		return nil, errors.New("custom networking is on and the node has no ENIConfig")
	}
	p.adopt(instance.Interfaces)
	p.Step()
	if config.CustomNetworking && p.total == 0 {
		return nil, fmt.Errorf("no pod address could be had from subnet %s", node.PodSubnet)
	}
	return p, nil
}

func (p *Pool) adopt(interfaces []ec2.Interface) {
	for i, attached := range interfaces {
		_, unmanaged := attached.Tags["node.k8s.amazonaws.com/no_manage"]
		switch {
		case attached.Kind == ec2.KindTrunk:
			p.hasTrunk = true
		case attached.Kind == ec2.KindBranch || attached.Card != 0:
		case unmanaged || attached.Kind == ec2.KindEFAOnly || i == 0 && p.primaryExcluded():
			p.otherSlots++
		default:
			p.addInterface(attached, i == 0)
		}
	}
}

func (p *Pool) addInterface(attached ec2.Interface, primary bool) {
	e := &eni{id: attached.ID, primary: primary, created: attached.Created}
	p.enis = append(p.enis, e)
	p.addCIDRs(e, attached.Secondary, attached.Prefixes)
}

func (p *Pool) addCIDRs(e *eni, addrs []netip.Addr, prefixes []netip.Prefix) {
	for _, addr := range addrs {
		e.cidrs = append(e.cidrs, &cidr{prefix: netip.PrefixFrom(addr, 32), slots: make([]slot, 1)})
	}
	for _, prefix := range prefixes {
		e.cidrs = append(e.cidrs, &cidr{prefix: prefix, slots: make([]slot, prefixSize)})
	}
	p.total += len(addrs) + prefixSize*len(prefixes)
}

// Assign gives a pod an address from the pool, or the one it has. It never calls
// EC2: with none to spare it returns [ErrNoAddress] at once. Host-network pods
// need no call.
func (p *Pool) Assign(pod string) (netip.Addr, error) {
	defer p.lock()()
	if l, ok := p.pods[pod]; ok {
		return l.addr, nil
	}
	if p.outsideSubnets() {
		p.pods[pod] = assignment{addr: p.addressOutsideSubnets()}
		return p.pods[pod].addr, nil
	}
	// ipamd iterates over maps, so it picks interfaces and prefixes in random order.
	first := p.rand.IntN(1 << 16)
	for i := range p.enis {
		e := p.enis[(first+i)%len(p.enis)]
		for j := range e.cidrs {
			if l, ok := e.cidrs[(first+j)%len(e.cidrs)].take(p.now); ok {
				p.pods[pod] = l
				p.used++
				return l.addr, nil
			}
		}
	}
	return netip.Addr{}, ErrNoAddress
}

func (c *cidr) take(now time.Time) (assignment, bool) {
	addr := c.prefix.Addr()
	for i, s := range c.slots {
		if !s.used && !now.Before(s.cooldownEnds) {
			c.slots[i].used = true
			c.used++
			return assignment{addr: addr, cidr: c, index: i}, true
		}
		addr = addr.Next()
	}
	return assignment{}, false
}

func (c *cidr) idle(now time.Time) bool {
	return c.used == 0 && !slices.ContainsFunc(c.slots, func(s slot) bool { return now.Before(s.cooldownEnds) })
}

// Release frees a pod's address, which no pod gets until its cooldown has ended.
// It is idempotent.
func (p *Pool) Release(pod string) {
	defer p.lock()()
	l := p.pods[pod]
	delete(p.pods, pod)
	p.lastChange = p.now
	switch {
	case l.branch != nil:
		l.branch.ended, l.branch.cooldownEnds = true, p.now.Add(p.timing.BranchCooldown)
	case l.cidr != nil:
		l.cidr.slots[l.index] = slot{cooldownEnds: p.now.Add(p.timing.Cooldown)}
		l.cidr.used--
		p.used--
	}
}

// SetCordoned says whether the node has the taint node.kubernetes.io/unschedulable.
func (p *Pool) SetCordoned(cordoned bool) {
	defer p.lock()()
	if p.cordoned != cordoned {
		p.cordoned, p.lastChange = cordoned, p.now
	}
}

// Size returns how many subnet addresses the pool holds for pods, and how many pods use.
func (p *Pool) Size() (total, used int) {
	defer p.lock()()
	return p.total, p.used
}

// lock takes the pool's mutex and reads the clock. It returns the unlock function.
func (p *Pool) lock() func() {
	p.mu.Lock()
	p.now = p.account.Now()
	return p.mu.Unlock
}

// outsideSubnets reports whether pods' addresses take none of a subnet's IPv4 addresses.
func (p *Pool) outsideSubnets() bool { return p.config.Mode == Overlay || p.config.IPv6 }

// addressOutsideSubnets makes up an address. Nothing routes it, so repeats do no harm.
func (p *Pool) addressOutsideSubnets() netip.Addr {
	p.serial++
	node, high, low := p.address.As4(), byte(p.serial>>8), byte(p.serial&0xff)
	if p.config.IPv6 {
		return netip.AddrFrom16([16]byte{0: 0xfd, 6: node[0], 7: node[1], 8: node[2], 9: node[3], 14: high, 15: low})
	}
	return netip.AddrFrom4([4]byte{100, 64 + node[2]%64, node[3], low})
}
