package snapshot

import (
	"cmp"
	"net/netip"
	"reflect"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/model"
)

// reservedAddresses is how many addresses of each subnet AWS keeps.
const reservedAddresses = 5

func (s *Store) settleSubnets() {
	if !s.stale.subnets {
		return
	}
	s.stale.subnets = false
	var subnets []*model.Subnet
	for i := range s.inventory.Subnets {
		subnets = append(subnets, subnetOf(&s.inventory.Subnets[i]))
	}
	slices.SortFunc(subnets, func(a, b *model.Subnet) int { return cmp.Compare(a.ID, b.ID) })
	if !reflect.DeepEqual(s.subnets, subnets) {
		s.subnets, s.changed = subnets, true
	}
}

func subnetOf(subnet *catalog.Subnet) *model.Subnet {
	size := subnet.Free
	if cidr, err := netip.ParsePrefix(subnet.CIDR); err == nil && cidr.Addr().Is4() {
		size = 1<<(32-cidr.Bits()) - reservedAddresses
	}
	return &model.Subnet{ID: subnet.ID, Zone: subnet.Zone, Size: size, Free: subnet.Free}
}
