// Package v1 defines EC2NodeClass, as Karpenter v1.15 serves it in
// karpenter.k8s.aws/v1. Import it as awsv1.
//
// The Go names, order and widths of the fields of [EC2NodeClassSpec], and of the
// types below it, are part of [EC2NodeClass.Hash] or [EC2NodeClass.HashV5]. So is
// whether a field is a pointer. Changing any of them makes running nodes drift.
//
// +groupName=karpenter.k8s.aws
// +kubebuilder:object:generate=true
// +kubebuilder:validation:Optional
package v1
