package crddefaults

import (
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
)

// A definition is the part of a CRD that holds its schemas.
type definition struct {
	Spec struct {
		Versions []struct {
			Name   string `json:"name"`
			Schema struct {
				Root property `json:"openAPIV3Schema"`
			} `json:"schema"`
		} `json:"versions"`
	} `json:"spec"`
}

func (d *definition) schemaOf(version string) property {
	for _, v := range d.Spec.Versions {
		if v.Name == version {
			return v.Schema.Root
		}
	}
	return property{}
}

// A property is the schema of one value.
type property struct {
	Default    any                 `json:"default"`
	Properties map[string]property `json:"properties"`
	Items      *property           `json:"items"`
	// Open reports that the value may have members which Properties lacks.
	Open bool `json:"x-kubernetes-preserve-unknown-fields"`
}

// defaultsOf returns the JSON of each value that the API server may give the field at a path without
// indexes: the field's own default, and its part of the default of anything that holds it.
func (p property) defaultsOf(path string) (defaults []string, declared bool) {
	if p.Default != nil {
		defaults = valuesAt(p.complete(runtime.DeepCopyJSONValue(p.Default)), path)
	}
	if path == "" {
		return defaults, true
	}
	if p.Items != nil {
		inner, declared := p.Items.defaultsOf(path)
		return append(defaults, inner...), declared
	}
	name, rest, _ := strings.Cut(path, ".")
	member, ok := p.Properties[name]
	if !ok {
		return defaults, p.Open
	}
	inner, declared := member.defaultsOf(rest)
	return append(defaults, inner...), declared
}

// complete fills a value's absent members with their defaults, as the API server does.
func (p property) complete(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range p.Properties {
			if value[name] == nil && member.Default != nil {
				value[name] = runtime.DeepCopyJSONValue(member.Default)
			}
			member.complete(value[name])
		}
	case []any:
		for i := 0; i < len(value) && p.Items != nil; i++ {
			p.Items.complete(value[i])
		}
	}
	return value
}

// valuesAt returns the JSON of what a value has at a path, in every item of a list on the way.
func valuesAt(value any, path string) (found []string) {
	if path == "" && value != nil {
		text, _ := json.Marshal(value) // it was decoded from JSON
		return []string{string(text)}
	}
	switch value := value.(type) {
	case map[string]any:
		name, rest, _ := strings.Cut(path, ".")
		return valuesAt(value[name], rest)
	case []any:
		for _, item := range value {
			found = append(found, valuesAt(item, path)...)
		}
	}
	return found
}
