package scenario

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	"github.com/dovetail-autoscaler/dovetail/internal/frontend/record"
)

// IsReleased reports whether the controller has taken a pod out of its ReplicaSet for a surge.
func IsReleased(pod *corev1.Pod) bool { return releasedFrom(pod) != "" }

// releasedFrom returns the name of a released pod's ReplicaSet, or "".
func releasedFrom(pod *corev1.Pod) string {
	if metav1.GetControllerOfNoCopy(pod) != nil || !metav1.HasAnnotation(pod.ObjectMeta, dovetail.AnnotationReleased) {
		return ""
	}
	for _, owner := range pod.OwnerReferences {
		if owner.Kind == "ReplicaSet" {
			return owner.Name
		}
	}
	return ""
}

// setReleased starts or ends a pod's surge. The workload's next new pod is its
// successor, and the two share one count of evictions until the pod is given back.
func (t *podTracker) setReleased(pod *trackedPod, released bool, totals *record.Totals) {
	if pod.Released == released || pod.departed {
		return
	}
	if w := pod.workload; released {
		totals.Surges++
		w.awaitingSuccessor = append(w.awaitingSuccessor, pod)
	} else {
		w.stopAwaiting(pod)
		pod.evictions = new(*pod.evictions)
	}
}

// stopAwaiting reports whether a pod was released and still had no successor.
func (w *trackedWorkload) stopAwaiting(pod *trackedPod) bool {
	i := slices.Index(w.awaitingSuccessor, pod)
	if i >= 0 {
		w.awaitingSuccessor = slices.Delete(w.awaitingSuccessor, i, i+1)
	}
	return i >= 0
}

// disruptSuccessor marks the successor of a released pod that has left, unless the successor runs.
func (t *podTracker) disruptSuccessor(released *trackedPod) {
	for pod := range t.waiting {
		if pod != released && pod.evictions == released.evictions {
			t.count(pod, -1)
			pod.disrupted = true
			t.count(pod, 1)
		}
	}
	for i, h := range released.workload.unreplaced {
		if h.evictions == released.evictions {
			released.workload.unreplaced[i].disrupted = true
		}
	}
}

// releasedPods names the workload of each released pod.
func releasedPods(pods []Pod) []string {
	var found []string
	for _, pod := range pods {
		if pod.Released {
			found = append(found, "a released pod of "+pod.Workload.Name)
		}
	}
	return found
}
