package snapshot

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A released pod lacks the label pod-template-hash, and its ReplicaSet is its owner but no longer
// its controller. So the garbage collector still deletes it with its Deployment, whether or not
// Dovetail runs, and the pod itself holds all that is needed to give it back.

const surgeVersion = 1

// A storedSurge is the value of [dovetail.AnnotationReleased].
type storedSurge struct {
	Version int `json:"version"`
	model.Surge
}

// storedFailures is the value of [dovetail.AnnotationSurgeFailed].
type storedFailures struct {
	Version int `json:"version"`
	model.FailedSurges
}

// Release takes a Deployment's pod out of its ReplicaSet. It leaves any other pod as it is.
func Release(pod *corev1.Pod, surge model.Surge) {
	if owner, _ := ownerOf(pod); owner != model.OwnerDeployment || releasedFrom(pod) != nil || pod.DeletionTimestamp != nil {
		return
	}
	at := slices.IndexFunc(pod.OwnerReferences, isController)
	pod.OwnerReferences[at].Controller = new(false)
	delete(pod.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	text, _ := json.Marshal(storedSurge{surgeVersion, surge}) // Its fields can always be encoded.
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, dovetail.AnnotationReleased, string(text))
}

// GiveBack undoes [Release], and records the failures unless they are nil. The
// ReplicaSet then has a pod too many, and deletes one that is not ready before one that is.
func GiveBack(pod *corev1.Pod, failures *model.FailedSurges) {
	set := releasedFrom(pod)
	if set == nil {
		return
	}
	set.Controller = new(true)
	_, hash := splitReplicaSetName(set.Name)
	metav1.SetMetaDataLabel(&pod.ObjectMeta, appsv1.DefaultDeploymentUniqueLabelKey, hash)
	if delete(pod.Annotations, dovetail.AnnotationReleased); failures != nil {
		text, _ := json.Marshal(storedFailures{surgeVersion, *failures}) // Its fields can always be encoded.
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, dovetail.AnnotationSurgeFailed, string(text))
	}
}

// IsReleased reports whether a pod is out of its ReplicaSet for a surge.
func IsReleased(pod *corev1.Pod) bool { return releasedFrom(pod) != nil }

func isController(ref metav1.OwnerReference) bool { return ref.Controller != nil && *ref.Controller }

// releasedFrom returns a released pod's own reference to its ReplicaSet, or nil.
func releasedFrom(pod *corev1.Pod) *metav1.OwnerReference {
	if _, marked := pod.Annotations[dovetail.AnnotationReleased]; !marked || slices.ContainsFunc(pod.OwnerReferences, isController) {
		return nil
	}
	if at := slices.IndexFunc(pod.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.Kind == string(model.OwnerReplicaSet) }); at >= 0 {
		return &pod.OwnerReferences[at]
	}
	return nil
}

func splitReplicaSetName(name string) (deployment, hash string) {
	at := strings.LastIndex(name, "-")
	return name[:max(0, at)], name[at+1:]
}

// readSurge reads a pod's annotations about surges. A record that cannot be read has a deadline
// that has passed.
func readSurge(p *model.Pod, pod *corev1.Pod) (notices []model.Notice) {
	if IsReleased(pod) {
		var stored storedSurge
		if err := json.Unmarshal([]byte(pod.Annotations[dovetail.AnnotationReleased]), &stored); err != nil || stored.Version != surgeVersion {
			stored = storedSurge{}
		}
		p.Released = &stored.Surge
	}
	if text, ok := pod.Annotations[dovetail.AnnotationSurgeFailed]; ok {
		var stored storedFailures
		if json.Unmarshal([]byte(text), &stored) == nil && stored.Version == surgeVersion {
			p.FailedSurges = stored.FailedSurges
		}
	}
	if text, ok := pod.Annotations[dovetail.AnnotationSurge]; ok {
		if p.NoSurge, ok = parseNoSurge(text); !ok {
			notices = append(notices, badSetting("Pod", keyOf(pod).String(), dovetail.AnnotationSurge, text, booleanAdvice))
		}
	}
	return notices
}

// parseNoSurge takes "False" too, since to overlook it might run two copies of what must run once.
func parseNoSurge(text string) (off, ok bool) {
	on, err := strconv.ParseBool(strings.TrimSpace(text))
	return err == nil && !on, err == nil
}
