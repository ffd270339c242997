package scenario

import (
	"encoding/json"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
)

// allSteps returns the manifests as a first step, and then the steps of the timeline as they are written.
func (s *Scenario) allSteps() []*Step {
	return appendSteps([]*Step{{Apply: s.Manifests}}, s.Timeline)
}

func appendSteps(all []*Step, steps []Step) []*Step {
	for i := range steps {
		all = append(all, &steps[i])
		if repeat := steps[i].Repeat; repeat != nil {
			all = appendSteps(all, repeat.Steps)
		}
	}
	return all
}

// appliedObjects returns the objects that a step applies. They are shared.
func (s *Step) appliedObjects() (objects []*unstructured.Unstructured) {
	for _, m := range s.Apply {
		objects = append(objects, m.objects...)
	}
	return objects
}

// NodeClasses returns each EC2NodeClass as it is applied, and again after each
// patch. It passes over what cannot be read, which the world refuses in its turn.
func (s *Scenario) NodeClasses() (classes []*awsv1.EC2NodeClass) {
	var names []string
	latest := map[string][]byte{}
	add := func(name string, text []byte, err error) {
		if class := new(awsv1.EC2NodeClass); err == nil && json.Unmarshal(text, class.Strict()) == nil {
			if latest[name] == nil {
				names = append(names, name)
			}
			classes, latest[name] = append(classes, class), text
		}
	}
	for _, step := range s.allSteps() {
		for _, object := range step.appliedObjects() {
			if object.GetKind() == awsv1.KindEC2NodeClass {
				text, err := object.MarshalJSON()
				add(object.GetName(), text, err)
			}
		}
		if step.Patch == nil || !isNodeClass(step.Patch.Kind) {
			continue
		}
		for _, name := range names {
			if step.Patch.Name == "" || step.Patch.Name == name {
				text, err := step.Patch.appliedTo(latest[name])
				add(name, text, err)
			}
		}
	}
	return classes
}

// isNodeClass reads a kind or resource as kubectl does.
func isNodeClass(kind string) bool {
	name, _, _ := strings.Cut(strings.ToLower(kind), ".")
	return slices.Contains([]string{"ec2nodeclass", "ec2nodeclasses", "ec2nc", "ec2ncs"}, name)
}

func (p *Patch) appliedTo(object []byte) ([]byte, error) {
	if p.Merge != nil {
		return jsonpatch.MergePatch(object, p.Merge)
	}
	operations, err := jsonpatch.DecodePatch(p.JSON)
	if err != nil {
		return nil, err
	}
	options := jsonpatch.NewApplyOptions()
	options.AccumulatedCopySizeLimit = 1 << 20
	return operations.ApplyWithOptions(object, options)
}

// LabelValues returns, sorted, the values of some labels that the pool edits or any
// applied object name: in labels, node selectors, requirements or allowed topologies.
func (s *Scenario) LabelValues(keys ...string) (values []string) {
	for _, key := range keys {
		values = append(values, s.Pools.Only[key]...)
	}
	for _, step := range s.allSteps() {
		for _, object := range step.appliedObjects() {
			values = appendLabelValues(values, object.Object, keys)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

// appendLabelValues searches decoded JSON, so that it serves every kind of object.
func appendLabelValues(values []string, node any, keys []string) []string {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			values = appendLabelValues(values, item, keys)
		}
	case map[string]any:
		if key, _ := node["key"].(string); slices.Contains(keys, key) && (node["operator"] == nil || node["operator"] == "In") {
			required, _, _ := unstructured.NestedStringSlice(node, "values")
			values = append(values, required...)
		}
		for key, child := range node {
			if text, ok := child.(string); ok && slices.Contains(keys, key) {
				values = append(values, text)
			}
			values = appendLabelValues(values, child, keys)
		}
	}
	return values
}
