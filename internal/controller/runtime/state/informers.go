package state

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
)

// CacheOptions trims what the informers keep. Write to cached objects only by patch. The simulator
// keeps pods so; a real process packs them further, in a [packedCache].
func CacheOptions() cache.Options {
	return cache.Options{
		NewInformer:      toolscache.NewSharedIndexInformer,
		DefaultTransform: cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Pod{}:        {Transform: snapshot.TrimPod},
			&corev1.Node{}:       {Transform: snapshot.TrimNode},
			&appsv1.Deployment{}: {Transform: snapshot.TrimOther},
			&batchv1.Job{}:       {Transform: snapshot.TrimOther},
			&corev1.Service{}:    {Transform: snapshot.TrimOther},
		},
	}
}

// Informers feed a [Cluster] from a real API server. Add them to the manager.
type Informers struct {
	cluster    *Cluster
	supervisor *loop.Supervisor
	handlers   []toolscache.ResourceEventHandlerRegistration
	settings   settingsWatches
}

// NewInformers follows the [Kinds] whose resource is not in unreadable.
func NewInformers(ctx context.Context, c *Cluster, informers cache.Informers, supervisor *loop.Supervisor, unreadable []string) (*Informers, error) {
	in := &Informers{cluster: c, supervisor: supervisor}
	for _, k := range Kinds() {
		if k.Lazy || slices.Contains(unreadable, k.Resource) {
			continue
		}
		informer, err := informers.GetInformer(ctx, k.Object)
		if err != nil {
			return nil, fmt.Errorf("watching %s: %w", k.Resource, err)
		}
		handler, err := informer.AddEventHandler(in.handler())
		if err != nil {
			return nil, fmt.Errorf("watching %s: %w", k.Resource, err)
		}
		in.handlers = append(in.handlers, handler)
	}
	for _, index := range Indexes() {
		if isPod(index.Kind) {
			continue // the packedCache has it
		}
		if err := informers.IndexField(ctx, index.Kind, index.Field, index.Values); err != nil {
			return nil, err
		}
	}
	return in, nil
}

// NeedLeaderElection is false, so that a standby is ready to take over.
func (*Informers) NeedLeaderElection() bool { return false }

// Start waits for the handlers to sync, then follows the CNI's settings until ctx ends.
func (in *Informers) Start(ctx context.Context) error {
	for _, handler := range in.handlers {
		if !toolscache.WaitForCacheSync(ctx.Done(), handler.HasSynced) {
			return nil
		}
	}
	// Which ConfigMaps to read is known only once the DaemonSets are.
	if settled, err := in.startSettingsWatches(ctx); err != nil || !toolscache.WaitForCacheSync(ctx.Done(), settled...) {
		return err
	}
	in.cluster.MarkSynced()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-in.settings.changed:
			if _, err := in.startSettingsWatches(ctx); err != nil {
				return err
			}
		}
	}
}

func (in *Informers) handler() toolscache.ResourceEventHandler {
	// An object that makes the store panic must not end every replica. It is read again when it next changes.
	apply := func(change loop.Change) { in.supervisor.Do("watch", func() { in.cluster.Apply(change) }) }
	return toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    func(added any, initial bool) { apply(loop.Change{New: objectOf(added), Initial: initial}) },
		UpdateFunc: func(old, current any) { apply(loop.Change{Old: objectOf(old), New: objectOf(current)}) },
		DeleteFunc: OnDelete(func(object client.Object) { apply(loop.Change{Old: object}) }),
	}
}

// OnDelete adapts a handler to an informer, which may have missed the deletion
// itself and then has only the last state that it saw.
func OnDelete(handle func(client.Object)) func(any) {
	return func(deleted any) {
		if missed, ok := deleted.(toolscache.DeletedFinalStateUnknown); ok {
			deleted = missed.Obj
		}
		if object := objectOf(deleted); object != nil {
			handle(object)
		}
	}
}
