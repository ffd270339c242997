package aws

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
)

const (
	describeInterfaces  = "ec2:DescribeNetworkInterfaces"
	getCIDRReservations = "ec2:GetSubnetCidrReservations"
	blockBits           = 28
	// widestCounted is the prefix length of the largest subnet worth listing in full.
	widestCounted = 20
	// plenty is a count of free addresses that no subnet of that size reaches.
	plenty = 1 << (32 - widestCounted)
	// askAgainAfter is how long an action that was denied is left alone.
	askAgainAfter = time.Hour
	// countLag is how far behind a subnet's count of free addresses may be.
	countLag = 5 * time.Minute
)

// A blockCounter finds subnets' free /28 blocks, which EC2's count of addresses
// does not reveal. Its calls are beyond the standard IAM policy, so a failure
// only leaves the blocks unknown.
type blockCounter struct {
	p *Provider
	// refused holds when each action was last denied.
	refused map[string]time.Time
	// listings holds what is known of each subnet's listings, by its ID.
	listings map[string]*listings
}

// listings judges whether a subnet's interfaces are listed in full. In a shared
// subnet those of other accounts are not, and they may lie in any block.
type listings struct {
	complete bool
	// recent holds the listings of the last [countLag].
	recent []listing
}

type listing struct {
	at        time.Time
	addresses int
}

// add compares the addresses listed with those in use by EC2's count. The
// judgement stays as it was while the count's lag can explain a difference.
func (l *listings) add(listed, inUse int, now time.Time) {
	l.recent = append(slices.DeleteFunc(l.recent, func(old listing) bool { return now.Sub(old.at) > countLag }), listing{now, listed})
	if listed == inUse {
		l.complete = true
	} else if !slices.ContainsFunc(l.recent, func(old listing) bool { return old.addresses >= inUse }) {
		l.complete = false
	}
}

func size(ranges ...netip.Prefix) (addresses int) {
	for _, r := range ranges {
		addresses += 1 << (r.Addr().BitLen() - r.Bits())
	}
	return addresses
}

// count sets FreeBlocks in the subnets from which instances take prefixes, and
// adds to Free what is left of their prefix reservations.
func (b blockCounter) count(ctx context.Context, subnets []catalog.Subnet, instances []cloud.Instance) {
	used := map[string]bool{}
	for _, instance := range instances {
		for _, h := range instance.Allocations {
			used[h.Subnet] = used[h.Subnet] || h.Prefixes > 0
		}
	}
	for i, subnet := range subnets {
		cidr, err := netip.ParsePrefix(subnet.CIDR)
		if err != nil || !used[subnet.ID] || subnet.Free > plenty || !b.allowed(describeInterfaces) {
			continue
		}
		explicit, forPrefixes := b.reservations(ctx, subnet.ID)
		wide := cidr.Bits() < widestCounted
		if wide && len(forPrefixes) == 0 {
			continue
		}
		taken, err := b.addressesIn(ctx, subnet.ID)
		if !b.worked(describeInterfaces, err) {
			return
		}
		kept := keptByAWS(cidr)
		// EC2 counts a prefix reservation as used from the moment that it is made.
		reserved := unassigned(forPrefixes, slices.Concat(taken, kept))
		l := cmp.Or(b.listings[subnet.ID], &listings{})
		b.listings[subnet.ID] = l
		if l.add(size(taken...)+reserved, size(cidr)-size(kept...)-subnet.Free, b.p.clock.Now()); !l.complete {
			continue
		}
		subnets[i].Free += reserved
		if !wide {
			subnets[i].FreeBlocks = new(freeBlocks(cidr, append(taken, explicit...)))
		}
	}
}

// unassigned counts the addresses of a subnet's reservations that an interface could still get.
func unassigned(reservations, taken []netip.Prefix) int {
	free := size(reservations...)
	for _, r := range taken {
		if slices.ContainsFunc(reservations, r.Overlaps) {
			free -= size(r)
		}
	}
	return max(0, free)
}

// keptByAWS returns the addresses that no interface can have: a subnet's first four and its last.
func keptByAWS(subnet netip.Prefix) []netip.Prefix {
	last := subnet.Addr()
	for subnet.Contains(last.Next()) {
		last = last.Next()
	}
	return []netip.Prefix{netip.PrefixFrom(subnet.Addr(), 30), netip.PrefixFrom(last, 32)}
}

func (b blockCounter) allowed(action string) bool {
	return b.p.clock.Since(b.refused[action]) >= askAgainAfter
}

func (b blockCounter) worked(action string, err error) bool {
	if denied(err) {
		if b.refused[action].IsZero() {
			b.p.log.Info("an optional action is not allowed, so subnets' free /28 blocks are known less well", "action", action)
		}
		b.refused[action] = b.p.clock.Now()
	}
	return err == nil
}

func (b blockCounter) addressesIn(ctx context.Context, subnet string) ([]netip.Prefix, error) {
	pages := ec2.NewDescribeNetworkInterfacesPaginator(b.p.api.ec2, &ec2.DescribeNetworkInterfacesInput{
		Filters: []types.Filter{filter("subnet-id", subnet)}, MaxResults: new(int32(pageSize)),
	})
	return list(ctx, b.p.api, describeInterfaces, pages, func(page *ec2.DescribeNetworkInterfacesOutput) (taken []netip.Prefix) {
		for _, eni := range page.NetworkInterfaces {
			for _, address := range eni.PrivateIpAddresses {
				taken = appendRange(taken, value(address.PrivateIpAddress)+"/32")
			}
			for _, prefix := range eni.Ipv4Prefixes {
				taken = appendRange(taken, value(prefix.Ipv4Prefix))
			}
		}
		return taken
	})
}

// reservations returns the ranges that EC2 assigns only to those who name them,
// and those that it assigns only as prefixes.
func (b blockCounter) reservations(ctx context.Context, subnet string) (explicit, forPrefixes []netip.Prefix) {
	if !b.allowed(getCIDRReservations) {
		return nil, nil
	}
	// One page holds more reservations than a subnet may have.
	in := &ec2.GetSubnetCidrReservationsInput{SubnetId: &subnet, MaxResults: new(int32(pageSize))}
	out, err := call(ctx, b.p.api, getCIDRReservations, b.p.api.ec2.GetSubnetCidrReservations, in)
	if !b.worked(getCIDRReservations, err) {
		return nil, nil
	}
	for _, r := range out.SubnetIpv4CidrReservations {
		if r.ReservationType == types.SubnetCidrReservationTypeExplicit {
			explicit = appendRange(explicit, value(r.Cidr))
		} else {
			forPrefixes = appendRange(forPrefixes, value(r.Cidr))
		}
	}
	return explicit, forPrefixes
}

func appendRange(ranges []netip.Prefix, text string) []netip.Prefix {
	if r, err := netip.ParsePrefix(text); err == nil {
		return append(ranges, r)
	}
	return ranges
}

// freeBlocks leaves out a subnet's first and last block, in which AWS keeps addresses.
func freeBlocks(subnet netip.Prefix, taken []netip.Prefix) (free int) {
	var blocks []netip.Prefix
	for a := subnet.Addr(); subnet.Contains(a); a = a.Next() {
		if block := netip.PrefixFrom(a, blockBits); block == block.Masked() {
			blocks = append(blocks, block)
		}
	}
	for i := 1; i < len(blocks)-1; i++ {
		if !slices.ContainsFunc(taken, blocks[i].Overlaps) {
			free++
		}
	}
	return free
}
