package state

import (
	"context"
	"errors"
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

	"github.com/dovetail-autoscaler/dovetail/internal/cluster/commitment"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
	"github.com/dovetail-autoscaler/dovetail/internal/controller/runtime/loop"
)

// A settingsWatch follows objects that the manager's cache cannot: the controller
// may read them only by name, or not at all, and their kind may not exist yet.
type settingsWatch struct {
	informer toolscache.SharedInformer
	handler  toolscache.ResourceEventHandlerRegistration
	// refused is set once the API server has said that they cannot be listed.
	refused, warned atomic.Bool
	// onRead, if set, is called once the store has the first listing. After that, read is set.
	onRead func()
	read   atomic.Bool
}

func (w *settingsWatch) awaitRead(ctx context.Context) {
	select {
	case <-ctx.Done():
	case <-w.handler.HasSyncedChecker().Done():
		if w.onRead != nil {
			w.onRead()
		}
		w.read.Store(true)
	}
}

// settled reports that decisions need not wait any longer for the objects.
func (w *settingsWatch) settled() bool { return w.refused.Load() || w.read.Load() }

// settingsWatches are used only by [Informers.Start] once the manager has started.
type settingsWatches struct {
	kube kubernetes.Interface
	log  *slog.Logger
	// changed receives when aws-node may refer to another ConfigMap.
	changed <-chan struct{}
	// configMaps holds the names that are followed, and waiting the watches yet to be started.
	configMaps map[string]bool
	waiting    []*settingsWatch
}

// WatchSettings follows the CNIs' ConfigMaps, the ENIConfigs, the CapacityQuotas, and the commitments in the controller's
// namespace. What cannot be read is tried again in the background. Call it before the manager starts.
func (in *Informers) WatchSettings(kube kubernetes.Interface, anyKind dynamic.Interface, namespace string, log *slog.Logger) error {
	in.settings = settingsWatches{kube: kube, log: log, changed: loop.Channel(in.cluster.OnChange), configMaps: map[string]bool{}}
	eniConfigs := kind(snapshot.ENIConfigKind.Group, "eniconfigs", &unstructured.Unstructured{}).
		optional("under custom networking, pods' subnets are known only in zones that already have a node")
	api := anyKind.Resource(snapshot.ENIConfigKind.GroupVersion().WithResource(eniConfigs.Resource))
	_, err := in.watchOutsideCache(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return api.List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return api.Watch(ctx, options)
		},
	}, eniConfigs, "ENIConfigs")
	return errors.Join(err, in.watchCommitments(namespace), in.watchCapacityQuotas(anyKind))
}

func (in *Informers) watchCommitments(namespace string) error {
	w, err := in.watchConfigMap(namespace, commitment.ConfigMapName,
		"nodes are planned at list prices, or by the commitments that were last read; allow get, list and watch on it")
	if err != nil {
		return err
	}
	in.cluster.store.SetCommitmentsUnreadable(true)
	w.onRead = func() {
		in.cluster.store.SetCommitmentsUnreadable(false)
		in.cluster.subscribers.Notify()
	}
	return nil
}

func (in *Informers) watchCNIConfigMap(name string) error {
	loss := "settings that aws-node takes from it count as their defaults"
	switch name {
	case snapshot.ConfigMapVPCCNI:
		loss = "settings that aws-node and Windows nodes take from it count as their defaults"
	case snapshot.ConfigMapCilium:
		loss = "Cilium, if it runs, counts as an unknown CNI"
	}
	in.settings.configMaps[name] = true
	_, err := in.watchConfigMap(metav1.NamespaceSystem, name, loss)
	return err
}

// watchConfigMap follows one ConfigMap by its name, so that a role which lists names will do.
func (in *Informers) watchConfigMap(namespace, name, loss string) (*settingsWatch, error) {
	configMaps := kind(corev1.GroupName, "configmaps", &corev1.ConfigMap{}).optional(loss)
	source := toolscache.NewListWatchFromClient(in.settings.kube.CoreV1().RESTClient(), configMaps.Resource, namespace,
		fields.OneTermEqualSelector("metadata.name", name))
	return in.watchOutsideCache(source, configMaps, "ConfigMap "+namespace+"/"+name)
}

func (in *Informers) watchOutsideCache(source toolscache.ListerWatcher, k Kind, what string) (w *settingsWatch, err error) {
	w = &settingsWatch{informer: toolscache.NewSharedInformer(source, k.Object, 0)}
	if w.handler, err = w.informer.AddEventHandler(in.handler()); err != nil {
		return nil, err
	}
	in.settings.waiting = append(in.settings.waiting, w)
	return w, w.informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, r *toolscache.Reflector, err error) {
		switch {
		case apierrors.IsNotFound(err):
			w.refused.Store(true)
		case !apierrors.IsForbidden(err):
			toolscache.DefaultWatchErrorHandler(ctx, r, err)
		case !w.warned.Swap(true):
			w.refused.Store(true)
			in.settings.log.Warn("cannot read " + what + ", so " + k.Loss)
		}
	})
}

// startSettingsWatches starts those that the store calls for and that do not run yet,
// and returns a way to tell that each has settled.
func (in *Informers) startSettingsWatches(ctx context.Context) (settled []toolscache.InformerSynced, err error) {
	if in.settings.kube == nil {
		return nil, nil
	}
	for _, name := range in.cluster.store.CNIConfigMaps() {
		if in.settings.configMaps[name] {
			continue
		}
		if err := in.watchCNIConfigMap(name); err != nil {
			return nil, err
		}
	}
	for _, w := range in.settings.waiting {
		go w.informer.RunWithContext(ctx)
		go w.awaitRead(ctx)
		settled = append(settled, w.settled)
	}
	in.settings.waiting = nil
	return settled, nil
}
