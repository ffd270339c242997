package nodes

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	coordinationapply "k8s.io/client-go/applyconfigurations/coordination/v1"
	metaapply "k8s.io/client-go/applyconfigurations/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sandbox/cluster"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/kubelet"
)

// leaseInterval is well within the control plane's grace period for nodes.
const leaseInterval = time.Minute

var eniConfigs = schema.GroupVersionResource{Group: "crd.k8s.amazonaws.com", Version: "v1alpha1", Resource: "eniconfigs"}

// A client is one node's node.API. It reads Nodes and pods from the sandbox's
// caches, and writes to the API server. Only that node's goroutine uses it.
type client struct {
	// ctx is the fleet's. node.API takes none, since the simulator never blocks.
	ctx     context.Context
	fleet   *Fleet
	cluster *cluster.Cluster
	core    typedcorev1.CoreV1Interface

	// written has the resource version on which the last write of each object was
	// based. While a cache shows that version, it is out of date.
	written map[types.UID]string
	// events has each pod's last event, whose count rises when it repeats.
	events    map[types.UID]*corev1.Event
	nodeUID   types.UID
	renewedAt time.Time
}

func newClient(ctx context.Context, f *Fleet) *client {
	return &client{
		ctx: ctx, fleet: f, cluster: f.opts.Cluster, core: f.opts.Cluster.Client.CoreV1(),
		written: map[types.UID]string{}, events: map[types.UID]*corev1.Event{},
	}
}

// write runs a write unless its base is known to be out of date. A conflict is
// no error: a newer version is then on its way to the cache too.
func (c *client) write(base metav1.Object, run func() error) error {
	if c.written[base.GetUID()] == base.GetResourceVersion() {
		return nil
	}
	err := ignoreGone(run())
	if err == nil {
		c.written[base.GetUID()] = base.GetResourceVersion()
	}
	return err
}

func (c *client) Reachable(zone string) bool { return !c.fleet.zoneFailed(zone) }

func (c *client) Node(name string) *corev1.Node { return c.cluster.Node(name) }

func (c *client) StartupTaints(providerID string) []string {
	return c.cluster.StartupTaints(providerID)
}

func (c *client) CreateNode(object *corev1.Node) (types.UID, error) {
	object.Status.NodeInfo.KubeletVersion = c.fleet.opts.KubeletVersion
	created, err := c.core.Nodes().Create(c.ctx, object, metav1.CreateOptions{})
	// An earlier try may have worked although its answer was lost.
	if known := c.Node(object.Name); apierrors.IsAlreadyExists(err) && known != nil && known.Spec.ProviderID == object.Spec.ProviderID {
		created, err = known, nil
	}
	if err != nil {
		return "", err
	}
	c.nodeUID, c.renewedAt = created.UID, time.Now()
	return created.UID, nil
}

func (c *client) CreateCSINode(object *storagev1.CSINode) error {
	_, err := c.cluster.Client.StorageV1().CSINodes().Create(c.ctx, object, metav1.CreateOptions{})
	return ignoreExists(err)
}

func (c *client) CreateMirrorPod(pod *corev1.Pod) error {
	_, err := c.core.Pods(pod.Namespace).Create(c.ctx, pod, metav1.CreateOptions{})
	return ignoreExists(err)
}

func (c *client) CreateResourceSlice(slice *resourcev1.ResourceSlice) error {
	_, err := c.cluster.Client.ResourceV1().ResourceSlices().Create(c.ctx, slice, metav1.CreateOptions{})
	return ignoreExists(err)
}

func (c *client) DeleteResourceSlice(name string) error {
	return ignoreGone(c.cluster.Client.ResourceV1().ResourceSlices().Delete(c.ctx, name, metav1.DeleteOptions{}))
}

func (c *client) DaemonSets() []*appsv1.DaemonSet { return c.cluster.DaemonSets() }

func (c *client) SetNodeStatus(object *corev1.Node, status corev1.NodeStatus) error {
	return c.write(object, func() error {
		updated := *object
		updated.Status = status
		_, err := c.core.Nodes().UpdateStatus(c.ctx, &updated, metav1.UpdateOptions{})
		return err
	})
}

func (c *client) SetTaints(object *corev1.Node, taints []corev1.Taint) error {
	return c.write(object, func() error {
		updated := *object
		updated.Spec.Taints = taints
		_, err := c.core.Nodes().Update(c.ctx, &updated, metav1.UpdateOptions{})
		return err
	})
}

func (c *client) DeleteNode(name string, uid types.UID) error {
	return ignoreGone(c.core.Nodes().Delete(c.ctx, name, *metav1.NewPreconditionDeleteOptions(string(uid))))
}

// renewLease is the node's heartbeat.
func (c *client) renewLease(name string, uid types.UID) error {
	if time.Since(c.renewedAt) < leaseInterval {
		return nil
	}
	lease := coordinationapply.Lease(name, corev1.NamespaceNodeLease).
		WithOwnerReferences(metaapply.OwnerReference().WithAPIVersion("v1").WithKind("Node").WithName(name).WithUID(uid)).
		WithSpec(coordinationapply.LeaseSpec().WithHolderIdentity(name).WithRenewTime(metav1.NowMicro()))
	opts := metav1.ApplyOptions{FieldManager: cluster.FieldManager, Force: true}
	if _, err := c.cluster.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Apply(c.ctx, lease, opts); err != nil {
		return err
	}
	c.renewedAt = time.Now()
	return nil
}

// Pods lists the oldest pod first. It also drops what the client remembers of pods that are gone.
func (c *client) Pods(nodeName string) []*corev1.Pod {
	pods := c.cluster.PodsOn(nodeName)
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name), cmp.Compare(a.UID, b.UID))
	})
	exists := make(map[types.UID]bool, len(pods)+1)
	exists[c.nodeUID] = true
	for _, pod := range pods {
		exists[pod.UID] = true
	}
	maps.DeleteFunc(c.written, func(uid types.UID, _ string) bool { return !exists[uid] })
	maps.DeleteFunc(c.events, func(uid types.UID, _ *corev1.Event) bool { return !exists[uid] })
	return pods
}

func (c *client) SetPodStatus(pod *corev1.Pod, status kubelet.PodStatus) error {
	return c.write(pod, func() error {
		updated := pod.DeepCopy()
		status.Apply(updated, time.Now())
		_, err := c.core.Pods(pod.Namespace).UpdateStatus(c.ctx, updated, metav1.UpdateOptions{})
		return err
	})
}

func (c *client) RemovePod(pod *corev1.Pod) error {
	return c.write(pod, func() error {
		opts := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID))}
		return c.core.Pods(pod.Namespace).Delete(c.ctx, pod.Name, opts)
	})
}

func (c *client) RecordWarning(pod *corev1.Pod, reason, message string) (err error) {
	events, event, now := c.core.Events(pod.Namespace), c.events[pod.UID], metav1.Now()
	if event != nil && event.Reason == reason && event.Message == message {
		event.Count, event.LastTimestamp = event.Count+1, now
		event, err = events.Update(c.ctx, event, metav1.UpdateOptions{})
	} else {
		event, err = events.Create(c.ctx, &corev1.Event{
			ObjectMeta:     metav1.ObjectMeta{GenerateName: pod.Name + "."},
			InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
			Type:           corev1.EventTypeWarning, Reason: reason, Message: message,
			Source: corev1.EventSource{Component: "kubelet", Host: pod.Spec.NodeName},
			Count:  1, FirstTimestamp: now, LastTimestamp: now,
		}, metav1.CreateOptions{})
	}
	if c.events[pod.UID] = event; err != nil {
		delete(c.events, pod.UID)
	}
	return err
}

func (c *client) SetStuck(pod *corev1.Pod, stuck bool) { c.fleet.setStuck(pod.UID, stuck) }

func (c *client) DaemonSet(namespace, name string) (*appsv1.DaemonSet, error) {
	return nilIfNotFound(c.cluster.Client.AppsV1().DaemonSets(namespace).Get(c.ctx, name, metav1.GetOptions{}))
}

func (c *client) ConfigMap(namespace, name string) (*corev1.ConfigMap, error) {
	return nilIfNotFound(c.core.ConfigMaps(namespace).Get(c.ctx, name, metav1.GetOptions{}))
}

func (c *client) ENIConfig(name string) (*unstructured.Unstructured, error) {
	return nilIfNotFound(c.cluster.Dynamic.Resource(eniConfigs).Get(c.ctx, name, metav1.GetOptions{}))
}

func nilIfNotFound[T any](object *T, err error) (*T, error) {
	if err != nil {
		return nil, ignoreGone(err)
	}
	return object, nil
}

// ignoreGone drops the error of a call whose object is gone, or has changed or been replaced.
func ignoreGone(err error) error {
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	}
	return err
}

func ignoreExists(err error) error {
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
