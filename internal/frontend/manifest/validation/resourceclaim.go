package validation

import (
	"errors"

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
	for i, r := range spec.Devices.Requests {
		at := path.Child("requests").Index(i)
		if (r.Exactly == nil) == (len(r.FirstAvailable) == 0) {
			errs = append(errs, field.Invalid(at, r.Name, "must have either exactly or firstAvailable"))
		}
		if e := r.Exactly; e != nil {
			errs = append(errs, validateDeviceRequest(e.DeviceClassName, e.AllocationMode, e.Count, at.Child("exactly")))
		}
		for j, s := range r.FirstAvailable {
			errs = append(errs, validateDeviceRequest(s.DeviceClassName, s.AllocationMode, s.Count, at.Child("firstAvailable").Index(j)))
		}
	}
	for i, c := range spec.Devices.Constraints {
		if (c.MatchAttribute == nil) == (c.DistinctAttribute == nil) {
			errs = append(errs, field.Required(path.Child("constraints").Index(i), "must have either matchAttribute or distinctAttribute"))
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
	}
	return nil
}
