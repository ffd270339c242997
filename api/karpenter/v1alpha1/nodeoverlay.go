package v1alpha1

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/api/internal/condition"
	"github.com/dovetail-autoscaler/dovetail/api/unknown"
)

// A NodeOverlay corrects what is known of some offerings: their price, or the
// extended resources that their nodes will have.
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=nodeoverlays,scope=Cluster,categories=karpenter,shortName=overlays
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Weight,type=integer,priority=1,JSONPath=`.spec.weight`
type NodeOverlay struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +required
	Spec   NodeOverlaySpec   `json:"spec"`
	Status NodeOverlayStatus `json:"status,omitempty"`

	// Unknown lists what was not understood when the object was decoded. It is not stored.
	Unknown unknown.Fields `json:"-"`
}

// NodeOverlayList is a list of NodeOverlays.
// +kubebuilder:object:root=true
type NodeOverlayList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []NodeOverlay `json:"items"`
}

// NodeOverlaySpec says which offerings to correct, and how.
// +kubebuilder:validation:XValidation:rule="!(has(self.price) && has(self.priceAdjustment))",message="set at most one of price and priceAdjustment"
type NodeOverlaySpec struct {
	// Requirements all hold of each offering that is corrected. An empty list picks every one.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	Requirements []Requirement `json:"requirements"`
	// PriceAdjustment moves the hourly price by a signed amount, such as -0.05,
	// or by a signed share of it, such as +10%.
	// +kubebuilder:validation:Pattern=`^([-+][0-9]*\.?[0-9]+|\+[0-9]*\.?[0-9]+%|-([0-9]{1,2}(\.[0-9]+)?|100)%)$`
	PriceAdjustment string `json:"priceAdjustment,omitempty"`
	// Price replaces the hourly price.
	// +kubebuilder:validation:Pattern=`^[0-9]+(\.[0-9]+)?$`
	Price string `json:"price,omitempty"`
	// Capacity lists extended resources that the nodes will advertise.
	// +kubebuilder:validation:XValidation:rule="!['cpu', 'memory', 'ephemeral-storage', 'pods'].exists(r, r in self)",message="cpu, memory, ephemeral-storage and pods cannot be overlaid"
	Capacity corev1.ResourceList `json:"capacity,omitempty"`
	// Weight settles which overlay wins when several correct the same thing: the
	// highest. Unset is 0. Overlays of equal weight must not clash.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=10000
	Weight int32 `json:"weight,omitempty"`
}

// A Requirement constrains one label of an offering.
// +kubebuilder:validation:XValidation:rule="!(self.operator in ['In', 'NotIn']) || (has(self.values) && size(self.values) > 0)",message="operators In and NotIn need at least one value"
// +kubebuilder:validation:XValidation:rule="!(self.operator in ['Gt', 'Lt', 'Gte', 'Lte']) || (has(self.values) && size(self.values) == 1 && int(self.values[0]) >= 0)",message="operators Gt, Lt, Gte and Lte need exactly one value, an integer that is not negative"
type Requirement struct {
	// Key is the label's key.
	// +required
	Key string `json:"key"`
	// Operator relates the label to the values.
	// +required
	// +kubebuilder:validation:Enum=In;NotIn;Exists;DoesNotExist;Gt;Lt;Gte;Lte
	Operator corev1.NodeSelectorOperator `json:"operator"`
	// Values holds the set for In and NotIn, or the one bound for a comparison.
	// +listType=atomic
	Values []string `json:"values,omitempty"`
}

// NodeOverlayStatus is what the controller made of an overlay.
type NodeOverlayStatus struct {
	// Conditions say whether the overlay is applied, and if not, why.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// ConditionValidationSucceeded is False for an overlay that clashes with
// another. An overlay is Ready when it is True.
const ConditionValidationSucceeded = "ValidationSucceeded"

// SetCondition records a condition, derives Ready anew, and reports whether the
// status changed. An empty reason stands for the condition's type.
func (o *NodeOverlay) SetCondition(kind string, status metav1.ConditionStatus, reason, message string, now time.Time) bool {
	list := condition.List{Items: &o.Status.Conditions, Generation: o.Generation, Parts: []string{ConditionValidationSucceeded}}
	return list.Set(kind, status, reason, message, now)
}
