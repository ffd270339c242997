package v1

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
)

var wellKnownLabels = append([]string{
	LabelNodePool, LabelCapacityType,
	corev1.LabelInstanceTypeStable, corev1.LabelArchStable, corev1.LabelOSStable, corev1.LabelWindowsBuild,
	corev1.LabelTopologyRegion, corev1.LabelTopologyZone, awsv1.LabelZoneID,
}, awsv1.Labels()...)

// WellKnownLabels lists the labels whose values follow from what is launched,
// so that a pod may select on them though no pool mentions them.
func WellKnownLabels() []string {
	return slices.Clone(wellKnownLabels)
}

// IsWellKnownLabel reports whether key is one of [WellKnownLabels].
func IsWellKnownLabel(key string) bool {
	return slices.Contains(wellKnownLabels, key)
}

// IsRestrictedLabel reports whether a pool may neither set nor require key.
func IsRestrictedLabel(key string) bool {
	if key == corev1.LabelHostname || key == LabelNodePool {
		return true
	}
	domain, _, _ := strings.Cut(key, "/")
	return (strings.HasSuffix(domain, Group) || strings.HasSuffix(domain, awsv1.Group)) && !IsWellKnownLabel(key)
}
