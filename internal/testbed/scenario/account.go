package scenario

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
)

// An Account is what the AWS account holds at the start.
type Account struct {
	Subnets []Subnet `json:"subnets"`
	// UnusableKMSKeys lists the keys with which EBS cannot encrypt a volume.
	UnusableKMSKeys []string `json:"unusableKMSKeys"`
	// SpotPriceFactors multiplies each named zone's spot prices.
	SpotPriceFactors map[string]float64 `json:"spotPriceFactors"`
}

// A Subnet is one subnet of the account.
type Subnet struct {
	// ID defaults to subnet-1, subnet-2 and so on, in the order given.
	ID   string `json:"id"`
	Zone string `json:"zone"`
	CIDR string `json:"cidr"`
	// Tags defaults to the discovery tag. An empty map gives no tags.
	Tags map[string]string `json:"tags"`
	// VPC defaults to the cluster's, which has the security group.
	VPC string `json:"vpc"`
}

// defaultSubnets are roomy enough never to matter.
func defaultSubnets() []Subnet {
	return []Subnet{
		{Zone: "us-east-1a", CIDR: "10.0.0.0/18"},
		{Zone: "us-east-1b", CIDR: "10.0.64.0/18"},
		{Zone: "us-east-1c", CIDR: "10.0.128.0/18"},
	}
}

// Zones lists the zones of the region that scenarios run in.
var Zones = []string{"us-east-1a", "us-east-1b", "us-east-1c", "us-east-1d", "us-east-1e", "us-east-1f"}

func (s *Scenario) completeAccount(p *problems) {
	p.regionZones = Zones
	s.completeSubnets(p)
	for _, zone := range slices.Sorted(maps.Keys(s.SpotPriceFactors)) {
		oneOf(p, "spotPriceFactors", zone, Zones...)
		p.require(s.SpotPriceFactors[zone] > 0, "spotPriceFactors."+zone, "must be above 0")
	}
}

func (s *Scenario) completeSubnets(p *problems) {
	if len(s.Subnets) == 0 {
		s.Subnets = defaultSubnets()
	}
	ranges := make([]netip.Prefix, len(s.Subnets))
	for i := range s.Subnets {
		subnet, field := &s.Subnets[i], fmt.Sprintf("subnets[%d]", i)
		subnet.ID = cmp.Or(subnet.ID, fmt.Sprint("subnet-", i+1))
		if subnet.Tags == nil {
			subnet.Tags = map[string]string{DiscoveryTag: ClusterName}
		}
		oneOf(p, field+".zone", subnet.Zone, Zones...)
		cidr, err := netip.ParsePrefix(subnet.CIDR)
		p.require(err == nil && cidr.Addr().Is4() && cidr == cidr.Masked() && cidr.Bits() >= 16 && cidr.Bits() <= 28,
			field+".cidr", "want an IPv4 range from /16 to /28 such as 10.0.4.0/22, not %q", subnet.CIDR)
		for j, earlier := range s.Subnets[:i] {
			p.require(earlier.ID != subnet.ID, field+".id", "%q is also the ID of subnets[%d]", subnet.ID, j)
			p.require(!ranges[j].Overlaps(cidr), field+".cidr", "%s overlaps %s", cidr, ranges[j])
		}
		ranges[i] = cidr
	}
}
