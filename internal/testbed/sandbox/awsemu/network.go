package awsemu

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

func (s *Server) describeSubnets(req *request) (string, error) {
	id := func(n ec2.Subnet) string { return n.ID }
	return listing[ec2.Subnet]{
		name: "subnetSet", key: id, idParam: "SubnetId", notFound: "InvalidSubnetID.NotFound",
		tags: func(n ec2.Subnet) ec2.Tags { return n.Tags },
		fields: map[string]func(ec2.Subnet) string{
			"subnet-id": id, "vpc-id": func(n ec2.Subnet) string { return n.VPC }, "state": constant[ec2.Subnet]("available"),
			"availability-zone":    func(n ec2.Subnet) string { return n.Zone },
			"availability-zone-id": func(n ec2.Subnet) string { return ec2.ZoneID(n.Zone) },
			"cidr-block":           func(n ec2.Subnet) string { return n.CIDR },
		},
		render: func(n ec2.Subnet) string {
			return text("subnetId", n.ID) + text("subnetArn", s.arn("ec2", "subnet/"+n.ID)) + text("vpcId", n.VPC) + text("ownerId", ec2.AccountID) +
				text("state", "available") + text("cidrBlock", n.CIDR) + value("availableIpAddressCount", n.ReportedFree) + renderZone(n.Zone) +
				value("mapPublicIpOnLaunch", false) + value("ipv6Native", false) + tagSet(n.Tags)
		},
	}.serve(s, req, s.account.Subnets())
}

func renderZone(zone string) string {
	return text("availabilityZone", zone) + text("availabilityZoneId", ec2.ZoneID(zone))
}

func (s *Server) describeSecurityGroups(req *request) (string, error) {
	id := func(g ec2.SecurityGroup) string { return g.ID }
	return listing[ec2.SecurityGroup]{
		name: "securityGroupInfo", key: id, idParam: "GroupId", notFound: "InvalidGroup.NotFound",
		tags: func(g ec2.SecurityGroup) ec2.Tags { return g.Tags },
		fields: map[string]func(ec2.SecurityGroup) string{
			"group-id": id, "vpc-id": func(g ec2.SecurityGroup) string { return g.VPC },
			"group-name": func(g ec2.SecurityGroup) string { return g.Name },
		},
		render: func(g ec2.SecurityGroup) string {
			return text("groupId", g.ID) + element("groupName", escape(g.Name)) + text("vpcId", g.VPC) + text("ownerId", ec2.AccountID) + tagSet(g.Tags)
		},
	}.serve(s, req, s.account.SecurityGroups())
}

func (s *Server) describeInterfaces(req *request) (string, error) {
	id := func(i ec2.Interface) string { return i.ID }
	shared := map[string]bool{}
	for _, subnet := range s.account.Subnets() {
		shared[subnet.ID] = subnet.Shared
	}
	own := slices.DeleteFunc(s.account.Interfaces(), func(i ec2.Interface) bool { return shared[i.Subnet] && i.Instance == "" })
	return listing[ec2.Interface]{
		name: "networkInterfaceSet", key: id, idParam: "NetworkInterfaceId", notFound: "InvalidNetworkInterfaceID.NotFound",
		tags: func(i ec2.Interface) ec2.Tags { return i.Tags },
		fields: map[string]func(ec2.Interface) string{
			"network-interface-id": id, "vpc-id": constant[ec2.Interface](ec2.VPC), "status": constant[ec2.Interface]("in-use"),
			"subnet-id":              func(i ec2.Interface) string { return i.Subnet },
			"availability-zone":      func(i ec2.Interface) string { return i.Zone },
			"interface-type":         func(i ec2.Interface) string { return i.Kind },
			"attachment.instance-id": func(i ec2.Interface) string { return when(attached(i), i.Instance) },
		},
		render: func(i ec2.Interface) string { return renderInterface(i) + renderZone(i.Zone) + tagSet(i.Tags) },
	}.serve(s, req, own)
}

// attached is false for a branch interface, which EC2 does not list with its instance.
func attached(i ec2.Interface) bool { return i.Instance != "" && i.Kind != ec2.KindBranch }

func renderInterface(i ec2.Interface) string {
	var addrs []netip.Addr
	if i.Address.IsValid() {
		addrs = append([]netip.Addr{i.Address}, i.Secondary...)
	}
	return text("networkInterfaceId", i.ID) + text("interfaceType", i.Kind) + text("subnetId", i.Subnet) + text("vpcId", ec2.VPC) +
		text("status", "in-use") + when(i.Address.IsValid(), text("privateIpAddress", i.Address.String())) +
		when(attached(i), element("attachment", text("instanceId", i.Instance), value("deviceIndex", i.DeviceIndex), value("networkCardIndex", i.Card), text("status", "attached"))) +
		set("privateIpAddressesSet", addrs, func(a netip.Addr) string {
			return text("privateIpAddress", a.String()) + value("primary", a == i.Address)
		}) +
		set("ipv4PrefixSet", i.Prefixes, func(p netip.Prefix) string { return text("ipv4Prefix", p.String()) })
}

func (s *Server) getCIDRReservations(req *request) (string, error) {
	subnet, err := s.account.Subnet(req.params.text("SubnetId"))
	if err != nil {
		return "", err
	}
	return listing[netip.Prefix]{
		name: "subnetIpv4CidrReservationSet", key: netip.Prefix.String,
		fields: map[string]func(netip.Prefix) string{"reservationType": constant[netip.Prefix]("prefix")},
		render: func(p netip.Prefix) string {
			return text("subnetCidrReservationId", fmt.Sprintf("scr-%x%09x", p.Addr().As4(), p.Bits())) + text("subnetId", subnet.ID) +
				text("cidr", p.String()) + text("reservationType", "prefix") + text("ownerId", ec2.AccountID)
		},
	}.serve(s, req, append([]netip.Prefix{}, subnet.PrefixReservations...))
}
