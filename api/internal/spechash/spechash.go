// Package spechash computes the hashes by which drift is detected, exactly as
// Karpenter does. A hash that differed by a bit would make either controller
// replace every node that the other had launched.
//
// The Go names of types and fields, the order of fields and the width of
// integers all go into a hash. Zero values and the order of lists do not.
package spechash

import (
	"strconv"

	"github.com/mitchellh/hashstructure/v2"
)

// Of returns the hash of a value made of structs, lists, maps and scalars.
func Of[T any](value T) string {
	options := &hashstructure.HashOptions{SlicesAsSets: true, IgnoreZeroValue: true, ZeroNil: true}
	sum, err := hashstructure.Hash(value, hashstructure.FormatV2, options)
	if err != nil {
		panic(err) // only a type that holds a function or a channel fails
	}
	return strconv.FormatUint(sum, 10)
}
