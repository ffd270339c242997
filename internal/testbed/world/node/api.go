package node

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/kubelet"
)

// API is Kubernetes as a node uses it.
//
// Reads may lag behind writes, and a node never changes an object that it has
// read. A node repeats a write at each Sync until a read shows the result, so an
// implementation may drop a write to an object that is out of date or gone.
type API interface {
	ObjectAPI
	PodAPI
	CNIAPI
	DriverAPI
}

// ObjectAPI reads and writes a Node object and the objects that it owns.
type ObjectAPI interface {
	// Reachable reports whether instances in a zone can reach the API server.
	Reachable(zone string) bool
	// Node returns the Node object of that name, or nil.
	Node(name string) *corev1.Node
	// StartupTaints returns the keys of the startup taints of an instance's NodeClaim.
	StartupTaints(providerID string) []string

	// CreateNode fails while another instance's Node object has the name.
	CreateNode(object *corev1.Node) (types.UID, error)
	// CreateCSINode and CreateMirrorPod succeed if the object exists already.
	CreateCSINode(object *storagev1.CSINode) error
	CreateMirrorPod(pod *corev1.Pod) error
	SetNodeStatus(object *corev1.Node, status corev1.NodeStatus) error
	SetTaints(object *corev1.Node, taints []corev1.Taint) error
	// DeleteNode deletes the Node object of that name if it has that UID.
	DeleteNode(name string, uid types.UID) error
}

// PodAPI reads and writes the pods that are bound to a node.
type PodAPI interface {
	// Pods lists a node's pods in the order in which they get addresses. It may
	// leave out those that have succeeded or failed, unless they await RemovePod.
	Pods(nodeName string) []*corev1.Pod

	SetPodStatus(pod *corev1.Pod, status kubelet.PodStatus) error
	// RemovePod completes the deletion of a pod that has stopped.
	RemovePod(pod *corev1.Pod) error
	// RecordWarning records a Warning event of the kubelet's about a pod.
	RecordWarning(pod *corev1.Pod, reason, message string) error
	// SetStuck tells a scenario's observations whether a pod lacks an address
	// that its node is not about to get. The pod may be gone.
	SetStuck(pod *corev1.Pod, stuck bool)
}

// DriverAPI is what the DRA drivers on a node use.
type DriverAPI interface {
	// DaemonSets lists those of the whole cluster.
	DaemonSets() []*appsv1.DaemonSet
	// CreateResourceSlice succeeds if the slice exists already, and DeleteResourceSlice if it does not.
	CreateResourceSlice(slice *resourcev1.ResourceSlice) error
	DeleteResourceSlice(name string) error
}

// CNIAPI reads the objects that configure the CNI. Each method returns nil and
// no error for an object that does not exist.
type CNIAPI interface {
	DaemonSet(namespace, name string) (*appsv1.DaemonSet, error)
	ConfigMap(namespace, name string) (*corev1.ConfigMap, error)
	ENIConfig(name string) (*unstructured.Unstructured, error)
}
