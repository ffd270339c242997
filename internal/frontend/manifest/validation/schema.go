package validation

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	openapi "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	chart "github.com/dovetail-autoscaler/dovetail/charts/dovetail"
)

// A specValidator checks objects' specs against one CRD, with the API server's own code.
type specValidator struct {
	structural *schema.Structural
	openAPI    openapi.SchemaValidator
	rules      *cel.Validator
}

// validatorOf reads one of the chart's CRDs when it is first needed, since compiling
// every CRD's rules would slow each command down.
func validatorOf(file string) func() *specValidator {
	return sync.OnceValue(func() *specValidator {
		v, err := newSpecValidator(file)
		if err != nil {
			panic(fmt.Sprintf("built-in CRD %s: %v", file, err))
		}
		return v
	})
}

func newSpecValidator(file string) (*specValidator, error) {
	var crd apiextensionsv1.CustomResourceDefinition
	text, err := fs.ReadFile(chart.CRDs(), file)
	if err := errors.Join(err, yaml.Unmarshal(text, &crd)); err != nil {
		return nil, err
	}
	written := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
	var spec apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&written, &spec, nil); err != nil {
		return nil, err
	}
	structural, err := schema.NewStructural(&spec)
	if err != nil {
		return nil, err
	}
	openAPI, _, err := openapi.NewSchemaValidator(&spec)
	return &specValidator{structural, openAPI, cel.NewValidator(structural, false, celconfig.PerCallLimit)}, err
}

// faults checks an object's spec by the whole of its CRD.
func (v *specValidator) faults(object metav1.Object) []error {
	return slices.Concat(v.schemaFaults(object), v.ruleFaults(object))
}

// schemaFaults checks an object's spec by its CRD's types, patterns and bounds.
func (v *specValidator) schemaFaults(object metav1.Object) []error {
	spec, err := v.specOf(object)
	if err != nil {
		return []error{err}
	}
	return rewordAll(openapi.ValidateCustomResource(specPath, spec, v.openAPI))
}

// ruleFaults checks a new object's spec by its CRD's CEL rules.
func (v *specValidator) ruleFaults(object metav1.Object) []error {
	spec, err := v.specOf(object)
	if err != nil {
		return []error{err}
	}
	faults, _ := v.rules.Validate(context.Background(), specPath, v.structural, spec, nil, celconfig.RuntimeCELCostBudget)
	return rewordAll(faults)
}

// specOf returns an object's spec as generic JSON. It drops nulls: the object is
// typed, so they are fields that the file left out.
func (v *specValidator) specOf(object metav1.Object) (map[string]any, error) {
	var generic struct {
		Spec map[string]any `json:"spec"`
	}
	text, err := json.Marshal(object)
	err = errors.Join(err, kjson.UnmarshalCaseSensitivePreserveInts(text, &generic))
	defaulting.PruneNonNullableNullsWithoutDefaults(generic.Spec, v.structural)
	return generic.Spec, err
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

// rewordAll also sorts the faults, which the validators find in the order of Go's maps.
func rewordAll(found field.ErrorList) []error {
	var faults []error
	for _, fault := range found {
		faults = append(faults, reword(fault))
	}
	slices.SortFunc(faults, func(a, b error) int { return strings.Compare(a.Error(), b.Error()) })
	return faults
}

// reword shortens a message that would name its field twice, or quote a long pattern.
func reword(fault *field.Error) error {
	if fault.Type != field.ErrorTypeInvalid {
		return fault
	}
	detail := fault.Detail
	if _, rest, ok := strings.Cut(detail, " in body "); ok {
		detail = rest
	}
	for _, form := range forms {
		if strings.HasPrefix(detail, "should match") && form.field.MatchString(fault.Field) {
			return fmt.Errorf("%s: want %s, not %.40q", fault.Field, form.want, fault.BadValue)
		}
	}
	return fmt.Errorf("%s: %s", fault.Field, detail)
}
