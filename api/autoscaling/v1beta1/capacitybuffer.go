package v1beta1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/api/unknown"
)

// A CapacityBuffer keeps room free for pods that do not exist yet, so that they
// need not wait for a node.
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=capacitybuffers,scope=Namespaced,categories=autoscaling,shortName=cb
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Strategy,type=string,JSONPath=`.spec.provisioningStrategy`
// +kubebuilder:printcolumn:name=PodTemplate,type=string,JSONPath=`.status.podTemplateRef.name`
// +kubebuilder:printcolumn:name=Replicas,type=integer,JSONPath=`.status.replicas`
// +kubebuilder:printcolumn:name=ConditionsType,type=string,JSONPath=`.status.conditions[*].type`
// +kubebuilder:printcolumn:name=ConditionsStatus,type=string,JSONPath=`.status.conditions[*].status`
// +kubebuilder:printcolumn:name=ConditionsReason,type=string,JSONPath=`.status.conditions[*].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type CapacityBuffer struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +required
	Spec   CapacityBufferSpec   `json:"spec"`
	Status CapacityBufferStatus `json:"status,omitempty"`

	// Unknown lists what was not understood when the object was decoded. It is not stored.
	Unknown unknown.Fields `json:"-"`
}

// CapacityBufferList is a list of CapacityBuffers.
// +kubebuilder:object:root=true
type CapacityBufferList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []CapacityBuffer `json:"items"`
}

// StrategyActiveCapacity holds a buffer's room on running nodes.
const StrategyActiveCapacity = "buffer.x-k8s.io/active-capacity"

// CapacityBufferSpec gives the shape of a pod, and how many such pods to keep
// room for: the larger of replicas and percentage, as far as limits allow.
// +kubebuilder:validation:XValidation:rule="!has(self.podTemplateRef) || !has(self.scalableRef)",message="set at most one of podTemplateRef and scalableRef"
// +kubebuilder:validation:XValidation:rule="has(self.replicas) || has(self.limits) || !has(self.podTemplateRef)",message="podTemplateRef needs replicas or limits"
type CapacityBufferSpec struct {
	// ProvisioningStrategy says how the room is held. The default holds it on running nodes.
	// +kubebuilder:default="buffer.x-k8s.io/active-capacity"
	ProvisioningStrategy string `json:"provisioningStrategy,omitempty"`
	// PodTemplateRef takes the shape from a PodTemplate in the buffer's namespace.
	PodTemplateRef *LocalObjectRef `json:"podTemplateRef,omitempty"`
	// ScalableRef takes the shape from a workload in the buffer's namespace.
	ScalableRef *ScalableRef `json:"scalableRef,omitempty"`
	// Replicas is a fixed number of pods.
	// +kubebuilder:validation:Minimum=0
	Replicas *int32 `json:"replicas,omitempty"`
	// Percentage is a share of the workload's replicas, rounded up.
	// +kubebuilder:validation:Minimum=0
	Percentage *int32 `json:"percentage,omitempty"`
	// Limits caps the pods' summed requests. Alone, it asks for as many pods as it allows.
	Limits corev1.ResourceList `json:"limits,omitempty"`
}

// A LocalObjectRef names an object in the buffer's namespace.
type LocalObjectRef struct {
	// Name is the object's name.
	// +required
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}

// A ScalableRef names a workload in the buffer's namespace.
type ScalableRef struct {
	// APIGroup is the workload's API group, such as apps.
	APIGroup string `json:"apiGroup,omitempty"`
	// Kind is the workload's kind, such as Deployment.
	// +required
	// +kubebuilder:validation:MinLength=1
	Kind string `json:"kind"`
	// Name is the workload's name.
	// +required
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
}

// CapacityBufferStatus is what a buffer's spec last resolved to.
type CapacityBufferStatus struct {
	// PodTemplateRef names the PodTemplate that gave the shape.
	PodTemplateRef *LocalObjectRef `json:"podTemplateRef,omitempty"`
	// Replicas is how many pods the buffer keeps room for.
	Replicas *int32 `json:"replicas,omitempty"`
	// PodTemplateGeneration is the generation of that PodTemplate when it was read.
	PodTemplateGeneration *int64 `json:"podTemplateGeneration,omitempty"`
	// ProvisioningStrategy is the strategy in use.
	ProvisioningStrategy string `json:"provisioningStrategy,omitempty"`
	// Conditions say whether the spec resolves and whether the room is held.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Conditions of a CapacityBuffer.
const (
	ConditionReadyForProvisioning = "ReadyForProvisioning"
	ConditionProvisioning         = "Provisioning"
)
