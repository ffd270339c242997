package v1

import (
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
)

// knownValues lists the labels that can take only a few values.
var knownValues = map[string][]string{
	LabelCapacityType:          {CapacityTypeOnDemand, CapacityTypeSpot, CapacityTypeReserved},
	awsv1.LabelInstanceTenancy: {awsv1.TenancyDefault, awsv1.TenancyDedicated},
}

// Validate checks the template's labels, taints and requirements. Its result is
// the pool's ValidationSucceeded condition.
func (p *NodePool) Validate() error {
	template, path := &p.Spec.Template, field.NewPath("spec", "template")
	var errs field.ErrorList
	for _, key := range slices.Sorted(maps.Keys(template.Labels)) {
		at := path.Child("metadata", "labels").Key(key)
		errs = append(errs, validateLabelKey(at, key)...)
		errs = append(errs, invalid(at, template.Labels[key], validation.IsValidLabelValue)...)
	}
	seen := map[corev1.Taint]bool{}
	errs = append(errs, validateTaints(path.Child("spec", "taints"), template.Spec.Taints, seen)...)
	errs = append(errs, validateTaints(path.Child("spec", "startupTaints"), template.Spec.StartupTaints, seen)...)
	for i, r := range template.Spec.Requirements {
		errs = append(errs, r.validate(path.Child("spec", "requirements").Index(i))...)
	}
	return errs.ToAggregate()
}

func invalid(path *field.Path, value string, check func(string) []string) field.ErrorList {
	var errs field.ErrorList
	for _, problem := range check(value) {
		errs = append(errs, field.Invalid(path, value, problem))
	}
	return errs
}

func validateLabelKey(path *field.Path, key string) field.ErrorList {
	if IsRestrictedLabel(key) {
		return field.ErrorList{field.Invalid(path, key, "this label is restricted")}
	}
	return invalid(path, key, validation.IsQualifiedName)
}

// validateTaints adds each key and effect to seen, since a Node can hold a pair only once.
func validateTaints(path *field.Path, taints []corev1.Taint, seen map[corev1.Taint]bool) field.ErrorList {
	effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	var errs field.ErrorList
	for i, taint := range taints {
		at := path.Index(i)
		errs = append(errs, invalid(at.Child("key"), taint.Key, validation.IsQualifiedName)...)
		if taint.Value != "" {
			errs = append(errs, invalid(at.Child("value"), taint.Value, validation.IsQualifiedName)...)
		}
		if !slices.Contains(effects, taint.Effect) {
			errs = append(errs, field.NotSupported(at.Child("effect"), taint.Effect, effects))
		}
		pair := corev1.Taint{Key: taint.Key, Effect: taint.Effect}
		if seen[pair] {
			errs = append(errs, field.Duplicate(at, pair.ToString()))
		}
		seen[pair] = true
	}
	return errs
}

func (r Requirement) validate(path *field.Path) field.ErrorList {
	errs := validateLabelKey(path.Child("key"), r.Key)
	values := path.Child("values")
	for i, value := range r.Values {
		errs = append(errs, invalid(values.Index(i), value, validation.IsValidLabelValue)...)
	}
	switch r.Operator {
	case corev1.NodeSelectorOpIn:
		errs = append(errs, r.validateSet(values)...)
	case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt, NodeSelectorOpGte, NodeSelectorOpLte:
		if len(r.Values) != 1 || !isNatural(r.Values[0]) {
			errs = append(errs, field.Invalid(values, r.Values, "a comparison needs exactly one value, an integer that is not negative"))
		}
	case corev1.NodeSelectorOpNotIn, corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
	default:
		operators := []string{"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Gte", "Lte"}
		errs = append(errs, field.NotSupported(path.Child("operator"), r.Operator, operators))
	}
	return errs
}

// validateSet checks that an In requirement leaves enough values that a node can have.
func (r Requirement) validateSet(path *field.Path) field.ErrorList {
	if len(r.Values) == 0 {
		return field.ErrorList{field.Required(path, "operator In needs at least one value")}
	}
	usable := r.Values
	if known, ok := knownValues[r.Key]; ok {
		usable = slices.DeleteFunc(slices.Clone(known), func(v string) bool { return !slices.Contains(r.Values, v) })
		if len(usable) == 0 {
			return field.ErrorList{field.NotSupported(path, r.Values, known)}
		}
	}
	if r.MinValues != nil && len(usable) < *r.MinValues {
		return field.ErrorList{field.Invalid(path, r.Values, "fewer usable values than minValues")}
	}
	return nil
}

func isNatural(value string) bool {
	n, err := strconv.ParseInt(value, 10, 64)
	return err == nil && n >= 0
}
