package plantest

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/catalog"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/forecast"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// builtinClass is an AL2023 class over the built-in catalogue, with spot at 40%.
var builtinClass = sync.OnceValue(func() *model.Class {
	class := &awsv1.EC2NodeClass{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	class.Spec.AMISelectorTerms = []awsv1.AMISelectorTerm{{Alias: "al2023@latest"}}
	opts := forecast.DefaultOptions()
	opts.SpotShare = 0.4
	return forecast.Class(catalog.Builtin(), forecast.Offline(class), opts)
})

// A PoolBuilder makes a pool.
type PoolBuilder struct{ pool model.Pool }

// Pool starts a pool of on-demand amd64 nodes in three zones, which
// consolidates at once and has no budget.
func Pool(name string) *PoolBuilder {
	b := &PoolBuilder{model.Pool{
		Name:       name,
		Class:      builtinClass(),
		Labels:     map[string]string{model.LabelPool: name, awsv1.LabelNodeClass: builtinClass().Name},
		Disruption: model.DisruptionPolicy{Policy: model.WhenEmptyOrUnderutilized, MinSavings: model.DefaultMinSavings},
		Balance:    model.DefaultZoneBalance,
	}}
	return b.In(corev1.LabelArchStable, "amd64").In(model.LabelCapacityType, model.OnDemand).In(Zone, ZoneA, ZoneB, ZoneC)
}

// Build returns the pool.
func (b *PoolBuilder) Build() *model.Pool {
	pool := b.pool
	return &pool
}

// With applies any other change.
func (b *PoolBuilder) With(change func(*model.Pool)) *PoolBuilder {
	change(&b.pool)
	return b
}

// Require sets a requirement, in place of any earlier one on its key.
func (b *PoolBuilder) Require(r model.Requirement) *PoolBuilder {
	others := slices.DeleteFunc(slices.Clone(b.pool.Requirements), func(old model.Requirement) bool { return old.Key == r.Key })
	b.pool.Requirements = slices.Concat(others, []model.Requirement{r})
	return b
}

// In confines a label to the values.
func (b *PoolBuilder) In(key string, values ...string) *PoolBuilder {
	return b.Require(In(key, values...))
}

// In returns the requirement that a label has one of the values.
func In(key string, values ...string) model.Requirement {
	return model.Requirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values}
}

// Types leaves only the named types in the pool's class.
func (b *PoolBuilder) Types(names ...string) *PoolBuilder {
	class := *b.pool.Class
	class.Types = slices.DeleteFunc(slices.Clone(class.Types), func(t *model.InstanceType) bool { return !slices.Contains(names, t.Name) })
	b.pool.Class = &class
	return b
}

// General allows the c, m and r categories from the fifth generation on.
func (b *PoolBuilder) General() *PoolBuilder {
	return b.In("karpenter.k8s.aws/instance-category", "c", "m", "r").
		Require(model.Requirement{Key: "karpenter.k8s.aws/instance-generation", Operator: corev1.NodeSelectorOpGt, Values: []string{"4"}})
}

// Capped allows types of at most 32 vCPUs.
func (b *PoolBuilder) Capped() *PoolBuilder {
	return b.Require(model.Requirement{Key: "karpenter.k8s.aws/instance-cpu", Operator: corev1.NodeSelectorOpLt, Values: []string{"33"}})
}

// Spot allows only spot nodes.
func (b *PoolBuilder) Spot() *PoolBuilder { return b.In(model.LabelCapacityType, model.Spot) }

// ScalePrices multiplies every price in a zone.
func (b *PoolBuilder) ScalePrices(zone string, factor float64) *PoolBuilder {
	class := *b.pool.Class
	class.Types = nil
	for _, old := range b.pool.Class.Types {
		kind := *old
		kind.Offerings = slices.Clone(old.Offerings)
		for i := range kind.Offerings {
			if kind.Offerings[i].Zone == zone {
				kind.Offerings[i].Price *= factor
			}
		}
		class.Types = append(class.Types, &kind)
	}
	b.pool.Class = &class
	return b
}

// Weight sets the pool's weight.
func (b *PoolBuilder) Weight(weight int32) *PoolBuilder {
	b.pool.Weight = weight
	return b
}

// Taint adds a NoSchedule taint.
func (b *PoolBuilder) Taint(key string) *PoolBuilder {
	b.pool.Taints = append(b.pool.Taints, corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule})
	return b
}

// Limit caps a resource.
func (b *PoolBuilder) Limit(name corev1.ResourceName, amount string) *PoolBuilder {
	if b.pool.Limits == nil {
		b.pool.Limits = model.Resources{}
	}
	b.pool.Limits[name] = amountOf(name, amount)
	return b
}

func amountOf(name corev1.ResourceName, quantity string) int64 {
	return model.ResourcesOf(corev1.ResourceList{name: resource.MustParse(quantity)})[name]
}
