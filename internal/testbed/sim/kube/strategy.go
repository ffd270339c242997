package kube

import (
	"cmp"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// validateStrategy refuses the update strategies of a Deployment or DaemonSet that an API server does.
func validateStrategy(object Object) error {
	switch o := object.(type) {
	case *appsv1.Deployment:
		return validateDeploymentStrategy(o.Spec.Strategy, specPath.Child("strategy"))
	case *appsv1.DaemonSet:
		return validateDaemonSetStrategy(o.Spec.UpdateStrategy, specPath.Child("updateStrategy"))
	}
	return nil
}

func validateDeploymentStrategy(s appsv1.DeploymentStrategy, path *field.Path) error {
	const rolling, recreate = appsv1.RollingUpdateDeploymentStrategyType, appsv1.RecreateDeploymentStrategyType
	switch kind := cmp.Or(s.Type, rolling); {
	case kind != rolling && kind != recreate:
		return field.NotSupported(path.Child("type"), kind, []appsv1.DeploymentStrategyType{recreate, rolling})
	case s.RollingUpdate == nil:
		return nil
	case kind == recreate:
		return field.Forbidden(path.Child("rollingUpdate"), "may not be set when the type is Recreate")
	}
	quarter := new(intstr.FromString("25%"))
	return validateRollingUpdate(cmp.Or(s.RollingUpdate.MaxSurge, quarter), cmp.Or(s.RollingUpdate.MaxUnavailable, quarter), path.Child("rollingUpdate"))
}

func validateDaemonSetStrategy(s appsv1.DaemonSetUpdateStrategy, path *field.Path) error {
	const rolling, onDelete = appsv1.RollingUpdateDaemonSetStrategyType, appsv1.OnDeleteDaemonSetStrategyType
	switch kind := cmp.Or(s.Type, rolling); {
	case kind != rolling && kind != onDelete:
		return field.NotSupported(path.Child("type"), kind, []appsv1.DaemonSetUpdateStrategyType{onDelete, rolling})
	case kind == onDelete || s.RollingUpdate == nil:
		return nil
	}
	path = path.Child("rollingUpdate")
	surge, unavailable := cmp.Or(s.RollingUpdate.MaxSurge, new(intstr.FromInt32(0))), cmp.Or(s.RollingUpdate.MaxUnavailable, new(intstr.FromInt32(1)))
	if scaled(surge, 100, true) > 0 && scaled(unavailable, 100, true) > 0 {
		return field.Invalid(path.Child("maxSurge"), surge.String(), "must be 0 unless maxUnavailable is 0")
	}
	return validateRollingUpdate(surge, unavailable, path)
}

func validateRollingUpdate(maxSurge, maxUnavailable *intstr.IntOrString, path *field.Path) error {
	unavailablePath := path.Child("maxUnavailable")
	surge, surgeErr := countOrPercent(maxSurge, path.Child("maxSurge"))
	unavailable, unavailableErr := countOrPercent(maxUnavailable, unavailablePath)
	switch err := cmp.Or(surgeErr, unavailableErr); {
	case err != nil:
		return err
	case surge == 0 && unavailable == 0:
		return field.Invalid(unavailablePath, maxUnavailable.String(), "may not be 0 when maxSurge is 0")
	case maxUnavailable.Type == intstr.String && unavailable > 100:
		return field.Invalid(unavailablePath, maxUnavailable.String(), "must not be above 100%")
	}
	return nil
}

// countOrPercent returns the number in a value such as 2 or 25%.
func countOrPercent(value *intstr.IntOrString, path *field.Path) (uint64, error) {
	digits, isPercent := strings.CutSuffix(value.String(), "%")
	n, err := strconv.ParseUint(digits, 10, 32)
	if err != nil || isPercent != (value.Type == intstr.String) {
		return 0, field.Invalid(path, value.String(), "must be a number or a percentage, and not negative")
	}
	return n, nil
}
