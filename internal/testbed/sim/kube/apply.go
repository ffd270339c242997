package kube

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// appliedFields is what an apply owns of an object, and so what the next apply removes by leaving it out.
type appliedFields struct {
	labels, annotations map[string]string
	// spec is JSON with all but the metadata and the status.
	spec []byte
}

// Apply creates or updates objects, in order. As in a forced server-side apply, a
// field that others have set stays unless the object sets it too, but a list is
// replaced whole. A field that a kind lacks is an error.
func (c *Cluster) Apply(objects []*unstructured.Unstructured) error {
	for _, from := range objects {
		if err := c.apply(from); err != nil {
			return fmt.Errorf("%s %s: %w", from.GetKind(), cmp.Or(from.GetName(), from.GetGenerateName()), err)
		}
	}
	return nil
}

func (c *Cluster) apply(from *unstructured.Unstructured) error {
	if info, ok := modelled[from.GetKind()]; ok && info.namespaced {
		from.SetNamespace(cmp.Or(from.GetNamespace(), metav1.NamespaceDefault))
	} else if ok {
		from.SetNamespace("")
	}
	from.SetResourceVersion("")
	from.SetDeletionTimestamp(nil)
	delete(from.Object, "status")
	text, err := from.MarshalJSON()
	if err != nil {
		return err
	}
	applied := appliedFields{labels: from.GetLabels(), annotations: from.GetAnnotations()}
	if applied.spec, err = specJSON(from); err != nil {
		return err
	}
	if old := c.objects[from.GetKind()][nameOf(from)]; old != nil {
		return c.applyTo(old, text, applied)
	}
	object, err := c.decode(from.GetKind(), text)
	if p, ok := object.(*corev1.Pod); ok && err == nil {
		if err = c.admit(p); err == nil {
			_, err = c.checkQuotas(p)
		}
	}
	if err != nil {
		return err
	}
	c.applied[object] = applied
	c.Create(object)
	return nil
}

func (c *Cluster) applyTo(old Object, text []byte, applied appliedFields) error {
	previous, ok := c.applied[old]
	if ok {
		var err error
		if text, err = mergeApplied(old, previous.spec, applied.spec, text); err != nil {
			return err
		}
	}
	// An object that was never applied, such as a saved cluster's, gets its spec from the text alone.
	object, err := c.decode(kindOf(old), text)
	if err != nil {
		return err
	}
	object.SetLabels(withUnowned(object.GetLabels(), old.GetLabels(), previous.labels))
	object.SetAnnotations(withUnowned(object.GetAnnotations(), old.GetAnnotations(), previous.annotations))
	if len(object.GetOwnerReferences()) == 0 {
		object.SetOwnerReferences(old.GetOwnerReferences())
	}
	if err := c.replace(old, object); err != nil {
		return err
	}
	c.applied[old] = applied
	return nil
}

// mergeApplied returns an object's spec without what an apply has dropped, and with the applied text on top.
func mergeApplied(stored Object, previousSpec, appliedSpec, text []byte) ([]byte, error) {
	merged, err := specJSON(stored)
	if err != nil {
		return nil, err
	}
	changes, err := jsonpatch.CreateMergePatch(previousSpec, appliedSpec)
	if err != nil {
		return nil, err
	}
	if merged, err = jsonpatch.MergePatch(merged, changes); err != nil {
		return nil, err
	}
	return jsonpatch.MergePatch(merged, text)
}

func specJSON(object Object) ([]byte, error) {
	fields, err := specFields(object)
	if err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

// withUnowned adds to the applied entries those stored ones that the previous apply did not set.
func withUnowned(applied, stored, previous map[string]string) map[string]string {
	merged := maps.Clone(stored)
	if merged == nil {
		return applied
	}
	for key := range previous {
		delete(merged, key)
	}
	maps.Copy(merged, applied)
	return merged
}
