package state

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	autoscaling "github.com/dovetail-autoscaler/dovetail/api/autoscaling/v1beta1"
	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	karpv1alpha1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1alpha1"
	"github.com/dovetail-autoscaler/dovetail/internal/cluster/snapshot"
)

// A Kind is a kind of object that the controller lists and watches.
type Kind struct {
	Group, Resource string
	// Gated is the version of a kind behind a feature gate, whose CRD may be
	// absent. It is empty for all others, which are v1.
	Gated string
	// Loss says what goes wrong without the right to read it. It is empty if
	// the controller cannot do without.
	Loss string

	object      client.Object
	set, remove func(*snapshot.Store, client.Object)
}

func kind[T any, P interface {
	*T
	client.Object
}](group, resource string, set, remove func(*snapshot.Store, P)) Kind {
	return Kind{
		Group: group, Resource: resource, object: P(new(T)),
		set:    func(s *snapshot.Store, o client.Object) { set(s, o.(P)) },
		remove: func(s *snapshot.Store, o client.Object) { remove(s, o.(P)) },
	}
}

func (k Kind) optional(loss string) Kind {
	k.Loss = loss
	return k
}

func (k Kind) gated(version string) Kind {
	k.Gated = version
	return k
}

// Kinds lists what the controller reads.
func Kinds() []Kind {
	type store = snapshot.Store
	return []Kind{
		kind(karpv1.Group, "nodepools", (*store).SetNodePool, (*store).DeleteNodePool),
		kind(karpv1.Group, "nodeclaims", (*store).SetNodeClaim, (*store).DeleteNodeClaim),
		kind(awsv1.Group, "ec2nodeclasses", (*store).SetNodeClass, (*store).DeleteNodeClass),
		kind(karpv1.Group, "nodeoverlays", (*store).SetNodeOverlay, (*store).DeleteNodeOverlay).
			gated(karpv1alpha1.GroupVersion.Version).optional("no NodeOverlay is applied"),
		{Group: autoscaling.Group, Resource: "capacitybuffers", Gated: autoscaling.GroupVersion.Version, Loss: "no CapacityBuffer holds room"},
		kind(corev1.GroupName, "pods", (*store).SetPod, (*store).DeletePod),
		kind(corev1.GroupName, "nodes", (*store).SetNode, (*store).DeleteNode),
		kind(corev1.GroupName, "namespaces", (*store).SetNamespace, (*store).DeleteNamespace),
		kind(corev1.GroupName, "persistentvolumeclaims", (*store).SetPVC, (*store).DeletePVC),
		kind(corev1.GroupName, "persistentvolumes", (*store).SetPV, (*store).DeletePV),
		kind(appsv1.GroupName, "daemonsets", (*store).SetDaemonSet, (*store).DeleteDaemonSet),
		kind(policyv1.GroupName, "poddisruptionbudgets", (*store).SetPDB, (*store).DeletePDB),
		kind(storagev1.GroupName, "storageclasses", (*store).SetStorageClass, (*store).DeleteStorageClass),
		kind(storagev1.GroupName, "csinodes", (*store).SetCSINode, (*store).DeleteCSINode),
		{Group: storagev1.GroupName, Resource: "volumeattachments"},
		kind(corev1.GroupName, "limitranges", (*store).SetLimitRange, (*store).DeleteLimitRange).
			optional("a DaemonSet's default requests are unknown until one of its pods exists"),
		kind(nodev1.GroupName, "runtimeclasses", (*store).SetRuntimeClass, (*store).DeleteRuntimeClass).
			optional("a DaemonSet's runtime overhead is unknown until one of its pods exists"),
		kind(schedulingv1.GroupName, "priorityclasses", (*store).SetPriorityClass, (*store).DeletePriorityClass).
			optional("a DaemonSet's priority is unknown until one of its pods exists"),
	}
}

// CacheOptions trims what the informers keep. Write to cached objects only by patch.
func CacheOptions() cache.Options {
	return cache.Options{
		DefaultTransform: cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Pod{}:  {Transform: snapshot.CompactPods()},
			&corev1.Node{}: {Transform: snapshot.TrimNode},
		},
	}
}

func (c *Cluster) watch(ctx context.Context, informers cache.Informers, unreadable []string) error {
	for _, k := range Kinds() {
		if k.object == nil || slices.Contains(unreadable, k.Resource) {
			continue
		}
		informer, err := informers.GetInformer(ctx, k.object)
		if err != nil {
			return fmt.Errorf("watching %s: %w", k.Resource, err)
		}
		handler, err := informer.AddEventHandler(c.handler(k))
		if err != nil {
			return fmt.Errorf("watching %s: %w", k.Resource, err)
		}
		c.handlers = append(c.handlers, handler)
	}
	return nil
}

func (c *Cluster) handler(k Kind) toolscache.ResourceEventHandler {
	set := func(old, current any) {
		c.feed(func() {
			if pod, ok := current.(*corev1.Pod); ok {
				oldPod, _ := old.(*corev1.Pod)
				for _, hook := range c.podHooks {
					hook(oldPod, pod)
				}
			}
			k.set(c.store, current.(client.Object))
		})
	}
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(added any) { set(nil, added) },
		UpdateFunc: set,
		DeleteFunc: OnDelete(func(object client.Object) {
			c.feed(func() { k.remove(c.store, object) })
		}),
	}
}

// OnDelete adapts a handler to an informer, which may have missed the deletion
// itself and then has only the last state that it saw.
func OnDelete(handle func(client.Object)) func(any) {
	return func(deleted any) {
		if missed, ok := deleted.(toolscache.DeletedFinalStateUnknown); ok {
			deleted = missed.Obj
		}
		if object, ok := deleted.(client.Object); ok {
			handle(object)
		}
	}
}
