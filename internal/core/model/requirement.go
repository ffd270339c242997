package model

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Operators that pools may use beside Kubernetes's own.
const (
	OpGte corev1.NodeSelectorOperator = "Gte"
	OpLte corev1.NodeSelectorOperator = "Lte"
)

// NodeNameKey stands for a node's name in a [Requirement] made from matchFields.
const NodeNameKey = "metadata.name"

// A Requirement constrains one node label.
type Requirement struct {
	Key      string
	Operator corev1.NodeSelectorOperator
	Values   []string
	// MinValues is how many distinct values a launch must keep open. Pools only.
	MinValues int
}

// Allows reports whether a label with that value, or its absence, satisfies r.
func (r Requirement) Allows(value string, present bool) bool {
	switch r.Operator {
	case corev1.NodeSelectorOpIn:
		return present && slices.Contains(r.Values, value)
	case corev1.NodeSelectorOpNotIn:
		return !present || !slices.Contains(r.Values, value)
	case corev1.NodeSelectorOpExists:
		return present
	case corev1.NodeSelectorOpDoesNotExist:
		return !present
	default:
		return present && r.allowsNumber(value)
	}
}

func (r Requirement) allowsNumber(value string) bool {
	if len(r.Values) != 1 {
		return false
	}
	have, errHave := strconv.ParseInt(value, 10, 64)
	bound, errBound := strconv.ParseInt(r.Values[0], 10, 64)
	if errHave != nil || errBound != nil {
		return false
	}
	switch r.Operator {
	case corev1.NodeSelectorOpGt:
		return have > bound
	case corev1.NodeSelectorOpLt:
		return have < bound
	case OpGte:
		return have >= bound
	case OpLte:
		return have <= bound
	default:
		return false
	}
}

// Matches reports whether a set of labels satisfies r.
func (r Requirement) Matches(labels map[string]string) bool {
	value, present := labels[r.Key]
	return r.Allows(value, present)
}

// String formats r as users write it: "kubernetes.io/arch In [arm64]".
func (r Requirement) String() string {
	if len(r.Values) == 0 {
		return r.Key + " " + string(r.Operator)
	}
	return r.Key + " " + string(r.Operator) + " [" + strings.Join(r.Values, ", ") + "]"
}

// Labels that the planner reads.
const (
	LabelPool         = "karpenter.sh/nodepool"
	LabelCapacityType = "karpenter.sh/capacity-type"
	// A node with a NodeClaim gets these as it starts, each with the value "true".
	LabelRegistered  = "karpenter.sh/registered"
	LabelInitialized = "karpenter.sh/initialized"
)

// Capacity types.
const (
	OnDemand = "on-demand"
	Spot     = "spot"
	Reserved = "reserved"
)

var labelAliases = map[string]string{
	"beta.kubernetes.io/arch":           corev1.LabelArchStable,
	"beta.kubernetes.io/os":             corev1.LabelOSStable,
	corev1.LabelInstanceType:            corev1.LabelInstanceTypeStable,
	corev1.LabelFailureDomainBetaZone:   corev1.LabelTopologyZone,
	corev1.LabelFailureDomainBetaRegion: corev1.LabelTopologyRegion,
	"topology.ebs.csi.aws.com/zone":     corev1.LabelTopologyZone,
}

// StableKey returns the label key that an alias means, or else key itself.
// Every key in a snapshot's requirements and topology rules is stable.
func StableKey(key string) string {
	if stable, ok := labelAliases[key]; ok {
		return stable
	}
	return key
}
