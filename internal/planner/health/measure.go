package health

import (
	"cmp"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/lru"

	"github.com/dovetail-autoscaler/dovetail/internal/model"
)

// A forecast is only ever lowered. Raising one would make a settled fleet look
// wasteful, and buy evictions with a rounding error.

var measured = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceEphemeralStorage, corev1.ResourceMemory, corev1.ResourcePods}

const (
	// noise is the share by which nodes of one type may differ for no reason.
	noise = 0.01
	// maxScale bounds how far a small type's missing capacity is scaled up for a
	// large one: it may be a share of the size, or a fixed amount.
	maxScale = 4
)

type subject struct {
	class        string
	resource     corev1.ResourceName
	instanceType string
}

func subjectOf(m model.Measurement) subject { return subject{m.Class, m.Resource, m.InstanceType} }

// measure brings the measurements up to date with the nodes that exist.
func (r *Review) measure() {
	classes, complete := r.classes()
	all := r.observe()
	for _, old := range r.s.Memory.Experience.Measurements {
		class := classes[old.Class]
		if class == nil && complete || class != nil && class.Standard.Hash != "" && class.Standard.Hash != old.ClassHash {
			continue
		}
		seen, ok := all[subjectOf(old)]
		if !ok || old.Allocatable <= seen.Allocatable && float64(seen.Allocatable) <= (1+noise)*float64(old.Allocatable) {
			all[subjectOf(old)] = old
		}
	}
	wrong := map[subject]bool{}
	for _, m := range all {
		if class := classes[m.Class]; class == nil || isShort(class, m) {
			wrong[subject{class: m.Class, resource: m.Resource}] = true
		}
	}
	maps.DeleteFunc(all, func(s subject, _ model.Measurement) bool {
		return !wrong[subject{class: s.class, resource: s.resource}]
	})
	r.experience.Measurements = slices.SortedFunc(maps.Values(all), func(a, b model.Measurement) int {
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.InstanceType, b.InstanceType))
	})
}

// classes returns the pools' classes by name, and whether all are known.
func (r *Review) classes() (classes map[string]*model.Class, complete bool) {
	classes, complete = map[string]*model.Class{}, len(r.s.Pools) > 0
	for _, p := range r.s.Pools {
		if p.Class == nil {
			complete = false
		} else {
			classes[p.Class.Name] = p.Class
		}
	}
	return classes, complete
}

// observe returns the least that each type's nodes offer, of those that were
// made from their class as it now is. A Node counts from when it appears, since
// it then turns its pods away, and they must not get another like it.
func (r *Review) observe() map[subject]model.Measurement {
	type kind struct {
		class        *model.Class
		instanceType string
	}
	byKind := map[kind][]*model.Node{}
	for _, n := range r.nodes {
		if class := r.classOf(n); n.Name != "" && class != nil && n.Origin.ClassHash == class.Standard.Hash {
			k := kind{class, n.InstanceType()}
			byKind[k] = append(byKind[k], n)
		}
	}
	least := map[subject]model.Measurement{}
	for k, nodes := range byKind {
		t := k.class.Type(k.instanceType)
		if t == nil {
			continue
		}
		nodes = slices.DeleteFunc(nodes, func(n *model.Node) bool { return n.Origin.ImageID != "" && n.Origin.ImageID != t.ImageID })
		for _, resource := range measured {
			n := leanest(nodes, resource)
			if n == nil {
				continue
			}
			m := model.Measurement{
				Class: k.class.Name, ClassHash: k.class.Standard.Hash, Resource: resource, InstanceType: k.instanceType,
				Capacity: n.Capacity[resource], Allocatable: n.Allocatable[resource],
			}
			// Overlays give pools their own copies of a class.
			other, ok := least[subjectOf(m)]
			if !ok || cmp.Or(cmp.Compare(m.Allocatable, other.Allocatable), cmp.Compare(m.Capacity, other.Capacity)) < 0 {
				least[subjectOf(m)] = m
			}
		}
	}
	return least
}

// leanest returns the first node that offers the least of a resource, or nil.
// A pod limit that Dovetail lowered says nothing of the type.
func leanest(nodes []*model.Node, resource corev1.ResourceName) *model.Node {
	var found *model.Node
	least := int64(math.MaxInt64)
	for _, n := range nodes {
		if have := n.Allocatable[resource]; have < least && n.Capacity[resource] > 0 && (resource != corev1.ResourcePods || n.MaxPods == 0) {
			found, least = n, have
		}
	}
	return found
}

func isShort(class *model.Class, m model.Measurement) bool {
	t := class.Type(m.InstanceType)
	return t != nil && m.Allocatable < t.Allocatable[m.Resource]
}

// A lesson is a measurement beside the forecast of its type.
type lesson struct {
	model.Measurement
	forecast *model.InstanceType
}

// A correction is a class as some measurements lower it.
type correction struct {
	measurements    []model.Measurement
	forecast, class *model.Class
}

// corrections holds the latest for each pool. Classes and measurements seldom
// change, so this saves most of an idle decision's work.
var corrections = lru.New(32)

// correct returns the pool's class with its types' allocatable lowered, or else the class itself.
func correct(pool *model.Pool, measurements []model.Measurement) *model.Class {
	latest, _ := corrections.Get(pool.Name)
	if known, ok := latest.(correction); ok && known.forecast == pool.Class && slices.Equal(known.measurements, measurements) {
		return known.class
	}
	lowered := lower(pool.Class, measurements)
	corrections.Add(pool.Name, correction{slices.Clone(measurements), pool.Class, lowered})
	return lowered
}

func lower(class *model.Class, measurements []model.Measurement) *model.Class {
	lessons := map[corev1.ResourceName][]lesson{}
	for _, m := range measurements {
		if t := class.Type(m.InstanceType); m.Class == class.Name && t != nil {
			lessons[m.Resource] = append(lessons[m.Resource], lesson{m, t})
		}
	}
	if len(lessons) == 0 {
		return class
	}
	corrected := *class
	corrected.Types = slices.Clone(class.Types)
	for i, t := range class.Types {
		lowered := *t
		lowered.Allocatable = maps.Clone(t.Allocatable)
		for resource, known := range lessons {
			lowered.Allocatable[resource] = max(0, min(t.Allocatable[resource], expect(t, resource, known)))
		}
		corrected.Types[i] = &lowered
	}
	return &corrected
}

// expect returns what a type has been seen to offer, or else what the nearest
// in size of those that fell short implies.
func expect(t *model.InstanceType, resource corev1.ResourceName, lessons []lesson) int64 {
	expected, nearest := t.Allocatable[resource], math.Inf(1)
	for _, l := range lessons {
		if l.forecast == t {
			return l.Allocatable
		}
		scale := float64(t.Capacity[resource]) / float64(max(1, l.forecast.Capacity[resource]))
		if distance := math.Abs(math.Log(scale)); l.Allocatable < l.forecast.Allocatable[resource] && distance < nearest {
			expected, nearest = l.implies(t, scale), distance
		}
	}
	return expected
}

// implies takes the worse of two readings of a larger reservation: that it
// comes on top of the usual one, and that it replaces it.
func (l lesson) implies(t *model.InstanceType, scale float64) int64 {
	resource := l.Resource
	if resource == corev1.ResourcePods {
		return l.Allocatable
	}
	missing := float64(max(0, l.forecast.Capacity[resource]-l.Capacity)) * min(max(scale, 1), maxScale)
	reserved, seen := t.Capacity[resource]-t.Allocatable[resource], l.Capacity-l.Allocatable
	if excess := seen - (l.forecast.Capacity[resource] - l.forecast.Allocatable[resource]); excess > 0 {
		reserved = max(reserved+excess, seen)
	}
	return t.Capacity[resource] - int64(missing) - reserved
}

// forecastNotices names, for each class and resource, one type that is clearly short.
func (r *Review) forecastNotices() []model.Notice {
	var notices []model.Notice
	classes, _ := r.classes()
	told := map[subject]bool{}
	for _, m := range r.experience.Measurements {
		class, about := classes[m.Class], subject{class: m.Class, resource: m.Resource}
		if class == nil || told[about] || !isShort(class, m) {
			continue
		}
		if forecast := class.Type(m.InstanceType).Allocatable[m.Resource]; float64(m.Allocatable) < (1-noise)*float64(forecast) {
			told[about] = true
			notices = append(notices, model.Notice{Kind: "EC2NodeClass", Name: m.Class, Warning: true, Cause: model.Cause{
				Reason: model.ForecastCorrected, Key: string(m.Resource), Subject: m.InstanceType, Have: m.Allocatable, Need: forecast,
			}})
		}
	}
	return notices
}
