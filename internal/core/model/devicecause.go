package model

import (
	"fmt"

	"github.com/dovetail-autoscaler/dovetail/api/dovetail"
	"github.com/dovetail-autoscaler/dovetail/internal/core/english"
)

// Reasons that concern a pod's resource claims. Subject is the claim or its template, unless stated.
const (
	// DynamicResources: the pod has resource claims, and the controller is told to ignore those.
	DynamicResources Reason = "DynamicResources"
	// ClaimNotReady: the claim cannot be allocated on any node, as Detail explains.
	ClaimNotReady Reason = "ClaimNotReady"
	// NotModelled: the claim uses the feature Detail.
	NotModelled Reason = "NotModelled"
	// DeviceConflict: no type of Pool can serve the claim. If Key is set, that request needs Need
	// devices and no type has more than Have that match. Detail may say more.
	DeviceConflict Reason = "DeviceConflict"
	// DriverMissing: the driver Key would not run on those of Pool's types that could serve the claim.
	// Subject is the driver's DaemonSet, if there is one, and Detail what keeps it off.
	DriverMissing Reason = "DriverMissing"
	// SharesClaim: Need pods share the ResourceClaim Subject and must be evicted together, but the PDB
	// Key allows only Have evictions.
	SharesClaim Reason = "SharesClaim"
	// DevicesShared is a notice: the driver Key lets several claims share one of Pool's devices.
	DevicesShared Reason = "DevicesShared"
)

func (c Cause) deviceMessage() (string, bool) {
	switch c.Reason {
	case DynamicResources:
		return "the pod has resource claims, and --ignore-dra-requests is set; remove that flag, or settings.ignoreDRARequests from the chart's values", true
	case ClaimNotReady:
		return fmt.Sprintf("resource claim %s cannot be used: %s", c.Subject, c.Detail), true
	case NotModelled:
		return fmt.Sprintf("resource claim %s uses %s, which Dovetail does not model, so the pod gets no new node and is not moved; provide its nodes with a static pool", c.Subject, c.Detail), true
	case DeviceConflict:
		return fmt.Sprintf("no instance type that pool %s allows the pod can serve resource claim %s: %s", c.Pool, c.Subject, c.deviceShortfall()), true
	case DriverMissing:
		if c.Subject == "" {
			return fmt.Sprintf("the pod claims devices of the driver %s, but no DaemonSet is known to run that; install it, or give its DaemonSet the annotation %s: %s",
				c.Key, dovetail.AnnotationDRADriver, c.Key), true
		}
		return fmt.Sprintf("the pod claims devices of the driver %s, but its DaemonSet %s would not run on the nodes of pool %s that have them: %s", c.Key, c.Subject, c.Pool, c.Detail), true
	case SharesClaim:
		return fmt.Sprintf("moving resource claim %s evicts %s at once, but PDB %s allows %s", c.Subject, english.Count(c.Need, "pod"), c.Key, english.Count(c.Have, "eviction")), true
	case DevicesShared:
		return fmt.Sprintf("the driver %s lets claims share a device of pool %s (consumable capacity), which Dovetail does not model: it plans a whole device for each claim", c.Key, c.Pool), true
	default:
		return "", false
	}
}

func (c Cause) deviceShortfall() string {
	switch {
	case c.Key == "":
		return c.Detail
	case c.Have > 0:
		return fmt.Sprintf("request %s needs %s, and no type has more than %d that %s; allow larger types or ask for fewer",
			c.Key, english.Count(c.Need, "device"), c.Have, english.Agree(c.Have, "matches", "match"))
	case c.Detail != "":
		return fmt.Sprintf("no device matches request %s, since %s", c.Key, c.Detail)
	default:
		return fmt.Sprintf("no device matches the class and selectors of request %s; allow other types or change the selectors", c.Key)
	}
}
