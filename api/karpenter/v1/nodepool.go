package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/api/unknown"
)

// A NodePool says which nodes may be launched, how many, and when they may be
// removed.
// +kubebuilder:object:root=true
// +kubebuilder:resource:path=nodepools,scope=Cluster,categories=karpenter
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.nodes
// +kubebuilder:printcolumn:name=NodeClass,type=string,JSONPath=`.spec.template.spec.nodeClassRef.name`
// +kubebuilder:printcolumn:name=Nodes,type=string,JSONPath=`.status.nodes`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name=Weight,type=integer,priority=1,JSONPath=`.spec.weight`
// +kubebuilder:printcolumn:name=CPU,type=string,priority=1,JSONPath=`.status.resources.cpu`
// +kubebuilder:printcolumn:name=Memory,type=string,priority=1,JSONPath=`.status.resources.memory`
type NodePool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +required
	Spec   NodePoolSpec   `json:"spec"`
	Status NodePoolStatus `json:"status,omitempty"`

	// Unknown lists what was not understood when the object was decoded. It is not stored.
	Unknown unknown.Fields `json:"-"`
}

// NodePoolList is a list of NodePools.
// +kubebuilder:object:root=true
type NodePoolList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []NodePool `json:"items"`
}

// NodePoolSpec is what a pool's owner asks for.
// +kubebuilder:validation:XValidation:rule="has(oldSelf.replicas) == has(self.replicas)",message="replicas cannot be added to or removed from an existing pool"
// +kubebuilder:validation:XValidation:rule="!(has(self.replicas) && has(self.limits)) || size(self.limits) == ('nodes' in self.limits ? 1 : 0)",message="a pool with replicas can limit only nodes"
// +kubebuilder:validation:XValidation:rule="!(has(self.replicas) && has(self.weight))",message="a pool with replicas cannot have a weight"
type NodePoolSpec struct {
	// Template describes the pool's nodes.
	// +required
	Template NodeClaimTemplate `json:"template"`
	// Disruption says when working nodes may be removed.
	// +kubebuilder:default={consolidateAfter: "0s"}
	Disruption Disruption `json:"disruption,omitzero"`
	// Limits caps the summed capacity of the pool's nodes. The key "nodes" caps
	// their number. Lowering a limit removes nothing.
	Limits corev1.ResourceList `json:"limits,omitzero"`
	// Weight ranks pools: the highest that can run a pod gets it. Unset is 0.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Weight *int32 `json:"weight,omitempty"`
	// Replicas makes the pool static: it holds this many nodes, whatever the pods need.
	// +kubebuilder:validation:Minimum=0
	Replicas *int64 `json:"replicas,omitempty"`
}

// A NodeClaimTemplate is copied into each of a pool's NodeClaims. Changing
// anything but its requirements makes existing nodes drift.
type NodeClaimTemplate struct {
	ObjectMeta `json:"metadata,omitzero"`
	// +required
	Spec NodeClaimTemplateSpec `json:"spec"`
}

// ObjectMeta is the metadata that a pool gives its NodeClaims and Nodes.
type ObjectMeta struct {
	// Labels are set on every node.
	// +kubebuilder:validation:MaxProperties=100
	// +mapType=atomic
	Labels map[string]string `json:"labels,omitzero"`
	// Annotations are set on every node.
	// +mapType=granular
	Annotations map[string]string `json:"annotations,omitzero"`
}

// NodeClaimTemplateSpec is the part of a NodeClaim's spec that its pool decides.
type NodeClaimTemplateSpec struct {
	// Taints keep off the pods that do not tolerate them.
	// +listType=atomic
	Taints []corev1.Taint `json:"taints,omitzero"`
	// StartupTaints are on a node from its start until something else removes
	// them. Pods need not tolerate them to have a node launched.
	// +listType=atomic
	StartupTaints []corev1.Taint `json:"startupTaints,omitzero"`
	// Requirements all hold of every node's labels.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=100
	Requirements []Requirement `json:"requirements"`
	// NodeClassRef names the node class.
	// +required
	// +kubebuilder:validation:XValidation:rule="oldSelf.group == self.group && oldSelf.kind == self.kind",message="group and kind are immutable"
	NodeClassRef NodeClassReference `json:"nodeClassRef"`
	// TerminationGracePeriod bounds a drain: when it ends, pods go despite
	// disruption budgets and do-not-disrupt. Unset, a drain waits for ever.
	// +kubebuilder:validation:Pattern=`^([0-9]+[hms])+$`
	TerminationGracePeriod Duration `json:"terminationGracePeriod,omitempty"`
	// ExpireAfter is the age at which a node is drained and removed, or Never.
	// +kubebuilder:default="720h"
	ExpireAfter DurationOrNever `json:"expireAfter,omitempty"`
}

// Disruption says when a pool's working nodes may be removed.
type Disruption struct {
	// ConsolidateAfter is how long a node's pods must stay unchanged before it
	// is consolidated. Never keeps even empty nodes.
	// +kubebuilder:default="0s"
	ConsolidateAfter DurationOrNever `json:"consolidateAfter,omitempty"`
	// ConsolidationPolicy picks the nodes to consolidate: empty ones (WhenEmpty),
	// any whose pods can run for less (WhenEmptyOrUnderutilized), or those whose
	// saving is worth the evictions (Balanced).
	// +kubebuilder:default=WhenEmptyOrUnderutilized
	ConsolidationPolicy ConsolidationPolicy `json:"consolidationPolicy,omitempty"`
	// Budgets bound how many nodes are disrupted at once. The tightest active one holds.
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=50
	// +kubebuilder:default={{nodes: "10%"}}
	Budgets []Budget `json:"budgets,omitzero"`
}

// A ConsolidationPolicy picks the nodes that may be consolidated.
// +kubebuilder:validation:Enum=WhenEmpty;WhenEmptyOrUnderutilized;Balanced
type ConsolidationPolicy string

// Consolidation policies.
const (
	ConsolidationPolicyWhenEmpty                ConsolidationPolicy = "WhenEmpty"
	ConsolidationPolicyWhenEmptyOrUnderutilized ConsolidationPolicy = "WhenEmptyOrUnderutilized"
	ConsolidationPolicyBalanced                 ConsolidationPolicy = "Balanced"
)

// A DisruptionReason is why a working node is removed.
// +kubebuilder:validation:Enum=Underutilized;Empty;Drifted;Unhealthy
type DisruptionReason string

// Disruption reasons.
const (
	DisruptionReasonUnderutilized DisruptionReason = "Underutilized"
	DisruptionReasonEmpty         DisruptionReason = "Empty"
	DisruptionReasonDrifted       DisruptionReason = "Drifted"
	DisruptionReasonUnhealthy     DisruptionReason = "Unhealthy"
)

// A Budget bounds how many of a pool's nodes are disrupted at once.
// +kubebuilder:validation:XValidation:rule="has(self.duration) == has(self.schedule)",message="schedule and duration must be set together"
type Budget struct {
	// Reasons lists what the budget covers. Unset, it covers everything.
	// +listType=set
	// +kubebuilder:validation:MaxItems=50
	Reasons []DisruptionReason `json:"reasons,omitzero"`
	// Nodes is a count, or a percentage of the pool that is rounded up.
	// +required
	// +kubebuilder:default="10%"
	// +kubebuilder:validation:Pattern=`^([0-9]+|[0-9]{1,2}%|100%)$`
	Nodes string `json:"nodes,omitempty"`
	// Schedule is a cron expression, in UTC, for when the budget starts to hold.
	// Unset, it always holds.
	// +kubebuilder:validation:Pattern=`^@(annually|yearly|monthly|weekly|daily|midnight|hourly)|(.+\s){4}.+$`
	Schedule string `json:"schedule,omitempty"`
	// Duration is how long the budget holds from each start, in hours and minutes.
	// +kubebuilder:validation:Pattern=`^([0-9]+h|([0-9]+h)?[0-9]+m)(0s)?$`
	Duration Duration `json:"duration,omitempty"`
}

// NodePoolStatus is what the controller last saw of a pool.
type NodePoolStatus struct {
	// Resources is the summed capacity of the pool's nodes.
	Resources corev1.ResourceList `json:"resources,omitempty"`
	// Nodes is how many nodes the pool has.
	// +kubebuilder:default=0
	Nodes int64 `json:"nodes"`
	// NodeClassObservedGeneration is the generation of the node class that
	// NodeRegistrationHealthy speaks of.
	NodeClassObservedGeneration int64 `json:"nodeClassObservedGeneration,omitempty"`
	// Conditions say whether the pool can launch nodes, and if not, why.
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
