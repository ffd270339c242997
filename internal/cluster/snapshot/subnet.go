package snapshot

import (
	"cmp"
	"net/netip"
	"reflect"
	"slices"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

const (
	// reservedAddresses is how many addresses of each subnet AWS keeps.
	reservedAddresses = 5
	// countLag is how far a subnet's free count is taken to trail its interfaces.
	// AWS states no figure.
	countLag = 30 * time.Second
)

// An addressReading is the use of addresses according to one inventory.
type addressReading struct {
	at          time.Time
	allocations map[string][]model.AddressAllocation
	// held is what the cluster's instances hold, by subnet. A subnet's share is
	// that and its free count: all that others leave to the cluster.
	held, shares map[string]int
}

func addressReadingOf(inventory *cloud.Inventory) addressReading {
	c := addressReading{held: map[string]int{}, shares: map[string]int{}}
	if !inventory.InstancesAt.IsZero() || len(inventory.Instances) > 0 {
		c.allocations = make(map[string][]model.AddressAllocation, len(inventory.Instances))
	}
	for i := range inventory.Instances {
		instance := &inventory.Instances[i]
		if len(instance.Allocations) > 0 {
			c.allocations[instance.ID] = allocationsOf(instance)
		}
		for _, h := range instance.Allocations {
			c.held[h.Subnet] += h.Addresses()
		}
	}
	for _, subnet := range inventory.Subnets {
		c.shares[subnet.ID] = subnet.Free + c.held[subnet.ID]
		if subnet.ReadAt.After(c.at) {
			c.at = subnet.ReadAt
		}
	}
	return c
}

// allocationsOf sums an instance's interfaces by subnet, its own subnet first.
func allocationsOf(instance *cloud.Instance) []model.AddressAllocation {
	sums := []model.AddressAllocation{{Subnet: instance.Subnet}}
	for _, h := range instance.Allocations {
		at := slices.IndexFunc(sums, func(sum model.AddressAllocation) bool { return sum.Subnet == h.Subnet })
		if at < 0 {
			at, sums = len(sums), append(sums, model.AddressAllocation{Subnet: h.Subnet})
		}
		sums[at].Interfaces += h.Interfaces
		sums[at].Secondary += h.Secondary
		sums[at].Prefixes += h.Prefixes
	}
	slices.SortFunc(sums[1:], func(a, b model.AddressAllocation) int { return cmp.Compare(a.Subnet, b.Subnet) })
	return sums
}

// recordAddressReading records a new inventory, and keeps the earlier readings that were
// in force within countLag of it.
func (s *Store) recordAddressReading() {
	latest := addressReadingOf(s.inventory)
	readings := slices.DeleteFunc(s.network.readings, func(c addressReading) bool { return !c.at.Before(latest.at) })
	if len(readings) > 0 {
		readings[len(readings)-1].allocations = nil
	}
	readings = append(readings, latest)
	for len(readings) > 1 && !readings[1].at.After(latest.at.Add(-countLag)) {
		readings = readings[1:]
	}
	s.network.readings = readings
}

func (s *Store) refreshSubnets() {
	if !s.stale.subnets {
		return
	}
	s.stale.subnets = false
	var subnets []*model.Subnet
	rules := s.discoveryRules()
	for i := range s.inventory.Subnets {
		subnets = append(subnets, s.subnetOf(&s.inventory.Subnets[i], rules))
	}
	slices.SortFunc(subnets, func(a, b *model.Subnet) int { return cmp.Compare(a.ID, b.ID) })
	network := model.Network{CNIs: s.cnis()}
	if readings := s.network.readings; len(readings) > 0 {
		network.Allocations = readings[len(readings)-1].allocations
	}
	if !reflect.DeepEqual(s.subnets, subnets) || !reflect.DeepEqual(s.network.shown, network) {
		s.subnets, s.network.shown, s.changed = subnets, network, true
	}
}

// subnetOf corrects a count that may not show what instances have just taken.
// The cluster's own nodes do not change its share of a subnet. So if that share was
// lower in a recent reading, or exceeds the subnet's size, the free count is lagging.
func (s *Store) subnetOf(subnet *catalog.Subnet, rules discoveryRules) *model.Subnet {
	readings := s.network.readings
	held := readings[len(readings)-1].held[subnet.ID]
	size := subnet.Free + held
	if cidr, err := netip.ParsePrefix(subnet.CIDR); err == nil && cidr.Addr().Is4() {
		size = 1<<(32-cidr.Bits()) - reservedAddresses
	}
	share := size
	for _, c := range readings {
		if earlier, read := c.shares[subnet.ID]; read {
			share = min(share, earlier)
		}
	}
	return &model.Subnet{
		ID: subnet.ID, Zone: subnet.Zone, VPC: subnet.VPC, Size: size, Free: max(0, share-held),
		FreeBlocks: subnet.FreeBlocks, Discovery: rules.of(subnet.Tags),
	}
}
