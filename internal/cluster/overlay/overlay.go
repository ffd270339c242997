// Package overlay applies NodeOverlays to forecasts. It is pure.
//
// Overlays are taken by falling weight, and on a tie the name that sorts later
// comes first. An offering's price is changed by the first overlay that matches
// it and has a price, and by no other. A type gets each extended resource from
// the first overlay that matches any of its offerings and names that resource.
// An overlay that would conflict over either with one of its own weight, in any
// pool, is refused as a whole. An offering that AWS gives no price for is put on
// sale by an overlay that states a price, and not by one that adjusts it.
package overlay

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// A Pool is what overlays are matched against. Since they may ask for its
// labels, pools that share a class may come to differ.
type Pool struct {
	Name   string
	Labels map[string]string
	Class  *model.Class
}

// A Result is the effect of all overlays.
type Result struct {
	// Classes holds, by pool, a changed copy of its class. A pool that no
	// overlay touches has no entry.
	Classes map[string]*model.Class
	// Conflicts says, by overlay, why it was refused.
	Conflicts map[string]string
}

// A target is one thing that an overlay can set: an offering's price, or else a type's resource.
// Offerings are counted through a type's priced ones, then its unpriced ones.
type target struct {
	pool, instanceType, offering int
	resource                     corev1.ResourceName
}

// Apply leaves its arguments unchanged, and their order does not matter.
func Apply(overlays []*Overlay, pools []Pool) Result {
	overlays = slices.SortedFunc(slices.Values(overlays), func(a, b *Overlay) int {
		return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(b.name, a.name))
	})
	pools = slices.SortedFunc(slices.Values(pools), func(a, b Pool) int { return cmp.Compare(a.Name, b.Name) })
	result := Result{Classes: map[string]*model.Class{}, Conflicts: map[string]string{}}
	first, last := map[target]*Overlay{}, map[target]*Overlay{}
	for _, o := range overlays {
		targets := o.targets(pools)
		if i := slices.IndexFunc(targets, func(s target) bool { return last[s] != nil && last[s].weight == o.weight }); i >= 0 {
			result.Conflicts[o.name] = targets[i].describeConflict(pools, last[targets[i]])
			continue
		}
		for _, s := range targets {
			first[s], last[s] = cmp.Or(first[s], o), o
		}
	}
	for s, o := range first {
		t := result.editable(pools[s.pool], s.instanceType)
		if s.resource == "" {
			o.reprice(&t.Offerings[s.offering])
		} else {
			setResource(t, s.resource, o.capacity[s.resource])
		}
	}
	for _, class := range result.Classes {
		for _, t := range class.Types {
			if slices.ContainsFunc(t.Offerings, isUnpriced) { // only the result's own copies have any
				t.Offerings = slices.DeleteFunc(t.Offerings, isUnpriced)
			}
		}
	}
	return result
}

func isUnpriced(o model.Offering) bool { return o.Price <= 0 }

func (o *Overlay) targets(pools []Pool) []target {
	var targets []target
	resources := slices.Sorted(maps.Keys(o.capacity))
	for p, pool := range pools {
		for t, instanceType := range pool.Class.Types {
			matched := false
			for f, offering := range slices.Concat(instanceType.Offerings, instanceType.Unpriced) {
				if !o.matches(offering.Labels, instanceType.Labels, pool.Labels) {
					continue
				}
				if matched = true; o.price != nil && (o.price.absolute || !isUnpriced(offering)) {
					targets = append(targets, target{pool: p, instanceType: t, offering: f})
				}
			}
			if !matched {
				continue
			}
			for _, resource := range resources {
				targets = append(targets, target{pool: p, instanceType: t, resource: resource})
			}
		}
	}
	return targets
}

// matches reads each label from the first set that has it.
func (o *Overlay) matches(sets ...map[string]string) bool {
	return !slices.ContainsFunc(o.requirements, func(r model.Requirement) bool {
		for _, labels := range sets {
			if value, ok := labels[r.Key]; ok {
				return !r.Allows(value, true)
			}
		}
		return !r.Allows("", false)
	})
}

func (s target) describeConflict(pools []Pool, other *Overlay) string {
	pool := pools[s.pool]
	return fmt.Sprintf("NodeOverlay %s has the same weight and also sets the %s of %s in pool %s; give them different weights",
		other.name, cmp.Or(string(s.resource), "price"), pool.Class.Types[s.instanceType].Name, pool.Name)
}

// editable returns the result's own copy of one of a pool's types, with its
// unpriced offerings among the others.
func (r Result) editable(pool Pool, index int) *model.InstanceType {
	class := r.Classes[pool.Name]
	if class == nil {
		class = new(*pool.Class)
		class.Types = slices.Clone(class.Types)
		r.Classes[pool.Name] = class
	}
	if shared := pool.Class.Types[index]; class.Types[index] == shared {
		own := *shared
		own.Offerings, own.Unpriced = slices.Concat(own.Offerings, own.Unpriced), nil
		own.Capacity, own.Allocatable = maps.Clone(own.Capacity), maps.Clone(own.Allocatable)
		class.Types[index] = &own
	}
	return class.Types[index]
}

// leastShare keeps a price above zero, and free offerings in their old order.
const leastShare = 1e-7

func (o *Overlay) reprice(offering *model.Offering) {
	if offering.Reservation == "" {
		offering.ListPrice = cmp.Or(offering.ListPrice, offering.Price)
	}
	offering.Price = max(offering.Price*o.price.factor+o.price.dollars, cmp.Or(offering.Price, 1)*leastShare)
	offering.Overlaid = true
}

func setResource(t *model.InstanceType, resource corev1.ResourceName, amount int64) {
	if strings.HasPrefix(string(resource), corev1.ResourceHugePagesPrefix) { // the kubelet takes them out of memory
		// Those that the image sets aside for EFA are the same pages.
		amount = max(amount, t.Capacity[resource])
		t.Allocatable[corev1.ResourceMemory] = max(0, t.Allocatable[corev1.ResourceMemory]-amount+t.Capacity[resource])
	}
	if resource == model.HugePages2Mi {
		t.EFAMemory = max(0, t.EFAMemory-amount)
	}
	t.Capacity[resource], t.Allocatable[resource], t.Overlaid = amount, amount, true
}
