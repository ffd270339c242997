package cluster

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/scenario"
)

const (
	writersAtOnce = 32
	pollInterval  = 20 * time.Millisecond
	// cacheTimeout bounds the wait for a write to show, since someone else may undo it.
	cacheTimeout = 30 * time.Second
	// discoveryTimeout bounds the wait for a kind whose CRD was just applied.
	discoveryTimeout = 10 * time.Second
)

// Apply creates or updates objects: neighbours of one kind together, and
// otherwise in order. Like every edit, it returns once observations show what it did.
func (c *Cluster) Apply(ctx context.Context, objects []*unstructured.Unstructured) error {
	for len(objects) > 0 {
		n, names := 0, map[string]bool{}
		for ; n < len(objects) && objects[n].GetKind() == objects[0].GetKind() && !names[objects[n].GetName()]; n++ {
			names[objects[n].GetName()] = true
		}
		if err := c.writeAll(ctx, objects[:n], c.apply); err != nil {
			return err
		}
		objects = objects[n:]
	}
	return nil
}

type write func(context.Context, *unstructured.Unstructured) (*unstructured.Unstructured, error)

// writeAll writes objects concurrently, so that a burst stays one on a busy machine.
func (c *Cluster) writeAll(ctx context.Context, objects []*unstructured.Unstructured, write write) error {
	var writers errgroup.Group
	writers.SetLimit(writersAtOnce)
	for _, object := range objects {
		writers.Go(func() error {
			written, err := write(ctx, object)
			if err != nil {
				return fmt.Errorf("%s %s: %w", object.GetKind(), object.GetName(), err)
			}
			c.awaitWrite(ctx, written)
			return nil
		})
	}
	return writers.Wait()
}

func (c *Cluster) apply(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	kind := object.GroupVersionKind()
	mapping, err := c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	for start := time.Now(); meta.IsNoMatchError(err) && time.Since(start) < discoveryTimeout; {
		time.Sleep(10 * pollInterval)
		c.mapper.Reset()
		mapping, err = c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
	}
	if err != nil {
		return nil, err
	}
	// A dump from another cluster carries that cluster's bookkeeping.
	object.SetUID("")
	object.SetResourceVersion("")
	object.SetManagedFields(nil)
	return c.resource(mapping, object.GetNamespace()).Apply(ctx, object.GetName(), object, metav1.ApplyOptions{FieldManager: FieldManager, Force: true})
}

func (c *Cluster) resource(mapping *meta.RESTMapping, namespace string) dynamic.ResourceInterface {
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		return c.Dynamic.Resource(mapping.Resource)
	}
	return c.Dynamic.Resource(mapping.Resource).Namespace(cmp.Or(namespace, metav1.NamespaceDefault))
}

// Scale sets workloads' replicas.
func (c *Cluster) Scale(ctx context.Context, s *scenario.Scale) error {
	return c.Patch(ctx, &scenario.Patch{Target: s.Target, Merge: fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, *s.Replicas)})
}

// Patch edits objects. A field that their kind lacks is an error.
func (c *Cluster) Patch(ctx context.Context, p *scenario.Patch) error {
	client, objects, err := c.find(ctx, p.Target)
	if err != nil {
		return err
	}
	kind, data := types.MergePatchType, p.Merge
	if p.JSON != nil {
		kind, data = types.JSONPatchType, p.JSON
	}
	opts := metav1.PatchOptions{FieldManager: FieldManager, FieldValidation: metav1.FieldValidationStrict}
	var subresources []string
	if p.Status {
		subresources = []string{"status"}
	}
	return c.writeAll(ctx, objects, func(ctx context.Context, object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		return client.Patch(ctx, object.GetName(), kind, data, opts, subresources...)
	})
}

// Delete deletes objects, and does not wait for their finalizers.
func (c *Cluster) Delete(ctx context.Context, target scenario.Target) error {
	client, objects, err := c.find(ctx, target)
	if err != nil {
		return err
	}
	opts := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	for _, object := range objects {
		if err := client.Delete(ctx, object.GetName(), opts); err != nil {
			return err
		}
	}
	for _, object := range objects {
		c.awaitCache(ctx, object, func(seen metav1.Object) bool {
			return seen == nil || seen.GetUID() != object.GetUID() || seen.GetDeletionTimestamp() != nil
		})
	}
	return nil
}

// List returns the objects of a kind, in every namespace.
func (c *Cluster) List(ctx context.Context, kind string) ([]metav1.Object, error) {
	mapping, err := c.mappingOf(kind)
	if err != nil {
		return nil, err
	}
	list, err := c.Dynamic.Resource(mapping.Resource).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	objects := make([]metav1.Object, len(list.Items))
	for i := range objects {
		objects[i] = &list.Items[i]
	}
	return objects, nil
}

// mappingOf takes a kind or a resource, with or without its group.
func (c *Cluster) mappingOf(name string) (*meta.RESTMapping, error) {
	kind, err := c.mapper.KindFor(schema.ParseGroupResource(strings.ToLower(name)).WithVersion(""))
	if err != nil {
		return nil, fmt.Errorf("the cluster has no kind %q: %w", name, err)
	}
	return c.mapper.RESTMapping(kind.GroupKind(), kind.Version)
}

// find returns a target's objects, of which there is at least one, by name.
func (c *Cluster) find(ctx context.Context, t scenario.Target) (dynamic.ResourceInterface, []*unstructured.Unstructured, error) {
	mapping, err := c.mappingOf(t.Kind)
	if err != nil {
		return nil, nil, err
	}
	client := c.resource(mapping, t.Namespace)
	if t.Name != "" {
		object, err := client.Get(ctx, t.Name, metav1.GetOptions{})
		if err != nil {
			return nil, nil, err
		}
		return client, []*unstructured.Unstructured{object}, nil
	}
	list, err := client.List(ctx, metav1.ListOptions{LabelSelector: t.Selector})
	if err != nil {
		return nil, nil, err
	}
	if len(list.Items) < max(1, t.Count) {
		return nil, nil, fmt.Errorf("found %d such objects", len(list.Items))
	}
	objects := make([]*unstructured.Unstructured, cmp.Or(t.Count, len(list.Items)))
	for i := range objects {
		objects[i] = &list.Items[i]
	}
	return client, objects, nil
}

func (c *Cluster) awaitWrite(ctx context.Context, object *unstructured.Unstructured) {
	c.awaitCache(ctx, object, func(seen metav1.Object) bool {
		if seen == nil {
			return false
		}
		order, err := resourceversion.CompareResourceVersion(seen.GetResourceVersion(), object.GetResourceVersion())
		return err != nil || order >= 0
	})
}

// awaitCache waits until done accepts the cached copy of an object, which is
// nil if there is none. It does not wait for a kind that is not watched.
func (c *Cluster) awaitCache(ctx context.Context, object *unstructured.Unstructured, done func(seen metav1.Object) bool) {
	informer := c.caches[object.GetKind()]
	if informer == nil {
		return
	}
	_ = wait.PollUntilContextTimeout(ctx, pollInterval, cacheTimeout, true, func(context.Context) (bool, error) {
		item, _, _ := informer.GetStore().GetByKey(cache.MetaObjectToName(object).String())
		seen, _ := item.(metav1.Object)
		return done(seen), nil
	})
}
