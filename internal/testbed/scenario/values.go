package scenario

import (
	"encoding/json"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	kjson "sigs.k8s.io/json"
)

// Patterns is a list of names, in which * stands for any text.
type Patterns []string

// Allow reports whether the list is empty or one of its patterns matches name.
func (p Patterns) Allow(name string) bool {
	return len(p) == 0 || slices.ContainsFunc(p, func(pattern string) bool {
		ok, _ := path.Match(pattern, name) // validation refuses bad patterns
		return ok
	})
}

func (p Patterns) String() string {
	if len(p) == 0 {
		return "*"
	}
	return strings.Join(p, ", ")
}

// A Range bounds a number, both ends included. It is written as one number, or
// with min, max or both.
type Range struct {
	Min *float64 `json:"min"`
	Max *float64 `json:"max"`
}

// UnmarshalJSON reads either form, and refuses a range that allows all or nothing.
func (r *Range) UnmarshalJSON(data []byte) error {
	if exact, err := strconv.ParseFloat(string(data), 64); err == nil {
		*r = Range{Min: &exact, Max: &exact}
		return nil
	}
	type fields Range
	unknown, err := kjson.UnmarshalStrict(data, (*fields)(r))
	if err != nil || len(unknown) > 0 || *r == (Range{}) || r.Min != nil && r.Max != nil && *r.Min > *r.Max {
		return badValue[Range](data)
	}
	return nil
}

// Contains reports whether v is in the range.
func (r Range) Contains(v float64) bool {
	return (r.Min == nil || v >= *r.Min) && (r.Max == nil || v <= *r.Max)
}

func (r Range) String() string {
	switch {
	case r.Max == nil:
		return "at least " + number(*r.Min)
	case r.Min == nil:
		return "at most " + number(*r.Max)
	case *r.Min == *r.Max:
		return number(*r.Min)
	}
	return number(*r.Min) + " to " + number(*r.Max)
}

func number(v float64) string { return fmt.Sprintf("%.6g", v) }

// A Percent is a share from 0 to 1, written as 28% or 0.28.
type Percent float64

// UnmarshalJSON reads either form.
func (p *Percent) UnmarshalJSON(data []byte) error {
	digits, inPercent := strings.CutSuffix(strings.Trim(string(data), `"`), "%")
	value, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	if inPercent {
		value /= 100
	}
	if inRange := value >= 0 && value <= 1; err != nil || !inRange {
		return badValue[Percent](data)
	}
	*p = Percent(value)
	return nil
}

// badValue returns the error that [unmarshal] words with what the field takes.
func badValue[T any](data []byte) error {
	return &json.UnmarshalTypeError{Value: fmt.Sprintf("%.80s", data), Type: reflect.TypeFor[T]()}
}

// wanted words what a field of type t takes.
func wanted(t reflect.Type) string {
	switch t {
	case reflect.TypeFor[Duration]():
		return wantedDuration
	case reflect.TypeFor[Moment]():
		return wantedMoment
	case reflect.TypeFor[Percent]():
		return "a share such as 28% or 0.28"
	case reflect.TypeFor[Range]():
		return "a number, or a min and a max in that order of size"
	case reflect.TypeFor[Manifest]():
		return "a file name or a Kubernetes object"
	}
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return "a mapping"
	case reflect.Slice:
		return "a list"
	case reflect.String:
		return "text (quote it)"
	case reflect.Bool:
		return "true or false"
	case reflect.Float64:
		return "a number"
	default:
		return "a whole number"
	}
}
