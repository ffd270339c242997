package fleet

import (
	"slices"
	"strings"
	"time"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// How long each kind of failure is remembered.
const (
	usualWait       = 3 * time.Minute
	unsupportedWait = 30 * time.Minute
	faultWait       = time.Minute
	propagationWait = 5 * time.Second
	// notFoundWait is short, since what the user has just made takes some seconds to
	// be known everywhere. If it is gone, dry runs keep the class from being ready.
	notFoundWait = 20 * time.Second
)

// maxMessage bounds a cool-down's message, which is saved in a ConfigMap.
const maxMessage = 300

func clip(message string) string {
	return strings.ToValidUTF8(message[:min(len(message), maxMessage)], "")
}

// ClassLaunchError describes a launch for which no template could be made.
func ClassLaunchError(class *awsv1.EC2NodeClass, why *cloud.Unusable, now time.Time) *cloud.LaunchError {
	return &cloud.LaunchError{Code: why.Reason, Message: why.Message, Cooldowns: []model.Cooldown{{
		Class: class.Name, ClassVersion: ClassVersion(class), ClassError: why.Reason == ReasonTemplateRefused,
		Code: why.Reason, Message: clip(why.Message), Until: now.Add(faultWait),
	}}}
}

// LaunchError describes a call that made no instance. failures must not be empty.
func (r Request) LaunchError(failures []Failure, now time.Time) *cloud.LaunchError {
	// A shortage is the least telling cause: the others need someone to act.
	main := failures[max(0, slices.IndexFunc(failures, func(f Failure) bool { return !f.Shortage() }))]
	return &cloud.LaunchError{Code: main.Code, Message: main.Message, Cooldowns: r.cooldowns(failures, now)}
}

// Cooldowns returns what the failures of a call that made an instance rule out.
// Nothing rules out the instance's own option, which has just been seen to work.
func (r Request) Cooldowns(failures []Failure, made cloud.Instance, now time.Time) []model.Cooldown {
	return slices.DeleteFunc(r.cooldowns(failures, now), func(c model.Cooldown) bool {
		return c.ClassError && c.Covers(r.Class, made.Subnet, model.Choice{
			Type: &model.InstanceType{Name: made.Type, ImageID: made.ImageID}, Offering: model.Offering{Zone: made.Zone, CapacityType: r.CapacityType},
		})
	})
}

func (r Request) cooldowns(failures []Failure, now time.Time) []model.Cooldown {
	var cooldowns []model.Cooldown
	for _, f := range failures {
		if pointsToAnother(f, failures) {
			continue
		}
		for _, o := range r.concerned(f) {
			c, wait := r.cooldown(r.scopeOf(f, o, failures), o)
			if wait == 0 {
				continue
			}
			if c.ClassError && f.notFound() {
				wait = notFoundWait
			}
			c.Code, c.Until = f.Code, now.Add(wait)
			// The controller's rights are no setting of the class, and dry runs judge them.
			c.ClassError = c.ClassError && !f.denied()
			if c.Class != "" && !f.Shortage() {
				c.ClassVersion, c.Message = r.ClassVersion, clip(f.Message)
			}
			cooldowns = add(cooldowns, c)
		}
	}
	return cooldowns
}

// pointsToAnother reports that a failure says nothing of its own option. EC2 gives
// the true cause for some options, and UnfulfillableCapacity for the rest.
func pointsToAnother(f Failure, failures []Failure) bool {
	return f.Code == codeUnfulfillable && slices.ContainsFunc(failures, func(other Failure) bool {
		// A server error leaves no cool-down, so it must not hide a true shortage for ever.
		return !other.Shortage() && (other.scope() != scopeTransient || strings.Contains(f.Message, "review errors"))
	})
}

// concerned returns the options that a failure is about. The failure of a whole
// call is about all of them, unless its message names some.
func (r Request) concerned(f Failure) []Option {
	options := r.Matching(f.Type, f.Zone, f.Subnet)
	named := slices.DeleteFunc(slices.Clone(options), func(o Option) bool {
		return !slices.ContainsFunc([]string{o.Type, o.Subnet, o.Image}, func(name string) bool { return name != "" && strings.Contains(f.Message, name) })
	})
	if len(named) > 0 {
		return named
	}
	return options
}

// scopeOf settles what a failure concerns, where its words alone do not.
func (r Request) scopeOf(f Failure, o Option, failures []Failure) scope {
	switch s := f.scope(); {
	case s == scopeProfile && r.NamedProfile:
		return scopeClass
	case s != scopeUnknown:
		return s
	case f.denied() && f.Type == "":
		return scopeDenied
	case o.Reservation == "" && r.failAlike(f.Code, o, failures):
		return scopeSettings
	default:
		return scopeOption
	}
}

// failAlike reports whether every option with the image and subnet of o failed
// with one code. Over several families, that rules out the type as the cause.
func (r Request) failAlike(code string, o Option, failures []Failure) bool {
	failed := map[Option]bool{}
	for _, f := range failures {
		if f.Code == code || f.Code == codeUnfulfillable {
			for _, option := range r.Matching(f.Type, f.Zone, f.Subnet) {
				failed[option] = true
			}
		}
	}
	several := false
	for _, other := range r.Matching("", "", o.Subnet) {
		if other.Image != o.Image {
			continue
		}
		if !failed[other] {
			return false
		}
		several = several || family(other.Type) != family(o.Type)
	}
	return several
}

func family(instanceType string) string {
	name, _, _ := strings.Cut(instanceType, ".")
	return name
}

func (r Request) cooldown(s scope, o Option) (model.Cooldown, time.Duration) {
	switch s {
	case scopePool:
		return r.pool(o), usualWait
	case scopeUnsupported:
		// The class's settings may be what the type does not support.
		return model.Cooldown{Class: r.Class, InstanceType: o.Type, Zone: o.Zone}, unsupportedWait
	case scopeSubnetFull:
		return model.Cooldown{Subnet: o.Subnet}, usualWait
	case scopePlacement:
		// A spread group is full in the zone, or a cluster group lies in another.
		return model.Cooldown{Class: r.Class, Zone: o.Zone}, usualWait
	case scopeQuota:
		return model.Cooldown{CapacityType: r.CapacityType, QuotaGroup: model.QuotaGroup(o.Type), MinVCPUs: o.VCPUs}, usualWait
	case scopeSpot:
		return model.Cooldown{CapacityType: model.Spot}, usualWait
	case scopeAccount:
		return model.Cooldown{}, faultWait
	case scopeClass:
		return model.Cooldown{Class: r.Class, ClassError: true}, usualWait
	case scopeImage:
		return model.Cooldown{Class: r.Class, ClassError: true, Image: o.Image}, usualWait
	case scopeSubnet:
		return model.Cooldown{Class: r.Class, ClassError: true, Subnet: o.Subnet}, usualWait
	case scopeSettings:
		return model.Cooldown{Class: r.Class, ClassError: true, Image: o.Image, Subnet: o.Subnet, CapacityType: r.CapacityType}, usualWait
	case scopeDenied:
		return model.Cooldown{Class: r.Class}, faultWait
	case scopeProfile:
		return model.Cooldown{Class: r.Class}, propagationWait
	case scopeTemplate, scopeThrottled, scopeTransient:
		return model.Cooldown{}, 0
	default:
		c := r.pool(o)
		c.Class = r.Class
		return c, usualWait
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
		old.MinVCPUs, old.Message = c.MinVCPUs, c.Message
		if old == c {
			cooldowns[i].MinVCPUs = min(cooldowns[i].MinVCPUs, c.MinVCPUs)
			return cooldowns
		}
	}
	return append(cooldowns, c)
}
