// Package openingtaint sets and removes the taint dovetail.sh/opening, which keeps
// pods off a new node until they have been nominated to it. On some nodes it then
// becomes a cordon, which daemons pass, or a taint that only the node's own pods
// tolerate. The planner says when.
package openingtaint

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// MaxAge is the age at which the taint is removed although no plan has said so.
// It lies beyond the planner's own deadline.
const MaxAge = 6 * time.Minute

// Add puts the taint on a node.
func Add(node *corev1.Node, now time.Time) {
	Open(node)
	node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: model.TaintOpening, Effect: corev1.TaintEffectNoSchedule, TimeAdded: &metav1.Time{Time: now}})
	Renew(node, now)
}

// Renew has a node's taint, if it has one, count as set now.
func Renew(node *corev1.Node, now time.Time) {
	if IsSet(node) {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, dovetail.AnnotationGatedSince, now.UTC().Format(time.RFC3339))
	}
}

// Cordon turns the taint into a cordon. If someone else has cordoned the
// node, the taint is removed instead, so that their cordon outlasts it.
func Cordon(node *corev1.Node) {
	switch {
	case !slices.ContainsFunc(node.Spec.Taints, isOpeningTaint):
	case node.Spec.Unschedulable:
		Open(node)
	default:
		// The node controller would add and remove the cordon's taint late, and
		// pods that are tried meanwhile would lose their nominations.
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return isOpeningTaint(t) || isCordon(t) })
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
		node.Spec.Unschedulable = true
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, dovetail.AnnotationCordoned, "true")
	}
}

// Reserve gives the taint a value, so that pods pass it with the NodeClaim's [Toleration].
func Reserve(node *corev1.Node, claim string, now time.Time) {
	if IsSet(node) {
		remove(node)
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: model.TaintOpening, Value: claim, Effect: corev1.TaintEffectNoSchedule, TimeAdded: &metav1.Time{Time: now}})
	}
}

// Toleration lets a pod onto the node of one claim while that is reserved.
func Toleration(claim string) corev1.Toleration {
	return corev1.Toleration{Key: model.TaintOpening, Operator: corev1.TolerationOpEqual, Value: claim, Effect: corev1.TaintEffectNoSchedule}
}

// Open removes the taint, in whichever form the node has it.
func Open(node *corev1.Node) {
	remove(node)
	delete(node.Annotations, dovetail.AnnotationGatedSince)
}

func remove(node *corev1.Node) {
	if hasOurCordon(node) {
		node.Spec.Taints, node.Spec.Unschedulable = slices.DeleteFunc(node.Spec.Taints, isCordon), false
	}
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isOpeningTaint)
	delete(node.Annotations, dovetail.AnnotationCordoned)
}

// IsSet reports whether a node has the taint, in any form.
func IsSet(node *corev1.Node) bool {
	return hasOurCordon(node) || slices.ContainsFunc(node.Spec.Taints, isOpeningTaint)
}

// Expiry returns when a node's taint reaches [MaxAge].
func Expiry(node *corev1.Node) time.Time {
	since, err := time.Parse(time.RFC3339, node.Annotations[dovetail.AnnotationGatedSince])
	if err != nil {
		since = node.CreationTimestamp.Time
	}
	return since.Add(MaxAge)
}

func hasOurCordon(node *corev1.Node) bool {
	return metav1.HasAnnotation(node.ObjectMeta, dovetail.AnnotationCordoned)
}

func isOpeningTaint(t corev1.Taint) bool { return t.Key == model.TaintOpening }

func isCordon(t corev1.Taint) bool { return t.Key == corev1.TaintNodeUnschedulable }
