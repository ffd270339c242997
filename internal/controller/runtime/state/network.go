package state

import (
	"context"
	"log/slog"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
)

// A sideWatch follows objects that the manager's cache cannot: the controller
// may read them only by name, or not at all, and their kind may not exist yet.
type sideWatch struct {
	informer toolscache.SharedInformer
	handler  toolscache.ResourceEventHandlerRegistration
	// refused is set once the API server has said that they cannot be listed.
	refused atomic.Bool
}

// settled reports that decisions need not wait any longer for the objects.
func (w *sideWatch) settled() bool { return w.refused.Load() || w.handler.HasSynced() }

// sideWatches are used only by [Cluster.Start] once the manager has started.
type sideWatches struct {
	kube kubernetes.Interface
	log  *slog.Logger
	// changed receives when aws-node may refer to another ConfigMap.
	changed <-chan struct{}
	// configMaps holds the names that are followed, and waiting the watches yet to be started.
	configMaps map[string]bool
	waiting    []*sideWatch
}

// WatchNetwork follows the CNIs' ConfigMaps and the ENIConfigs. What cannot be
// read is tried again in the background. Call it before the manager starts.
func (c *Cluster) WatchNetwork(kube kubernetes.Interface, anyKind dynamic.Interface, log *slog.Logger) error {
	type store = snapshot.Store
	c.aside = sideWatches{kube: kube, log: log, changed: c.Subscribe(), configMaps: map[string]bool{}}
	eniConfigs := kind[unstructured.Unstructured](snapshot.ENIConfigKind.Group, "eniconfigs", (*store).SetENIConfig, (*store).DeleteENIConfig).
		optional("under custom networking, pods' subnets are known only in zones that already have a node")
	api := anyKind.Resource(snapshot.ENIConfigKind.GroupVersion().WithResource(eniConfigs.Resource))
	return c.watchAside(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return api.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return api.Watch(ctx, options)
		},
	}, eniConfigs, "ENIConfigs")
}

// watchConfigMap follows one ConfigMap of kube-system by its name, so that a
// role which lists names will do.
func (c *Cluster) watchConfigMap(name string) error {
	loss := "settings that aws-node takes from it count as their defaults"
	switch name {
	case snapshot.ConfigMapVPCCNI:
		loss = "settings that aws-node and Windows nodes take from it count as their defaults"
	case snapshot.ConfigMapCilium:
		loss = "Cilium, if it runs, counts as an unknown CNI"
	}
	configMaps := kind(corev1.GroupName, "configmaps", (*snapshot.Store).SetConfigMap, (*snapshot.Store).DeleteConfigMap).optional(loss)
	source := toolscache.NewListWatchFromClient(c.aside.kube.CoreV1().RESTClient(), configMaps.Resource, metav1.NamespaceSystem,
		fields.OneTermEqualSelector("metadata.name", name))
	c.aside.configMaps[name] = true
	return c.watchAside(source, configMaps, "ConfigMap kube-system/"+name)
}

func (c *Cluster) watchAside(source toolscache.ListerWatcher, k Kind, what string) (err error) {
	w := &sideWatch{informer: toolscache.NewSharedInformer(source, k.object, 0)}
	if w.handler, err = w.informer.AddEventHandler(c.handler(k)); err != nil {
		return err
	}
	c.aside.waiting = append(c.aside.waiting, w)
	return w.informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, r *toolscache.Reflector, err error) {
		switch {
		case apierrors.IsNotFound(err):
			w.refused.Store(true)
		case !apierrors.IsForbidden(err):
			toolscache.DefaultWatchErrorHandler(ctx, r, err)
		case !w.refused.Swap(true):
			c.aside.log.Warn("cannot read " + what + ", so " + k.Loss)
		}
	})
}

// startSideWatches starts those that the store calls for and that do not run yet,
// and returns a way to tell that each has settled.
func (c *Cluster) startSideWatches(ctx context.Context) (settled []toolscache.InformerSynced, err error) {
	if c.aside.kube == nil {
		return nil, nil
	}
	for _, name := range c.store.CNIConfigMaps() {
		if c.aside.configMaps[name] {
			continue
		}
		if err := c.watchConfigMap(name); err != nil {
			return nil, err
		}
	}
	for _, w := range c.aside.waiting {
		go w.informer.RunWithContext(ctx)
		settled = append(settled, w.settled)
	}
	c.aside.waiting = nil
	return settled, nil
}
