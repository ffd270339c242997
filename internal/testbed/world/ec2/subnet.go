package ec2

import (
	"cmp"
	"encoding/binary"
	"maps"
	"math/bits"
	"net/netip"
	"slices"
	"time"
)

// A SubnetSpec describes a subnet to make.
type SubnetSpec struct {
	// ID is made up if empty.
	ID   string
	Zone string
	// CIDR is an IPv4 range from /28 to /16.
	CIDR string
	Tags Tags
	// VPC defaults to [VPC].
	VPC string
	// Shared makes the outside tenants other accounts, whose interfaces this one cannot list.
	Shared bool
}

// A Subnet is a subnet's state.
type Subnet struct {
	SubnetSpec
	// Free counts the unassigned addresses. ReportedFree is what DescribeSubnets says:
	// those outside PrefixReservations, as they were [Options.FreeCountLag] ago.
	Free, ReportedFree int
	// FreeBlocks counts the aligned /28 blocks that are wholly free.
	FreeBlocks int
	// PrefixReservations lists the ranges kept for prefixes. It is shared.
	PrefixReservations []netip.Prefix
}

const (
	blockSize = 16
	fullBlock = 1<<blockSize - 1
)

type subnet struct {
	SubnetSpec
	cidr     netip.Prefix
	blocks   []uint16 // one bit per address in use, for each /28
	free     int
	counts   []freeCount // the oldest is the one being reported
	reserved []netip.Prefix
	tenants  []string // interface IDs, oldest first
}

type freeCount struct {
	since time.Time
	free  int
}

// AddSubnet makes a subnet, in which AWS keeps the first four addresses and the last.
func (a *Account) AddSubnet(spec SubnetSpec) (Subnet, error) {
	defer a.enter()()
	cidr, err := netip.ParsePrefix(spec.CIDR)
	if err != nil || !cidr.Addr().Is4() || cidr.Bits() < 16 || cidr.Bits() > 28 || cidr != cidr.Masked() {
		return Subnet{}, Errorf("InvalidSubnet.Range", "The CIDR %q is not an aligned IPv4 range from /28 to /16.", spec.CIDR)
	}
	if len(spec.Zone) != len(a.Region())+1 || spec.Zone[:len(a.Region())] != a.Region() {
		return Subnet{}, Errorf(CodeInvalidValue, "Zone %q is not in region %s.", spec.Zone, a.Region())
	}
	for _, other := range a.subnets {
		if other.cidr.Overlaps(cidr) || other.ID == spec.ID {
			return Subnet{}, Errorf("InvalidSubnet.Conflict", "The subnet %s conflicts with %s (%s).", cidr, other.ID, other.cidr)
		}
	}
	spec.ID, spec.VPC, spec.Tags = cmp.Or(spec.ID, a.newID("subnet")), cmp.Or(spec.VPC, VPC), maps.Clone(spec.Tags)
	size := 1 << (32 - cidr.Bits())
	s := &subnet{SubnetSpec: spec, cidr: cidr, blocks: make([]uint16, size/blockSize), free: size - 5}
	s.blocks[0] |= 0b1111
	s.blocks[len(s.blocks)-1] |= 1 << (blockSize - 1)
	s.counts = []freeCount{{free: s.free}}
	a.subnets = append(a.subnets, s)
	return a.viewSubnet(s), nil
}

// Subnets lists the subnets in the order they were made.
func (a *Account) Subnets() []Subnet {
	defer a.enter()()
	views := make([]Subnet, len(a.subnets))
	for i, s := range a.subnets {
		views[i] = a.viewSubnet(s)
	}
	return views
}

// Subnet returns one subnet.
func (a *Account) Subnet(id string) (Subnet, error) {
	defer a.enter()()
	s, err := a.subnet(id)
	if err != nil {
		return Subnet{}, err
	}
	return a.viewSubnet(s), nil
}

// ReservePrefixes keeps a range of a subnet for prefixes: no new single address
// is placed there. As the VPC guide says, the reported count falls at once.
func (a *Account) ReservePrefixes(id string, cidr netip.Prefix) error {
	defer a.enter()()
	s, err := a.subnet(id)
	if err != nil {
		return err
	}
	if !s.cidr.Contains(cidr.Addr()) || cidr.Bits() < s.cidr.Bits() || cidr.Bits() > 28 {
		return Errorf(CodeInvalidValue, "%s is not a range of /28 or more within %s.", cidr, s.cidr)
	}
	s.reserved = append(slices.Clip(s.reserved), cidr.Masked())
	a.recordCount(s)
	return nil
}

func (a *Account) subnet(id string) (*subnet, error) {
	for _, s := range a.subnets {
		if s.ID == id {
			return s, nil
		}
	}
	return nil, Errorf("InvalidSubnetID.NotFound", "The subnet ID '%s' does not exist", id)
}

func (a *Account) viewSubnet(s *subnet) Subnet {
	a.ageCounts(s)
	view := Subnet{SubnetSpec: s.SubnetSpec, Free: s.free, ReportedFree: s.counts[0].free, PrefixReservations: s.reserved}
	for _, block := range s.blocks {
		if block == 0 {
			view.FreeBlocks++
		}
	}
	return view
}

func (a *Account) ageCounts(s *subnet) {
	asOf := a.now.Add(-a.opts.FreeCountLag)
	for len(s.counts) > 1 && !s.counts[1].since.After(asOf) {
		s.counts = s.counts[1:]
	}
}

func (a *Account) recordCount(s *subnet) {
	free := s.free
	for _, r := range s.reserved {
		first := s.offset(r.Addr()) / blockSize
		for _, block := range s.blocks[first : first+1<<(28-r.Bits())] {
			free -= bits.OnesCount16(^block)
		}
	}
	s.counts = append(s.counts, freeCount{a.now, free})
	a.ageCounts(s)
}

// take allocates single addresses and /28 prefixes, all of them or none.
func (a *Account) take(s *subnet, singles, prefixes int) ([]netip.Addr, []netip.Prefix, error) {
	if s.free < singles+prefixes*blockSize {
		return nil, nil, noAddresses(s)
	}
	var addrs []netip.Addr
	var blocks []netip.Prefix
	for range prefixes {
		i := a.findBlock(s, func(i int) bool { return s.blocks[i] == 0 })
		if i < 0 {
			s.release(addrs, blocks)
			return nil, nil, Errorf(CodeNoBlocks, "Subnet %s does not have enough free cidr blocks to satisfy the request.", s.ID)
		}
		s.blocks[i] = fullBlock
		s.free -= blockSize
		blocks = append(blocks, netip.PrefixFrom(s.addr(i*blockSize), 28))
	}
	for range singles {
		i := a.findBlock(s, func(i int) bool { return s.blocks[i] != fullBlock && !s.keptForPrefixes(i) })
		if i < 0 {
			s.release(addrs, blocks)
			return nil, nil, noAddresses(s)
		}
		start := a.scanStart(blockSize)
		bit := (start + bits.TrailingZeros16(^bits.RotateLeft16(s.blocks[i], -start))) % blockSize
		s.blocks[i] |= 1 << bit
		s.free--
		addrs = append(addrs, s.addr(i*blockSize+bit))
	}
	a.recordCount(s)
	return addrs, blocks, nil
}

func noAddresses(s *subnet) error {
	return Errorf(CodeNoAddresses, "There are not enough free addresses in subnet '%s' to satisfy the request.", s.ID)
}

func (a *Account) findBlock(s *subnet, usable func(int) bool) int {
	start := a.scanStart(len(s.blocks))
	for offset := range s.blocks {
		if i := (start + offset) % len(s.blocks); usable(i) {
			return i
		}
	}
	return -1
}

func (a *Account) scanStart(n int) int {
	if a.opts.PackAddresses {
		return 0
	}
	return a.rand.IntN(n)
}

func (s *subnet) keptForPrefixes(block int) bool {
	return slices.ContainsFunc(s.reserved, func(p netip.Prefix) bool { return p.Contains(s.addr(block * blockSize)) })
}

func (s *subnet) release(addrs []netip.Addr, prefixes []netip.Prefix) {
	for _, addr := range addrs {
		offset := s.offset(addr)
		s.blocks[offset/blockSize] &^= 1 << (offset % blockSize)
	}
	for _, prefix := range prefixes {
		s.blocks[s.offset(prefix.Addr())/blockSize] = 0
	}
	s.free += len(addrs) + len(prefixes)*blockSize
}

func (s *subnet) addr(offset int) netip.Addr {
	var b [4]byte
	binary.BigEndian.PutUint32(b[:], number(s.cidr.Addr())+uint32(offset)) //nolint:gosec // An offset is below 65,536.
	return netip.AddrFrom4(b)
}

func (s *subnet) offset(addr netip.Addr) int { return int(number(addr) - number(s.cidr.Addr())) }

func number(addr netip.Addr) uint32 {
	b := addr.As4()
	return binary.BigEndian.Uint32(b[:])
}
