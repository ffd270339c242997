package validation

import (
	"cmp"
	"errors"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func validateResourceClaim(spec *resourcev1.ResourceClaimSpec, path *field.Path) error {
	var errs []error
	path = path.Child("devices")
	if n := len(spec.Devices.Requests); n > resourcev1.DeviceRequestsMaxSize {
		return field.TooMany(path.Child("requests"), n, resourcev1.DeviceRequestsMaxSize)
	}
	// names holds what a constraint may name.
	names := map[string]bool{}
	addName := func(parent, name string, at *field.Path) {
		switch {
		case name == "":
			errs = append(errs, field.Required(at.Child("name"), ""))
		case names[parent+name]:
			errs = append(errs, field.Duplicate(at.Child("name"), name))
		}
		names[parent+name] = true
	}
	for i, r := range spec.Devices.Requests {
		at := path.Child("requests").Index(i)
		addName("", r.Name, at)
		if (r.Exactly == nil) == (len(r.FirstAvailable) == 0) {
			errs = append(errs, field.Invalid(at, r.Name, "must have either exactly or firstAvailable"))
		}
		if e := r.Exactly; e != nil {
			errs = append(errs, validateDeviceRequest(e.DeviceClassName, e.AllocationMode, e.Count, at.Child("exactly")))
		}
		for j, s := range r.FirstAvailable {
			addName(r.Name+"/", s.Name, at.Child("firstAvailable").Index(j))
			errs = append(errs, validateDeviceRequest(s.DeviceClassName, s.AllocationMode, s.Count, at.Child("firstAvailable").Index(j)))
		}
	}
	for i, c := range spec.Devices.Constraints {
		at := path.Child("constraints").Index(i)
		if (c.MatchAttribute == nil) == (c.DistinctAttribute == nil) {
			errs = append(errs, field.Required(at, "must have either matchAttribute or distinctAttribute"))
		} else if attribute := string(*cmp.Or(c.MatchAttribute, c.DistinctAttribute)); !strings.Contains(attribute, "/") {
			errs = append(errs, field.Invalid(at, attribute, "the attribute needs its domain, as in resource.kubernetes.io/pcieRoot"))
		}
		for j, name := range c.Requests {
			if !names[name] {
				errs = append(errs, field.Invalid(at.Child("requests").Index(j), name, "must name one of the claim's requests"))
			}
		}
	}
	return errors.Join(errs...)
}

func validateDeviceRequest(class string, mode resourcev1.DeviceAllocationMode, count int64, path *field.Path) error {
	const exact, all = resourcev1.DeviceAllocationModeExactCount, resourcev1.DeviceAllocationModeAll
	switch {
	case class == "":
		return field.Required(path.Child("deviceClassName"), "")
	case mode != "" && mode != exact && mode != all:
		return field.NotSupported(path.Child("allocationMode"), mode, []resourcev1.DeviceAllocationMode{exact, all})
	case count < 0:
		return field.Invalid(path.Child("count"), count, "must be greater than zero")
	case count > 0 && mode == all:
		return field.Invalid(path.Child("count"), count, "must not be set when allocationMode is All")
	default:
		return nil
	}
}

func validatePodClaims(claims []corev1.PodResourceClaim, path *field.Path) error {
	for i, c := range claims {
		if (c.ResourceClaimName == nil) == (c.ResourceClaimTemplateName == nil) {
			return field.Invalid(path.Index(i), c.Name, "must have either resourceClaimName or resourceClaimTemplateName")
		}
		if *cmp.Or(c.ResourceClaimName, c.ResourceClaimTemplateName) == "" {
			return field.Invalid(path.Index(i), c.Name, "the name of its claim or template is empty")
		}
	}
	return nil
}
