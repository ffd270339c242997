package health

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A forecast is only ever lowered. Raising one would make a settled fleet look
// wasteful, and buy evictions with a rounding error.

var measured = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceEphemeralStorage, corev1.ResourceMemory, corev1.ResourcePods}

// noise is the share by which nodes of one type may differ for no reason.
const noise = 0.01

type subject struct {
	class        string
	resource     corev1.ResourceName
	instanceType string
	withoutEFA   bool
}

func subjectOf(m model.Measurement) subject {
	return subject{m.Class, m.Resource, m.InstanceType, m.WithoutEFA}
}

// compareFlags orders false before true.
func compareFlags(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	default:
		return 1
	}
}

// measure brings the measurements up to date with the nodes that exist.
func (r *Review) measure() {
	classes, complete := r.classes()
	all := r.observe()
	for _, old := range r.s.Memory.Observations.Measurements {
		class := classes[old.Class]
		if class == nil && complete || class != nil && class.DriftFields.Hash != "" && class.DriftFields.Hash != old.ClassHash {
			continue
		}
		seen, ok := all[subjectOf(old)]
		if !ok || old.Allocatable <= seen.Allocatable && float64(seen.Allocatable) <= (1+noise)*float64(old.Allocatable) {
			old.Outlier = old.Outlier || seen.Outlier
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
		return cmp.Or(cmp.Compare(a.Class, b.Class), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.InstanceType, b.InstanceType),
			compareFlags(a.WithoutEFA, b.WithoutEFA))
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
		if class := r.classOf(n); n.Name != "" && class != nil && n.Origin.ClassHash == class.DriftFields.Hash {
			k := kind{class, n.InstanceType()}
			byKind[k] = append(byKind[k], n)
		}
	}
	lowest := map[subject]model.Measurement{}
	for k, nodes := range byKind {
		t := k.class.Type(k.instanceType)
		if t == nil {
			continue
		}
		nodes = slices.DeleteFunc(nodes, func(n *model.Node) bool { return n.Origin.ImageID != "" && n.Origin.ImageID != t.ImageID })
		for _, resource := range measured {
			for _, m := range measureNodes(k.class, t, nodes, resource) {
				// Overlays give pools their own copies of a class.
				other, ok := lowest[subjectOf(m)]
				if !ok || cmp.Or(cmp.Compare(m.Allocatable, other.Allocatable), cmp.Compare(m.Capacity, other.Capacity), compareFlags(m.Outlier, other.Outlier)) < 0 {
					lowest[subjectOf(m)] = m
				}
			}
		}
	}
	return lowest
}

// measureNodes returns the least that a type's nodes offer of a resource. A pod
// limit that Dovetail lowered says nothing of the type.
func measureNodes(class *model.Class, t *model.InstanceType, nodes []*model.Node, resource corev1.ResourceName) []model.Measurement {
	// Both are indexed by whether the node has EFA interfaces that others may lack.
	var leanest, roomiest [2]*model.Node
	for _, n := range nodes {
		if n.Capacity[resource] == 0 || resource == corev1.ResourcePods && n.MaxPods > 0 {
			continue
		}
		at := 0
		if dependsOnEFA(t, resource) && n.Allocatable[awsv1.ResourceEFA] > 0 {
			at = 1
		}
		if leanest[at] == nil || n.Allocatable[resource] < leanest[at].Allocatable[resource] {
			leanest[at] = n
		}
		if roomiest[at] == nil || n.Allocatable[resource] > roomiest[at].Allocatable[resource] {
			roomiest[at] = n
		}
	}
	var found []model.Measurement
	for at, n := range leanest {
		if n == nil {
			continue
		}
		forecast, have := variantOf(t, resource, at == 1).allocatable, n.Allocatable[resource]
		most := roomiest[at].Allocatable[resource]
		found = append(found, model.Measurement{
			Class: class.Name, ClassHash: class.DriftFields.Hash, Resource: resource, InstanceType: t.Name,
			Capacity: n.Capacity[resource], Allocatable: have,
			WithoutEFA: dependsOnEFA(t, resource) && at == 0,
			Outlier:    clearlyBelow(have, min(most, forecast)) && !clearlyBelow(most, forecast),
		})
	}
	return found
}

func clearlyBelow(have, want int64) bool { return float64(have) < (1-noise)*float64(want) }

func isShort(class *model.Class, m model.Measurement) bool {
	l, known := lessonOf(class, m)
	return known && l.short()
}

// forecastNotices names, for each class and resource, one type that is clearly short.
func (r *Review) forecastNotices() []model.Notice {
	var notices []model.Notice
	classes, _ := r.classes()
	told := map[subject]bool{}
	for _, m := range r.experience.Measurements {
		class, about := classes[m.Class], subject{class: m.Class, resource: m.Resource}
		if l, known := lessonOf(class, m); known && !told[about] && clearlyBelow(m.Allocatable, l.forecast.allocatable) {
			told[about] = true
			notices = append(notices, model.Notice{Kind: "EC2NodeClass", Name: m.Class, Warning: true, Cause: model.Cause{
				Reason: model.ForecastCorrected, Key: string(m.Resource), Subject: m.InstanceType, Have: m.Allocatable, Need: l.forecast.allocatable,
			}})
		}
	}
	return notices
}
