package unknown

import (
	"reflect"
	"slices"
	"strings"
)

// Values tells, for the text fields that take only some values, which are known. A key is a path
// without indexes, such as spec.disruption.budgets.reasons. Empty text counts as absent.
type Values map[string]func(string) bool

// OneOf is the test for an enumeration.
func OneOf[T ~string](known ...T) func(string) bool {
	return func(value string) bool { return slices.Contains(known, T(value)) }
}

// checkValues follows the rest of a key of [Values] from the value at path, into every item of a list.
func (f *Fields) checkValues(v reflect.Value, rest, path string, isKnown func(string) bool) {
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Struct:
		name, rest, _ := strings.Cut(rest, ".")
		if field, ok := jsonFields(v.Type())[name]; ok {
			f.checkValues(v.FieldByIndex(field.Index), rest, Child(path, name), isKnown)
		}
	case reflect.Slice:
		for i := range v.Len() {
			f.checkValues(v.Index(i), rest, Index(path, i), isKnown)
		}
	case reflect.String:
		if text := v.String(); text != "" && !isKnown(text) {
			*f = append(*f, Field{Path: path, Problem: Value, Value: text})
		}
	}
}
