// Command tighten adds to controller-gen's CRDs the rules that its markers
// cannot state: those on the values of maps, on Kubernetes's own types, and on
// lists of labels that the Go code holds.
//
// Usage: tighten DIR, where DIR holds the CRDs just as controller-gen wrote them.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

type schema = apiextensionsv1.JSONSchemaProps

// An edit changes the schema at a dotted path, in which * stands for the items
// of a list or the values of a map.
type edit struct {
	path   string
	change func(*schema)
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: tighten DIR")
	}
	for name, edits := range editsByFile() {
		if err := rewrite(filepath.Join(os.Args[1], name), edits); err != nil {
			log.Fatalf("%s: %v", name, err)
		}
	}
}

func rewrite(file string, edits []edit) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var crd struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        metav1.ObjectMeta                            `json:"metadata"`
		Spec            apiextensionsv1.CustomResourceDefinitionSpec `json:"spec"`
	}
	if err := yaml.UnmarshalStrict(data, &crd); err != nil {
		return err
	}
	for _, version := range crd.Spec.Versions {
		for _, e := range edits {
			if !apply(version.Schema.OpenAPIV3Schema, strings.Split(e.path, "."), e.change) {
				return fmt.Errorf("%s has no field %s", version.Name, e.path)
			}
		}
	}
	if data, err = yaml.Marshal(crd); err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o644)
}

// apply reports whether the path exists.
func apply(s *schema, path []string, change func(*schema)) bool {
	switch {
	case len(path) == 0:
		change(s)
		return true
	case path[0] == "*" && s.Items != nil:
		return apply(s.Items.Schema, path[1:], change)
	case path[0] == "*" && s.AdditionalProperties != nil:
		return apply(s.AdditionalProperties.Schema, path[1:], change)
	}
	field, ok := s.Properties[path[0]]
	if !ok || !apply(&field, path[1:], change) {
		return false
	}
	s.Properties[path[0]] = field
	return true
}
