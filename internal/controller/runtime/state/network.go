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
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
)

// A networkWatch follows objects that the manager's cache cannot: the controller
// may read them only by name, or not at all, and their kind may not exist yet.
type networkWatch struct {
	informer toolscache.SharedInformer
	handler  toolscache.ResourceEventHandlerRegistration
	// refused is set once the API server has said that they cannot be listed.
	refused atomic.Bool
}

// settled reports that decisions need not wait any longer for the objects.
func (w *networkWatch) settled() bool { return w.refused.Load() || w.handler.HasSynced() }

// networkWatches are used only by [Informers.Start] once the manager has started.
type networkWatches struct {
	kube kubernetes.Interface
	log  *slog.Logger
	// changed receives when aws-node may refer to another ConfigMap.
	changed <-chan struct{}
	// configMaps holds the names that are followed, and waiting the watches yet to be started.
	configMaps map[string]bool
	waiting    []*networkWatch
}

// WatchNetwork follows the CNIs' ConfigMaps and the ENIConfigs. What cannot be
// read is tried again in the background. Call it before the manager starts.
func (in *Informers) WatchNetwork(kube kubernetes.Interface, anyKind dynamic.Interface, log *slog.Logger) error {
	in.network = networkWatches{kube: kube, log: log, changed: loop.Channel(in.cluster.OnChange), configMaps: map[string]bool{}}
	eniConfigs := kind(snapshot.ENIConfigKind.Group, "eniconfigs", &unstructured.Unstructured{}).
		optional("under custom networking, pods' subnets are known only in zones that already have a node")
	api := anyKind.Resource(snapshot.ENIConfigKind.GroupVersion().WithResource(eniConfigs.Resource))
	return in.watchOutsideCache(&toolscache.ListWatch{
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
func (in *Informers) watchConfigMap(name string) error {
	loss := "settings that aws-node takes from it count as their defaults"
	switch name {
	case snapshot.ConfigMapVPCCNI:
		loss = "settings that aws-node and Windows nodes take from it count as their defaults"
	case snapshot.ConfigMapCilium:
		loss = "Cilium, if it runs, counts as an unknown CNI"
	}
	configMaps := kind(corev1.GroupName, "configmaps", &corev1.ConfigMap{}).optional(loss)
	source := toolscache.NewListWatchFromClient(in.network.kube.CoreV1().RESTClient(), configMaps.Resource, metav1.NamespaceSystem,
		fields.OneTermEqualSelector("metadata.name", name))
	in.network.configMaps[name] = true
	return in.watchOutsideCache(source, configMaps, "ConfigMap kube-system/"+name)
}

func (in *Informers) watchOutsideCache(source toolscache.ListerWatcher, k Kind, what string) (err error) {
	w := &networkWatch{informer: toolscache.NewSharedInformer(source, k.Object, 0)}
	if w.handler, err = w.informer.AddEventHandler(in.handler()); err != nil {
		return err
	}
	in.network.waiting = append(in.network.waiting, w)
	return w.informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, r *toolscache.Reflector, err error) {
		switch {
		case apierrors.IsNotFound(err):
			w.refused.Store(true)
		case !apierrors.IsForbidden(err):
			toolscache.DefaultWatchErrorHandler(ctx, r, err)
		case !w.refused.Swap(true):
			in.network.log.Warn("cannot read " + what + ", so " + k.Loss)
		}
	})
}

// startNetworkWatches starts those that the store calls for and that do not run yet,
// and returns a way to tell that each has settled.
func (in *Informers) startNetworkWatches(ctx context.Context) (settled []toolscache.InformerSynced, err error) {
	if in.network.kube == nil {
		return nil, nil
	}
	for _, name := range in.cluster.store.CNIConfigMaps() {
		if in.network.configMaps[name] {
			continue
		}
		if err := in.watchConfigMap(name); err != nil {
			return nil, err
		}
	}
	for _, w := range in.network.waiting {
		go w.informer.RunWithContext(ctx)
		settled = append(settled, w.settled)
	}
	in.network.waiting = nil
	return settled, nil
}
