package state

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/dovetail-autoscaler/dovetail/internal/cluster/capacityquota"
)

// watchCapacityQuotas follows the CapacityQuotas. Each attempt looks for the CRD anew, so it may be
// installed or upgraded at any time.
func (in *Informers) watchCapacityQuotas(anyKind dynamic.Interface) error {
	var absent error
	served := func() (schema.GroupVersionResource, error) {
		resource, err := capacityquota.Served(in.settings.kube.Discovery().ServerResourcesForGroupVersion)
		// An API server that restarts forbids everything for a moment. A cluster without the CRD needs no warning then.
		if err == nil || apierrors.IsNotFound(err) {
			absent = err
		}
		return resource, cmp.Or(absent, err)
	}
	quotas := kind(capacityquota.Group, capacityquota.Resource, &unstructured.Unstructured{}).
		optional("they cap nothing; allow list and watch on " + capacityquota.Resource + "." + capacityquota.Group)
	w, err := in.watchOutsideCache(&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			resource, err := served()
			if err != nil {
				return nil, err
			}
			return anyKind.Resource(resource).List(ctx, options)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			resource, err := served()
			if err != nil {
				return nil, err
			}
			return anyKind.Resource(resource).Watch(ctx, options)
		},
	}, quotas, "CapacityQuotas")
	if err != nil {
		return err
	}
	return w.informer.SetTransform(func(object any) (any, error) {
		if untyped, ok := object.(*unstructured.Unstructured); ok {
			return capacityquota.Decode(untyped), nil
		}
		return object, nil
	})
}

// CapacityQuotas returns the quotas as last seen. They must not be changed.
func (c *Cluster) CapacityQuotas() []*capacityquota.CapacityQuota { return c.store.CapacityQuotas() }
