package scenario

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// RunTimeAnnotation on a pod says how long its containers run before they
// succeed: a duration such as 10m, or a range such as 2m-15m from which each pod
// draws uniformly. The pod's restartPolicy must be Never or OnFailure.
const RunTimeAnnotation = "dovetail.sh/run-time"

// annotationPaths lists where each kind that runs to completion has annotations. Only the last are its pods'.
var annotationPaths = map[string][]string{
	kindJob:   {"metadata.annotations", "spec.template.metadata.annotations"},
	"CronJob": {"metadata.annotations", "spec.jobTemplate.metadata.annotations", "spec.jobTemplate.spec.template.metadata.annotations"},
}

// checkRunTimePlace refuses a Job or CronJob that has a run time which its pods would not get.
// It may have one in both places, since tools such as Kustomize annotate both.
func checkRunTimePlace(object *unstructured.Unstructured) error {
	hasRunTime := func(path string) bool {
		_, found, _ := unstructured.NestedFieldNoCopy(object.Object, append(strings.Split(path, "."), RunTimeAnnotation)...)
		return found
	}
	paths := annotationPaths[object.GetKind()]
	at := slices.IndexFunc(paths, hasRunTime)
	if at < 0 || hasRunTime(paths[len(paths)-1]) {
		return nil
	}
	return fmt.Errorf("%s %s: %s in %s does not reach its pods: move it to %s",
		object.GetKind(), cmp.Or(object.GetName(), object.GetGenerateName()), RunTimeAnnotation, paths[at], paths[len(paths)-1])
}
