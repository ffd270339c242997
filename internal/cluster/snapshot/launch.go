package snapshot

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// NewNodeClaim writes a launch as a NodeClaim of its pool, with a generateName and
// no name. The spec alone fixes the place and the types, so Karpenter would
// launch the NodeClaim as planned too.
func NewNodeClaim(pool *karpv1.NodePool, launch model.Launch) *karpv1.NodeClaim {
	pool = pool.DeepCopy()
	pool.Default()
	template := &pool.Spec.Template.Spec
	return &karpv1.NodeClaim{
		ObjectMeta: metav1.ObjectMeta{
			GenerateName: pool.Name + "-",
			Labels:       merged(launch.Labels, poolLabels(pool)),
			Annotations:  claimAnnotations(pool, &launch),
			Finalizers:   []string{karpv1.TerminationFinalizer},
			OwnerReferences: []metav1.OwnerReference{{
				APIVersion: karpv1.GroupVersion.String(), Kind: karpv1.KindNodePool, Name: pool.Name, UID: pool.UID, BlockOwnerDeletion: new(true),
			}},
		},
		Spec: karpv1.NodeClaimSpec{
			Taints:                 template.Taints,
			StartupTaints:          template.StartupTaints,
			Requirements:           claimRequirements(template.Requirements, &launch),
			Resources:              karpv1.ResourceRequirements{Requests: nodeResources(launch.Requests)},
			NodeClassRef:           template.NodeClassRef,
			TerminationGracePeriod: template.TerminationGracePeriod,
			ExpireAfter:            template.ExpireAfter,
		},
	}
}

func claimAnnotations(pool *karpv1.NodePool, launch *model.Launch) map[string]string {
	annotations := merged(pool.Spec.Template.Annotations, map[string]string{
		karpv1.AnnotationNodePoolHash:        pool.Hash(),
		karpv1.AnnotationNodePoolHashVersion: karpv1.NodePoolHashVersion,
		karpv1.AnnotationMinValuesRelaxed:    strconv.FormatBool(launch.MinValuesRelaxed),
		dovetail.AnnotationSubnet:            launch.Subnet,
	})
	if len(launch.Pods) > 0 {
		annotations[dovetail.AnnotationPlannedPods] = plannedText(launch.Pods)
	}
	for _, choice := range launch.Choices {
		if choice.Offering.Overlaid {
			annotations[karpv1.AnnotationPriceOverlayApplied] = "true"
		}
		if choice.Type.Overlaid {
			annotations[karpv1.AnnotationCapacityOverlayApplied] = "true"
		}
	}
	if len(launch.DeviceDrivers) > 0 {
		annotations[karpv1.AnnotationRequestedDRADrivers] = strings.Join(launch.DeviceDrivers, ",")
	}
	if launch.MaxPods > 0 {
		annotations[dovetail.AnnotationMaxPods] = strconv.Itoa(launch.MaxPods)
	}
	if launch.OpeningTaint {
		annotations[dovetail.AnnotationGated] = "true"
	}
	if launch.Operation != "" {
		annotations[dovetail.AnnotationOperation] = launch.Operation
	}
	return annotations
}

// claimRequirements replaces the pool's requirements on the keys that the
// launch decides. The planned type comes first in its list.
func claimRequirements(ofPool []karpv1.Requirement, launch *model.Launch) []karpv1.Requirement {
	decided := map[string][]string{corev1.LabelTopologyZone: {launch.Zone}, karpv1.LabelCapacityType: {launch.CapacityType}}
	allow := func(label, value string) {
		if value != "" && !slices.Contains(decided[label], value) {
			decided[label] = append(decided[label], value)
		}
	}
	for _, choice := range launch.Choices {
		allow(corev1.LabelInstanceTypeStable, choice.Type.Name)
		allow(awsv1.LabelCapacityReservationID, choice.Offering.Reservation)
		allow(awsv1.LabelPlacementGroupPartition, choice.Offering.Labels[awsv1.LabelPlacementGroupPartition])
	}
	for label, value := range launch.Labels {
		decided[label] = []string{value}
	}
	var requirements []karpv1.Requirement
	for _, label := range slices.Sorted(maps.Keys(decided)) {
		requirements = append(requirements, karpv1.Requirement{Key: label, Operator: corev1.NodeSelectorOpIn, Values: decided[label]})
	}
	for _, r := range ofPool {
		label := model.StableKey(r.Key)
		// The NodeClaim keeps a minValues that its types meet, so that it holds at the launch too.
		if r.MinValues != nil && typeValues(launch.Choices, label) < *r.MinValues {
			r.MinValues = nil
		}
		if decided[label] == nil {
			requirements = append(requirements, r)
		} else if r.MinValues != nil {
			own := &requirements[slices.IndexFunc(requirements, func(r karpv1.Requirement) bool { return r.Key == label })]
			own.MinValues = new(max(*r.MinValues, ptr.Deref(own.MinValues, 0)))
		}
	}
	return requirements
}

// typeValues counts the distinct values that the choices' types have for a label.
func typeValues(choices []model.Choice, label string) int {
	values := set[string]{}
	for _, c := range choices {
		if value, ok := c.Type.Labels[label]; ok {
			values.add(value)
		}
	}
	return len(values)
}

// missesMinValues reports whether choices have too few values of a label that their types decide.
func (cc *claimConstraints) missesMinValues(choices []model.Choice) bool {
	return slices.ContainsFunc(cc.requirements, func(r model.Requirement) bool {
		if r.MinValues <= 1 {
			return false
		}
		have := typeValues(choices, r.Key)
		return have > 0 && have < r.MinValues
	})
}

// nodeResources leaves out attachments, which no Node lists among its resources.
func nodeResources(resources model.Resources) corev1.ResourceList {
	list := resources.List()
	maps.DeleteFunc(list, func(name corev1.ResourceName, _ resource.Quantity) bool { return isAttachments(name) })
	return list
}

// plannedPods is the value of [dovetail.AnnotationPlannedPods].
type plannedPods struct {
	Version int `json:"version"`
	// Counts counts pods by [model.PodSpec.Key].
	Counts map[string]int `json:"shapes"`
}

const plannedPodsVersion = 1

func plannedText(pods []*model.Pod) string {
	planned := plannedPods{Version: plannedPodsVersion, Counts: map[string]int{}}
	for _, pod := range pods {
		planned.Counts[pod.Spec.Key]++
	}
	text, err := json.Marshal(planned)
	if err != nil {
		panic(fmt.Sprintf("encoding the planned pods: %v", err))
	}
	return string(text)
}

// parsePlannedPods returns nil for text that it cannot read: the record is a hint,
// and without it the node's pods are simply packed again.
func parsePlannedPods(text string) map[string]int {
	var planned plannedPods
	if text == "" || json.Unmarshal([]byte(text), &planned) != nil || planned.Version != plannedPodsVersion {
		return nil
	}
	return planned.Counts
}
