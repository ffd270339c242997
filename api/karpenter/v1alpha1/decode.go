package v1alpha1

import (
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/api/unknown"
)

var overlayValues = unknown.Values{"spec.requirements.operator": karpv1.IsOperator}

// UnmarshalJSON reads what it can, and lists the rest in Unknown.
func (o *NodeOverlay) UnmarshalJSON(data []byte) (err error) {
	o.Unknown, err = unknown.Decode(data, o.Strict(), overlayValues)
	return err
}

// Strict implements [unknown.Holder].
func (o *NodeOverlay) Strict() any {
	type strict NodeOverlay
	return (*strict)(o)
}

// UnknownFields implements [unknown.Holder].
func (o *NodeOverlay) UnknownFields() *unknown.Fields { return &o.Unknown }
