package v1beta1

import "github.com/dovetail-autoscaler/dovetail/api/unknown"

// UnmarshalJSON reads what it can, and lists the rest in Unknown.
func (b *CapacityBuffer) UnmarshalJSON(data []byte) (err error) {
	b.Unknown, err = unknown.Decode(data, b.Strict(), nil)
	return err
}

// Strict implements [unknown.Holder].
func (b *CapacityBuffer) Strict() any {
	type strict CapacityBuffer
	return (*strict)(b)
}

// UnknownFields implements [unknown.Holder].
func (b *CapacityBuffer) UnknownFields() *unknown.Fields { return &b.Unknown }
