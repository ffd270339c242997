package kubeletconfig

import (
	"fmt"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
)

// Each expression is evaluated for a thousand types whenever prices change.
const (
	maxLength = 10_000
	// maxCost is in CEL's units: about one for each variable, operator and call that is evaluated.
	maxCost = 1000
)

// variables returns what an expression may read of a type.
func variables(t *catalog.InstanceType, maxPods int) map[string]any {
	return map[string]any{
		"instance_type": t.Name, "vcpus": t.VCPUs, "memory_mib": t.MemoryMiB,
		"default_enis": t.Network.ENIs, "ips_per_eni": t.Network.IPv4PerENI, "max_pods": maxPods,
	}
}

var environment = sync.OnceValue(func() *cel.Env {
	options := []cel.EnvOption{
		cel.ParserExpressionSizeLimit(maxLength),
		cel.Variable("instance_type", cel.StringType),
		chooser("min", func(a, b types.Int) types.Int { return min(a, b) }, func(a, b types.Double) types.Double { return min(a, b) }),
		chooser("max", func(a, b types.Int) types.Int { return max(a, b) }, func(a, b types.Double) types.Double { return max(a, b) }),
	}
	for _, name := range []string{"vcpus", "memory_mib", "default_enis", "ips_per_eni", "max_pods"} {
		options = append(options, cel.Variable(name, cel.IntType))
	}
	env, err := cel.NewEnv(options...)
	if err != nil {
		panic(fmt.Sprintf("the declarations of kubelet expressions: %v", err))
	}
	return env
})

// chooser declares a function of two numbers, which gives a double unless both are integers.
func chooser(name string, ofInts func(a, b types.Int) types.Int, ofDoubles func(a, b types.Double) types.Double) cel.EnvOption {
	double := func(v ref.Val) types.Double { return v.ConvertToType(types.DoubleType).(types.Double) }
	overload := func(a, b, result *cel.Type, apply func(a, b ref.Val) ref.Val) cel.FunctionOpt {
		return cel.Overload(fmt.Sprintf("%s_%s_%s", name, a, b), []*cel.Type{a, b}, result, cel.BinaryBinding(apply))
	}
	mixed := func(a, b ref.Val) ref.Val { return ofDoubles(double(a), double(b)) }
	return cel.Function(name,
		overload(cel.IntType, cel.IntType, cel.IntType, func(a, b ref.Val) ref.Val { return ofInts(a.(types.Int), b.(types.Int)) }),
		overload(cel.IntType, cel.DoubleType, cel.DoubleType, mixed),
		overload(cel.DoubleType, cel.IntType, cel.DoubleType, mixed),
		overload(cel.DoubleType, cel.DoubleType, cel.DoubleType, mixed),
	)
}
