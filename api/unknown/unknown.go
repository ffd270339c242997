// Package unknown lets a Go type read an object that a later release of its API wrote.
//
// A list or a watch is decoded as a whole, so one object that failed to decode would hide all the
// others of its kind. [Decode] therefore reads what it can, and lists the rest as [Fields]. The
// object that it gives is incomplete if there are any: look at them before acting on it, and
// write to it only by patch.
package unknown

import (
	"fmt"
	"strings"
)

// A Problem says what keeps a field from being understood. Its values appear in saved
// clusters: never rename one.
type Problem string

// Problems.
const (
	// Name is a field that the Go type lacks.
	Name Problem = "name"
	// Value is a field that was read, and has a value of no known meaning.
	Value Problem = "value"
	// Type is a field whose value does not fit the Go type. It was read as if it were absent.
	Type Problem = "type"
)

// An Origin says who gave an object a field with the problem [Name]. It is empty until the field
// has been compared with its CRD. Its values appear in saved clusters: never rename one.
type Origin string

// Origins.
const (
	// Default is a field that has the value which the API server fills in.
	Default Origin = "default"
	// User is a field that has no default, or another value.
	User Origin = "user"
)

// A Field is one part of an object that is not understood.
type Field struct {
	// Path is as in spec.disruption.budgets[0].reasons[1].
	Path    string  `json:"path"`
	Problem Problem `json:"problem"`
	// Value is set only for the problem of that name. Other fields might hold secrets.
	Value string `json:"value,omitempty"`
	// JSON is the value of a field with the problem [Name], with sorted keys. It is never saved or shown.
	JSON   string `json:"-"`
	Origin Origin `json:"origin,omitempty"`
}

// In reports whether the field is the one at path, or lies below it.
func (f Field) In(path string) bool {
	rest, ok := strings.CutPrefix(f.Path, path)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// String returns a clause that names the field and its problem.
func (f Field) String() string {
	switch f.Problem {
	case Value:
		return fmt.Sprintf("%s has the unknown value %.64q", f.Path, f.Value)
	case Type:
		return f.Path + " has a value that cannot be read"
	default:
		return f.Path + " is an unknown field"
	}
}

// Fields are sorted by path.
type Fields []Field

// A Holder is an object that [Decode] reads.
type Holder interface {
	// UnknownFields points at what was not understood when the object was decoded.
	UnknownFields() *Fields
	// Strict returns a pointer to the same object, of a type without UnmarshalJSON. Decode into that
	// to have mistakes reported.
	Strict() any
}

// Of returns an object's unknown fields. It is nil for an object that is no [Holder].
func Of[T any](object T) Fields {
	if holder, ok := any(object).(Holder); ok {
		return *holder.UnknownFields()
	}
	return nil
}
