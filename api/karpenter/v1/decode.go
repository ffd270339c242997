package v1

import (
	"regexp"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/api/unknown"
)

var (
	isOperator = unknown.OneOf(corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn, corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist,
		corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt, NodeSelectorOpGte, NodeSelectorOpLte)
	isEffect = unknown.OneOf(corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
	// A duration in any other unit would count as unset.
	isDuration = regexp.MustCompile(`^([0-9.]+(h|m|s|ms))+$`).MatchString
)

// IsOperator reports whether a [Requirement] may have that operator.
func IsOperator(value string) bool { return isOperator(value) }

func isDurationOrNever(value string) bool { return value == string(Never) || isDuration(value) }

var poolValues = unknown.Values{
	"spec.template.spec.requirements.operator":  isOperator,
	"spec.template.spec.taints.effect":          isEffect,
	"spec.template.spec.startupTaints.effect":   isEffect,
	"spec.template.spec.terminationGracePeriod": isDuration,
	"spec.template.spec.expireAfter":            isDurationOrNever,
	"spec.disruption.consolidateAfter":          isDurationOrNever,
	"spec.disruption.consolidationPolicy":       unknown.OneOf(ConsolidationPolicyWhenEmpty, ConsolidationPolicyWhenEmptyOrUnderutilized, ConsolidationPolicyBalanced),
	"spec.disruption.budgets.reasons":           unknown.OneOf(DisruptionReasonUnderutilized, DisruptionReasonEmpty, DisruptionReasonDrifted, DisruptionReasonUnhealthy),
	"spec.disruption.budgets.duration":          isDuration,
}

var claimValues = unknown.Values{
	"spec.requirements.operator":  isOperator,
	"spec.taints.effect":          isEffect,
	"spec.startupTaints.effect":   isEffect,
	"spec.terminationGracePeriod": isDuration,
	"spec.expireAfter":            isDurationOrNever,
}

// UnmarshalJSON reads what it can, and lists the rest in Unknown.
func (p *NodePool) UnmarshalJSON(data []byte) (err error) {
	p.Unknown, err = unknown.Decode(data, p.Strict(), poolValues)
	return err
}

// Strict implements [unknown.Holder].
func (p *NodePool) Strict() any {
	type strict NodePool
	return (*strict)(p)
}

// UnknownFields implements [unknown.Holder].
func (p *NodePool) UnknownFields() *unknown.Fields { return &p.Unknown }

// UnmarshalJSON reads what it can, and lists the rest in Unknown.
func (c *NodeClaim) UnmarshalJSON(data []byte) (err error) {
	c.Unknown, err = unknown.Decode(data, c.Strict(), claimValues)
	return err
}

// Strict implements [unknown.Holder].
func (c *NodeClaim) Strict() any {
	type strict NodeClaim
	return (*strict)(c)
}

// UnknownFields implements [unknown.Holder].
func (c *NodeClaim) UnknownFields() *unknown.Fields { return &c.Unknown }
