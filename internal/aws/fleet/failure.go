package fleet

import (
	"slices"
	"strings"
	"time"

	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/model"
)

// A Failure is one error from CreateFleet. EC2 may give any code for one option
// or for the whole call; in the second case Type, Zone and Subnet are empty.
type Failure struct {
	Code, Message      string
	Type, Zone, Subnet string
}

// A scope is what a failure concerns.
type scope int

const (
	scopeOption scope = iota // unknown codes: this class's use of the option
	scopePool
	scopeUnsupported
	scopeSubnet
	scopePlacement
	scopeQuota
	scopeSpot
	scopeAccount
	scopeClass
	scopeDenied
	scopeProfile
	scopeTemplate
	scopeThrottled
	scopePassing
)

var scopes = map[string]scope{
	"InsufficientInstanceCapacity":                      scopePool,
	"InsufficientCapacity":                              scopePool,
	"UnfulfillableCapacity":                             scopePool,
	"SpotMaxPriceTooLow":                                scopePool,
	"ReservationCapacityExceeded":                       scopePool,
	"Unsupported":                                       scopeUnsupported,
	"InsufficientFreeAddressesInSubnet":                 scopeSubnet,
	"InsufficientCidrBlocks":                            scopeSubnet,
	"InvalidSubnetID.NotFound":                          scopeSubnet,
	"VcpuLimitExceeded":                                 scopeQuota,
	"InstanceLimitExceeded":                             scopeQuota,
	"MaxSpotInstanceCountExceeded":                      scopeQuota,
	"AuthFailure.ServiceLinkedRoleCreationNotPermitted": scopeSpot,
	"MaxFleetCountExceeded":                             scopeAccount,
	"PendingVerification":                               scopeAccount,
	"UnauthorizedOperation":                             scopeDenied,
	"AuthFailure":                                       scopeDenied,
	"InvalidAMIID.NotFound":                             scopeClass,
	"InvalidAMIID.Unavailable":                          scopeClass,
	"InvalidGroup.NotFound":                             scopeClass,
	"InvalidSecurityGroupID.NotFound":                   scopeClass,
	"InvalidSnapshot.NotFound":                          scopeClass,
	"InvalidPlacementGroup.Unknown":                     scopeClass,
	"InvalidUserData.Malformed":                         scopeClass,
	"InvalidLaunchTemplateName.NotFoundException":       scopeTemplate,
	"InvalidLaunchTemplateId.NotFound":                  scopeTemplate,
	"RequestLimitExceeded":                              scopeThrottled,
	"RequestResourceCountExceeded":                      scopeThrottled,
	"InternalError":                                     scopePassing,
	"InternalFailure":                                   scopePassing,
	"ServiceUnavailable":                                scopePassing,
	"Unavailable":                                       scopePassing,
}

// How long each kind of failure is remembered.
const (
	shortageWait    = 3 * time.Minute
	unsupportedWait = 30 * time.Minute
	faultWait       = time.Minute
	propagationWait = 5 * time.Second
)

func (f Failure) scope() scope {
	if strings.Contains(f.Message, "Invalid IAM Instance Profile") {
		return scopeProfile
	}
	if text := strings.ToLower(f.Message); strings.Contains(text, "spread placement group") || strings.Contains(text, "cluster placement group") {
		return scopePlacement
	}
	return scopes[f.Code]
}

// Throttled reports that EC2 wants fewer calls.
func (f Failure) Throttled() bool { return f.scope() == scopeThrottled }

// TemplateMissing reports that a launch template was deleted or is not yet visible.
func (f Failure) TemplateMissing() bool { return f.scope() == scopeTemplate }

// SubnetFull reports that a subnet could not serve the launch.
func (f Failure) SubnetFull() bool { return f.scope() == scopeSubnet }

// ProfileMissing reports that the instance profile does not exist or is not yet visible.
func (f Failure) ProfileMissing() bool { return f.scope() == scopeProfile }

// Shortage reports a lack of capacity, which EC2 may send as a server error
// although it is a definite answer.
func (f Failure) Shortage() bool { return scopes[f.Code] == scopePool }

// ClassRefusal words a launch that cannot be made with the class as it stands.
func ClassRefusal(class, code, message string, now time.Time) *cloud.Refusal {
	return &cloud.Refusal{Code: code, Message: message, Cooldowns: []model.Cooldown{{Class: class, Code: code, Until: now.Add(faultWait)}}}
}

// Refusal words a call that made no instance. failures must not be empty.
func (r Request) Refusal(failures []Failure, now time.Time) *cloud.Refusal {
	// A shortage is the least telling cause: the others need someone to act.
	main := failures[max(0, slices.IndexFunc(failures, func(f Failure) bool { return !f.Shortage() }))]
	return &cloud.Refusal{Code: main.Code, Message: main.Message, Cooldowns: r.Cooldowns(failures, now)}
}

// Cooldowns returns what the failures rule out, and nothing else.
func (r Request) Cooldowns(failures []Failure, now time.Time) []model.Cooldown {
	allDenied := r.allDenied(failures)
	var cooldowns []model.Cooldown
	for _, f := range failures {
		s := f.scope()
		if s == scopeDenied && allDenied {
			s = scopeClass
		}
		for _, o := range r.Matching(f.Type, f.Zone, f.Subnet) {
			if c, wait := r.cooldown(s, o); wait > 0 {
				c.Code, c.Until = f.Code, now.Add(wait)
				cooldowns = add(cooldowns, c)
			}
		}
	}
	return cooldowns
}

// allDenied tells a policy that forbids launching from one that forbids some types.
func (r Request) allDenied(failures []Failure) bool {
	denied := map[Option]bool{}
	for _, f := range failures {
		if f.scope() == scopeDenied {
			for _, o := range r.Matching(f.Type, f.Zone, f.Subnet) {
				denied[o] = true
			}
		}
	}
	return len(denied) == len(r.Options)
}

func (r Request) cooldown(s scope, o Option) (model.Cooldown, time.Duration) {
	switch s {
	case scopePool:
		return r.pool(o), shortageWait
	case scopeUnsupported:
		// The class's settings may be what the type does not support.
		return model.Cooldown{Class: r.Class, InstanceType: o.Type, Zone: o.Zone}, unsupportedWait
	case scopeSubnet:
		return model.Cooldown{Subnet: o.Subnet}, shortageWait
	case scopePlacement:
		// A spread group is full in the zone, or a cluster group lies in another.
		return model.Cooldown{Class: r.Class, Zone: o.Zone}, shortageWait
	case scopeQuota:
		return model.Cooldown{CapacityType: r.CapacityType, QuotaGroup: model.QuotaGroup(o.Type), MinVCPUs: o.VCPUs}, shortageWait
	case scopeSpot:
		return model.Cooldown{CapacityType: model.Spot}, shortageWait
	case scopeAccount:
		return model.Cooldown{}, faultWait
	case scopeClass:
		return model.Cooldown{Class: r.Class}, faultWait
	case scopeProfile:
		return model.Cooldown{Class: r.Class}, propagationWait
	case scopeTemplate, scopeThrottled, scopePassing:
		return model.Cooldown{}, 0
	default:
		c := r.pool(o)
		c.Class = r.Class
		return c, shortageWait
	}
}

func (r Request) pool(o Option) model.Cooldown {
	if o.Reservation != "" {
		return model.Cooldown{Reservation: o.Reservation}
	}
	c := model.Cooldown{InstanceType: o.Type, Zone: o.Zone, CapacityType: r.CapacityType}
	if r.Confined {
		c.Class = r.Class
	}
	return c
}

// add appends c unless it repeats an entry. Of two sizes that broke one quota,
// the smaller is kept.
func add(cooldowns []model.Cooldown, c model.Cooldown) []model.Cooldown {
	for i, old := range cooldowns {
		old.MinVCPUs = c.MinVCPUs
		if old == c {
			cooldowns[i].MinVCPUs = min(cooldowns[i].MinVCPUs, c.MinVCPUs)
			return cooldowns
		}
	}
	return append(cooldowns, c)
}
