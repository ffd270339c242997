package validation

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	openapi "k8s.io/kube-openapi/pkg/validation/validate"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	chart "github.com/dovetail-autoscaler/dovetail/charts/dovetail"
)

// specSchemas holds the schema of each CRD's spec, by the CRD's file name.
var specSchemas = sync.OnceValue(func() map[string]*spec.Schema {
	schemas := map[string]*spec.Schema{}
	err := fs.WalkDir(chart.CRDs(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		var crd struct {
			Spec struct {
				Versions []struct {
					Schema struct{ OpenAPIV3Schema spec.Schema }
				}
			}
		}
		text, err := fs.ReadFile(chart.CRDs(), name)
		if err = errors.Join(err, yaml.Unmarshal(text, &crd)); err == nil {
			schemas[name] = new(crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"])
		}
		return err
	})
	mustBeBuiltIn(err)
	return schemas
})

// mustBeBuiltIn takes the errors that only a fault in the chart's own CRDs can cause.
func mustBeBuiltIn(err error) {
	if err != nil {
		panic(fmt.Sprintf("built-in CRDs: %v", err))
	}
}

// specOf returns an object's spec as generic JSON.
func specOf(object metav1.Object) (any, error) {
	var generic struct {
		Spec any `json:"spec"`
	}
	text, err := json.Marshal(object)
	err = errors.Join(err, kjson.UnmarshalCaseSensitivePreserveInts(text, &generic))
	return generic.Spec, err
}

// celFaults checks an object's spec by the rules that its CRD writes in CEL.
func celFaults(crd string, object metav1.Object) []error {
	value, err := specOf(object)
	if err != nil {
		return []error{err}
	}
	return ruleFaults(specSchemas()[crd], value, specPath)
}

// schemaFaults checks an object's spec by the rest of its CRD's schema.
func schemaFaults(crd string, object metav1.Object) []error {
	value, err := specOf(object)
	if err != nil {
		return []error{err}
	}
	var faults []error
	for _, fault := range openapi.NewSchemaValidator(specSchemas()[crd], nil, "spec", strfmt.Default).Validate(value).Errors {
		faults = append(faults, reword(fault))
	}
	slices.SortFunc(faults, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return faults
}

// forms says in words what the fields want whose patterns are hard to read.
var forms = []struct {
	field *regexp.Regexp
	want  string
}{
	{regexp.MustCompile(`^spec\.kubelet\.(kube|system)Reserved\.`), "a quantity such as 500m, 2 or 512Mi"},
	{regexp.MustCompile(`^spec\.kubelet\.eviction(Hard|Soft)\.`), "a quantity such as 512Mi, or a percentage from 0% to 100% with at most two decimals"},
	{regexp.MustCompile(`\.ebs\.volumeSize$`), "a whole number of Gi, G, Ti or T, from 1G to 64T"},
	{regexp.MustCompile(`\.(consolidateAfter|expireAfter)$`), "Never, or a duration in h, m and s such as 1h30m"},
	{regexp.MustCompile(`\.terminationGracePeriod$`), "a duration in h, m and s such as 1h30m"},
	{regexp.MustCompile(`\.budgets\[\d+]\.duration$`), "a duration in h and m such as 1h30m"},
	{regexp.MustCompile(`\.budgets\[\d+]\.nodes$`), "a whole number, or a percentage from 0% to 100%"},
}

func reword(fault error) error {
	mismatch, ok := errors.AsType[*openapierrors.Validation](fault)
	if ok && mismatch.Code() == openapierrors.InvalidTypeCode && mismatch.Value == "null" {
		// The object is typed, so a null is a required list that the file left out.
		return fmt.Errorf("%s: %s", mismatch.Name, field.ErrorTypeRequired)
	}
	if ok && mismatch.Code() == openapierrors.PatternFailCode {
		for _, form := range forms {
			if form.field.MatchString(mismatch.Name) {
				return fmt.Errorf("%s: want %s, not %.40q", mismatch.Name, form.want, mismatch.Value)
			}
		}
	}
	return errors.New(strings.Replace(fault.Error(), " in body", ":", 1))
}
