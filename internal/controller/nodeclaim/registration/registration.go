// Package registration holds the rules by which a Node becomes its NodeClaim's: what
// it inherits when it joins, and when it counts as initialised.
// It does no I/O.
package registration

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/nodeclaim/openingtaint"
)

// IsRegistered reports whether a Node has had [Register], from either controller.
func IsRegistered(node *corev1.Node) bool { return node.Labels[karpv1.LabelRegistered] == "true" }

// Register gives a new Node its NodeClaim's labels, annotations and taints, and
// the opening taint if the NodeClaim asks for it.
// It changes a Node only once: a startup taint that
// has been lifted must not come back.
func Register(node *corev1.Node, claim *karpv1.NodeClaim, now time.Time) {
	if IsRegistered(node) && !slices.ContainsFunc(node.Spec.Taints, isUnregistered) {
		return
	}
	own(node, claim)
	for key, value := range claim.Labels {
		metav1.SetMetaDataLabel(&node.ObjectMeta, key, value)
	}
	for key, value := range claim.Annotations {
		if !strings.HasPrefix(key, dovetail.Domain+"/") {
			metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, value)
		}
	}
	if node.Labels[karpv1.LabelDoNotSyncTaints] != "true" {
		for _, taint := range slices.Concat(claim.Spec.Taints, claim.Spec.StartupTaints) {
			if !slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) }) {
				node.Spec.Taints = append(node.Spec.Taints, taint)
			}
		}
	}
	removeUnregistered(node, now)
	if _, tainted := claim.Annotations[dovetail.AnnotationGated]; tainted {
		openingtaint.Add(node, now)
	} else {
		openingtaint.Open(node)
	}
	metav1.SetMetaDataLabel(&node.ObjectMeta, karpv1.LabelRegistered, "true")
}

// own ties the Node's end to the claim's.
func own(node *corev1.Node, claim *karpv1.NodeClaim) {
	if node.DeletionTimestamp.IsZero() && !slices.Contains(node.Finalizers, karpv1.TerminationFinalizer) {
		node.Finalizers = append(node.Finalizers, karpv1.TerminationFinalizer)
	}
	if !slices.ContainsFunc(node.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == claim.UID }) {
		node.OwnerReferences = append(node.OwnerReferences, metav1.OwnerReference{
			APIVersion: karpv1.GroupVersion.String(), Kind: karpv1.KindNodeClaim, Name: claim.Name, UID: claim.UID, BlockOwnerDeletion: new(true),
		})
	}
}

// Missing is what a node is still short of, as a condition's reason and message.
// The zero value is nothing.
type Missing struct{ Reason, Message string }

const (
	reasonNoResource = "ResourceNotRegistered"
	reasonNoSlices   = "DRADriverPoolsNotPublished"
)

// AwaitsDevices reports whether ResourceSlices may supply what is missing, with no change to the Node.
func (m Missing) AwaitsDevices() bool {
	return m.Reason == reasonNoResource || m.Reason == reasonNoSlices
}

// Unfinished says what keeps a registered Node from being initialised.
func Unfinished(node *corev1.Node, claim *karpv1.NodeClaim, published snapshot.PublishedDevices) Missing {
	if !IsReady(node) {
		return Missing{"NodeNotReady", "the node is not Ready"}
	}
	for _, taint := range node.Spec.Taints {
		if snapshot.IsStartingTaint(taint, claim.Spec.StartupTaints) {
			return Missing{"StartupTaintsExist", fmt.Sprintf("the node still has the taint %s", taint.ToString())}
		}
	}
	requests := claim.Spec.Resources.Requests
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		wanted, offered := requests[name], node.Status.Allocatable[name]
		if !wanted.IsZero() && offered.IsZero() && !slices.Contains(published.Resources, name) && !strings.HasPrefix(string(name), corev1.ResourceAttachableVolumesPrefix) {
			return Missing{reasonNoResource, fmt.Sprintf("the node does not offer %s yet", name)}
		}
	}
	if lacking := published.Lacks(claim.RequestedDRADrivers()); len(lacking) > 0 {
		return Missing{reasonNoSlices, fmt.Sprintf("the driver %s has not published all its ResourceSlices yet", lacking[0])}
	}
	return Missing{}
}

// IsReady reports whether a Node's Ready condition is true.
func IsReady(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}
