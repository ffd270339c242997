package v1

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/dovetail-autoscaler/dovetail/api/internal/condition"
)

// ConditionReady sums up a class's other conditions.
const ConditionReady = condition.Ready

// Conditions of an EC2NodeClass. It is Ready when all are True, except that
// ConditionCapacityReservationsReady counts only while it is present: the
// controller keeps it only with the ReservedCapacity feature gate on.
const (
	ConditionAMIsReady                 = "AMIsReady"
	ConditionSubnetsReady              = "SubnetsReady"
	ConditionSecurityGroupsReady       = "SecurityGroupsReady"
	ConditionInstanceProfileReady      = "InstanceProfileReady"
	ConditionPlacementGroupReady       = "PlacementGroupReady"
	ConditionCapacityReservationsReady = "CapacityReservationsReady"
	ConditionValidationSucceeded       = "ValidationSucceeded"
)

// conditions returns the class's conditions, about to have one type set.
func (c *EC2NodeClass) conditions(setting string) condition.List {
	parts := []string{
		ConditionAMIsReady, ConditionSubnetsReady, ConditionSecurityGroupsReady,
		ConditionInstanceProfileReady, ConditionPlacementGroupReady, ConditionValidationSucceeded,
	}
	if setting == ConditionCapacityReservationsReady || c.Condition(ConditionCapacityReservationsReady) != nil {
		parts = append(parts, ConditionCapacityReservationsReady)
	}
	return condition.List{Items: &c.Status.Conditions, Generation: c.Generation, Parts: parts}
}

// SetCondition records a condition, derives Ready anew, and reports whether the
// status changed. An empty reason stands for the condition's type.
func (c *EC2NodeClass) SetCondition(kind string, status metav1.ConditionStatus, reason, message string, now time.Time) bool {
	return c.conditions(kind).Set(kind, status, reason, message, now)
}

// RemoveCondition drops a condition and reports whether it was there. Ready
// stays as it is until the next SetCondition.
func (c *EC2NodeClass) RemoveCondition(kind string) bool {
	return meta.RemoveStatusCondition(&c.Status.Conditions, kind)
}

// Condition returns the condition of that type, or nil.
func (c *EC2NodeClass) Condition(kind string) *metav1.Condition {
	return meta.FindStatusCondition(c.Status.Conditions, kind)
}

// IsTrue reports whether a condition is True, whichever generation it speaks of.
func (c *EC2NodeClass) IsTrue(kind string) bool {
	return meta.IsStatusConditionTrue(c.Status.Conditions, kind)
}

// IsReady reports whether Ready is True of the current generation.
func (c *EC2NodeClass) IsReady() bool {
	return c.conditions(ConditionReady).IsReady()
}
