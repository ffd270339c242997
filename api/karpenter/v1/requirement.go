package v1

import (
	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
)

// Operators that a Requirement may use beside Kubernetes's own.
const (
	NodeSelectorOpGte corev1.NodeSelectorOperator = "Gte"
	NodeSelectorOpLte corev1.NodeSelectorOperator = "Lte"
)

// A Requirement constrains one node label.
// +kubebuilder:validation:XValidation:rule="self.operator != 'In' || (has(self.values) && size(self.values) > 0)",message="operator In needs at least one value"
// +kubebuilder:validation:XValidation:rule="!(self.operator in ['Gt', 'Lt', 'Gte', 'Lte']) || (has(self.values) && size(self.values) == 1 && int(self.values[0]) >= 0)",message="operators Gt, Lt, Gte and Lte need exactly one value, an integer that is not negative"
// +kubebuilder:validation:XValidation:rule="self.operator != 'In' || !has(self.minValues) || (has(self.values) && self.minValues <= size(self.values))",message="minValues cannot exceed the number of values"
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
	Values []string `json:"values,omitzero"`
	// MinValues is how many distinct values of the label a launch must keep open.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=50
	MinValues *int `json:"minValues,omitempty"`
}

// A NodeClassReference names the node class that says how to launch a node.
type NodeClassReference struct {
	// Kind is the class's kind: EC2NodeClass.
	// +required
	// +kubebuilder:validation:MinLength=1
	Kind string `json:"kind"`
	// Name is the class's name.
	// +required
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// Group is the class's API group, with no version: karpenter.k8s.aws.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:Pattern=`^[^/]*$`
	Group string `json:"group"`
}

// IsForeign reports whether the class is another controller's, as those of EKS
// Auto Mode are. A reference with only its kind or its group amiss is a mistake.
func (r NodeClassReference) IsForeign() bool {
	return r.Group != "" && r.Group != awsv1.Group && r.Kind != awsv1.KindEC2NodeClass
}
