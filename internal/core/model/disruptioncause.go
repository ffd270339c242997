package model

import (
	"cmp"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/dovetail-autoscaler/dovetail/internal/core/english"
)

// Figures are the numbers behind a decision about a node.
type Figures struct {
	// Use is the larger of the node's CPU and memory shares, from 0 to 1.
	Use float64
	// Nodes and Pods count what the operation removes and moves, this node included.
	Nodes, Pods int
	// Price is what those nodes cost, Saving what the operation saves, and Required
	// the least that it must, in dollars an hour.
	Price, Saving, Required float64
	// Covered is the part of Price that commitments would go on costing without the nodes.
	Covered float64
	// Cost is what the evictions and the overlap of old and new nodes cost, and Lost what
	// waiting has cost so far, in dollars.
	Cost, Lost float64
	// TerminatesFirst reports that the nodes go before they have replacements.
	TerminatesFirst bool
}

// Reasons for removing a node, beside [NodeEmpty].
const (
	// NodeUnderutilized: moving the node's pods saves enough, as Figures shows.
	NodeUnderutilized Reason = "Underutilized"
	// NodeDrifted: Detail is the reason of the NodeClaim's Drifted condition.
	NodeDrifted Reason = "Drifted"
	// NodeExpiring: the node is replaced ahead of its expiry at Until.
	NodeExpiring Reason = "Expiring"
	// NoRoomForDaemon: the node is too full for the DaemonSet pod Subject. Subject is empty
	// once that pod has been bound.
	NoRoomForDaemon Reason = "NoRoomForDaemon"
	// NodeExpired: the node's lifetime has ended.
	NodeExpired Reason = "Expired"
	// NodeUnhealthy: the condition Key has been Subject for Have minutes.
	NodeUnhealthy Reason = "Unhealthy"
	// NodeUnbalanced: the node's zone Key has more than its share of a pool that requires balance.
	NodeUnbalanced Reason = "Unbalanced"
	// NodeUnneeded: the node was launched as a replacement and got no pod.
	NodeUnneeded Reason = "Unneeded"
)

// Reasons for leaving a node alone. All set Figures.Use.
const (
	// NotInitialized: the node is still starting.
	NotInitialized Reason = "NotInitialized"
	// DoNotDisrupt: the pod Subject, or else the node, is annotated, until Until if that is set.
	DoNotDisrupt Reason = "DoNotDisrupt"
	// PDBBlocks: the PDB Key allows no eviction of the pod Subject, or Have PDBs select it.
	// Detail, if set, is why no surge gets past it.
	PDBBlocks Reason = "PDBBlocks"
	// NoController: nothing would recreate the pod Subject.
	NoController Reason = "NoController"
	// HasLocalVolume: the pod Subject has its PersistentVolumeClaim Key on the node's own disks.
	HasLocalVolume Reason = "HasLocalVolume"
	// ToleratesDisruption: Have pods of the workload Subject could be bound to the node
	// again once evicted, and only Limit may be down at once.
	ToleratesDisruption Reason = "ToleratesDisruption"
	// Awaited: Have pending pods are about to be bound to the node.
	Awaited Reason = "Awaited"
	// BeingDrained: someone else is draining the node.
	BeingDrained Reason = "BeingDrained"
	// PolicyForbids: the pool's field Key is Subject.
	PolicyForbids Reason = "PolicyForbids"
	// NotQuiet: pods were added or removed within consolidateAfter, which ends at Until.
	NotQuiet Reason = "NotQuiet"
	// RecentlyMoved: consolidation moved the pod Subject to the node, for the load and the
	// prices that still hold.
	RecentlyMoved Reason = "RecentlyMoved"
	// Inherited: another controller made the node, which is left alone until Until.
	Inherited Reason = "Inherited"
	// StaleData: the prices or offerings that an operation would depend on are missing or old.
	StaleData Reason = "StaleData"
	// BudgetBlocks: the budget Subject allows Limit nodes for the reason Key, and Have are disrupted.
	BudgetBlocks Reason = "BudgetBlocks"
	// SavingTooRecent: the move of Figures is made at Until, when waiting will have cost as much.
	SavingTooRecent Reason = "SavingTooRecent"
	// WaitingTurn: the node waits for the operation that removes the NodeClaim Subject, or if
	// Subject is empty, for a later search.
	WaitingTurn Reason = "WaitingTurn"
	// ReplacementStalled: Have operations in a row were cancelled, the last as Detail says;
	// the next may start at Until.
	ReplacementStalled Reason = "ReplacementStalled"
	// NoRoom: Have of the node's pods would get no node, the first because of Detail.
	NoRoom Reason = "NoRoom"
	// SavingTooSmall: the best operation saves at most Figures.Saving; Key names the rule that requires more.
	SavingTooSmall Reason = "SavingTooSmall"
	// SpotToSpot: a cheaper spot node may not replace this one: the feature gate is off, or
	// only Have types are cheaper where Need are required.
	SpotToSpot Reason = "SpotToSpot"
	// KeepsZonesEven: removing the node would leave its pool's zones less even.
	KeepsZonesEven Reason = "KeepsZonesEven"
	// RepairPaused: Have of the pool's nodes are unhealthy, more than Limit.
	RepairPaused Reason = "NodeRepairBlocked"
	// DoNotRepair: the node is unhealthy, and annotated.
	DoNotRepair Reason = "DoNotRepair"
	// PDBStallsDrain: more of the node's pods would have no node until it is gone than the Limit
	// that the PDB Key lets be down.
	PDBStallsDrain Reason = "PDBStallsDrain"
)

// Reasons for cancelling an operation, beside those for leaving a node alone.
const (
	// PodArrived: the pod Subject was bound to a node that had been empty.
	PodArrived Reason = "PodArrived"
	// ReplacementFailed: Have of Need replacements are ready, and the rest are gone or overdue.
	// Detail, if set, is why no others are launched.
	ReplacementFailed Reason = "ReplacementFailed"
	// NoProgress: the operation has been stuck in the stage Key for Have minutes.
	NoProgress Reason = "NoProgress"
	// NoLongerWanted: the reason Key for removing the nodes no longer holds.
	NoLongerWanted Reason = "NoLongerWanted"
)

// Findings about budgets.
const (
	// BudgetGap: outside the window of the budget Subject, no budget limits the reasons Key.
	// Detail is a budget that would close the gap.
	BudgetGap Reason = "BudgetGap"
	// BadBudget: the budget Subject cannot be read, as Detail says.
	BadBudget Reason = "BadBudget"
	// UnusedBudgetReason: the budget Subject names the reason Key, which has no effect because of Detail.
	UnusedBudgetReason Reason = "UnusedBudgetReason"
)

func (c Cause) disruptionMessage() (string, bool) {
	for _, format := range []func() string{c.removalMessage, c.blockedMessage, c.unprofitableMessage, c.operationMessage, c.protectionMessage, c.billMessage} {
		if message := format(); message != "" && c.Figures.TerminatesFirst {
			return message + "; its replacement needs its place, and is launched once it is gone", true
		} else if message != "" {
			return message, true
		}
	}
	return "", false
}

func (c Cause) removalMessage() string {
	f := c.Figures
	switch c.Reason {
	case NodeUnderutilized:
		return fmt.Sprintf("%s; moving %s off %s saves %s of %s and costs $%.4f, which it pays back in %s",
			f.use(), english.Count(f.Pods, "pod"), english.Count(f.Nodes, "node"), dollars(f.Saving), dollars(f.Price), f.Cost, f.payback())
	case NodeDrifted:
		return fmt.Sprintf("the node no longer matches its pool or class (%s); %s", c.Detail, f.moves())
	case NodeExpiring:
		return fmt.Sprintf("the node expires at %s and is replaced ahead of that; %s", instant(c.Until), f.moves())
	case NoRoomForDaemon:
		return fmt.Sprintf("the node has no room for %s; %s", cmp.Or(c.Subject, "a daemon"), f.moves())
	case NodeExpired:
		return "the node has reached its expireAfter"
	case NodeUnhealthy:
		return fmt.Sprintf("the node's condition %s has been %s for over %s", c.Key, c.Subject, english.Count(c.Have, "minute"))
	case NodeUnbalanced:
		return fmt.Sprintf("zone %s holds more than its share of pool %s, which requires balance; %s", c.Key, c.Pool, f.moves())
	case NodeUnneeded:
		if c.Key != "" {
			if c.Subject != "" {
				return "the node was launched for an operation that was cancelled, and would keep the cluster above " + c.Subject
			}
			return "the node was launched for an operation that was cancelled, and would keep its pool above its limits"
		}
		return "the node was launched as a replacement and got no pod"
	default:
		return ""
	}
}

func (c Cause) blockedMessage() string {
	switch c.Reason {
	case NotInitialized:
		return "the node is still starting"
	case DoNotDisrupt:
		return c.protectedMessage()
	case PDBBlocks:
		if c.Have > 1 {
			return fmt.Sprintf("%d PDBs select pod %s, %s among them, so it cannot be evicted; keep one", c.Have, c.Subject, c.Key)
		}
		if c.Detail != "" {
			return fmt.Sprintf("PDB %s allows no eviction of pod %s, whose successor cannot start first, because %s", c.Key, c.Subject, c.Detail)
		}
		return fmt.Sprintf("PDB %s allows no eviction of pod %s", c.Key, c.Subject)
	case NoController:
		return fmt.Sprintf("pod %s has no controller, so nothing would recreate it", c.Subject)
	case HasLocalVolume:
		return fmt.Sprintf("pod %s has the local volume %s, which would be lost with the node", c.Subject, c.Key)
	case ToleratesDisruption:
		return fmt.Sprintf("%s of %s %s the taint %s, so successors can be bound to this node again, and %s may be down at once; narrow the workload's tolerations",
			english.Count(c.Have, "pod"), c.Subject, english.Agree(c.Have, "tolerates", "tolerate"), TaintDisrupted, only(c.Limit))
	case Awaited:
		return fmt.Sprintf("the node is about to take %s", english.Count(c.Have, "pod"))
	case BeingDrained:
		return "someone else is draining the node"
	case PolicyForbids:
		return fmt.Sprintf("%s, but pool %s has %s: %s", c.Figures.use(), c.Pool, c.Key, c.Subject)
	case NotQuiet:
		return fmt.Sprintf("%s, but pods came or went lately; consolidateAfter lets it be considered at %s", c.Figures.use(), instant(c.Until))
	case RecentlyMoved:
		return fmt.Sprintf("%s, but pod %s was moved here to save money, and neither the load nor the prices have changed since", c.Figures.use(), c.Subject)
	case Inherited:
		return fmt.Sprintf("the node was taken over from another controller and is not consolidated until %s; to end the wait, annotate pool %s with %s=true",
			instant(c.Until), c.Pool, c.Key)
	case StaleData:
		return fmt.Sprintf("AWS data for pool %s is missing or stale, and never justifies replacing a node", c.Pool)
	case BudgetBlocks:
		return c.budgetMessage()
	case DoNotRepair:
		return "the node is unhealthy, but it or its NodeClaim has the annotation karpenter.sh/do-not-repair"
	case PDBStallsDrain:
		return fmt.Sprintf("the node must go before its replacement can come, but more of its pods would be down than PDB %s allows (%d); loosen the PDB, or make room elsewhere",
			c.Key, c.Limit)
	case RepairPaused:
		return fmt.Sprintf("%s of pool %s %s unhealthy; with more than %d the fault is unlikely to be theirs, so none is replaced",
			english.Count(c.Have, "node"), c.Pool, english.Agree(c.Have, "is", "are"), c.Limit)
	default:
		return ""
	}
}

func (c Cause) budgetMessage() string {
	message := fmt.Sprintf("the budget {%s} of pool %s allows %s at a time for %s, and it has %s being disrupted",
		c.Subject, c.Pool, english.Count(c.Limit, "node"), c.Key, english.Count(c.Have, "node"))
	if c.Key == string(NodeUnhealthy) {
		return message
	}
	return message + " or not ready"
}

func (c Cause) protectedMessage() string {
	switch {
	case c.Subject == "":
		return "the node has the annotation karpenter.sh/do-not-disrupt"
	case c.Until.IsZero():
		return fmt.Sprintf("pod %s has the annotation karpenter.sh/do-not-disrupt", c.Subject)
	default:
		return fmt.Sprintf("pod %s has the annotation karpenter.sh/do-not-disrupt, which lasts until %s", c.Subject, instant(c.Until))
	}
}

func (c Cause) unprofitableMessage() string {
	const leastShown = 0.00005
	f := c.Figures
	switch c.Reason {
	case NoRoom:
		return fmt.Sprintf("%s, but %s would get no other node: %s", f.use(), english.Count(c.Have, "pod"), c.Detail)
	case SavingTooSmall:
		if f.Saving < leastShown {
			return fmt.Sprintf("%s, but %s would cost no less on other nodes or new ones", f.use(), english.Count(f.Pods, "pod"))
		}
		return fmt.Sprintf("%s; moving %s would save at most %s of %s, and %s requires %s",
			f.use(), english.Count(f.Pods, "pod"), dollars(max(0, f.Saving)), dollars(f.Price), c.Key, dollars(f.Required))
	case SpotToSpot:
		if c.Need == 0 {
			return f.use() + ", but its pods do not fit on other nodes, and replacing spot with spot needs the feature gate SpotToSpotConsolidation"
		}
		return fmt.Sprintf("%s, but replacing spot with spot needs %s and there %s %d; allow more",
			f.use(), english.Count(c.Need, "cheaper instance type"), english.Agree(c.Have, "is", "are"), c.Have)
	case SavingTooRecent:
		return fmt.Sprintf("%s; moving %s off %s would save %s and cost $%.4f; waiting has cost $%.4f, so the pods that are still here at %s are moved then",
			f.use(), english.Count(f.Pods, "pod"), english.Count(f.Nodes, "node"), dollars(f.Saving), f.Cost, f.Lost, instant(c.Until))
	case KeepsZonesEven:
		return fmt.Sprintf("%s, but saving %s would leave the zones of pool %s less even", f.use(), dollars(f.Saving), c.Pool)
	default:
		return ""
	}
}

func (c Cause) operationMessage() string {
	switch c.Reason {
	case WaitingTurn:
		if c.Subject == "" {
			return c.Figures.use() + ", and waits for a later search"
		}
		return fmt.Sprintf("%s, and waits for the removal of %s to end", c.Figures.use(), c.Subject)
	case ReplacementStalled:
		return fmt.Sprintf("replacing nodes of pool %s was cancelled %s, last because %s; the next try is at %s",
			c.Pool, inARow(c.Have), c.Detail, instant(c.Until))
	case PodArrived:
		return fmt.Sprintf("pod %s arrived meanwhile", c.Subject)
	case ReplacementFailed:
		message := fmt.Sprintf("%s of %s became ready", only(c.Have), english.Count(c.Need, "replacement"))
		if c.Need == 1 && c.Have == 0 {
			message = "the replacement did not become ready"
		}
		if c.Detail != "" {
			message += ", and no other will do: " + c.Detail
		}
		return message
	case NoProgress:
		return fmt.Sprintf("nothing moved for %s in the stage %s", english.Count(c.Have, "minute"), c.Key)
	case NoLongerWanted:
		return fmt.Sprintf("the node is no longer %s", c.Key)
	case BudgetGap:
		return fmt.Sprintf("the budget {%s} of pool %s holds only during its window; outside it nothing limits %s. To allow none there, add %s",
			c.Subject, c.Pool, c.Key, c.Detail)
	case UnusedBudgetReason:
		return fmt.Sprintf("the reason %s in the budget {%s} of pool %s has no effect, because %s", c.Key, c.Subject, c.Pool, c.Detail)
	case BadBudget:
		return fmt.Sprintf("the budget {%s} of pool %s cannot be read, so no node is disrupted by choice: %s", c.Subject, c.Pool, c.Detail)
	default:
		return ""
	}
}

func (f Figures) use() string { return fmt.Sprintf("the node is %.0f%% used", 100*f.Use) }

func (f Figures) moves() string {
	return fmt.Sprintf("this operation moves %s off %s", english.Count(f.Pods, "pod"), english.Count(f.Nodes, "node"))
}

func (f Figures) payback() string {
	return duration.HumanDuration(time.Duration(f.Cost / max(f.Saving, 1e-9) * float64(time.Hour)))
}

// only words a number that is too small.
func only(n int64) string {
	if n == 0 {
		return "none"
	}
	return fmt.Sprintf("only %d", n)
}

func inARow(times int64) string {
	return english.Agree(times, "once", fmt.Sprintf("%d times in a row", times))
}

func dollars(perHour float64) string { return fmt.Sprintf("$%.4f/h", perHour) }

func instant(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 MST") }
