package awsemu

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// visibleInstances returns instances as a lagging read sees them: those with the
// IDs, which must all be visible, or without IDs every one.
func (s *Server) visibleInstances(ids []string) ([]ec2.Instance, error) {
	asOf := s.readTime()
	var all, visible []ec2.Instance
	if len(ids) == 0 {
		all = s.account.History()
	}
	for _, id := range ids {
		if !strings.HasPrefix(id, "i-") {
			return nil, ec2.Errorf("InvalidInstanceID.Malformed", "Invalid id: %q", id)
		}
		instance, err := s.account.Instance(id)
		if err != nil {
			return nil, err
		}
		all = append(all, instance)
	}
	for _, i := range all {
		if s.opts.Lag > 0 {
			i.State = i.StateAt(asOf)
		}
		if i.State != "" && i.ListedAt(asOf) {
			visible = append(visible, i)
		} else if len(ids) > 0 {
			return nil, ec2.Errorf(ec2.CodeInstanceNotFound, "The instance ID '%s' does not exist", i.ID)
		}
	}
	return visible, nil
}

func instanceID(i ec2.Instance) string    { return i.ID }
func instanceState(i ec2.Instance) string { return i.State }
func instanceZone(i ec2.Instance) string  { return i.Zone }

// requestedInstances reads the instances of a Describe call.
func (s *Server) requestedInstances(req *request) ([]ec2.Instance, error) {
	ids := req.params.texts("InstanceId")
	if len(ids) > 0 && req.params.at("MaxResults") != nil {
		return nil, ec2.Errorf("InvalidParameterCombination", "The parameter instancesSet cannot be used with the parameter maxResults")
	}
	return s.visibleInstances(slices.Compact(slices.Sorted(slices.Values(ids))))
}

func (s *Server) describeInstances(req *request) (string, error) {
	instances, err := s.requestedInstances(req)
	if err != nil {
		return "", err
	}
	if _, hit := s.injectIf(func(f *Fault) bool {
		inZone := slices.ContainsFunc(instances, func(i ec2.Instance) bool { return i.Zone == f.Zone })
		return f.covers(ZonalOutage, req) && (inZone || req.params.at("InstanceId") == nil)
	}); hit {
		return "", errInternal
	}
	return listing[ec2.Instance]{
		name: "reservationSet", key: instanceID, tags: func(i ec2.Instance) ec2.Tags { return i.Tags },
		fields: map[string]func(ec2.Instance) string{
			"instance-id": instanceID, "instance-state-name": instanceState, "availability-zone": instanceZone,
			"vpc-id":           constant[ec2.Instance](ec2.VPC),
			"instance-type":    func(i ec2.Instance) string { return i.Type.Name },
			"subnet-id":        func(i ec2.Instance) string { return i.Subnet },
			"image-id":         func(i ec2.Instance) string { return i.Image.ID },
			"client-token":     func(i ec2.Instance) string { return i.ClientToken },
			"private-dns-name": func(i ec2.Instance) string { return i.Name },
		},
		render: func(i ec2.Instance) string {
			return text("reservationId", "r"+i.ID[1:]) + text("ownerId", ec2.AccountID) + element("instancesSet", element("item", s.renderInstance(i)))
		},
	}.serve(s, req, instances)
}

func renderState(name, state string) string {
	codes := map[string]int{ec2.Pending: 0, ec2.Running: 16, ec2.ShuttingDown: 32, ec2.Terminated: 48, ec2.Stopped: 80}
	return element(name, value("code", codes[state]), text("name", state))
}

func (s *Server) renderInstance(i ec2.Instance) string {
	launch := i.Template
	body := text("instanceId", i.ID) + text("instanceType", i.Type.Name) + text("imageId", i.Image.ID) + renderState("instanceState", i.State) +
		timestamp("launchTime", i.LaunchTime) + text("architecture", architecture(i.Type.Arch)) + renderPlatform(i.Image) +
		text("clientToken", i.ClientToken) + tagSet(i.Tags) + s.renderPlacement(i) +
		when(i.CapacityType != ec2.OnDemand, text("instanceLifecycle", i.CapacityType)) +
		when(i.CapacityType == ec2.Spot, text("spotInstanceRequestId", "sir"+i.ID[1:])) +
		text("capacityReservationId", i.Reservation) +
		element("capacityReservationSpecification", text("capacityReservationPreference", cmp.Or(launch.Parameters["CapacityReservationSpecification.CapacityReservationPreference"], "open")),
			when(i.Reservation != "", element("capacityReservationTarget", text("capacityReservationId", i.Reservation))))
	if reason := i.StateReason; reason != nil && !i.Alive() {
		body += element("stateReason", text("code", reason.Code), text("message", reason.Error()))
	}
	// A terminated instance has lost its place in the network.
	if i.State == ec2.Terminated {
		return body + element("privateDnsName")
	}
	return body + text("subnetId", i.Subnet) + text("vpcId", ec2.VPC) + text("privateDnsName", i.Name) + text("privateIpAddress", i.Address.String()) +
		when(launch.InstanceProfile != "", element("iamInstanceProfile", text("arn", s.arn("iam", "instance-profile/"+launch.InstanceProfile)))) +
		set("groupSet", launch.SecurityGroups, func(id string) string { return text("groupId", id) }) +
		set("networkInterfaceSet", slices.DeleteFunc(slices.Clone(i.Interfaces), func(n ec2.Interface) bool { return !attached(n) }), renderInterface)
}

func (s *Server) renderPlacement(i ec2.Instance) string {
	var group string
	for _, g := range s.account.PlacementGroups() {
		if ref := i.Template.PlacementGroup; ref != "" && (ref == g.ID || ref == g.Name) {
			group = text("groupId", g.ID) + text("groupName", g.Name) + when(i.Template.Partition > 0, value("partitionNumber", i.Template.Partition))
		}
	}
	return element("placement", renderZone(i.Zone), text("tenancy", cmp.Or(i.Template.Tenancy, "default")), group)
}

func (s *Server) describeStatus(req *request) (string, error) {
	instances, err := s.requestedInstances(req)
	if err != nil {
		return "", err
	}
	if req.params.text("IncludeAllInstances") != "true" {
		instances = slices.DeleteFunc(instances, func(i ec2.Instance) bool { return i.State != ec2.Running })
	}
	return listing[ec2.Instance]{
		name: "instanceStatusSet", key: instanceID, render: renderStatus,
		fields: map[string]func(ec2.Instance) string{
			"instance-state-name": instanceState, "availability-zone": instanceZone,
			"instance-status.status":     func(i ec2.Instance) string { return checkStatus(i.Health.InstanceImpaired) },
			"system-status.status":       func(i ec2.Instance) string { return checkStatus(i.Health.SystemImpaired) },
			"attached-ebs-status.status": func(i ec2.Instance) string { return checkStatus(i.Health.EBSImpaired) },
		},
		multi: map[string]func(ec2.Instance) []string{"event.code": func(i ec2.Instance) []string { return strings.Fields(i.Health.EventCode) }},
	}.serve(s, req, instances)
}

func checkStatus(impairedSince time.Time) string {
	return either(impairedSince.IsZero(), "ok", "impaired")
}

func renderStatus(i ec2.Instance) string {
	check := func(name string, since time.Time) string {
		return element(name, text("status", checkStatus(since)), element("details", element("item",
			text("name", "reachability"), text("status", either(since.IsZero(), "passed", "failed")), timestamp("impairedSince", since))))
	}
	h := i.Health
	return text("instanceId", i.ID) + renderZone(i.Zone) + renderState("instanceState", i.State) +
		check("instanceStatus", h.InstanceImpaired) + check("systemStatus", h.SystemImpaired) + check("attachedEbsStatus", h.EBSImpaired) +
		when(h.EventCode != "", element("eventsSet", element("item", text("code", h.EventCode), timestamp("notBefore", h.EventTime))))
}

// targets returns the instances that a mutating call names, if all are visible.
func (s *Server) targets(ids []string) ([]ec2.Instance, error) {
	if len(ids) == 0 || len(ids) > 1000 {
		return nil, ec2.Errorf("InvalidParameterCombination", "A call must name from 1 to 1000 instances.")
	}
	return s.visibleInstances(ids)
}

func (s *Server) terminateInstances(req *request) (string, error) {
	ids := req.params.texts("InstanceId")
	before, err := s.targets(ids)
	if err != nil {
		return "", err
	}
	return set("instancesSet", before, func(i ec2.Instance) string {
		return text("instanceId", i.ID) + renderState("previousState", i.State) +
			renderState("currentState", either(i.State == ec2.Terminated, ec2.Terminated, ec2.ShuttingDown))
	}), s.account.Terminate(ids...)
}

func (s *Server) createTags(req *request) (string, error) {
	instances, err := s.targets(req.params.texts("ResourceId"))
	if err != nil {
		return "", err
	}
	for _, i := range instances {
		if err := s.account.TagInstance(i.ID, req.params.tags("Tag")); err != nil {
			return "", err
		}
	}
	return value("return", true), nil
}
