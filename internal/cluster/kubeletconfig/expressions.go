package kubeletconfig

import (
	"errors"
	"fmt"
	"math"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
)

// Expressions are a class's expressions, compiled. There may be none.
type Expressions struct {
	maxPods      *program
	reservations []program
}

type program struct {
	awsv1.KubeletExpression
	compiled cel.Program
}

// Compile checks the syntax and types of a configuration's expressions.
func Compile(k *awsv1.KubeletConfiguration) (*Expressions, *cloud.Unusable) {
	all := &Expressions{}
	for _, e := range k.Expressions() {
		compiled, err := compile(e.Text)
		if err != nil {
			plain := "a quantity such as 500m, 2 or 512Mi"
			if e.Setting == awsv1.SettingMaxPods {
				plain = "a whole number"
			}
			return nil, unusable(ReasonExpressionInvalid, "%s: want %s, or a CEL expression that gives a number: %v, in %q", e.Path(), plain, err, e.Text)
		}
		if p := (program{e, compiled}); e.Setting == awsv1.SettingMaxPods {
			all.maxPods = &p
		} else {
			all.reservations = append(all.reservations, p)
		}
	}
	return all, nil
}

func compile(text string) (cel.Program, error) {
	tree, issues := environment().Compile(text)
	if issues.Err() != nil {
		return nil, errors.New(issues.Errors()[0].Message) // the whole error draws the place on further lines
	}
	if result := tree.OutputType(); !result.IsExactType(cel.IntType) && !result.IsExactType(cel.DoubleType) {
		return nil, fmt.Errorf("the result has the type %s", result)
	}
	return environment().Program(tree, cel.CostLimit(maxCost), cel.EvalOptions(cel.OptOptimize))
}

// MaxPods returns a type's maxPods, or nil if that is no expression. defaultPods is the
// limit that the type would have without it.
func (e *Expressions) MaxPods(t *catalog.InstanceType, defaultPods int) (*int32, *cloud.Unusable) {
	if e.maxPods == nil {
		return nil, nil
	}
	pods, fault := e.maxPods.evaluate(t, defaultPods)
	if fault != nil {
		return nil, fault
	}
	return new(int32(pods)), nil
}

// Reserved holds the results of the expressions in each reservation, as quantities by resource.
type Reserved struct{ KubeReserved, SystemReserved map[string]string }

// units gives the unit of each resource's result, and the step to which that is rounded up.
var units = map[string]struct {
	suffix string
	step   int64
}{"cpu": {"m", 10}, "memory": {"Mi", 16}, "ephemeral-storage": {"Gi", 1}}

// Reserved returns a type's reservations. pods is its limit on pods.
func (e *Expressions) Reserved(t *catalog.InstanceType, pods int) (results Reserved, _ *cloud.Unusable) {
	for _, p := range e.reservations {
		amount, fault := p.evaluate(t, pods)
		if fault != nil {
			return Reserved{}, fault
		}
		into := &results.KubeReserved
		if p.Setting == awsv1.SettingSystemReserved {
			into = &results.SystemReserved
		}
		if *into == nil {
			*into = map[string]string{}
		}
		unit := units[p.Resource]
		step := max(unit.step, 1)
		(*into)[p.Resource] = fmt.Sprintf("%d%s", (amount+step-1)/step*step, unit.suffix)
	}
	return results, nil
}

// evaluate drops the fraction of a result, which must then be from 0 to [math.MaxInt32].
func (p *program) evaluate(t *catalog.InstanceType, maxPods int) (int64, *cloud.Unusable) {
	result, _, err := p.compiled.Eval(variables(t, maxPods))
	if err == nil {
		// A NaN fails both comparisons.
		number, ok := result.ConvertToType(types.DoubleType).(types.Double)
		if ok && number > -1 && number < math.MaxInt32+1 {
			return int64(number), nil
		}
		err = fmt.Errorf("the result %v is not from 0 to %d", result, math.MaxInt32)
	}
	return 0, unusable(ReasonEvaluationFailed, "%s: for %s, %v, in %q", p.Path(), t.Name, err, p.Text)
}
