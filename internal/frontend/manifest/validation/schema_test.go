package validation

import (
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"
)

// A rule that does not compile would refuse every object that sets its field.
func TestEveryRuleOfTheCRDsCompiles(t *testing.T) {
	env := environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion())
	for kind, crd := range map[string]*specValidator{"NodePool": poolCRD(), "NodeClaim": claimCRD(), "NodeOverlay": overlayCRD(), "EC2NodeClass": classCRD()} {
		rules := 0
		visitor := schema.Visitor{Structural: func(s *schema.Structural) (changed bool) {
			results, err := cel.Compile(s, model.SchemaDeclType(s, false), celconfig.PerCallLimit, env, cel.NewExpressionsEnvLoader())
			if err != nil {
				t.Errorf("%s: %v", kind, err)
			}
			for _, result := range results {
				if rules++; result.Error != nil {
					t.Errorf("%s: %v", kind, result.Error)
				}
			}
			return false
		}}
		if visitor.Visit(crd.structural); rules == 0 {
			t.Errorf("%s has no rule", kind)
		}
	}
}
