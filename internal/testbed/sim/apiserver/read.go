package apiserver

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
)

// Get implements [client.Reader].
func (c *Client) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	stored, err := c.find(into, key)
	if err == nil {
		overwrite(into, stored.DeepCopyObject())
	}
	return err
}

// List implements [client.Reader]. It lists a whole kind, or the pods of one node.
func (c *Client) List(_ context.Context, into client.ObjectList, opts ...client.ListOption) error {
	if err := c.reach(); err != nil {
		return err
	}
	o, field, value := selection(opts)
	switch _, wantsPods := into.(*corev1.PodList); {
	case field == "":
		return setItems(into, kube.List[kube.Object](c.server.cluster, Kind(into)), o.LabelSelector, false)
	case wantsPods && field == "spec.nodeName":
		return setItems(into, c.server.cluster.PodsOn(value), o.LabelSelector, false)
	}
	panic(notModelled("listing %s by %s", Kind(into), field))
}

// selection returns a list's options, and the one field that it selects on, if any.
func selection(opts []client.ListOption) (o *client.ListOptions, field, value string) {
	o = (&client.ListOptions{}).ApplyOptions(opts)
	if o.Namespace != "" || o.Limit > 0 || o.FieldSelector != nil && len(o.FieldSelector.Requirements()) != 1 {
		panic(notModelled("listing with %+v", o))
	}
	if o.FieldSelector != nil {
		only := o.FieldSelector.Requirements()[0]
		field, value = only.Field, only.Value
	}
	return o, field, value
}

// setItems fills a list with the objects that a selector, which may be nil, matches.
func setItems[T client.Object](list client.ObjectList, objects []T, selector labels.Selector, shared bool) error {
	items := make([]runtime.Object, 0, len(objects))
	for _, object := range objects {
		switch {
		case selector != nil && !selector.Matches(labels.Set(object.GetLabels())):
		case shared:
			items = append(items, object)
		default:
			items = append(items, object.DeepCopyObject())
		}
	}
	return meta.SetList(list, items)
}
