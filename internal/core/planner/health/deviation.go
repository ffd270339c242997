package health

import (
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/core/planner/memo"
)

// When one instance type's nodes offer less than forecast, the cause may be the class's
// user data, or something peculiar to that type. A deviation is therefore applied only to
// the types that share the measured node's traits, and only while most measured types
// confirm it.
//
// How much to subtract from another type is uncertain too, since reserved resources may be
// a fixed amount or a share of the size. The optimistic estimate is always applied. The
// pessimistic one is dropped where it would leave a pod without a node.

// An estimate says how a deviation is extrapolated to a type that has not been measured.
type estimate int

const (
	optimistic estimate = iota
	pessimistic
)

// maxScale bounds how far a small type's missing capacity is scaled up for a
// large one: it may be a share of the size, or a fixed amount.
const maxScale = 4

// traits are what sets a node apart from the ordinary ones of its class.
type traits struct{ special, localStorage, efa bool }

// within reports whether other has each of the traits.
func (t traits) within(other traits) bool {
	return (!t.special || other.special) && (!t.localStorage || other.localStorage) && (!t.efa || other.efa)
}

// A variant is the forecast of one resource for a type, as it may be launched.
type variant struct {
	instanceType          string
	traits                traits
	capacity, allocatable int64
}

func variantOf(t *model.InstanceType, resource corev1.ResourceName, efa bool) variant {
	v := variant{instanceType: t.Name, capacity: t.Capacity[resource], allocatable: t.Allocatable[resource]}
	v.traits = traits{special: t.Special, localStorage: t.LocalStorage && resource == corev1.ResourceEphemeralStorage, efa: efa}
	if efa {
		v.allocatable = max(0, v.allocatable-t.EFAMemory)
	}
	return v
}

func (v variant) reserved() int64 { return v.capacity - v.allocatable }

// A deviation is a measurement together with the forecast that it is compared to.
type deviation struct {
	model.Measurement
	forecast variant
}

// deviationOf returns false for a type that the class lacks.
func deviationOf(class *model.Class, m model.Measurement) (deviation, bool) {
	t := class.Type(m.InstanceType)
	if t == nil {
		return deviation{}, false
	}
	return deviation{m, variantOf(t, m.Resource, dependsOnEFA(t, m.Resource) && !m.WithoutEFA)}, true
}

func dependsOnEFA(t *model.InstanceType, resource corev1.ResourceName) bool {
	return t.OptionalEFA && resource == corev1.ResourceMemory
}

func (d deviation) short() bool { return d.Allocatable < d.forecast.allocatable }

// missing is the capacity that the node lacks, and excess what it reserves beyond the forecast.
func (d deviation) missing() int64 { return max(0, d.forecast.capacity-d.Capacity) }
func (d deviation) excess() int64  { return max(0, d.reserved()-d.forecast.reserved()) }

func (d deviation) reserved() int64 { return d.Capacity - d.Allocatable }

func (d deviation) scaleTo(v variant) float64 {
	return float64(v.capacity) / float64(max(1, d.forecast.capacity))
}

// reduction returns how much less than its forecast another type offers, going by this
// deviation. A larger amount of reserved resources may come on top of the usual amount, or
// replace it.
func (d deviation) reduction(v variant, e estimate) int64 {
	scale, replacing := d.scaleTo(v), max(0, d.reserved()-v.reserved())
	switch {
	case d.Resource == corev1.ResourcePods && e == optimistic:
		return 0 // the limit may follow from the type's own interfaces
	case d.Resource == corev1.ResourcePods:
		return max(0, v.allocatable-d.Allocatable)
	case e == optimistic:
		share := min(scale, 1)
		return int64(float64(d.missing())*share) + min(int64(float64(d.excess())*share), replacing)
	}
	taken := int64(float64(d.missing()) * min(max(scale, 1), maxScale))
	if d.excess() > 0 {
		taken += max(d.excess(), replacing)
	}
	return taken
}

// voteOn returns 1 if this measurement confirms another deviation, -1 if it contradicts
// it, and 0 if it says nothing about it.
func (d deviation) voteOn(other deviation) int {
	expected, seen := other.reduction(d.forecast, optimistic), d.missing()+d.excess()
	if d.Resource == corev1.ResourcePods {
		expected = other.reduction(d.forecast, pessimistic)
	}
	switch {
	case expected == 0 || !other.forecast.traits.within(d.forecast.traits):
		return 0
	case d.Outlier || 2*seen < expected:
		return -1
	default:
		return 1
	}
}

// generalizable returns the deviations that apply beyond their own type. Such a deviation
// is below its forecast, and more types confirm it, its own included, than contradict it.
func generalizable(deviations []deviation) []deviation {
	return slices.DeleteFunc(slices.Clone(deviations), func(d deviation) bool {
		if !d.short() || d.Outlier {
			return true
		}
		votes := 1
		for _, other := range deviations {
			if other.forecast != d.forecast {
				votes += other.voteOn(d)
			}
		}
		return votes <= 0
	})
}

// expect returns what a variant has been seen to offer, or else what the shared deviation
// nearest in size implies. The result is never above the forecast.
func expect(v variant, deviations, shared []deviation, e estimate) int64 {
	if at := slices.IndexFunc(deviations, func(d deviation) bool { return d.forecast == v }); at >= 0 {
		return min(v.allocatable, deviations[at].Allocatable)
	}
	taken, nearest := int64(0), math.Inf(1)
	for _, d := range shared {
		if distance := math.Abs(math.Log(d.scaleTo(v))); d.forecast.traits.within(v.traits) && distance < nearest {
			taken, nearest = d.reduction(v, e), distance
		}
	}
	return max(0, v.allocatable-taken)
}

// lower returns a class with its types' allocatable lowered, or else the class itself.
func lower(class *model.Class, measurements []model.Measurement, e estimate) *model.Class {
	byResource := map[corev1.ResourceName][]deviation{}
	for _, m := range measurements {
		if d, known := deviationOf(class, m); known && m.Class == class.Name {
			byResource[m.Resource] = append(byResource[m.Resource], d)
		}
	}
	if len(byResource) == 0 {
		return class
	}
	corrected := *class
	corrected.Types = make([]*model.InstanceType, len(class.Types))
	for i, t := range class.Types {
		corrected.Types[i] = new(*t)
		corrected.Types[i].Allocatable = maps.Clone(t.Allocatable)
	}
	for resource, deviations := range byResource {
		shared := generalizable(deviations)
		for i, t := range class.Types {
			lowered := corrected.Types[i]
			lowered.Allocatable[resource] = expect(variantOf(t, resource, false), deviations, shared, e)
			if dependsOnEFA(t, resource) {
				lowered.EFAMemory = max(0, lowered.Allocatable[resource]-expect(variantOf(t, resource, true), deviations, shared, e))
			}
		}
	}
	return &corrected
}

// A correction holds each class of a snapshot as some measurements lower it, under each estimate.
type correction struct {
	measurements []model.Measurement
	classes      map[*model.Class][2]*model.Class
}

// correctionOf takes an earlier decision's correction if it can, since classes and measurements
// seldom change.
func correctionOf(s *model.Snapshot, measurements []model.Measurement) *correction {
	suits := func(c *correction) bool {
		return slices.Equal(c.measurements, measurements) && !slices.ContainsFunc(s.Pools, func(p *model.Pool) bool {
			return p.Class != nil && c.classes[p.Class][optimistic] == nil
		})
	}
	return model.CacheOf[memo.Recent[correction]](s).Get(suits, func() *correction {
		c := &correction{slices.Clone(measurements), map[*model.Class][2]*model.Class{nil: {}}}
		for _, p := range s.Pools {
			if _, done := c.classes[p.Class]; !done {
				c.classes[p.Class] = correct(p.Class, measurements)
			}
		}
		return c
	})
}

// correct returns a class under both estimates. They are the same pointer if they agree.
func correct(class *model.Class, measurements []model.Measurement) [2]*model.Class {
	classes := [2]*model.Class{lower(class, measurements, optimistic), lower(class, measurements, pessimistic)}
	if slices.EqualFunc(classes[optimistic].Types, classes[pessimistic].Types, func(a, b *model.InstanceType) bool {
		return a.EFAMemory == b.EFAMemory && maps.Equal(a.Allocatable, b.Allocatable)
	}) {
		classes[pessimistic] = classes[optimistic]
	}
	return classes
}

// corrected returns s with its pools' classes corrected under an estimate, or s itself if
// they are already. The pools of s must be in the same order as the review's.
func (r *Review) corrected(s *model.Snapshot, by estimate) *model.Snapshot {
	if len(r.observed.Measurements) == 0 {
		return s
	}
	if r.lazyCorrection == nil {
		r.lazyCorrection = correctionOf(r.s, r.observed.Measurements)
	}
	pools := slices.Clone(s.Pools)
	for i, p := range r.s.Pools {
		if class := r.lazyCorrection.classes[p.Class][by]; class != pools[i].Class {
			pools[i] = new(*pools[i])
			pools[i].Class = class
		}
	}
	if slices.Equal(pools, s.Pools) {
		return s
	}
	corrected := *s
	corrected.Pools = pools
	return &corrected
}
