package scenario

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"github.com/dovetail-autoscaler/dovetail/internal/frontend/manifest/document"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario/hpa"
)

// A Manifest is a file of Kubernetes objects, named relative to the scenario,
// or one object written in its place.
type Manifest struct {
	// File is empty for an inline object.
	File string

	// repeated is set in the steps of a [Repeat], where generateName may stand for a name.
	repeated bool
	inline   []byte
	objects  []*unstructured.Unstructured
}

// UnmarshalJSON reads a file name or an object.
func (m *Manifest) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("{")) {
		m.inline = slices.Clone(data)
		return nil
	}
	if json.Unmarshal(data, &m.File) != nil || m.File == "" {
		return badValue[Manifest](data)
	}
	return nil
}

// parse reads the objects in YAML or JSON text, and the items of its lists.
func (m *Manifest) parse(text []byte) error {
	n := 0
	for doc, err := range document.Split(m.File, text) {
		if err != nil {
			return err
		}
		if doc.Empty() {
			continue
		}
		n++
		if err := m.parseJSON(doc.JSON); err != nil {
			return fmt.Errorf("%s: document %d: %w (at line %d)", m.File, n, err, doc.Line)
		}
	}
	return nil
}

func (m *Manifest) parseJSON(data []byte) error {
	object := new(unstructured.Unstructured)
	if err := utilyaml.Unmarshal(data, &object.Object); err != nil {
		return errors.New("not a Kubernetes object")
	}
	if object.IsList() {
		return object.EachListItem(m.add)
	}
	return m.add(object)
}

func (m *Manifest) add(item runtime.Object) error {
	object := item.(*unstructured.Unstructured)
	named := object.GetName() != "" || m.repeated && object.GetGenerateName() != ""
	if object.GetAPIVersion() == "" || object.GetKind() == "" || !named {
		return errors.New("an object needs apiVersion, kind and metadata.name (or, in a repeat, metadata.generateName)")
	}
	if object.GetKind() == hpa.Kind {
		if _, err := parseHPA(object); err != nil {
			return err
		}
	}
	if err := checkRunTimePlace(object); err != nil {
		return err
	}
	m.objects = append(m.objects, object)
	return nil
}

func manifestNames(manifests []Manifest) string {
	var names []string
	for _, m := range manifests {
		if m.File != "" {
			names = append(names, m.File)
			continue
		}
		for _, object := range m.objects {
			names = append(names, object.GetKind()+" "+cmp.Or(object.GetName(), object.GetGenerateName()))
		}
	}
	return strings.Join(names, ", ")
}

// Objects returns copies of the manifests' objects, in order, with the
// scenario's pool edits made.
func (s *Scenario) Objects(manifests []Manifest) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for _, m := range manifests {
		for _, object := range m.objects {
			object = object.DeepCopy()
			if object.GetKind() == "NodePool" {
				if err := s.Pools.apply(object.Object); err != nil {
					return nil, fmt.Errorf("NodePool %s: %w", object.GetName(), err)
				}
			}
			objects = append(objects, object)
		}
	}
	return objects, nil
}

func hasKind(manifests []Manifest, kind string) bool {
	return slices.ContainsFunc(manifests, func(m Manifest) bool {
		return slices.ContainsFunc(m.objects, func(o *unstructured.Unstructured) bool { return o.GetKind() == kind })
	})
}

// withNames returns manifests in which each object that has only a generateName
// is named by it and the next number. Counts holds the last number of each prefix.
func withNames(manifests []Manifest, counts map[string]int) []Manifest {
	manifests = slices.Clone(manifests)
	for i := range manifests {
		objects := slices.Clone(manifests[i].objects)
		for j, object := range objects {
			if prefix := object.GetGenerateName(); object.GetName() == "" {
				counts[prefix]++
				objects[j] = object.DeepCopy()
				objects[j].SetName(fmt.Sprint(prefix, counts[prefix]))
				objects[j].SetGenerateName("")
			}
		}
		manifests[i].objects = objects
	}
	return manifests
}
