// Package v1alpha1 defines NodeOverlay, as Karpenter v1.14 serves it in
// karpenter.sh/v1alpha1. Import it as karpv1alpha1.
//
// +groupName=karpenter.sh
// +kubebuilder:object:generate=true
// +kubebuilder:validation:Optional
package v1alpha1
