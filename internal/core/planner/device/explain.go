package device

import (
	"fmt"
	"slices"
	"strings"

	resourcev1 "k8s.io/api/resource/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// knownAfterBoot lists the attributes whose values a forecast cannot give. It has placeholders
// for them, so that devices of one node match each other.
var knownAfterBoot = []string{"cudaDriverVersion", "draDriverVersion", "neuronDriverVersion", "driverVersion", "pcieRoot", "numaNode"}

const notForecast = "an attribute that is not forecast is known only once a node of the type has run"

// Explain says why none of some states can serve a pod's claims. It looks for a request that
// fails by itself, and then for a claim that does.
func (a *Allocator) Explain(states []*State, claims []model.ResourceClaim) model.Cause {
	var names []string
	for _, claim := range claims {
		cause := model.Cause{Reason: model.DeviceConflict, Subject: claim.Name}
		if names = append(names, claim.Name); anyFits(states, a.Claims(claim.Request)) {
			continue
		}
		for _, r := range claim.Request.Claim.Requests {
			if !anyFits(states, a.only(claim.Request, r)) {
				cause.Key, cause.Need = r.Name, fewestDevices(r)
				cause.Have, cause.Detail = a.mostMatching(states, claim.Request, r)
				return cause
			}
		}
		cause.Detail = a.whyNotTogether(states, claim.Request)
		return cause
	}
	return model.Cause{Reason: model.DeviceConflict, Subject: strings.Join(names, " and "), Detail: "no type has the devices of all these claims together"}
}

// whyNotTogether explains a claim each of whose requests could be served by itself.
func (a *Allocator) whyNotTogether(states []*State, request *model.DeviceRequest) string {
	if count := a.Claims(request).FewestDevices(); count > resourcev1.AllocationResultsMaxSize {
		return fmt.Sprintf("it asks for %d devices, and Kubernetes gives one claim at most %d; split it", count, resourcev1.AllocationResultsMaxSize)
	}
	why, attributes := "no type has the devices of all its requests together", constrained(request.Claim)
	for _, attribute := range attributes {
		if !slices.ContainsFunc(states, func(s *State) bool { return s.hasAttribute(attribute) }) {
			return "its constraint is on " + attribute + ", which no device is expected to have; " + notForecast
		}
	}
	if len(attributes) > 0 {
		why += ", within its constraint on " + strings.Join(attributes, " and ")
	}
	return why
}

// hasAttribute reports whether any device has an attribute. A driver may leave out its own domain.
func (s *State) hasAttribute(qualified string) bool {
	return s != nil && slices.ContainsFunc(s.devices, func(pool *model.DevicePool) bool {
		return slices.ContainsFunc(pool.Devices, func(d resourcev1.Device) bool {
			_, full := d.Attributes[resourcev1.QualifiedName(qualified)]
			_, short := d.Attributes[resourcev1.QualifiedName(strings.TrimPrefix(qualified, pool.Driver+"/"))]
			return full || short
		})
	})
}

func anyFits(states []*State, claims *Claims) bool {
	return slices.ContainsFunc(states, func(s *State) bool { return s.Fits(claims) })
}

// only returns one of a claim's requests as a claim without constraints.
func (a *Allocator) only(of *model.DeviceRequest, r resourcev1.DeviceRequest) *Claims {
	return a.Claims(model.NewDeviceRequest(resourcev1.DeviceClaim{Requests: []resourcev1.DeviceRequest{r}}, of.Classes))
}

// mostMatching counts the devices that a request selects, in the state that has the most. If
// there are none, it may say why.
func (a *Allocator) mostMatching(states []*State, of *model.DeviceRequest, r resourcev1.DeviceRequest) (most int64, why string) {
	one := r.DeepCopy()
	var selectors []resourcev1.DeviceSelector
	if e := one.Exactly; e != nil {
		e.AllocationMode, e.Count, selectors = resourcev1.DeviceAllocationModeExactCount, 1, e.Selectors
	}
	// Of several alternatives, the one that needs the fewest devices comes nearest.
	if at := slices.IndexFunc(one.FirstAvailable, func(s resourcev1.DeviceSubRequest) bool { return max(1, s.Count) == fewestDevices(r) }); at >= 0 {
		one.FirstAvailable = one.FirstAvailable[at : at+1]
		s := &one.FirstAvailable[0]
		s.AllocationMode, s.Count, selectors = resourcev1.DeviceAllocationModeExactCount, 1, s.Selectors
	}
	if e := one.Exactly; e != nil {
		plain := resourcev1.ExactDeviceRequest{DeviceClassName: e.DeviceClassName, AllocationMode: e.AllocationMode, Count: 1}
		if !anyFits(states, a.only(of, resourcev1.DeviceRequest{Name: r.Name, Exactly: &plain})) {
			return 0, "none of those types is expected to have one of the class " + e.DeviceClassName + "; allow types that do"
		}
	}
	claims := a.only(of, *one)
	for _, s := range states {
		if most = max(most, s.Copies(claims)); s != nil && why == "" {
			if err := s.answer(claims).err; err != nil {
				_, detail, _ := strings.Cut(err.Error(), "CEL runtime error: ")
				why = "a selector fails on the devices that are expected (" + detail + "); " + notForecast
			}
		}
	}
	for _, attribute := range knownAfterBoot {
		if why == "" && slices.ContainsFunc(selectors, func(s resourcev1.DeviceSelector) bool {
			return s.CEL != nil && strings.Contains(s.CEL.Expression, attribute)
		}) {
			why = "a selector reads " + attribute + ", which is known only once a node of the type has run"
		}
	}
	return most, why
}

func constrained(claim resourcev1.DeviceClaim) (attributes []string) {
	for _, c := range claim.Constraints {
		for _, attribute := range []*resourcev1.FullyQualifiedName{c.MatchAttribute, c.DistinctAttribute} {
			if attribute != nil {
				attributes = append(attributes, string(*attribute))
			}
		}
	}
	return attributes
}
