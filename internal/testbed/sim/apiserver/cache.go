package apiserver

import (
	"cmp"
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/state"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/eventqueue"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
)

// CacheOptions say what a cache holds, and how late.
type CacheOptions struct {
	Kinds   []string
	Indexes []state.Index
	// Transforms trims the objects of some kinds, as informers do.
	Transforms map[string]toolscache.TransformFunc
	// Lag is the time from a change until the cache shows it.
	Lag time.Duration
}

// A Cache is a process's informers. It is a [client.Reader].
type Cache struct {
	options CacheOptions
	client  *Client
	objects map[string]toolscache.Indexer
	handle  func(loop.Change)
	// unseen holds the changes that are on their way, oldest first.
	unseen []watchEvent
	timer  *eventqueue.Timer
}

type watchEvent struct {
	at     time.Time
	object client.Object
	gone   bool
}

// NewCache returns a cache that is empty until it is started.
func (c *Client) NewCache(options CacheOptions) *Cache {
	cache := &Cache{options: options, client: c, objects: map[string]toolscache.Indexer{}}
	cache.timer = c.server.clock.NewTimer(cache.receive)
	for _, kind := range options.Kinds {
		indexers := toolscache.Indexers{}
		for _, index := range options.Indexes {
			if Kind(index.Kind) == kind {
				indexers[index.Field] = func(object any) ([]string, error) { return index.Values(object.(client.Object)), nil }
			}
		}
		cache.objects[kind] = toolscache.NewIndexer(toolscache.MetaNamespaceKeyFunc, indexers)
	}
	return cache
}

// Start fills the cache, and then calls handle for each object, and later for each change.
func (c *Cache) Start(handle func(loop.Change)) {
	var initial []loop.Change
	for _, kind := range c.options.Kinds {
		for _, object := range kube.List[kube.Object](c.client.server.cluster, kind) {
			initial = append(initial, c.store(watchEvent{object: c.copyOf(object)}))
		}
	}
	c.handle = handle
	c.client.server.caches = append(c.client.server.caches, c)
	for _, change := range initial {
		change.Initial = true
		handle(change)
	}
}

func (c *Cache) copyOf(object kube.Object) client.Object {
	copied := object.DeepCopyObject().(client.Object)
	if transform := c.options.Transforms[Kind(object)]; transform != nil {
		trimmed, _ := transform(copied) // trimming cannot fail
		return trimmed.(client.Object)
	}
	return copied
}

func (c *Cache) send(object kube.Object, gone bool) {
	if c.objects[Kind(object)] != nil {
		at := c.client.server.clock.Now().Add(c.options.Lag)
		c.unseen = append(c.unseen, watchEvent{at, c.copyOf(object), gone})
		c.timer.By(at)
	}
}

func (c *Cache) receive() {
	if c.client.reach() != nil {
		if !c.client.closed {
			c.timer.By(c.client.server.downUntil)
		}
		return
	}
	for len(c.unseen) > 0 && !c.unseen[0].at.After(c.client.server.clock.Now()) {
		event := c.unseen[0]
		c.unseen = c.unseen[1:]
		c.handle(c.store(event))
	}
	if len(c.unseen) > 0 {
		c.timer.By(c.unseen[0].at)
	}
}

// store ignores the indexer's errors: they are those of key and index functions, which cannot fail here.
func (c *Cache) store(event watchEvent) (change loop.Change) {
	objects := c.objects[Kind(event.object)]
	if event.gone {
		_ = objects.Delete(event.object)
		return loop.Change{Old: event.object}
	}
	if old, exists, _ := objects.Get(event.object); exists {
		change.Old = old.(client.Object)
	}
	_ = objects.Update(event.object)
	change.New = event.object
	return change
}

func (c *Cache) indexerOf(object runtime.Object) toolscache.Indexer {
	objects := c.objects[Kind(object)]
	if objects == nil {
		panic(notModelled("a cache of the kind %s", Kind(object)))
	}
	return objects
}

// Get implements [client.Reader].
func (c *Cache) Get(_ context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	found, exists, _ := c.indexerOf(into).GetByKey(toolscache.NewObjectName(key.Namespace, key.Name).String())
	switch {
	case !exists:
		return apierrors.NewNotFound(resourceOf(into), key.Name)
	case slices.Contains(opts, client.GetOption(client.UnsafeDisableDeepCopy)):
		overwrite(into, found.(client.Object))
	default:
		overwrite(into, found.(client.Object).DeepCopyObject())
	}
	return nil
}

// List implements [client.Reader]. The items are in order of namespace and name.
func (c *Cache) List(_ context.Context, into client.ObjectList, opts ...client.ListOption) (err error) {
	o, field, value := selection(opts)
	var found []any
	if field == "" {
		found = c.indexerOf(into).List()
	} else if found, err = c.indexerOf(into).ByIndex(field, value); err != nil {
		return err
	}
	items := make([]client.Object, len(found))
	for i, object := range found {
		items[i] = object.(client.Object)
	}
	slices.SortFunc(items, func(a, b client.Object) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return setItems(into, items, o.LabelSelector, ptr.Deref(o.UnsafeDisableDeepCopy, false))
}
