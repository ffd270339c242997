package snapshot

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/device"
)

// A resourceClaimUse is one entry of a pod's spec.resourceClaims.
type resourceClaimUse struct {
	// claim is empty until Kubernetes has made one from template, which is empty for a shared claim.
	claim, template string
}

func resourceClaimsOf(pod *corev1.Pod) (uses []resourceClaimUse) {
	for _, c := range pod.Spec.ResourceClaims {
		use := resourceClaimUse{claim: ptr.Deref(c.ResourceClaimName, ""), template: ptr.Deref(c.ResourceClaimTemplateName, "")}
		if at := slices.IndexFunc(pod.Status.ResourceClaimStatuses, func(s corev1.PodResourceClaimStatus) bool { return s.Name == c.Name }); at >= 0 && use.template != "" {
			// A status without a name says that no claim was needed.
			if use.claim = ptr.Deref(pod.Status.ResourceClaimStatuses[at].ResourceClaimName, ""); use.claim == "" {
				continue
			}
		}
		uses = append(uses, use)
	}
	return uses
}

// A resourceClaimRecord is what the store keeps of a ResourceClaim. A template has only wants.
type resourceClaimRecord struct {
	wants resourcev1.DeviceClaim
	// devices is what is allocated, and pods the pods that it is reserved for. otherHolder is
	// the resource of a holder that is no pod.
	devices     []deviceID
	pods        []string
	otherHolder string
	// extended marks a claim that the scheduler made for a pod's extended resources.
	extended bool
}

type deviceClassRecord struct {
	selectors []resourcev1.DeviceSelector
	// extendedResource is the resource whose requests the scheduler serves with the class's devices.
	extendedResource corev1.ResourceName
}

// devicesWanted returns what bears on allocation, with the API server's defaults.
func devicesWanted(spec *resourcev1.ResourceClaimSpec) resourcev1.DeviceClaim {
	wants := *spec.Devices.DeepCopy()
	wants.Config = nil
	setDefaults := func(mode *resourcev1.DeviceAllocationMode, count *int64, tolerations []resourcev1.DeviceToleration) {
		if *mode = cmp.Or(*mode, resourcev1.DeviceAllocationModeExactCount); *mode == resourcev1.DeviceAllocationModeExactCount {
			*count = cmp.Or(*count, 1)
		}
		for i := range tolerations {
			tolerations[i].Operator = cmp.Or(tolerations[i].Operator, resourcev1.DeviceTolerationOpEqual)
		}
	}
	for _, r := range wants.Requests {
		if e := r.Exactly; e != nil {
			setDefaults(&e.AllocationMode, &e.Count, e.Tolerations)
		}
		for i := range r.FirstAvailable {
			s := &r.FirstAvailable[i]
			setDefaults(&s.AllocationMode, &s.Count, s.Tolerations)
		}
	}
	return wants
}

// SetResourceClaim adds or updates a ResourceClaim.
func (s *Store) SetResourceClaim(claim *resourcev1.ResourceClaim) {
	record := &resourceClaimRecord{wants: devicesWanted(&claim.Spec), extended: claim.Annotations[resourcev1.ExtendedResourceClaimAnnotation] == "true"}
	if allocation := claim.Status.Allocation; allocation != nil {
		for _, d := range allocation.Devices.Results {
			if !ptr.Deref(d.AdminAccess, false) {
				record.devices = append(record.devices, deviceID{devicePoolID{d.Driver, d.Pool}, d.Device})
			}
		}
	}
	for _, holder := range claim.Status.ReservedFor {
		if holder.APIGroup == "" && holder.Resource == "pods" {
			record.pods = append(record.pods, holder.Name)
		} else {
			record.otherHolder = holder.Resource
		}
	}
	s.set(kindResourceClaim, claim, func(k key) { s.putResourceClaim(k, record) })
}

// DeleteResourceClaim removes a ResourceClaim.
func (s *Store) DeleteResourceClaim(claim *resourcev1.ResourceClaim) {
	s.delete(kindResourceClaim, claim, func(k key) { s.putResourceClaim(k, nil) })
}

func (s *Store) putResourceClaim(k key, record *resourceClaimRecord) {
	old := s.dra.claims[k]
	if !assign(s.dra.claims, k, record) {
		return
	}
	if old != nil {
		for _, d := range old.devices {
			s.dra.claimsOn.remove(d.devicePoolID, k)
			s.devicePoolChanged(d.devicePoolID)
		}
	}
	if record != nil {
		for _, d := range record.devices {
			s.dra.claimsOn.add(d.devicePoolID, k)
			s.devicePoolChanged(d.devicePoolID)
		}
	}
	s.resolveReadersAgain(ref{kindResourceClaim, k})
}

// SetResourceClaimTemplate adds or updates a ResourceClaimTemplate.
func (s *Store) SetResourceClaimTemplate(template *resourcev1.ResourceClaimTemplate) {
	record := &resourceClaimRecord{wants: devicesWanted(&template.Spec.Spec)}
	s.set(kindResourceClaimTemplate, template, func(k key) { s.putResourceClaimTemplate(k, record) })
}

// DeleteResourceClaimTemplate removes a ResourceClaimTemplate.
func (s *Store) DeleteResourceClaimTemplate(template *resourcev1.ResourceClaimTemplate) {
	s.delete(kindResourceClaimTemplate, template, func(k key) { s.putResourceClaimTemplate(k, nil) })
}

func (s *Store) putResourceClaimTemplate(k key, record *resourceClaimRecord) {
	if assign(s.dra.templates, k, record) {
		s.resolveReadersAgain(ref{kindResourceClaimTemplate, k})
	}
}

// SetDeviceClass adds or updates a DeviceClass.
func (s *Store) SetDeviceClass(class *resourcev1.DeviceClass) {
	record := &deviceClassRecord{selectors: class.Spec.DeepCopy().Selectors, extendedResource: corev1.ResourceName(ptr.Deref(class.Spec.ExtendedResourceName, ""))}
	s.set(kindDeviceClass, class, func(k key) { s.putDeviceClass(k, record) })
}

// DeleteDeviceClass removes a DeviceClass.
func (s *Store) DeleteDeviceClass(class *resourcev1.DeviceClass) {
	s.delete(kindDeviceClass, class, func(k key) { s.putDeviceClass(k, nil) })
}

func (s *Store) putDeviceClass(k key, record *deviceClassRecord) {
	if assign(s.dra.classes, k.name, record) {
		s.resolveReadersAgain(ref{kindDeviceClass, k})
		for node := range s.dra.slicesOn {
			s.stale.nodes.add(node)
		}
	}
}

// applyResourceClaims adds to a pod spec the devices that the pod claims, or what stops the pod.
func (s *Store) applyResourceClaims(podSpec *model.PodSpec, record *podRecord) {
	for _, use := range record.resourceClaims {
		name := cmp.Or(use.template, use.claim)
		request, blocker := s.requestOf(record, use)
		if s.options.IgnoreDeviceClaims {
			blocker = model.Cause{Reason: model.DynamicResources}
		}
		if blocker.Subject = name; blocker.Reason != "" {
			podSpec.Blocker = cmp.Or(podSpec.Blocker, &blocker)
		} else if len(request.Claim.Requests) > 0 { // An empty claim holds on any node.
			podSpec.ResourceClaims = append(podSpec.ResourceClaims, model.ResourceClaim{Name: name, Shared: use.template == "", Request: request})
		}
	}
}

// requestOf follows a use to its claim and that claim's classes. A template stands in for a claim
// that has yet to be made. It also comes first for a bound pod, since it makes the successor's.
func (s *Store) requestOf(record *podRecord, use resourceClaimUse) (*model.DeviceRequest, model.Cause) {
	claimKey, templateKey := key{record.pod.Namespace, use.claim}, key{record.pod.Namespace, use.template}
	record.reads = append(record.reads, ref{kindResourceClaim, claimKey}, ref{kindResourceClaimTemplate, templateKey}, clusterWideDrivers)
	claim, template := s.dra.claims[claimKey], s.dra.templates[templateKey]
	if claim != nil && claim.otherHolder != "" {
		return nil, model.Cause{Reason: model.NotModelled, Detail: "a reservation for " + claim.otherHolder}
	}
	if claim == nil || template != nil && record.node != "" {
		claim = template
	}
	if claim == nil {
		kind := "ResourceClaim"
		if use.template != "" {
			kind = "ResourceClaimTemplate"
		}
		return nil, model.Cause{Reason: model.ClaimNotReady, Detail: fmt.Sprintf("there is no such %s in namespace %s, or Dovetail may not list those", kind, record.pod.Namespace)}
	}
	if slices.ContainsFunc(claim.wants.Requests, func(r resourcev1.DeviceRequest) bool { return r.Exactly == nil && len(r.FirstAvailable) == 0 }) {
		return nil, model.Cause{Reason: model.NotModelled, Detail: "a kind of request other than exactly and firstAvailable"}
	}
	classes := map[string][]resourcev1.DeviceSelector{}
	for _, r := range alternativesOf(claim.wants) {
		record.reads = append(record.reads, ref{kindDeviceClass, key{name: r.DeviceClassName}})
		if feature := unmodelledFeature(r); feature != "" {
			return nil, model.Cause{Reason: model.NotModelled, Detail: feature}
		}
		class := s.dra.classes[r.DeviceClassName]
		if class == nil {
			return nil, model.Cause{Reason: model.ClaimNotReady, Detail: "there is no DeviceClass " + r.DeviceClassName + ", or Dovetail may not list those; install the driver that provides it"}
		}
		classes[r.DeviceClassName] = class.selectors
		for _, selector := range slices.Concat(class.selectors, r.Selectors) {
			if cause := s.selectorBlocker(selector); cause.Reason != "" {
				return nil, cause
			}
		}
	}
	return model.NewDeviceRequest(claim.wants, classes), model.Cause{}
}

func (s *Store) selectorBlocker(selector resourcev1.DeviceSelector) model.Cause {
	switch {
	case selector.CEL == nil:
		return model.Cause{Reason: model.NotModelled, Detail: "a selector that is not CEL"}
	case s.selectsClusterWide(selector.CEL.Expression):
		return model.Cause{Reason: model.NotModelled, Detail: "devices that belong to no single node"}
	}
	if err := device.CheckSelector(selector.CEL.Expression); err != nil {
		firstLine, _, _ := strings.Cut(err.Error(), "\n")
		return model.Cause{Reason: model.ClaimNotReady, Detail: "a selector does not compile: " + firstLine}
	}
	return model.Cause{}
}

// alternativesOf returns each request that is exact, and each alternative of the others.
func alternativesOf(wants resourcev1.DeviceClaim) (all []resourcev1.ExactDeviceRequest) {
	for _, r := range wants.Requests {
		if r.Exactly != nil {
			all = append(all, *r.Exactly)
		}
		for _, s := range r.FirstAvailable {
			all = append(all, resourcev1.ExactDeviceRequest{DeviceClassName: s.DeviceClassName, Selectors: s.Selectors, Capacity: s.Capacity})
		}
	}
	return all
}

// DeviceClassesOf returns the names of the DeviceClasses that a claim names, sorted.
func DeviceClassesOf(spec *resourcev1.ResourceClaimSpec) []string {
	names := set[string]{}
	for _, r := range alternativesOf(spec.Devices) {
		names.add(r.DeviceClassName)
	}
	return slices.Sorted(maps.Keys(names))
}

// unmodelledFeature names what a request uses that the planner knows nothing of, if anything.
func unmodelledFeature(r resourcev1.ExactDeviceRequest) string {
	switch class := r.DeviceClassName; {
	case ptr.Deref(r.AdminAccess, false):
		return "admin access"
	case r.Capacity != nil && len(r.Capacity.Requests) > 0:
		return "consumable capacity (a share of a device)"
	case class == "mig.nvidia.com":
		return "partitions of a GPU (MIG)"
	case class == "vfio.gpu.nvidia.com":
		return "GPU passthrough (VFIO)"
	case strings.HasPrefix(class, "compute-domain-") && strings.HasSuffix(class, ".nvidia.com"):
		return "a ComputeDomain"
	default:
		return ""
	}
}
