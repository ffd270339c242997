package model

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/dovetail-autoscaler/dovetail/internal/core/english"
)

// Reasons why a pod gets no node.
const (
	// NoPool: there is no pool that launches nodes for pods.
	NoPool Reason = "NoPool"
	// Untolerated: Pool has the taint Detail, with key Key.
	Untolerated Reason = "Untolerated"
	// NoOfferings: Pool can buy nothing; Detail is the requirement that rules out the last type.
	NoOfferings Reason = "NoOfferings"
	// LabelConflict: the pod needs Detail, and Pool's values for Key are Subject.
	LabelConflict Reason = "LabelConflict"
	// VolumeConflict: the volume Subject needs Detail, which Pool does not offer.
	VolumeConflict Reason = "VolumeConflict"
	// Insufficient: the pod needs Need of Key; Pool's nearest type, Subject, has Have.
	Insufficient Reason = "Insufficient"
	// DaemonConflict: the daemon Subject runs on Pool's nodes and clashes over Detail.
	DaemonConflict Reason = "DaemonConflict"
	// CoolingDown: all Need of Pool's offerings that fit are cooling down after the error
	// Detail, the first until Until.
	CoolingDown Reason = "CoolingDown"
	// TooFewChoices: Pool wants Need values of Key in a launch, and the types that hold the
	// pod have only Have. Detail, if set, says what rules out further types, which may end at
	// Until.
	TooFewChoices Reason = "TooFewChoices"
	// MinValuesRelaxed is a notice: Pool wants Need values of Key, and a launch has only Have.
	MinValuesRelaxed Reason = "MinValuesRelaxed"
	// LimitReached: Pool limits Key to Limit and uses Have; the type Subject would add Need.
	LimitReached Reason = "LimitReached"
	// ReservationUsed: the capacity reservation Subject has no instance left.
	ReservationUsed Reason = "ReservationUsed"
	// SubnetFull: the subnet Subject in zone Key has Limit free addresses, of which Have are
	// available for new nodes, and a node needs Need.
	SubnetFull Reason = "SubnetFull"
	// TopologyConflict: no value of the label Key satisfies the rule Detail.
	TopologyConflict Reason = "TopologyConflict"
)

func (c Cause) pendingMessage() (string, bool) {
	switch c.Reason {
	case NoPool:
		return "no NodePool launches nodes for pods; create one without spec.replicas", true
	case PoolNotReady:
		return fmt.Sprintf("pool %s is not ready: %s", c.Pool, c.Detail), true
	case VolumeNotReady:
		return fmt.Sprintf("volume claim %s cannot be used: %s", c.Subject, c.Detail), true
	case Untolerated:
		return fmt.Sprintf("pool %s has the taint %s; tolerate it or add a pool without it", c.Pool, c.Detail), true
	case NoOfferings:
		return fmt.Sprintf("pool %s can launch no instance type: %s", c.Pool, c.Detail), true
	case LabelConflict:
		return fmt.Sprintf("the pod needs %s, but pool %s offers %s; widen the pool's requirements or change the pod's", c.Detail, c.Pool, c.Subject), true
	case VolumeConflict:
		if c.Key == corev1.LabelHostname {
			return fmt.Sprintf("volume %s needs %s, so no new node can help; make room on that node, or if it is gone, delete the claim and the pod", c.Subject, c.Detail), true
		}
		return fmt.Sprintf("volume %s needs %s, which pool %s does not offer this pod; allow that in the pool and give its class a subnet there", c.Subject, c.Detail, c.Pool), true
	case Insufficient:
		return c.insufficientMessage(), true
	case DaemonConflict:
		return fmt.Sprintf("daemon %s runs on every node that pool %s could launch and clashes with the pod over %s; change one of them", c.Subject, c.Pool, c.Detail), true
	case CoolingDown:
		return fmt.Sprintf("every offering of pool %s that fits (%d) is avoided after %s, the first until %s; allow more types, zones or capacity types",
			c.Pool, c.Need, c.Detail, c.Until.UTC().Format("15:04:05 MST")), true
	case TooFewChoices:
		return c.choicesMessage(), true
	case MinValuesRelaxed:
		return fmt.Sprintf("pool %s wants minValues %d of %s, but launches a node with only %d, as the policy BestEffort allows", c.Pool, c.Need, c.Key, c.Have), true
	case LimitReached:
		return c.limitMessage(), true
	case ReservationUsed:
		return fmt.Sprintf("capacity reservation %s of pool %s is used up; enlarge it or allow another capacity type", c.Subject, c.Pool), true
	case TopologyConflict:
		return fmt.Sprintf("no %s in which a node can be had for the pod satisfies %s; relax the rule or offer more values of that label", c.Key, c.Detail), true
	default:
		return "", false
	}
}

func (c Cause) choicesMessage() string {
	wants := fmt.Sprintf("pool %s wants minValues %d of %s", c.Pool, c.Need, c.Key)
	if c.Detail != "" {
		return fmt.Sprintf("%s, but only %d can be launched for the pod, since %s; lower minValues or allow more types", wants, c.Have, c.Detail)
	}
	return fmt.Sprintf("%s, but the types that hold the pod have only %d in any one launch; lower minValues or widen the requirements", wants, c.Have)
}

func (c Cause) insufficientMessage() string {
	what := c.amount(c.Need) + " of " + c.Key
	if c.Key == string(EBSAttachments) {
		what = english.Count(c.Need, "EBS volume") + " attached"
	}
	if c.Have <= 0 && c.Key != "cpu" && c.Key != "memory" && c.Key != "pods" {
		return fmt.Sprintf("the pod needs %s, and no type that pool %s allows it has any; allow types that do", what, c.Pool)
	}
	return fmt.Sprintf("the pod needs %s, but the nearest type in pool %s, %s, has %s left after daemons; allow larger types or ask for less",
		what, c.Pool, c.Subject, c.amount(max(0, c.Have)))
}

func (c Cause) limitMessage() string {
	if c.Limit == 0 {
		return fmt.Sprintf("pool %s limits %s to 0, which allows no node; remove the limit to leave it unlimited", c.Pool, c.Key)
	}
	if c.Key == string(ResourceNodes) {
		return fmt.Sprintf("pool %s limits nodes to %d and has %d, launching ones included; raise the limit", c.Pool, c.Limit, c.Have)
	}
	return fmt.Sprintf("pool %s limits %s to %s and uses %s, launching nodes included; the smallest type that fits, %s, needs a limit of %s",
		c.Pool, c.Key, c.amount(c.Limit), c.amount(c.Have), c.Subject, c.amount(c.Have+c.Need))
}

// amount formats n in the unit of the resource Key.
func (c Cause) amount(n int64) string {
	const mebi = 1 << 20
	name := corev1.ResourceName(c.Key)
	if (name == corev1.ResourceMemory || name == corev1.ResourceEphemeralStorage) && n > 100*mebi {
		n -= n % mebi
	}
	q := Quantity(name, n)
	return q.String()
}
