package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/api/unknown"
)

// A NodeClaim stands for one machine, from the decision to launch it until it
// is gone. Deleting the claim drains the node and terminates the instance.
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=nodeclaims,scope=Cluster,categories=karpenter
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Type,type=string,JSONPath=`.metadata.labels.node\.kubernetes\.io/instance-type`
// +kubebuilder:printcolumn:name=Capacity,type=string,JSONPath=`.metadata.labels.karpenter\.sh/capacity-type`
// +kubebuilder:printcolumn:name=Zone,type=string,JSONPath=`.metadata.labels.topology\.kubernetes\.io/zone`
// +kubebuilder:printcolumn:name=Node,type=string,JSONPath=`.status.nodeName`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=ImageID,type=string,priority=1,JSONPath=`.status.imageID`
// +kubebuilder:printcolumn:name=ID,type=string,priority=1,JSONPath=`.status.providerID`
// +kubebuilder:printcolumn:name=NodePool,type=string,priority=1,JSONPath=`.metadata.labels.karpenter\.sh/nodepool`
// +kubebuilder:printcolumn:name=NodeClass,type=string,priority=1,JSONPath=`.spec.nodeClassRef.name`
// +kubebuilder:printcolumn:name=Drifted,type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Drifted")].status`
type NodeClaim struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +required
	// +kubebuilder:validation:XValidation:rule="oldSelf == self",message="spec is immutable"
	Spec   NodeClaimSpec   `json:"spec"`
	Status NodeClaimStatus `json:"status,omitempty"`

	// Unknown lists what was not understood when the object was decoded. It is not stored.
	Unknown unknown.Fields `json:"-"`
}

// NodeClaimList is a list of NodeClaims.
// +kubebuilder:object:root=true
type NodeClaimList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []NodeClaim `json:"items"`
}

// NodeClaimSpec describes the machine wanted. It cannot be changed.
type NodeClaimSpec struct {
	// Taints keep off the pods that do not tolerate them.
	// +listType=atomic
	Taints []corev1.Taint `json:"taints,omitzero"`
	// StartupTaints are on the node from its start until something else removes them.
	// +listType=atomic
	StartupTaints []corev1.Taint `json:"startupTaints,omitzero"`
	// Requirements all hold of the node's labels.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	Requirements []Requirement `json:"requirements"`
	// Resources says how much the node must fit.
	Resources ResourceRequirements `json:"resources,omitzero"`
	// NodeClassRef names the node class.
	// +required
	NodeClassRef NodeClassReference `json:"nodeClassRef"`
	// TerminationGracePeriod bounds the drain: when it ends, pods go despite
	// disruption budgets and do-not-disrupt. Unset, the drain waits for ever.
	// +kubebuilder:validation:Pattern=`^([0-9]+[hms])+$`
	TerminationGracePeriod Duration `json:"terminationGracePeriod,omitempty"`
	// ExpireAfter is the age at which the node is drained and removed, or Never.
	// +kubebuilder:default="720h"
	ExpireAfter DurationOrNever `json:"expireAfter,omitempty"`
}

// ResourceRequirements says how much a node must fit.
type ResourceRequirements struct {
	// Requests is the least that the node must have allocatable.
	Requests corev1.ResourceList `json:"requests,omitzero"`
}

// NodeClaimStatus is what the controller last saw of the machine.
type NodeClaimStatus struct {
	// NodeName is the name of the Node, once it has registered.
	NodeName string `json:"nodeName,omitempty"`
	// ProviderID identifies the instance, as aws:///ZONE/INSTANCE-ID.
	ProviderID string `json:"providerID,omitempty"`
	// ImageID is the image that the instance booted from.
	ImageID string `json:"imageID,omitempty"`
	// Capacity is the forecast of the node's capacity.
	Capacity corev1.ResourceList `json:"capacity,omitempty"`
	// Allocatable is the forecast of what the node leaves for pods.
	Allocatable corev1.ResourceList `json:"allocatable,omitempty"`
	// Conditions follow the machine through launch, disruption and termination.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// LastPodEventTime is when a pod last came to or left the node. The pool's
	// consolidateAfter counts from it.
	LastPodEventTime metav1.Time `json:"lastPodEventTime,omitzero"`
}
