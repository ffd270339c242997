package kube

import (
	"cmp"
	"errors"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// admitDevices gives the kinds of resource.k8s.io the API server's defaults, and compiles their selectors.
func (c *Cluster) admitDevices(object Object) error {
	switch o := object.(type) {
	case *resourcev1.DeviceClass:
		o.Spec.ExtendedResourceName = nil // Its feature gate is off in 1.34.
		return c.checkSelectors(o.Spec.Selectors, specPath)
	case *resourcev1.ResourceClaim:
		return c.admitRequests(o.Spec.Devices.Requests, specPath.Child("devices", "requests"))
	case *resourcev1.ResourceClaimTemplate:
		return c.admitRequests(o.Spec.Spec.Devices.Requests, specPath.Child("spec", "devices", "requests"))
	}
	return nil
}

func (c *Cluster) admitRequests(requests []resourcev1.DeviceRequest, path *field.Path) error {
	var errs []error
	admit := func(mode *resourcev1.DeviceAllocationMode, count *int64, selectors []resourcev1.DeviceSelector, path *field.Path) {
		if *mode = cmp.Or(*mode, resourcev1.DeviceAllocationModeExactCount); *mode == resourcev1.DeviceAllocationModeExactCount {
			*count = cmp.Or(*count, 1)
		}
		errs = append(errs, c.checkSelectors(selectors, path))
	}
	for i, request := range requests {
		if r := request.Exactly; r != nil {
			admit(&r.AllocationMode, &r.Count, r.Selectors, path.Index(i).Child("exactly"))
		}
		for j := range request.FirstAvailable {
			r := &request.FirstAvailable[j]
			admit(&r.AllocationMode, &r.Count, r.Selectors, path.Index(i).Child("firstAvailable").Index(j))
		}
	}
	return errors.Join(errs...)
}

func (c *Cluster) checkSelectors(selectors []resourcev1.DeviceSelector, parent *field.Path) error {
	for i, selector := range selectors {
		path := parent.Child("selectors").Index(i).Child("cel")
		if selector.CEL == nil {
			return field.Required(path, "")
		}
		if err := c.allocator.celCache().GetOrCompile(selector.CEL.Expression).Error; err != nil {
			return field.Invalid(path.Child("expression"), selector.CEL.Expression, err.Detail)
		}
	}
	return nil
}
