package v1

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Labels of NodeClaims and Nodes.
const (
	LabelNodeClass = Group + "/ec2nodeclass"

	LabelInstanceFamily                       = Group + "/instance-family"
	LabelInstanceSize                         = Group + "/instance-size"
	LabelInstanceCategory                     = Group + "/instance-category"
	LabelInstanceGeneration                   = Group + "/instance-generation"
	LabelInstanceCapabilityFlex               = Group + "/instance-capability-flex"
	LabelInstanceCPU                          = Group + "/instance-cpu"
	LabelInstanceCPUManufacturer              = Group + "/instance-cpu-manufacturer"
	LabelInstanceCPUSustainedClockSpeedMhz    = Group + "/instance-cpu-sustained-clock-speed-mhz"
	LabelInstanceMemory                       = Group + "/instance-memory"
	LabelInstanceHypervisor                   = Group + "/instance-hypervisor"
	LabelInstanceEncryptionInTransitSupported = Group + "/instance-encryption-in-transit-supported"
	LabelInstanceLocalNVMe                    = Group + "/instance-local-nvme"
	LabelInstanceEBSBandwidth                 = Group + "/instance-ebs-bandwidth"
	LabelInstanceNetworkBandwidth             = Group + "/instance-network-bandwidth"
	LabelInstanceGPUName                      = Group + "/instance-gpu-name"
	LabelInstanceGPUManufacturer              = Group + "/instance-gpu-manufacturer"
	LabelInstanceGPUCount                     = Group + "/instance-gpu-count"
	LabelInstanceGPUMemory                    = Group + "/instance-gpu-memory"
	LabelInstanceAcceleratorName              = Group + "/instance-accelerator-name"
	LabelInstanceAcceleratorManufacturer      = Group + "/instance-accelerator-manufacturer"
	LabelInstanceAcceleratorCount             = Group + "/instance-accelerator-count"
	LabelInstanceTenancy                      = Group + "/instance-tenancy"

	LabelCapacityReservationID            = Group + "/capacity-reservation-id"
	LabelCapacityReservationType          = Group + "/capacity-reservation-type"
	LabelCapacityReservationInterruptible = Group + "/capacity-reservation-interruptible"
	LabelPlacementGroupID                 = Group + "/placement-group-id"
	LabelPlacementGroupPartition          = Group + "/placement-group-partition"

	LabelZoneID = "topology.k8s.aws/zone-id"
)

// Labels lists every label in this API's domain.
func Labels() []string {
	return []string{
		LabelNodeClass,
		LabelInstanceFamily, LabelInstanceSize, LabelInstanceCategory, LabelInstanceGeneration, LabelInstanceCapabilityFlex,
		LabelInstanceCPU, LabelInstanceCPUManufacturer, LabelInstanceCPUSustainedClockSpeedMhz, LabelInstanceMemory,
		LabelInstanceHypervisor, LabelInstanceEncryptionInTransitSupported, LabelInstanceLocalNVMe,
		LabelInstanceEBSBandwidth, LabelInstanceNetworkBandwidth,
		LabelInstanceGPUName, LabelInstanceGPUManufacturer, LabelInstanceGPUCount, LabelInstanceGPUMemory,
		LabelInstanceAcceleratorName, LabelInstanceAcceleratorManufacturer, LabelInstanceAcceleratorCount,
		LabelInstanceTenancy,
		LabelCapacityReservationID, LabelCapacityReservationType, LabelCapacityReservationInterruptible,
		LabelPlacementGroupID, LabelPlacementGroupPartition,
	}
}

// Values of LabelInstanceTenancy.
const (
	TenancyDefault   = "default"
	TenancyDedicated = "dedicated"
)

// Annotations.
const (
	AnnotationEC2NodeClassHash        = Group + "/ec2nodeclass-hash"
	AnnotationEC2NodeClassHashVersion = Group + "/ec2nodeclass-hash-version"
	AnnotationInstanceProfileName     = Group + "/instance-profile-name"
	AnnotationTagged                  = Group + "/tagged"
	AnnotationClusterNameTagged       = "compatibility." + Group + "/cluster-name-tagged"
)

// TerminationFinalizer holds a class until its nodes and AWS resources are gone.
const TerminationFinalizer = Group + "/termination"

// Tags of AWS resources.
const (
	TagName           = "Name"
	TagNodePool       = "karpenter.sh/nodepool"
	TagNodeClaim      = "karpenter.sh/nodeclaim"
	TagNodeClass      = LabelNodeClass
	TagEKSClusterName = "eks:eks-cluster-name"
	TagRegion         = corev1.LabelTopologyRegion

	// TagClusterPrefix, followed by the cluster's name, has the value TagValueOwned.
	TagClusterPrefix = "kubernetes.io/cluster/"
	TagValueOwned    = "owned"
)

// IsRestrictedTag reports whether a class may not set the tag.
func IsRestrictedTag(key string) bool {
	switch key {
	case "", TagEKSClusterName, TagNodePool, TagNodeClaim, TagNodeClass:
		return true
	default:
		return strings.HasPrefix(key, strings.TrimSuffix(TagClusterPrefix, "/"))
	}
}

// Extended resources that nodes on EC2 may have.
const (
	ResourceNVIDIAGPU          corev1.ResourceName = "nvidia.com/gpu"
	ResourceAMDGPU             corev1.ResourceName = "amd.com/gpu"
	ResourceHabanaGaudi        corev1.ResourceName = "habana.ai/gaudi"
	ResourceNeuron             corev1.ResourceName = "aws.amazon.com/neuron"
	ResourceNeuronCore         corev1.ResourceName = "aws.amazon.com/neuroncore"
	ResourceEFA                corev1.ResourceName = "vpc.amazonaws.com/efa"
	ResourceNIPSlots           corev1.ResourceName = "eks.amazonaws.com/nip-slots"
	ResourcePodENI             corev1.ResourceName = "vpc.amazonaws.com/pod-eni"
	ResourcePrivateIPv4Address corev1.ResourceName = "vpc.amazonaws.com/PrivateIPv4Address"
)
