package awsemu

import (
	"cmp"
	"slices"
	"strconv"
	"sync"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

func (s *Server) createFleet(req *request) (string, error) {
	fleet, err := parseFleet(req.params)
	if err != nil {
		return "", err
	}
	result, err := s.account.CreateFleetIf(fleet, s.admitLaunches(fleet.Count))
	if err != nil {
		return "", err
	}
	if _, ok := s.inject(EmptyReplay, req); ok {
		result.Launches = nil
	}
	lifecycle := text("lifecycle", fleet.CapacityType)
	return text("fleetId", result.ID) +
		set("errorSet", result.Errors, func(e ec2.FleetError) string {
			return renderOverride(e.Override) + lifecycle + text("errorCode", e.Code) + text("errorMessage", e.Message)
		}) +
		set("fleetInstanceSet", byPool(result.Launches), func(pool []ec2.FleetLaunch) string {
			first := pool[0].Instance
			return renderOverride(pool[0].Override) + lifecycle + text("instanceType", first.Type.Name) + renderZone(first.Zone) + text("subnetId", first.Subnet) +
				when(first.Image.Family == ec2.Windows, text("platform", "windows")) +
				set("instanceIds", pool, func(l ec2.FleetLaunch) string { return l.Instance.ID })
		}), nil
}

// admitLaunches makes RunInstances's checks for a fleet, whose answer then holds
// any error although the call succeeds.
func (s *Server) admitLaunches(count int) func(ec2.Override) error {
	withinLimit := sync.OnceValue(func() bool { return s.take(launchBucket, count) })
	return func(o ec2.Override) error {
		if err := s.mayRun(o.Type, o.Subnet); err != nil {
			return err
		}
		if !withinLimit() {
			return errThrottled
		}
		return nil
	}
}

func parseFleet(p *params) (ec2.FleetRequest, error) {
	if p.text("Type") != "instant" {
		return ec2.FleetRequest{}, ec2.Errorf("InvalidFleetConfig", "The emulator serves only fleets of type instant, not %q.", cmp.Or(p.text("Type"), "maintain"))
	}
	capacityType := p.text("TargetCapacitySpecification.DefaultTargetCapacityType")
	fleet := ec2.FleetRequest{
		ClientToken: p.text("ClientToken"), CapacityType: capacityType, Tags: p.tagSpecifications(),
		Count:    p.number("TargetCapacitySpecification.TotalTargetCapacity"),
		Strategy: p.text(either(capacityType == ec2.Spot, "SpotOptions", "OnDemandOptions") + ".AllocationStrategy"),
	}
	if capacityType == "reserved-capacity" && slices.Contains(p.texts("ReservedCapacityOptions.ReservationType"), "interruptible-capacity-reservation") {
		fleet.CapacityType = ec2.OnDemand // as any instance in a reservation is
	}
	if len(p.list("LaunchTemplateConfigs")) > 50 {
		return fleet, ec2.Errorf("InvalidFleetConfig", "A fleet may name 50 launch templates.")
	}
	for _, config := range p.list("LaunchTemplateConfigs") {
		template := config.at("LaunchTemplateSpecification")
		if version := template.text("Version"); !slices.Contains([]string{"1", "$Latest", "$Default"}, version) {
			return fleet, ec2.Errorf("InvalidLaunchTemplateId.VersionNotFound", "The launch template has no version %q.", version)
		}
		for _, o := range config.list("Overrides") {
			override := ec2.Override{
				Template: template.templateRef(), Type: o.text("InstanceType"),
				Subnet: o.text("SubnetId"), Zone: o.text("AvailabilityZone"), ImageID: o.text("ImageId"),
			}
			if priority, err := strconv.ParseFloat(o.text("Priority"), 64); err == nil {
				override.Priority = &priority
			}
			fleet.Overrides = append(fleet.Overrides, override)
		}
	}
	return fleet, nil
}

// renderOverride echoes only what was sent, as EC2 does.
func renderOverride(o ec2.Override) string {
	overrides := text("instanceType", o.Type) + text("subnetId", o.Subnet) + text("availabilityZone", o.Zone) + text("imageId", o.ImageID)
	if o.Priority != nil {
		overrides += value("priority", *o.Priority)
	}
	return element("launchTemplateAndOverrides", element("overrides", overrides),
		element("launchTemplateSpecification", text("launchTemplateId", o.Template.ID), text("launchTemplateName", o.Template.Name), text("version", "1")))
}

func byPool(launches []ec2.FleetLaunch) [][]ec2.FleetLaunch {
	var pools [][]ec2.FleetLaunch
	for _, l := range launches {
		if i := slices.IndexFunc(pools, func(pool []ec2.FleetLaunch) bool { return pool[0].Override == l.Override }); i >= 0 {
			pools[i] = append(pools[i], l)
		} else {
			pools = append(pools, []ec2.FleetLaunch{l})
		}
	}
	return pools
}

func runsSpot(req *request) bool {
	return req.params.text("InstanceMarketOptions.MarketType") == ec2.Spot
}

func (s *Server) validateRun(req *request) error {
	template, err := s.template(req.params.at("LaunchTemplate").templateRef())
	if err != nil {
		return err
	}
	template.Data.ImageID = cmp.Or(req.params.text("ImageId"), template.Data.ImageID)
	return s.account.DryRun(ec2.LaunchSpec{Type: req.params.text("InstanceType"), Subnet: runSubnet(req), Data: template.Data})
}

func runSubnet(req *request) string {
	return cmp.Or(req.params.text("SubnetId"), req.params.text("NetworkInterface.1.SubnetId"))
}

// runInstances launches from a template. The policy allows it because fleets need
// it, and controllers use it for dry runs.
func (s *Server) runInstances(req *request) (string, error) {
	p := req.params
	if p.number("MinCount") != 1 {
		return "", ec2.Errorf(ec2.CodeInvalidValue, "The emulator serves RunInstances only with a MinCount of 1.")
	}
	result, err := s.account.CreateFleet(ec2.FleetRequest{
		ClientToken: p.text("ClientToken"), CapacityType: either(runsSpot(req), ec2.Spot, ec2.OnDemand),
		Count: p.number("MaxCount"), Tags: p.tagSpecifications(),
		Overrides: []ec2.Override{{
			Template: p.at("LaunchTemplate").templateRef(), Type: p.text("InstanceType"), ImageID: p.text("ImageId"),
			Subnet: runSubnet(req),
		}},
	})
	if err != nil {
		return "", err
	}
	if len(result.Launches) == 0 {
		return "", &ec2.Error{Code: result.Errors[0].Code, Message: result.Errors[0].Message}
	}
	return text("ownerId", ec2.AccountID) + set("instancesSet", result.Launches, func(l ec2.FleetLaunch) string { return s.renderInstance(l.Instance) }), nil
}
