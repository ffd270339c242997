// Package gate sets and lifts the taint that keeps pods off a new node until
// they have been nominated to it. The planner says when to lift it.
package gate

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	"github.com/dovetail-autoscaler/dovetail/internal/model"
)

// Backstop is the age at which a gate is lifted although no plan has said so.
// It lies beyond the planner's own deadline.
const Backstop = 6 * time.Minute

// Close gates a node.
func Close(node *corev1.Node, now time.Time) {
	Open(node)
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: model.TaintGate, Effect: corev1.TaintEffectNoSchedule, TimeAdded: &metav1.Time{Time: now}})
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, dovetail.AnnotationGatedSince, now.UTC().Format(time.RFC3339))
}

// Open lifts a node's gate, if it has one.
func Open(node *corev1.Node) {
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isGate)
	delete(node.Annotations, dovetail.AnnotationGatedSince)
}

// IsClosed reports whether a node is gated.
func IsClosed(node *corev1.Node) bool { return slices.ContainsFunc(node.Spec.Taints, isGate) }

// Expiry returns when the [Backstop] comes for a gated node.
func Expiry(node *corev1.Node) time.Time {
	since, err := time.Parse(time.RFC3339, node.Annotations[dovetail.AnnotationGatedSince])
	if err != nil {
		since = node.CreationTimestamp.Time
	}
	return since.Add(Backstop)
}

func isGate(t corev1.Taint) bool { return t.Key == model.TaintGate }
