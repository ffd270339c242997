// Package quota defines Cluster Autoscaler's CapacityQuota, whose versions have the same spec.
// The kind belongs to that project, so no CRD is made of it.
//
// +kubebuilder:skip
package quota

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// A CapacityQuota caps the summed capacity of the nodes that it selects.
type CapacityQuota struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              Spec   `json:"spec"`
	Status            Status `json:"status,omitzero"`

	// Unreadable says why the spec could not be decoded, and Unknown which of its fields were left out.
	Unreadable string `json:"-"`
	Unknown    string `json:"-"`
}

// Spec is what users state.
type Spec struct {
	// Selector picks nodes by their labels. Without one, all nodes count.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	Limits   Amounts               `json:"limits"`
}

// Amounts holds amounts of nodes' capacity, and under "nodes" their number.
type Amounts struct {
	Resources corev1.ResourceList `json:"resources"`
}

// Status is what an autoscaler reports.
type Status struct {
	Used Amounts `json:"used,omitzero"`
	// Conditions are Cluster Autoscaler's. Dovetail sets none.
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// DeepCopy returns a copy that shares nothing.
func (q *CapacityQuota) DeepCopy() *CapacityQuota {
	c := *q
	q.DeepCopyInto(&c.ObjectMeta)
	c.Spec = Spec{q.Spec.Selector.DeepCopy(), Amounts{q.Spec.Limits.Resources.DeepCopy()}}
	c.Status = Status{Amounts{q.Status.Used.Resources.DeepCopy()}, slices.Clone(q.Status.Conditions)}
	return &c
}

// DeepCopyObject implements [runtime.Object].
func (q *CapacityQuota) DeepCopyObject() runtime.Object { return q.DeepCopy() }
