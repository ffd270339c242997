package validation

import (
	"strings"
	"testing"

	"k8s.io/kube-openapi/pkg/validation/spec"
)

// rulesOf returns the CEL rules of a schema and of all below it.
func rulesOf(t *testing.T, schema *spec.Schema) (rules []string) {
	t.Helper()
	var own []struct{ Rule string }
	if err := schema.Extensions.GetObject("x-kubernetes-validations", &own); err != nil {
		t.Fatal(err)
	}
	for _, r := range own {
		rules = append(rules, r.Rule)
	}
	for _, property := range schema.Properties {
		rules = append(rules, rulesOf(t, &property)...)
	}
	if schema.Items != nil {
		rules = append(rules, rulesOf(t, schema.Items.Schema)...)
	}
	if others := schema.AdditionalProperties; others != nil && others.Schema != nil {
		rules = append(rules, rulesOf(t, others.Schema)...)
	}
	return rules
}

// A rule is compiled when an object first needs it, and a failure then is a panic. So a
// new rule that uses more of Kubernetes's CEL libraries than [environment] has must fail here.
func TestEveryRuleOfTheCRDsCompiles(t *testing.T) {
	env, err := environment()
	if err != nil {
		t.Fatal(err)
	}
	for _, crd := range []string{poolCRD, claimCRD, overlayCRD, classCRD} {
		rules := rulesOf(t, specSchemas()[crd])
		if len(rules) == 0 {
			t.Errorf("%s has no rule", crd)
		}
		for _, rule := range rules {
			if strings.Contains(rule, "oldSelf") {
				continue // it is about an update, and files are only created
			}
			if _, issues := env.Compile(rule); issues.Err() != nil {
				t.Errorf("%s: %v", crd, issues.Err())
			}
		}
	}
}
