package snapshot

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// ownLabelKeys are the labels by which Kubernetes tells replicas apart, or that
// it copies from the node at binding. Each would split a workload into many
// pod specs, so a pod spec has one only while some selector in the cluster reads it.
var ownLabelKeys = [...]string{
	appsv1.StatefulSetPodNameLabel,
	appsv1.PodIndexLabel,
	batchv1.JobCompletionIndexAnnotation,
	corev1.LabelTopologyZone,
	corev1.LabelTopologyRegion,
}

// An ownLabel is a pod's value for ownLabelKeys[index].
type ownLabel struct {
	index int
	value string
}

func ownLabelsOf(all map[string]string) []ownLabel {
	var own []ownLabel
	for i, label := range ownLabelKeys {
		if value, ok := all[label]; ok {
			own = append(own, ownLabel{i, value})
		}
	}
	return own
}

func sharedLabels(all map[string]string) map[string]string {
	shared := maps.Clone(all)
	for _, label := range ownLabelKeys {
		delete(shared, label)
	}
	if len(shared) == 0 {
		return nil
	}
	return shared
}

// labelReaders tracks which of ownLabelKeys selectors read.
type labelReaders struct {
	count [len(ownLabelKeys)]int
	// shown says which of them pod specs hold at present.
	shown [len(ownLabelKeys)]bool
}

func (r *labelReaders) addSelector(selector labels.Selector, n int) {
	requirements, _ := selector.Requirements()
	for i := range requirements {
		if at := slices.Index(ownLabelKeys[:], requirements[i].Key()); at >= 0 {
			r.count[at] += n
		}
	}
}

func (r *labelReaders) addPodSpec(podSpec *model.PodSpec, n int) {
	for _, selector := range selectorsOf(podSpec) {
		r.addSelector(selector.Labels, n)
	}
}

// refreshLabels resolves pods again after the first selector began to read a label, or the last stopped.
func (s *Store) refreshLabels() {
	before := s.readers.shown
	for i, count := range s.readers.count {
		s.readers.shown[i] = count > 0
	}
	if before == s.readers.shown {
		return
	}
	for _, record := range s.pods {
		if len(record.own) > 0 {
			s.resolveAgain(record)
		}
	}
}
