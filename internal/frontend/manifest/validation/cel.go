package validation

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/ext"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// ruleFaults evaluates the CEL rules of a schema, and of those below it, on a
// value read from JSON. Rules about updates are left out.
func ruleFaults(schema *spec.Schema, value any, path *field.Path) []error {
	if value == nil {
		return nil
	}
	var rules []struct{ Rule, Message string }
	if err := schema.Extensions.GetObject("x-kubernetes-validations", &rules); err != nil {
		return []error{err}
	}
	var faults []error
	for _, r := range rules {
		if !strings.Contains(r.Rule, "oldSelf") && !isSatisfied(r.Rule, value) {
			faults = append(faults, fmt.Errorf("%s: %s", path, cmp.Or(r.Message, "failed rule: "+r.Rule)))
		}
	}
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if property, ok := schema.Properties[name]; ok {
				faults = append(faults, ruleFaults(&property, value[name], path.Child(name))...)
			} else if others := schema.AdditionalProperties; others != nil && others.Schema != nil {
				faults = append(faults, ruleFaults(others.Schema, value[name], path.Key(name))...)
			}
		}
	case []any:
		for i, item := range value {
			faults = append(faults, ruleFaults(schema.Items.Schema, item, path.Index(i))...)
		}
	}
	return faults
}

// programs holds each rule that has been needed, since parsing all would slow every command down.
var programs sync.Map

// isSatisfied is false for a rule that ends in an error, as it is in the API server.
func isSatisfied(rule string, self any) bool {
	program, ok := programs.Load(rule)
	if !ok {
		program, _ = programs.LoadOrStore(rule, compile(rule))
	}
	result, _, err := program.(cel.Program).Eval(map[string]any{"self": self})
	return err == nil && result == types.True
}

func compile(rule string) cel.Program {
	env, err := environment()
	mustBeBuiltIn(err)
	ast, issues := env.Compile(rule)
	mustBeBuiltIn(issues.Err())
	program, err := env.Program(ast)
	mustBeBuiltIn(err)
	return program
}

// environment has what the rules use of Kubernetes's CEL libraries. The
// libraries themselves would bring most of an API server into the binary.
var environment = sync.OnceValues(func() (*cel.Env, error) {
	find := func(text, pattern ref.Val) ref.Val {
		expression, err := regexp.Compile(string(pattern.(types.String)))
		if err != nil {
			return types.WrapErr(err)
		}
		return types.String(expression.FindString(string(text.(types.String))))
	}
	return cel.NewEnv(cel.Variable("self", cel.DynType), ext.Strings(), cel.Function("find",
		cel.MemberOverload("string_find_string", []*cel.Type{cel.StringType, cel.StringType}, cel.StringType, cel.BinaryBinding(find))))
})
