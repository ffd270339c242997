// Package validation refuses the objects that an API server would: Karpenter's
// kinds by their CRDs, and workloads by the fields that a plan rests on.
package validation

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	karpv1alpha1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1alpha1"
)

// MaxPods bounds one workload's replicas.
const MaxPods = 1_000_000

var specPath = field.NewPath("spec")

// Check checks an object that has its defaults. It returns as tolerated the faults
// that do not keep a plan from being made.
func Check(object metav1.Object) (tolerated []string, err error) {
	switch o := object.(type) {
	case *karpv1.NodePool:
		err = validatePool(o)
	case *karpv1.NodeClaim:
		err = errors.Join(claimCRD().ruleFaults(o)...)
	case *karpv1alpha1.NodeOverlay:
		err = errors.Join(overlayCRD().faults(o)...)
	case *awsv1.EC2NodeClass:
		return validateClass(o)
	case *corev1.Pod:
		err = CheckPod(&o.Spec, specPath)
	case *policyv1.PodDisruptionBudget:
		err = validateBudget(&o.Spec)
	case *corev1.ResourceQuota:
		err = validateAmounts(o.Spec.Hard, specPath.Child("hard"))
	case *resourcev1.ResourceClaim:
		err = validateResourceClaim(&o.Spec, specPath)
	case *resourcev1.ResourceClaimTemplate:
		err = validateResourceClaim(&o.Spec.Spec, specPath.Child("spec"))
	case *nodev1.RuntimeClass:
		if o.Overhead != nil {
			err = validateAmounts(o.Overhead.PodFixed, field.NewPath("overhead", "podFixed"))
		}
	case *autoscalingv2.HorizontalPodAutoscaler:
		err = CheckCount(o.Spec.MinReplicas, specPath.Child("minReplicas"))
	default:
		err = validateWorkload(object)
	}
	return nil, err
}

func validateWorkload(object metav1.Object) error {
	check := func(template *corev1.PodTemplateSpec, count *int32, at *field.Path, countField string) error {
		if template == nil {
			return field.Required(at.Child("template"), "")
		}
		return errors.Join(CheckCount(count, at.Child(countField)), CheckPod(&template.Spec, at.Child("template", "spec")))
	}
	switch o := object.(type) {
	case *appsv1.Deployment:
		return check(&o.Spec.Template, o.Spec.Replicas, specPath, "replicas")
	case *appsv1.ReplicaSet:
		return check(&o.Spec.Template, o.Spec.Replicas, specPath, "replicas")
	case *appsv1.StatefulSet:
		return check(&o.Spec.Template, o.Spec.Replicas, specPath, "replicas")
	case *corev1.ReplicationController:
		return check(o.Spec.Template, o.Spec.Replicas, specPath, "replicas")
	case *appsv1.DaemonSet:
		return CheckPod(&o.Spec.Template.Spec, specPath.Child("template", "spec"))
	case *batchv1.Job:
		return check(&o.Spec.Template, o.Spec.Parallelism, specPath, "parallelism")
	case *batchv1.CronJob:
		job := &o.Spec.JobTemplate.Spec
		_, err := ParseSchedule(o.Spec.Schedule)
		return errors.Join(check(&job.Template, job.Parallelism, specPath.Child("jobTemplate", "spec"), "parallelism"), err)
	default:
		return nil
	}
}

// CheckCount checks a number of pods, which may be nil.
func CheckCount(count *int32, path *field.Path) error {
	if count != nil && (*count < 0 || *count > MaxPods) {
		return field.Invalid(path, *count, fmt.Sprintf("must be from 0 to the limit of %d", MaxPods))
	}
	return nil
}

func validateBudget(spec *policyv1.PodDisruptionBudgetSpec) error {
	if spec.MinAvailable != nil && spec.MaxUnavailable != nil {
		return field.Forbidden(specPath.Child("maxUnavailable"), "cannot be set together with minAvailable")
	}
	path, count := specPath.Child("minAvailable"), spec.MinAvailable
	if count == nil {
		path, count = specPath.Child("maxUnavailable"), spec.MaxUnavailable
	}
	if count != nil && strings.HasPrefix(count.String(), "-") {
		return field.Invalid(path, count.String(), "must not be negative")
	}
	return validateSelector(spec.Selector, specPath.Child("selector"))
}

// CheckPod checks a whole pod.
func CheckPod(spec *corev1.PodSpec, path *field.Path) error {
	if len(spec.Containers) == 0 {
		return field.Required(path.Child("containers"), "")
	}
	return CheckPodFields(spec, path)
}

// CheckPodFields checks those of a pod's fields that are set.
func CheckPodFields(spec *corev1.PodSpec, path *field.Path) error {
	errs := []error{validateAmounts(spec.Overhead, path.Child("overhead")), validatePodClaims(spec.ResourceClaims, path.Child("resourceClaims"))}
	for i := range spec.InitContainers {
		errs = append(errs, validateResources(&spec.InitContainers[i].Resources, path.Child("initContainers").Index(i).Child("resources")))
	}
	for i := range spec.Containers {
		errs = append(errs, validateResources(&spec.Containers[i].Resources, path.Child("containers").Index(i).Child("resources")))
	}
	if spec.Resources != nil {
		errs = append(errs, validateResources(spec.Resources, path.Child("resources")))
	}
	for i := range spec.TopologySpreadConstraints {
		errs = append(errs, validateSpread(&spec.TopologySpreadConstraints[i], path.Child("topologySpreadConstraints").Index(i)))
	}
	if spec.Affinity != nil {
		errs = append(errs, validateAffinity(spec.Affinity, path.Child("affinity")))
	}
	return errors.Join(errs...)
}

func validateResources(resources *corev1.ResourceRequirements, path *field.Path) error {
	return errors.Join(validateAmounts(resources.Requests, path.Child("requests")), validateAmounts(resources.Limits, path.Child("limits")))
}

func validateAmounts(list corev1.ResourceList, path *field.Path) error {
	for _, name := range slices.Sorted(maps.Keys(list)) {
		if amount := list[name]; amount.Sign() < 0 {
			return field.Invalid(path.Child(string(name)), amount.String(), "must not be negative")
		}
	}
	return nil
}

func validateSpread(c *corev1.TopologySpreadConstraint, path *field.Path) error {
	actions := []corev1.UnsatisfiableConstraintAction{corev1.DoNotSchedule, corev1.ScheduleAnyway}
	switch {
	case c.MaxSkew < 1:
		return field.Invalid(path.Child("maxSkew"), c.MaxSkew, "must be at least 1")
	case c.TopologyKey == "":
		return field.Required(path.Child("topologyKey"), "")
	case !slices.Contains(actions, c.WhenUnsatisfiable):
		return field.NotSupported(path.Child("whenUnsatisfiable"), c.WhenUnsatisfiable, actions)
	default:
		return validateSelector(c.LabelSelector, path.Child("labelSelector"))
	}
}

const (
	requiredTerms  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredTerms = "preferredDuringSchedulingIgnoredDuringExecution"
)

func validateAffinity(affinity *corev1.Affinity, path *field.Path) error {
	var errs []error
	if a := affinity.NodeAffinity; a != nil {
		if required := a.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
			_, err := nodeaffinity.NewNodeSelector(required, field.WithPath(path.Child("nodeAffinity", requiredTerms)))
			errs = append(errs, err)
		}
		_, err := nodeaffinity.NewPreferredSchedulingTerms(a.PreferredDuringSchedulingIgnoredDuringExecution,
			field.WithPath(path.Child("nodeAffinity", preferredTerms)))
		errs = append(errs, err)
	}
	if a := affinity.PodAffinity; a != nil {
		errs = append(errs, validatePodTerms(a.RequiredDuringSchedulingIgnoredDuringExecution, path.Child("podAffinity", requiredTerms)))
	}
	if a := affinity.PodAntiAffinity; a != nil {
		errs = append(errs, validatePodTerms(a.RequiredDuringSchedulingIgnoredDuringExecution, path.Child("podAntiAffinity", requiredTerms)))
	}
	return errors.Join(errs...)
}

func validatePodTerms(terms []corev1.PodAffinityTerm, path *field.Path) error {
	for i, term := range terms {
		if term.TopologyKey == "" {
			return field.Required(path.Index(i).Child("topologyKey"), "")
		}
		if err := validateSelector(term.LabelSelector, path.Index(i).Child("labelSelector")); err != nil {
			return err
		}
	}
	return nil
}

func validateSelector(selector *metav1.LabelSelector, path *field.Path) error {
	options := metavalidation.LabelSelectorValidationOptions{AllowInvalidLabelValueInSelector: true}
	return metavalidation.ValidateLabelSelector(selector, options, path).ToAggregate()
}
