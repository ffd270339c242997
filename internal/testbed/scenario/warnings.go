package scenario

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// howToPassTime is the remedy for a timeline that ends too soon.
const howToPassTime = `end the timeline with a step such as "wait: {for: 1h}", or run it with --for`

// warnings tells of the steps that are valid, but do less than they seem to.
func (s *Scenario) warnings() []string {
	return append(s.namedInRepeats("timeline", s.Timeline, false), s.stepsWithoutTime()...)
}

// stepsWithoutTime tells of each load and repeat with which the run ends.
func (s *Scenario) stepsWithoutTime() (warnings []string) {
	if s.endAfter > 0 || s.Expect != nil && s.Expect.Within > 0 {
		return nil
	}
	for i := len(s.Timeline) - 1; i >= 0; i-- {
		step := &s.Timeline[i]
		if step.Load != nil || step.Repeat != nil {
			warnings = append(warnings, fmt.Sprintf("%s.%s: no time passes after it: %s", stepField("timeline", i), step.actions()[0].name, howToPassTime))
		}
		if step.At+step.After > 0 || step.Wait != nil || step.length() > 0 || step.Expect != nil && step.Expect.Within > 0 {
			break
		}
	}
	slices.Reverse(warnings)
	return warnings
}

// namedInRepeats tells of each Job or Pod that a repeat applies under one name, and that nothing deletes.
func (s *Scenario) namedInRepeats(list string, steps []Step, repeated bool) (warnings []string) {
	for i := range steps {
		if repeat := steps[i].Repeat; repeat != nil {
			warnings = append(warnings, s.namedInRepeats(stepField(list, i)+".repeat.steps", repeat.Steps, repeated || repeat.Times != 1)...)
		}
		if !repeated {
			continue
		}
		for _, object := range steps[i].appliedObjects() {
			if kind, name := object.GetKind(), object.GetName(); (kind == kindJob || kind == "Pod") && name != "" && !s.mayDelete(object) {
				warnings = append(warnings, fmt.Sprintf("%s.apply: %s %s runs only once, since later rounds find that it exists: write generateName: %s- in place of its name",
					stepField(list, i), kind, name, name))
			}
		}
	}
	return warnings
}

// mayDelete reports whether a step, or its own time to live, may delete a Job or Pod.
func (s *Scenario) mayDelete(object *unstructured.Unstructured) bool {
	if _, expires, _ := unstructured.NestedFieldNoCopy(object.Object, "spec", "ttlSecondsAfterFinished"); expires {
		return true
	}
	return slices.ContainsFunc(s.allSteps(), func(step *Step) bool {
		if step.Delete == nil || step.Delete.Name != "" && step.Delete.Name != object.GetName() {
			return false
		}
		// As for kubectl, a Pod is also pods or po, and a Job jobs.batch.
		resource, _, _ := strings.Cut(strings.ToLower(step.Delete.Kind), ".")
		return strings.HasPrefix(strings.ToLower(object.GetKind())+"s", resource)
	})
}
