package v1

import "time"

// Duration is a length of time as its author spelled it, such as "1h30m".
type Duration string

// Value returns the length of time, or false if d is unset. A value too large
// to represent (over 292 years) counts as unset.
func (d Duration) Value() (time.Duration, bool) {
	value, err := time.ParseDuration(string(d))
	return value, err == nil
}

// DurationOrNever is a Duration or the word "Never".
// +kubebuilder:validation:Pattern=`^(Never|([0-9]+[hms])+)$`
type DurationOrNever string

// Never switches off whatever the duration would trigger.
const Never DurationOrNever = "Never"

// Value returns the length of time, or false if d is Never or unset. A value
// too large to represent (over 292 years) counts as Never.
func (d DurationOrNever) Value() (time.Duration, bool) {
	return Duration(d).Value()
}
