package v1

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// KubeletConfiguration holds kubelet settings. Those that reserve resources or
// limit pods also decide how much a planned node is taken to hold.
//
// In JSON it is an open map of the kubelet's own settings, which the API server does
// not check. Any JSON object can be read, and is written again with the same values.
type KubeletConfiguration struct {
	// ClusterDNS lists the pods' DNS servers. Unset, it is the kube-dns Service's address.
	ClusterDNS []string `json:"clusterDNS,omitzero"`
	// MaxPods replaces the family's limit on a node's pods.
	MaxPods *int32 `json:"maxPods,omitempty"`
	// PodsPerCore, if above 0, also limits pods to this many for each vCPU.
	// Bottlerocket ignores it.
	PodsPerCore *int32 `json:"podsPerCore,omitempty"`
	// SystemReserved is held back for the operating system. A value that is not a
	// quantity is a CEL expression.
	SystemReserved map[string]string `json:"systemReserved,omitzero"`
	// KubeReserved is held back for the kubelet and the container runtime. A value
	// that is not a quantity is a CEL expression.
	KubeReserved map[string]string `json:"kubeReserved,omitzero"`
	// EvictionHard maps signals to the quantity or percentage below which pods
	// are evicted at once.
	EvictionHard map[string]string `json:"evictionHard,omitzero"`
	// EvictionSoft maps signals to the quantity or percentage below which pods
	// are evicted after a grace period.
	EvictionSoft map[string]string `json:"evictionSoft,omitzero"`
	// EvictionSoftGracePeriod maps signals to how long a soft threshold may be crossed.
	EvictionSoftGracePeriod map[string]metav1.Duration `json:"evictionSoftGracePeriod,omitzero"`
	// EvictionMaxPodGracePeriod caps, in seconds, a pod's time to stop in a soft eviction.
	EvictionMaxPodGracePeriod *int32 `json:"evictionMaxPodGracePeriod,omitempty"`
	// ImageGCHighThresholdPercent is the disk use at which unused images are deleted.
	ImageGCHighThresholdPercent *int32 `json:"imageGCHighThresholdPercent,omitempty"`
	// ImageGCLowThresholdPercent is the disk use at which deleting images stops.
	ImageGCLowThresholdPercent *int32 `json:"imageGCLowThresholdPercent,omitempty"`
	// CPUCFSQuota says whether containers are throttled at their CPU limits.
	CPUCFSQuota *bool `json:"cpuCFSQuota,omitempty"`

	// MaxPodsExpression is maxPods where that is a CEL expression. It counts only while MaxPods is nil.
	MaxPodsExpression string `json:"-" hash:"ignore"`
	// Other holds, by JSON name, the settings that have no field above. It also keeps the text of
	// one that its field cannot give back, such as a value of the wrong type, or the duration "1m",
	// which would become "1m0s". Such an entry is ignored once its field is given another value.
	Other map[string]json.RawMessage `json:"-" hash:"ignore"`
}

// Eviction signals that lower a node's allocatable resources.
const (
	SignalMemoryAvailable = "memory.available"
	SignalNodeFSAvailable = "nodefs.available"
)
