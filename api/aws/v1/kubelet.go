package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// KubeletConfiguration holds kubelet settings. Those that reserve resources or
// limit pods also decide how much a planned node is taken to hold.
// +kubebuilder:validation:XValidation:rule="!has(self.imageGCHighThresholdPercent) || !has(self.imageGCLowThresholdPercent) || self.imageGCLowThresholdPercent < self.imageGCHighThresholdPercent",message="imageGCHighThresholdPercent must be above imageGCLowThresholdPercent"
// +kubebuilder:validation:XValidation:rule="!has(self.evictionSoft) || self.evictionSoft.all(k, has(self.evictionSoftGracePeriod) && k in self.evictionSoftGracePeriod)",message="each signal in evictionSoft needs an evictionSoftGracePeriod"
// +kubebuilder:validation:XValidation:rule="!has(self.evictionSoftGracePeriod) || self.evictionSoftGracePeriod.all(k, has(self.evictionSoft) && k in self.evictionSoft)",message="each signal in evictionSoftGracePeriod needs an evictionSoft threshold"
type KubeletConfiguration struct {
	// ClusterDNS lists the pods' DNS servers. Unset, it is the kube-dns Service's address.
	ClusterDNS []string `json:"clusterDNS,omitzero"`
	// MaxPods replaces the family's limit on a node's pods.
	// +kubebuilder:validation:Minimum=0
	MaxPods *int32 `json:"maxPods,omitempty"`
	// PodsPerCore, if above 0, also limits pods to this many for each vCPU.
	// Bottlerocket ignores it.
	// +kubebuilder:validation:Minimum=0
	PodsPerCore *int32 `json:"podsPerCore,omitempty"`
	// SystemReserved is held back for the operating system.
	// +kubebuilder:validation:XValidation:rule="self.all(k, k in ['cpu', 'memory', 'ephemeral-storage', 'pid'])",message="only cpu, memory, ephemeral-storage and pid can be reserved"
	// +kubebuilder:validation:XValidation:rule="!self.exists(k, self[k].startsWith('-'))",message="a reservation cannot be negative"
	SystemReserved map[string]string `json:"systemReserved,omitzero"`
	// KubeReserved is held back for the kubelet and the container runtime.
	// +kubebuilder:validation:XValidation:rule="self.all(k, k in ['cpu', 'memory', 'ephemeral-storage', 'pid'])",message="only cpu, memory, ephemeral-storage and pid can be reserved"
	// +kubebuilder:validation:XValidation:rule="!self.exists(k, self[k].startsWith('-'))",message="a reservation cannot be negative"
	KubeReserved map[string]string `json:"kubeReserved,omitzero"`
	// EvictionHard maps signals to the quantity or percentage below which pods
	// are evicted at once.
	// +kubebuilder:validation:XValidation:rule="self.all(k, k in ['memory.available', 'pid.available', 'nodefs.available', 'nodefs.inodesFree', 'imagefs.available', 'imagefs.inodesFree'])",message="the signals are memory.available, pid.available, nodefs.available, nodefs.inodesFree, imagefs.available and imagefs.inodesFree"
	EvictionHard map[string]string `json:"evictionHard,omitzero"`
	// EvictionSoft maps signals to the quantity or percentage below which pods
	// are evicted after a grace period.
	// +kubebuilder:validation:XValidation:rule="self.all(k, k in ['memory.available', 'pid.available', 'nodefs.available', 'nodefs.inodesFree', 'imagefs.available', 'imagefs.inodesFree'])",message="the signals are memory.available, pid.available, nodefs.available, nodefs.inodesFree, imagefs.available and imagefs.inodesFree"
	EvictionSoft map[string]string `json:"evictionSoft,omitzero"`
	// EvictionSoftGracePeriod maps signals to how long a soft threshold may be crossed.
	// +kubebuilder:validation:XValidation:rule="self.all(k, k in ['memory.available', 'pid.available', 'nodefs.available', 'nodefs.inodesFree', 'imagefs.available', 'imagefs.inodesFree'])",message="the signals are memory.available, pid.available, nodefs.available, nodefs.inodesFree, imagefs.available and imagefs.inodesFree"
	EvictionSoftGracePeriod map[string]metav1.Duration `json:"evictionSoftGracePeriod,omitzero"`
	// EvictionMaxPodGracePeriod caps, in seconds, a pod's time to stop in a soft eviction.
	EvictionMaxPodGracePeriod *int32 `json:"evictionMaxPodGracePeriod,omitempty"`
	// ImageGCHighThresholdPercent is the disk use at which unused images are deleted.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	ImageGCHighThresholdPercent *int32 `json:"imageGCHighThresholdPercent,omitempty"`
	// ImageGCLowThresholdPercent is the disk use at which deleting images stops.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	ImageGCLowThresholdPercent *int32 `json:"imageGCLowThresholdPercent,omitempty"`
	// CPUCFSQuota says whether containers are throttled at their CPU limits.
	CPUCFSQuota *bool `json:"cpuCFSQuota,omitempty"`
}

// Eviction signals that lower a node's allocatable resources.
const (
	SignalMemoryAvailable = "memory.available"
	SignalNodeFSAvailable = "nodefs.available"
)
