package model

import (
	"fmt"
	"time"
)

// A Reason classifies a [Cause]. Reasons appear in events, metrics and JSON
// output: never rename one.
type Reason string

// A Cause is a typed reason with its numbers. Each reason documents the fields that it
// sets; [Cause.Message] turns them into a sentence.
type Cause struct {
	Reason Reason
	// Pool is the pool that the cause concerns, if any.
	Pool string
	// Key is the label, taint, resource or setting at fault.
	Key string
	// Subject is the other object involved: a type, daemon, subnet or budget.
	Subject string
	// Detail is text from elsewhere, such as a rule or a condition's message.
	Detail string
	// Need, Have and Limit are amounts in Key's unit, or counts.
	Need, Have, Limit int64
	// Until is when the cause expires by itself, or zero.
	Until time.Time
	// Figures is set for decisions about nodes.
	Figures Figures
}

// Reasons that the snapshot sets, before any planning.
const (
	// PoolNotReady: Pool may launch nothing, as Detail explains.
	PoolNotReady Reason = "PoolNotReady"
	// VolumeNotReady: the PersistentVolumeClaim Subject cannot be used, as Detail explains.
	VolumeNotReady Reason = "VolumeNotReady"
	// BadSetting: the annotation or field Key has the value Subject, which is
	// ignored, as Detail explains.
	BadSetting Reason = "BadSetting"
	// UnsupportedField: an object has fields that Dovetail does not know or cannot read, as Detail says.
	// Key is the path of the first. Subject names the object if the cause is why a node is kept.
	UnsupportedField Reason = "UnsupportedField"
)

// ZoneLost is an answer of `dovetail plan --what-if zone-loss`: Detail ties the pod to the failed zone Subject.
const ZoneLost Reason = "ZoneLost"

// NodeEmpty is the reason for removing a node that runs only daemons, or only pods whose
// eviction cost is zero.
const NodeEmpty Reason = "Empty"

// Message describes the cause for people: what is wrong, and the simplest remedy.
func (c Cause) Message() string {
	if message, ok := c.pendingMessage(); ok {
		return message
	}
	if message, ok := c.addressMessage(); ok {
		return message
	}
	if message, ok := c.disruptionMessage(); ok {
		return message
	}
	if message, ok := c.observationMessage(); ok {
		return message
	}
	if message, ok := c.deviceMessage(); ok {
		return message
	}
	switch c.Reason {
	case BadSetting:
		return fmt.Sprintf("%s is %q, which is ignored: %s", c.Key, c.Subject, c.Detail)
	case UnsupportedField:
		if c.Subject != "" {
			return fmt.Sprintf("Dovetail does not understand all of %s: %s", c.Subject, c.Detail)
		}
		return c.Detail
	case HeldByScheduler, NotTried:
		return c.schedulerMessage()
	case BadCommitments, CommitmentUnresolved, CommitmentDiffers:
		return c.commitmentFileMessage()
	case CapReached, CapInvalid:
		return c.capMessage()
	case ZoneLost:
		return fmt.Sprintf("the pod can run only in the failed zone %s: %s", c.Subject, c.Detail)
	case ZonesUneven:
		return c.zonesMessage()
	case OverlayInvalid, OverlayConflict:
		return fmt.Sprintf("NodeOverlay %s is not applied: %s", c.Subject, c.Detail)
	case NodeEmpty:
		return "the node runs nothing but daemons, or pods that cost nothing to evict and fit elsewhere"
	default:
		return string(c.Reason)
	}
}
