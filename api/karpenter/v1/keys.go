package v1

import corev1 "k8s.io/api/core/v1"

// Labels of NodeClaims and Nodes.
const (
	LabelNodePool        = Group + "/nodepool"
	LabelCapacityType    = Group + "/capacity-type"
	LabelRegistered      = Group + "/registered"
	LabelInitialized     = Group + "/initialized"
	LabelDoNotSyncTaints = Group + "/do-not-sync-taints"
)

// Values of LabelCapacityType.
const (
	CapacityTypeOnDemand = "on-demand"
	CapacityTypeSpot     = "spot"
	CapacityTypeReserved = "reserved"
)

// ExcludeBalancersValue is the value that a draining Node has for the label
// [corev1.LabelNodeExcludeBalancers].
const ExcludeBalancersValue = "karpenter"

// Annotations.
const (
	AnnotationDoNotDisrupt           = Group + "/do-not-disrupt"
	AnnotationNodePoolHash           = Group + "/nodepool-hash"
	AnnotationNodePoolHashVersion    = Group + "/nodepool-hash-version"
	AnnotationTerminationTimestamp   = Group + "/nodeclaim-termination-timestamp"
	AnnotationMinValuesRelaxed       = Group + "/nodeclaim-min-values-relaxed"
	AnnotationPriceOverlayApplied    = Group + "/price-overlay-applied"
	AnnotationCapacityOverlayApplied = Group + "/capacity-overlay-applied"
	// AnnotationRequestedDRADrivers lists, with commas, the drivers whose ResourceSlices a NodeClaim's Node needs to be initialized.
	AnnotationRequestedDRADrivers = Group + "/requested-dra-drivers"
	// AnnotationDoNotRepair, if "true" on a Node or NodeClaim, keeps it although it is unhealthy.
	AnnotationDoNotRepair = Group + "/do-not-repair"
	// AnnotationDisruptionCost is a 32-bit integer that says how dear a pod's eviction is.
	AnnotationDisruptionCost = Group + "/disruption-cost"
	// Karpenter keeps these two on a NodeClaim whose instance it is rebooting.
	AnnotationRebootPreBootID   = Group + "/reboot-pre-boot-id"
	AnnotationRebootGracePeriod = Group + "/reboot-termination-grace-period"
)

// Keys of taints.
const (
	TaintKeyUnregistered = Group + "/unregistered"
	TaintKeyDisrupted    = Group + "/disrupted"
	TaintKeyRebooting    = Group + "/rebooting"
)

// UnregisteredTaint keeps pods off a Node until it has its claim's labels and taints.
var UnregisteredTaint = corev1.Taint{Key: TaintKeyUnregistered, Effect: corev1.TaintEffectNoExecute}

// TerminationFinalizer holds a NodeClaim and its Node until the instance is gone.
const TerminationFinalizer = Group + "/termination"

// ResourceNodes counts nodes in a pool's limits and status.
const ResourceNodes corev1.ResourceName = "nodes"
