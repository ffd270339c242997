package ec2

import (
	"cmp"
	"slices"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
)

// A LaunchSpec asks for one instance in one place.
type LaunchSpec struct {
	Type, Subnet string
	// CapacityType defaults to [OnDemand].
	CapacityType string
	Data         LaunchData
	// Tags win over the instance tags in Data.
	Tags Tags
}

// Launch starts one instance without a fleet or a stored template.
func (a *Account) Launch(spec LaunchSpec) (Instance, error) {
	defer a.enter()()
	in, err := a.launch(spec)
	if err != nil {
		return Instance{}, err
	}
	return a.viewInstance(in), nil
}

// launch fails only with an [*Error], and then leaves no trace.
func (a *Account) launch(spec LaunchSpec) (*instance, error) {
	in, err := a.draft(spec)
	if err != nil {
		return nil, err
	}
	for _, check := range []func(*instance) error{a.checkOffering, a.checkPlacement, a.checkCapacity, a.attachAtLaunch} {
		if err := check(in); err != nil {
			return nil, err
		}
	}
	in.Address = in.enis[0].Address
	in.Name = a.privateName(in.Address)
	in.prices = []priceChange{{a.now, in.Price}}
	a.useCapacity(in)
	a.instances[in.ID] = in
	a.launched, a.live = append(a.launched, in), append(a.live, in)
	a.setState(in, Pending)
	a.after(a.opts.PendingFor, func() {
		if in.State == Pending {
			a.start(in)
		}
	})
	return in, nil
}

// DryRun makes the checks of a launch that need no capacity.
func (a *Account) DryRun(spec LaunchSpec) error {
	defer a.enter()()
	_, _, _, err := a.resolve(spec)
	return err
}

// resolve looks up what a launch refers to, and checks that it goes together.
func (a *Account) resolve(spec LaunchSpec) (t *catalog.InstanceType, s *subnet, image Image, err error) {
	t, ok := a.opts.Catalog.Type(spec.Type)
	if !ok {
		return t, s, image, Errorf(CodeInvalidValue, "Invalid value '%s' for InstanceType.", spec.Type)
	}
	if s, err = a.subnet(spec.Subnet); err != nil {
		return t, s, image, err
	}
	if image, err = a.image(spec.Data.ImageID); err != nil {
		return t, s, image, err
	}
	return t, s, image, a.checkLaunchData(spec.Data, image, s)
}

func (a *Account) draft(spec LaunchSpec) (*instance, error) {
	t, s, image, err := a.resolve(spec)
	if err != nil {
		return nil, err
	}
	capacityType := cmp.Or(spec.CapacityType, OnDemand)
	return &instance{billedTo: a.now, Instance: Instance{
		ID: a.newID("i"), Type: t, Zone: s.Zone, Subnet: s.ID,
		CapacityType: capacityType, Reservation: spec.Data.Reservation,
		Image: image, Template: spec.Data,
		Tags:       MergeTags(spec.Data.Tags["instance"], spec.Tags),
		Price:      a.price(t.Name, s.Zone, capacityType),
		LaunchTime: a.now,
	}}, nil
}

func (a *Account) checkOffering(in *instance) error {
	if in.Image.Arch != in.Type.Arch {
		return Errorf(CodeInvalidValue, "The architecture '%s' of the specified instance type does not match the architecture '%s' of the specified AMI.", in.Type.Arch, in.Image.Arch)
	}
	if !slices.Contains(in.Type.Zones, in.Zone) || in.CapacityType == Spot && !in.Type.Spot {
		return Errorf("Unsupported", "The instance type %s is not supported as %s in %s.", in.Type.Name, in.CapacityType, in.Zone)
	}
	return nil
}

func (a *Account) attachAtLaunch(in *instance) error {
	specs := in.Template.Interfaces
	if len(specs) == 0 {
		specs = []InterfaceSpec{{}}
	}
	for _, spec := range specs {
		spec.Tags = in.Template.Tags["network-interface"]
		if _, err := a.attach(in, spec); err != nil {
			for _, eni := range in.enis {
				a.deleteInterface(eni)
			}
			return err
		}
	}
	return nil
}
