package snapshot

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// ValuesAskedFor lists the values of a label, such as the zone's, that a pod, a volume or a storage class requires.
func ValuesAskedFor(object runtime.Object, label string) (values []string) {
	var terms []model.NodeTerm
	switch o := object.(type) {
	case *corev1.Pod:
		rules, _ := nodeRulesOf(&o.Spec, model.OwnerNone)
		for _, rule := range rules {
			terms = append(terms, rule.Terms...)
		}
	case *corev1.PersistentVolume:
		terms = slices.Concat(placementOfVolume(o).rules...)
	case *storagev1.StorageClass:
		terms = slices.Concat(storageClassRecordOf(o).rules...)
	}
	for _, r := range slices.Concat(terms...) {
		if r.Key == label && r.Operator == corev1.NodeSelectorOpIn {
			values = append(values, r.Values...)
		}
	}
	return values
}
