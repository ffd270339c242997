package snapshot

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// A key names an object among those of its kind.
type key struct{ namespace, name string }

func (k key) String() string {
	if k.namespace == "" {
		return k.name
	}
	return k.namespace + "/" + k.name
}

func (k key) compare(other key) int {
	return cmp.Or(strings.Compare(k.namespace, other.namespace), strings.Compare(k.name, other.name))
}

// A sortedList is a list sorted by key that takes edits in batches. A list that it
// has handed out never changes.
type sortedList[T any] struct {
	keyOf func(*T) key
	items []*T
	// edits holds the changes since the last list; nil is a removal.
	edits map[key]*T
}

func (r *sortedList[T]) search(items []*T, k key) (int, bool) {
	return slices.BinarySearchFunc(items, k, func(item *T, k key) int { return r.keyOf(item).compare(k) })
}

func (r *sortedList[T]) get(k key) *T {
	if item, ok := r.edits[k]; ok {
		return item
	}
	if i, ok := r.search(r.items, k); ok {
		return r.items[i]
	}
	return nil
}

// put sets an item, or removes it if nil, and reports whether that changed
// anything. An equal item leaves the old one in place, to be shared.
func (r *sortedList[T]) put(k key, item *T) bool {
	if reflect.DeepEqual(r.get(k), item) {
		return false
	}
	r.replace(k, item)
	return true
}

// replace is put for an item that is known to differ.
func (r *sortedList[T]) replace(k key, item *T) {
	if r.edits == nil {
		r.edits = map[key]*T{}
	}
	if _, listed := r.search(r.items, k); item == nil && !listed {
		delete(r.edits, k)
		return
	}
	r.edits[k] = item
}

func (r *sortedList[T]) list() []*T {
	if len(r.edits) == 0 {
		return r.items
	}
	merged, rest := make([]*T, 0, len(r.items)+len(r.edits)), r.items
	for _, k := range slices.SortedFunc(maps.Keys(r.edits), key.compare) {
		i, found := r.search(rest, k)
		merged, rest = append(merged, rest[:i]...), rest[i:]
		if found {
			rest = rest[1:]
		}
		if item := r.edits[k]; item != nil {
			merged = append(merged, item)
		}
	}
	r.items, r.edits = slices.Clip(append(merged, rest...)), nil
	if len(r.items) == 0 {
		r.items = nil
	}
	return r.items
}

// A set is an unordered collection.
type set[T comparable] map[T]struct{}

func (s set[T]) add(item T) { s[item] = struct{}{} }

// An index maps each key to a set of items, and has no empty set.
type index[K, V comparable] map[K]set[V]

func (x index[K, V]) add(k K, item V) {
	if x[k] == nil {
		x[k] = set[V]{}
	}
	x[k].add(item)
}

func (x index[K, V]) remove(k K, item V) {
	delete(x[k], item)
	if len(x[k]) == 0 {
		delete(x, k)
	}
}

// assign sets m[k], or removes it if value is nil, and reports a change.
func assign[K comparable, V any](m map[K]*V, k K, value *V) bool {
	if reflect.DeepEqual(m[k], value) {
		return false
	}
	if value == nil {
		delete(m, k)
	} else {
		m[k] = value
	}
	return true
}
