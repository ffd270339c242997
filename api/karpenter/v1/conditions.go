package v1

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/api/internal/condition"
)

// ConditionReady sums up an object's other conditions.
const ConditionReady = condition.Ready

// Conditions of a NodePool. It is Ready when the first two are True.
const (
	ConditionValidationSucceeded     = "ValidationSucceeded"
	ConditionNodeClassReady          = "NodeClassReady"
	ConditionNodeRegistrationHealthy = "NodeRegistrationHealthy"
)

// Conditions of a NodeClaim. It is Ready when the first three are True.
const (
	ConditionLaunched             = "Launched"
	ConditionRegistered           = "Registered"
	ConditionInitialized          = "Initialized"
	ConditionConsolidatable       = "Consolidatable"
	ConditionDrifted              = "Drifted"
	ConditionDisruptionReason     = "DisruptionReason"
	ConditionDrained              = "Drained"
	ConditionVolumesDetached      = "VolumesDetached"
	ConditionInstanceTerminating  = "InstanceTerminating"
	ConditionConsistentStateFound = "ConsistentStateFound"
	// ConditionRebooting is set only by Karpenter.
	ConditionRebooting = "Rebooting"
)

func (p *NodePool) conditions() condition.List {
	parts := []string{ConditionValidationSucceeded, ConditionNodeClassReady}
	return condition.List{Items: &p.Status.Conditions, Generation: p.Generation, Parts: parts}
}

// SetCondition records a condition, derives Ready anew, and reports whether the
// status changed. An empty reason stands for the condition's type.
func (p *NodePool) SetCondition(kind string, status metav1.ConditionStatus, reason, message string, now time.Time) bool {
	return p.conditions().Set(kind, status, reason, message, now)
}

// RemoveCondition drops a condition and reports whether it was there. Ready
// stays as it is until the next SetCondition.
func (p *NodePool) RemoveCondition(kind string) bool {
	return meta.RemoveStatusCondition(&p.Status.Conditions, kind)
}

// Condition returns the condition of that type, or nil.
func (p *NodePool) Condition(kind string) *metav1.Condition {
	return meta.FindStatusCondition(p.Status.Conditions, kind)
}

// IsTrue reports whether a condition is True, whichever generation it speaks of.
func (p *NodePool) IsTrue(kind string) bool {
	return meta.IsStatusConditionTrue(p.Status.Conditions, kind)
}

// IsReady reports whether Ready is True of the current generation.
func (p *NodePool) IsReady() bool {
	return p.conditions().IsReady()
}

func (c *NodeClaim) conditions() condition.List {
	parts := []string{ConditionLaunched, ConditionRegistered, ConditionInitialized}
	return condition.List{Items: &c.Status.Conditions, Generation: c.Generation, Parts: parts}
}

// SetCondition records a condition, derives Ready anew, and reports whether the
// status changed. An empty reason stands for the condition's type.
func (c *NodeClaim) SetCondition(kind string, status metav1.ConditionStatus, reason, message string, now time.Time) bool {
	return c.conditions().Set(kind, status, reason, message, now)
}

// RemoveCondition drops a condition and reports whether it was there. Ready
// stays as it is until the next SetCondition.
func (c *NodeClaim) RemoveCondition(kind string) bool {
	return meta.RemoveStatusCondition(&c.Status.Conditions, kind)
}

// Condition returns the condition of that type, or nil.
func (c *NodeClaim) Condition(kind string) *metav1.Condition {
	return meta.FindStatusCondition(c.Status.Conditions, kind)
}

// IsTrue reports whether a condition is True, whichever generation it speaks of.
func (c *NodeClaim) IsTrue(kind string) bool {
	return meta.IsStatusConditionTrue(c.Status.Conditions, kind)
}

// IsReady reports whether Ready is True of the current generation.
func (c *NodeClaim) IsReady() bool {
	return c.conditions().IsReady()
}
