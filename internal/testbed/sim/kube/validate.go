package kube

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest/document"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest/validation"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

var specPath = field.NewPath("spec")

// decode reads an object, gives it its defaults and checks it as the plan command does.
func (c *Cluster) decode(kind string, text []byte) (Object, error) {
	object, unknown, err := document.Unmarshal(text, func() Object {
		if Models(kind) {
			return modelled[kind].sample.DeepCopyObject().(Object)
		}
		return &unstructured.Unstructured{}
	})
	if err := cmp.Or(err, errors.Join(unknown...)); err != nil {
		return nil, err
	}
	if object.GetName() == "" && object.GetGenerateName() == "" {
		return nil, field.Required(field.NewPath("metadata", "name"), "")
	}
	if defaulter, ok := object.(interface{ Default() }); ok {
		defaulter.Default()
	}
	doubts, err := validation.Check(object)
	for _, doubt := range doubts {
		c.Warn(fmt.Sprintf("%s %s: %s", kind, object.GetName(), doubt))
	}
	return object, cmp.Or(validate(object), c.admitDevices(object), err)
}

// validate makes the checks that [validation.Check] leaves out and the model relies on.
func validate(object Object) error {
	switch o := object.(type) {
	case *karpv1.NodePool:
		return o.Validate()
	case *batchv1.Job:
		return validateJob(&o.Spec, specPath)
	case *batchv1.CronJob:
		return validateCronJob(&o.Spec)
	}
	spec, ok := specOf(object)
	if set, isDaemonSet := object.(*appsv1.DaemonSet); isDaemonSet {
		spec.selector, spec.template, ok = set.Spec.Selector, &set.Spec.Template, true
	}
	if !ok {
		return nil
	}
	if err := cmp.Or(validateReplicas(spec.replicas), validateStrategy(object)); err != nil {
		return err
	}
	if policy := spec.template.Spec.RestartPolicy; policy != "" && policy != corev1.RestartPolicyAlways {
		return field.NotSupported(specPath.Child("template", "spec", "restartPolicy"), policy, []corev1.RestartPolicy{corev1.RestartPolicyAlways})
	}
	selector, err := metav1.LabelSelectorAsSelector(spec.selector)
	if err == nil && !selector.Matches(labels.Set(spec.template.Labels)) {
		return errors.New("spec.selector does not match the template's labels")
	}
	return err
}

func validateReplicas(n int) error {
	if n < 0 || n > scenario.MaxReplicas {
		return fmt.Errorf("it asks for %d pods, and the limit is from 0 to %d", n, scenario.MaxReplicas)
	}
	return nil
}

func validateJob(spec *batchv1.JobSpec, path *field.Path) error {
	parallelism := ptr.Deref(spec.Parallelism, 1)
	var policyErr error
	if policy := spec.Template.Spec.RestartPolicy; policy == corev1.RestartPolicyAlways {
		allowed := []corev1.RestartPolicy{corev1.RestartPolicyNever, corev1.RestartPolicyOnFailure}
		policyErr = field.NotSupported(path.Child("template", "spec", "restartPolicy"), policy, allowed)
	}
	return cmp.Or(
		notNegative(spec.Completions, path.Child("completions")),
		notNegative(spec.BackoffLimit, path.Child("backoffLimit")),
		notNegative(spec.ActiveDeadlineSeconds, path.Child("activeDeadlineSeconds")),
		notNegative(spec.TTLSecondsAfterFinished, path.Child("ttlSecondsAfterFinished")),
		validateReplicas(int(min(parallelism, ptr.Deref(spec.Completions, parallelism)))),
		policyErr,
	)
}

func validateCronJob(spec *batchv1.CronJobSpec) error {
	policies := []batchv1.ConcurrencyPolicy{batchv1.AllowConcurrent, batchv1.ForbidConcurrent, batchv1.ReplaceConcurrent}
	if policy := spec.ConcurrencyPolicy; policy != "" && !slices.Contains(policies, policy) {
		return field.NotSupported(specPath.Child("concurrencyPolicy"), policy, policies)
	}
	_, _, err := parseSchedule(spec)
	return cmp.Or(
		err,
		notNegative(spec.StartingDeadlineSeconds, specPath.Child("startingDeadlineSeconds")),
		notNegative(spec.SuccessfulJobsHistoryLimit, specPath.Child("successfulJobsHistoryLimit")),
		notNegative(spec.FailedJobsHistoryLimit, specPath.Child("failedJobsHistoryLimit")),
		validateJob(&spec.JobTemplate.Spec, specPath.Child("jobTemplate", "spec")),
	)
}

func notNegative[T int32 | int64](value *T, path *field.Path) error {
	if value != nil && *value < 0 {
		return field.Invalid(path, *value, "must not be negative")
	}
	return nil
}
