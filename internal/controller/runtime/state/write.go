package state

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
)

const maxConflicts = 8

// Create creates an object.
func (c *Cluster) Create(ctx context.Context, object client.Object) error {
	return c.observe(object, c.writer.Create(ctx, object))
}

// Edit calls change, which alters object's metadata or spec, and sends the
// difference, if any. If object was out of date it is read again and change is
// called again, so change must check its own preconditions. On success object
// holds the result.
func (c *Cluster) Edit(ctx context.Context, object client.Object, change func()) error {
	return c.edit(ctx, object, change, func(patch client.Patch) error { return c.writer.Patch(ctx, object, patch) })
}

// EditStatus is [Cluster.Edit] for an object's status.
func (c *Cluster) EditStatus(ctx context.Context, object client.Object, change func()) error {
	return c.edit(ctx, object, change, func(patch client.Patch) error { return c.writer.Status().Patch(ctx, object, patch) })
}

func (c *Cluster) edit(ctx context.Context, object client.Object, change func(), send func(client.Patch) error) error {
	for conflicts := 0; ; conflicts++ {
		before := object.DeepCopyObject().(client.Object)
		change()
		if equality.Semantic.DeepEqual(before, object) {
			return nil
		}
		err := send(client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
		if !apierrors.IsConflict(err) || conflicts == maxConflicts {
			return c.observe(object, err)
		}
		if err := c.Refresh(ctx, object); err != nil {
			return err
		}
	}
}

// Refresh reads object again from the API server. Another object that has
// taken its name counts as not found.
func (c *Cluster) Refresh(ctx context.Context, object client.Object) error {
	uid := object.GetUID()
	if err := c.observe(object, c.Live.Get(ctx, client.ObjectKeyFromObject(object), object)); err != nil {
		return err
	}
	if object.GetUID() != uid {
		return apierrors.NewNotFound(schema.GroupResource{Resource: "object"}, object.GetName())
	}
	return nil
}

// Delete deletes that very object, never a namesake. One that is gone is no error.
func (c *Cluster) Delete(ctx context.Context, object client.Object) error {
	err := c.writer.Delete(ctx, object, client.Preconditions{UID: ptr.To(object.GetUID())})
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	if err == nil {
		// The answer does not hold the object, which its finalizer keeps. If
		// this read fails, the informer brings the news a little later.
		_ = c.Refresh(ctx, object.DeepCopyObject().(client.Object))
	}
	return err
}

// Nominate points a pod, of which only the identity is needed, at a node.
func (c *Cluster) Nominate(ctx context.Context, pod *corev1.Pod, node string) error {
	// Names and UIDs hold nothing that JSON would escape.
	patch := `{"metadata":{"uid":"` + string(pod.UID) + `"},"status":{"nominatedNodeName":"` + node + `"}}`
	return c.observe(pod, c.writer.Status().Patch(ctx, pod, client.RawPatch(types.MergePatchType, []byte(patch))))
}

// Tolerate adds a toleration to a pod, of which only the identity is needed. The
// pod is not read first, since the scheduler keeps writing to it.
func (c *Cluster) Tolerate(ctx context.Context, pod *corev1.Pod, t corev1.Toleration) error {
	// Admission gives every pod a list to add to.
	patch := fmt.Sprintf(`[{"op":"test","path":"/metadata/uid","value":%q},`+
		`{"op":"add","path":"/spec/tolerations/-","value":{"key":%q,"operator":%q,"value":%q,"effect":%q}}]`, pod.UID, t.Key, t.Operator, t.Value, t.Effect)
	return c.observe(pod, c.writer.Patch(ctx, pod, client.RawPatch(types.JSONPatchType, []byte(patch))))
}

// ClearNomination erases a pod's nomination if it still names that node. If not, the error is Invalid.
func (c *Cluster) ClearNomination(ctx context.Context, pod *corev1.Pod, node string) error {
	patch := fmt.Sprintf(`[{"op":"test","path":"/metadata/uid","value":%q},{"op":"test","path":"/status/nominatedNodeName","value":%q},`+
		`{"op":"remove","path":"/status/nominatedNodeName"}]`, pod.UID, node)
	return c.observe(pod, c.writer.Status().Patch(ctx, pod, client.RawPatch(types.JSONPatchType, []byte(patch))))
}

// observe puts the API server's answer into the store, and passes err on.
func (c *Cluster) observe(object client.Object, err error) error {
	if err != nil {
		return err
	}
	switch o := object.(type) {
	case *karpv1.NodeClaim:
		c.store.SetNodeClaim(o)
	case *karpv1.NodePool:
		c.store.SetNodePool(o)
	case *corev1.Node:
		c.store.SetNode(o)
	case *corev1.Pod:
		c.store.SetPod(o)
	}
	c.notify()
	return nil
}
