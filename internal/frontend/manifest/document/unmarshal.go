package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
	kjson "sigs.k8s.io/json"

	"github.com/dovetail-autoscaler/dovetail/api/unknown"
)

// vastNumber matches a field's value with an exponent for which a quantity
// would work out up to billions of digits.
var vastNumber = regexp.MustCompile(`":\s*(?:"\s*([+-]?[\d.]+[eE][+-]?\d{3,})\s*"|([+-]?[\d.]+[eE][+-]?\d{3,}))`)

const outOfRange = " is out of range"

// Unmarshal reads JSON into a pointer that newObject returns, and lists the fields that
// are unknown or repeated. An error names the field at fault.
func Unmarshal[T any](data []byte, newObject func() T) (object T, problems []error, err error) {
	var none T
	// Such text is harmless in a label, so it is marked to see whether it is read as a quantity.
	if vastNumber.Match(data) {
		marked := vastNumber.ReplaceAll(data, []byte(`":"$1$2`+outOfRange+`"`))
		if err := kjson.UnmarshalCaseSensitivePreserveInts(marked, strict(newObject())); err != nil {
			return none, nil, locateError(marked, newObject, err)
		}
	}
	object = newObject()
	if problems, err = kjson.UnmarshalStrict(data, strict(object)); err != nil {
		return none, nil, locateError(data, newObject, err)
	}
	return object, problems, nil
}

// strict keeps Karpenter's kinds from reading past mistakes, as they must in a cluster.
func strict(object any) any {
	if holder, ok := object.(unknown.Holder); ok {
		return holder.Strict()
	}
	return object
}

// locateError names the field that keeps data from being read, if one field does.
func locateError[T any](data []byte, newObject func() T, cause error) error {
	fault := Locate(data, newObject)
	if fault == nil {
		return cause
	}
	return fmt.Errorf("%s: %s", fault.Path, describeError(fault.value, fault.Err))
}

// A Fault is a field that cannot be read.
type Fault struct {
	Path *field.Path
	// Err is the decoder's error for this field alone.
	Err   error
	value any
}

// Locate finds a field that keeps JSON from being read into what newObject returns, or returns nil
// if no one field does. Types such as quantities report no path, so it tries ever smaller parts of the object.
func Locate[T any](data []byte, newObject func() T) *Fault {
	try := func(whole any) error {
		text, err := json.Marshal(whole)
		return errors.Join(err, kjson.UnmarshalCaseSensitivePreserveInts(text, strict(newObject())))
	}
	var value any
	// Numbers keep their spelling, which may be the fault.
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return nil
	}
	var path *field.Path
	wrap := func(part any) any { return part }
	for {
		empty, parts := split(value, path)
		at := slices.IndexFunc(parts, func(p part) bool { return try(wrap(p.alone(p.value))) != nil })
		if at < 0 || try(wrap(empty)) != nil {
			if path == nil {
				return nil
			}
			return &Fault{Path: path, Err: try(wrap(value)), value: value}
		}
		outer, inner := wrap, parts[at]
		value, path, wrap = inner.value, inner.path, func(part any) any { return outer(inner.alone(part)) }
	}
}

// A part is one member of a JSON object or array.
type part struct {
	path  *field.Path
	value any
	// alone returns the parent with nothing but this member, set to value.
	alone func(value any) any
}

func split(value any, path *field.Path) (empty any, parts []part) {
	switch v := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, part{path.Child(name), v[name], func(value any) any { return map[string]any{name: value} }})
		}
		return map[string]any{}, parts
	case []any:
		for i := range v {
			parts = append(parts, part{path.Index(i), v[i], func(value any) any { return []any{value} }})
		}
		return []any{}, parts
	default:
		return value, nil
	}
}

func describeError(value any, err error) string {
	if marked, ok := value.(string); ok && strings.HasSuffix(marked, outOfRange) {
		return Excerpt([]byte(strings.TrimSuffix(marked, outOfRange))) + outOfRange
	}
	text, _ := json.Marshal(value) // it was read from JSON
	got := Excerpt(text)
	if errors.Is(err, resource.ErrFormatWrong) || errors.Is(err, resource.ErrSuffix) || errors.Is(err, resource.ErrNumeric) {
		return got + " is not a quantity such as 500m, 2 or 512Mi"
	}
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return fmt.Sprintf("%s: %v", got, err)
	}
	switch mismatch.Type.Kind() {
	case reflect.String:
		return "want text in quotes, not " + got
	case reflect.Bool:
		return "want true or false, not " + got
	case reflect.Slice:
		return "want a list, not " + got
	case reflect.Map, reflect.Struct:
		return "want a mapping, not " + got
	default:
		return fmt.Sprintf("want a whole number of at most %d bits, not %s", mismatch.Type.Bits(), got)
	}
}

// Excerpt shortens a value for a message.
func Excerpt(text []byte) string {
	const longest = 40
	if len(text) > longest {
		return strings.ToValidUTF8(string(text[:longest]), "") + "..."
	}
	return string(text)
}
