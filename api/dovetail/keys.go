// Package dovetail names Dovetail's own annotations.
//
// Dovetail adds no field to Karpenter's kinds, so that a cluster can go back.
// Its options and its bookkeeping are annotations, which Karpenter ignores.
package dovetail

// Domain prefixes every key in this package.
const Domain = "dovetail.sh"

// Annotations that users set on a NodePool.
const (
	// AnnotationMinSavings is the least that replacing nodes must save.
	AnnotationMinSavings = Domain + "/min-savings"
	// AnnotationConsolidateBelow is the utilisation at or above which a node's pods are never
	// spread over other nodes.
	AnnotationConsolidateBelow = Domain + "/consolidate-below"
	// AnnotationConsolidateInherited, if "true", ends the 24-hour wait before nodes taken over
	// from another controller are consolidated.
	AnnotationConsolidateInherited = Domain + "/consolidate-inherited"
	// AnnotationEvictionCost is what evicting one of the pool's pods costs, in dollars. It may
	// also be set on a pod, where it overrides the pool's.
	AnnotationEvictionCost = Domain + "/eviction-cost"
	// AnnotationNodeOverhead is what each of the pool's nodes costs beyond its instance, in
	// dollars an hour.
	AnnotationNodeOverhead = Domain + "/node-overhead"
	// AnnotationOnDemandShare is the least share of a pool's vCPUs that is not bought as spot.
	AnnotationOnDemandShare = Domain + "/on-demand-share"
	// AnnotationSurge, if "false", has the pool's pods evicted without starting their successors
	// first. It may also be set on a pod.
	AnnotationSurge = Domain + "/surge"
	// AnnotationZoneBalance is Preferred, Required or Off.
	AnnotationZoneBalance = Domain + "/zone-balance"
	// AnnotationZoneBalanceTolerance is the share of its cost that a pool may
	// spend on keeping its zones even.
	AnnotationZoneBalanceTolerance = Domain + "/zone-balance-tolerance"
	// AnnotationJoinTimeout is how long after its launch a node may take to join.
	AnnotationJoinTimeout = Domain + "/join-timeout"
	// AnnotationStartupTimeout is how long after its launch a node may take to initialise.
	AnnotationStartupTimeout = Domain + "/startup-timeout"
)

// AnnotationIgnoreFields is set by users on an object of any of Karpenter's kinds. It lists, with
// commas, the paths of fields that Dovetail does not know and may treat as absent.
const AnnotationIgnoreFields = Domain + "/ignore-fields"

// AnnotationDRADriver is set by users on a DaemonSet. It names the driver of dynamic resource
// allocation that the DaemonSet runs, where Dovetail cannot tell from its images.
const AnnotationDRADriver = Domain + "/dra-driver"

// Annotations that Dovetail keeps on a NodeClaim.
const (
	// AnnotationSubnet is the subnet that the plan chose.
	AnnotationSubnet = Domain + "/subnet"
	// AnnotationPlannedPods records the pods that the node was bought for.
	AnnotationPlannedPods = Domain + "/planned-pods"
	// AnnotationMaxPods is the pod limit that the plan chose for the kubelet.
	AnnotationMaxPods = Domain + "/max-pods"
	// AnnotationGated marks a NodeClaim whose node registers with the taint
	// dovetail.sh/opening, which keeps pods off it until Dovetail removes the taint.
	AnnotationGated = Domain + "/gated"
	// AnnotationOperation is the ID of the disruption operation that launched the NodeClaim.
	AnnotationOperation = Domain + "/operation"
	// AnnotationLaunchRequest records a launch before it is sent, so that a
	// restart repeats it and does not buy a second instance.
	AnnotationLaunchRequest = Domain + "/launch-request"
	// AnnotationLaunchAttempts counts the launch requests that EC2 has rejected.
	AnnotationLaunchAttempts = Domain + "/launch-attempts"
	// AnnotationFailedWithMany marks a NodeClaim whose instance failed a status check along
	// with many others. That failure never forces the node's drain.
	AnnotationFailedWithMany = Domain + "/failed-with-many"
	// AnnotationInstanceEnds is when EC2 has said that it will stop the instance, in RFC 3339.
	AnnotationInstanceEnds = Domain + "/instance-ends"
	// AnnotationRebalanceRecommended is when EC2 first warned that the spot instance is at risk
	// of interruption, in RFC 3339.
	AnnotationRebalanceRecommended = Domain + "/rebalance-recommended"
)

// Annotations that Dovetail keeps on a pod.
const (
	// AnnotationDeletionCost repeats the value that Dovetail gave to
	// controller.kubernetes.io/pod-deletion-cost. If the two differ, that cost is the pod's owner's.
	AnnotationDeletionCost = Domain + "/deletion-cost"
	// AnnotationReleased marks a pod that has been taken out of its ReplicaSet until its successor
	// is ready. It holds versioned JSON with the deadline.
	AnnotationReleased = Domain + "/released"
	// AnnotationSurgeFailed holds versioned JSON that says how often, and when last, the pod was
	// given back because its successor was not ready in time.
	AnnotationSurgeFailed = Domain + "/surge-failed"
)

// Annotations that Dovetail keeps on a Node.
const (
	// AnnotationGatedSince is when the wait for the removal of the taint dovetail.sh/opening began, or was last renewed.
	AnnotationGatedSince = Domain + "/gated-since"
	// AnnotationCordoned marks a new node that Dovetail has cordoned until its daemons are bound.
	AnnotationCordoned = Domain + "/cordoned"
)
