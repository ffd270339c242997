package manifest

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// eniConfigKind is the VPC CNI's kind for custom networking.
var eniConfigKind = schema.GroupVersionKind{Group: "crd.k8s.amazonaws.com", Version: "v1alpha1", Kind: "ENIConfig"}

// An eniConfig is only decoded into, so that its fields are checked like those of
// other kinds. The rest of Dovetail takes the kind unstructured, as a cluster serves it.
type eniConfig struct {
	metav1.PartialObjectMetadata `json:",inline"`
	Spec                         struct {
		Subnet         string   `json:"subnet"`
		SecurityGroups []string `json:"securityGroups,omitempty"`
	} `json:"spec"`
	Status struct{} `json:"status,omitzero"`
}

func (c *eniConfig) toUnstructured() (Object, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(c)
	return &unstructured.Unstructured{Object: content}, err
}
