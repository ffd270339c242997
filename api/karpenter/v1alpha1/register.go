package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
)

// KindNodeOverlay is this API's one kind.
const KindNodeOverlay = "NodeOverlay"

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: karpv1.Group, Version: "v1alpha1"}

// AddToScheme registers this API's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &NodeOverlay{}, &NodeOverlayList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
