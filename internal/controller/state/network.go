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

	"github.com/dovetail-autoscaler/dovetail/internal/snapshot"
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

// WatchNetwork follows the CNIs' ConfigMaps and the ENIConfigs. What cannot be
// read is tried again in the background. Call it before the manager starts.
func (c *Cluster) WatchNetwork(kube kubernetes.Interface, anyKind dynamic.Interface, log *slog.Logger) error {
	type store = snapshot.Store
	configMaps := kind(corev1.GroupName, "configmaps", (*store).SetConfigMap, (*store).DeleteConfigMap)
	for name, loss := range map[string]string{
		snapshot.ConfigMapVPCCNI: "settings that aws-node and Windows nodes take from it count as their defaults",
		snapshot.ConfigMapCilium: "Cilium, if it runs, counts as an unknown CNI",
	} {
		source := toolscache.NewListWatchFromClient(kube.CoreV1().RESTClient(), configMaps.Resource, metav1.NamespaceSystem,
			fields.OneTermEqualSelector("metadata.name", name))
		if err := c.watchAside(source, configMaps.optional(loss), "ConfigMap kube-system/"+name, log); err != nil {
			return err
		}
	}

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
	}, eniConfigs, "ENIConfigs", log)
}

func (c *Cluster) watchAside(source toolscache.ListerWatcher, k Kind, what string, log *slog.Logger) (err error) {
	w := &sideWatch{informer: toolscache.NewSharedInformer(source, k.object, 0)}
	if w.handler, err = w.informer.AddEventHandler(c.handler(k)); err != nil {
		return err
	}
	c.sideWatches = append(c.sideWatches, w)
	return w.informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, r *toolscache.Reflector, err error) {
		switch {
		case apierrors.IsNotFound(err):
			w.refused.Store(true)
		case !apierrors.IsForbidden(err):
			toolscache.DefaultWatchErrorHandler(ctx, r, err)
		case !w.refused.Swap(true):
			log.Warn("cannot read " + what + ", so " + k.Loss)
		}
	})
}

// startSideWatches returns false if ctx ends before they have settled.
func (c *Cluster) startSideWatches(ctx context.Context) bool {
	var settled []toolscache.InformerSynced
	for _, w := range c.sideWatches {
		go w.informer.RunWithContext(ctx)
		settled = append(settled, w.settled)
	}
	return toolscache.WaitForCacheSync(ctx.Done(), settled...)
}
