package awsemu

import (
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

func (s *Server) describeImages(req *request) (string, error) {
	owners := req.params.texts("Owner")
	showDeprecated := req.params.text("IncludeDeprecated") == "true" || req.params.at("ImageId") != nil
	images := slices.DeleteFunc(s.account.Images(), func(i ec2.Image) bool {
		own := i.Owner == ec2.AccountID
		owned := owners == nil || slices.ContainsFunc(owners, i.OwnedBy)
		deprecated := !i.Deprecated.IsZero() && i.Deprecated.Before(req.Time)
		return !owned || deprecated && !own && !showDeprecated
	})
	id := func(i ec2.Image) string { return i.ID }
	return listing[ec2.Image]{
		name: "imagesSet", key: id, idParam: "ImageId", notFound: "InvalidAMIID.NotFound", render: renderImage,
		tags: func(i ec2.Image) ec2.Tags { return i.Tags },
		fields: map[string]func(ec2.Image) string{
			"image-id": id, "state": constant[ec2.Image]("available"),
			"name":         func(i ec2.Image) string { return i.Name },
			"architecture": func(i ec2.Image) string { return architecture(i.Arch) },
			"owner-id":     func(i ec2.Image) string { return i.Owner },
			"owner-alias":  func(i ec2.Image) string { return i.OwnerAlias },
		},
	}.serve(s, req, images)
}

func renderImage(i ec2.Image) string {
	var root string
	if len(i.Disks) > 0 {
		root = i.Disks[0].Device
	}
	return text("imageId", i.ID) + element("name", escape(i.Name)) + text("architecture", architecture(i.Arch)) + text("imageState", "available") +
		text("imageOwnerId", i.Owner) + text("imageOwnerAlias", i.OwnerAlias) + value("isPublic", i.OwnerAlias != "") +
		timestamp("creationDate", i.Created) + timestamp("deprecationTime", i.Deprecated) + renderPlatform(i) +
		text("rootDeviceType", "ebs") + text("rootDeviceName", root) + text("virtualizationType", "hvm") + tagSet(i.Tags) +
		set("blockDeviceMapping", i.Disks, func(d ec2.Disk) string {
			return text("deviceName", d.Device) + element("ebs", value("volumeSize", d.GiB), text("volumeType", "gp3"))
		})
}

func renderPlatform(i ec2.Image) string {
	return either(i.Family == ec2.Windows, text("platform", "windows")+text("platformDetails", "Windows"), text("platformDetails", "Linux/UNIX"))
}

func (s *Server) describePlacementGroups(req *request) (string, error) {
	id, name := func(g ec2.PlacementGroup) string { return g.ID }, func(g ec2.PlacementGroup) string { return g.Name }
	l := listing[ec2.PlacementGroup]{
		name: "placementGroupSet", key: id, idParam: "GroupId", notFound: "InvalidPlacementGroup.Unknown",
		tags: func(g ec2.PlacementGroup) ec2.Tags { return g.Tags },
		fields: map[string]func(ec2.PlacementGroup) string{
			"group-name": name, "state": constant[ec2.PlacementGroup]("available"),
			"strategy": func(g ec2.PlacementGroup) string { return g.Strategy },
		},
		render: func(g ec2.PlacementGroup) string {
			return text("groupId", g.ID) + text("groupName", g.Name) + text("groupArn", s.arn("ec2", "placement-group/"+g.Name)) +
				text("state", "available") + text("strategy", g.Strategy) + when(g.Strategy == "spread", text("spreadLevel", "rack")) +
				when(g.Partitions > 0, value("partitionCount", g.Partitions)) + tagSet(g.Tags)
		},
	}
	if req.params.at("GroupName") != nil {
		l.key, l.idParam = name, "GroupName"
	}
	return l.serve(s, req, s.account.PlacementGroups())
}

func (s *Server) describeReservations(req *request) (string, error) {
	state := func(r ec2.Reservation) string { return either(r.ActiveAt(req.Time), "active", "expired") }
	return listing[ec2.Reservation]{
		name: "capacityReservationSet", key: func(r ec2.Reservation) string { return r.ID },
		idParam: "CapacityReservationId", notFound: "InvalidCapacityReservationId.NotFound",
		tags: func(r ec2.Reservation) ec2.Tags { return r.Tags },
		fields: map[string]func(ec2.Reservation) string{
			"state": state, "owner-id": constant[ec2.Reservation](ec2.AccountID), "instance-match-criteria": constant[ec2.Reservation]("targeted"),
			"instance-type":     func(r ec2.Reservation) string { return r.Type },
			"availability-zone": func(r ec2.Reservation) string { return r.Zone },
		},
		render: func(r ec2.Reservation) string {
			return text("capacityReservationId", r.ID) + text("capacityReservationArn", s.arn("ec2", "capacity-reservation/"+r.ID)) +
				text("ownerId", ec2.AccountID) + text("instanceType", r.Type) + renderZone(r.Zone) + text("state", state(r)) +
				value("totalInstanceCount", r.Count) + value("availableInstanceCount", r.Count-r.Used) +
				text("instanceMatchCriteria", "targeted") + text("instancePlatform", "Linux/UNIX") + text("tenancy", "default") +
				text("reservationType", either(r.Block, ec2.CapacityBlock, "default")) + value("interruptible", r.Interruptible) +
				timestamp("endDate", r.End) + text("endDateType", either(r.End.IsZero(), "unlimited", "limited")) + tagSet(r.Tags)
		},
	}.serve(s, req, s.account.Reservations())
}
