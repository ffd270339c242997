package fleet

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
)

// Reasons of a class whose settings cannot be launched.
const (
	ReasonUserDataInvalid = "UserDataInvalid"
	ReasonLaunchRefused   = "LaunchRefused"
	ReasonTemplateRefused = "LaunchTemplateRefused"
)

// abortedWait counts from the launch. It outlasts the two minutes for which the
// NodeClaim of an aborted instance may still stand for its pods.
const abortedWait = 5 * time.Minute

// ClassVersion changes with anything of a class that goes into a launch: its
// spec, and what its selectors have found.
func ClassVersion(class *awsv1.EC2NodeClass) string {
	status := &class.Status
	found := []string{status.InstanceProfile}
	for _, subnet := range status.Subnets {
		found = append(found, subnet.ID)
	}
	for _, group := range status.SecurityGroups {
		found = append(found, group.ID)
	}
	for _, image := range status.AMIs {
		found = append(found, image.ID)
	}
	slices.Sort(found)
	spec, _ := json.Marshal(class.Spec) // the API's types always encode
	digest := sha256.Sum256(append(spec, strings.Join(found, " ")...))
	return hex.EncodeToString(digest[:8])
}

// ValidationKey changes with anything on which the outcome of [Validate] and
// [ConfirmedError] depends, apart from AWS.
func ValidationKey(class *awsv1.EC2NodeClass, pools []karpv1.NodePool, cooldowns []model.Cooldown) string {
	key := ClassVersion(class) + strings.Join(unknownErrors(cooldowns, class), " ")
	for i := range pools {
		if spec := &pools[i].Spec.Template.Spec; spec.NodeClassRef.Name == class.Name {
			requirements, _ := json.Marshal(spec.Requirements) // the API's types always encode
			key += string(requirements)
		}
	}
	return key
}

// ConfirmedError returns the result of [Validate], or nil for an unknown error that no
// launch has met. A dry run is another call than a launch, and may fail alone.
func ConfirmedError(err error, class *awsv1.EC2NodeClass, cooldowns []model.Cooldown) error {
	unusable, ok := errors.AsType[*cloud.Unusable](err)
	if !ok || !isUnknown(unusable) {
		return err
	}
	// The code alone would not do: EC2 gives one such as InvalidParameterValue for many mistakes.
	if slices.ContainsFunc(unknownErrors(cooldowns, class), func(met string) bool { return strings.Contains(unusable.Message, met) }) {
		return err
	}
	return nil
}

func isUnknown(unusable *cloud.Unusable) bool {
	return unusable.Reason == ReasonLaunchRefused && Failure{Code: unusable.Code, Message: unusable.Message}.unknown()
}

// unknownErrors describes the unknown errors that the class's launches have lately met.
func unknownErrors(cooldowns []model.Cooldown, class *awsv1.EC2NodeClass) (met []string) {
	for _, c := range cooldowns {
		if c.Class == class.Name && (Failure{Code: c.Code, Message: c.Message}).unknown() {
			met = append(met, (&cloud.CallError{Code: c.Code, Message: c.Message}).Cause())
		}
	}
	slices.Sort(met)
	return slices.Compact(met)
}

// Aborted picks the instances that EC2 ended because it could not make their
// volumes. EC2 checks a KMS key only after it has answered the launch.
func Aborted(instances []cloud.Instance) (aborted []cloud.Instance) {
	for _, in := range instances {
		if code := in.StateCode; strings.HasPrefix(code, "Client.InvalidKMSKey") || code == "Client.InternalError" || code == "Client.InvalidSnapshot.NotFound" {
			aborted = append(aborted, in)
		}
	}
	return aborted
}

// UpdateCooldowns brings a class's cool-downs up to date, and leaves its input unchanged.
// Those about other settings than the present ones go, and the instances that
// were aborted since the class got those settings add theirs. Those past their
// retention go too, since a class that is not ready makes no launch that would clear them.
func UpdateCooldowns(cooldowns []model.Cooldown, class *awsv1.EC2NodeClass, since time.Time, inventory *cloud.Inventory, now time.Time) []model.Cooldown {
	version := ClassVersion(class)
	cooldowns = slices.DeleteFunc(slices.Clone(cooldowns), func(c model.Cooldown) bool {
		return c.Class == class.Name && (c.ClassVersion != "" && c.ClassVersion != version || !c.Until.Add(model.CooldownRetention).After(now))
	})
	ownKey := slices.ContainsFunc(class.Spec.BlockDeviceMappings, func(m awsv1.BlockDeviceMapping) bool { return m.EBS != nil && m.EBS.KMSKeyID != nil })
	for _, in := range inventory.Aborted {
		c := model.Cooldown{
			Class: class.Name, ClassVersion: version, ClassError: true, Until: in.LaunchTime.Add(abortedWait),
			Code: in.StateCode, Message: clip(strings.TrimPrefix(in.StateMessage, in.StateCode+": ")),
		}
		if !ownKey {
			c.Image = in.ImageID // the key may be that of the image's snapshot
		}
		// EC2 gives launch times in whole seconds.
		if in.Tags[awsv1.TagNodeClass] == class.Name && !in.LaunchTime.Before(since.Truncate(time.Second)) && c.Until.After(now) && !hasRunningPeer(in, inventory) {
			cooldowns = model.Memory{Cooldowns: cooldowns}.Cooled([]model.Cooldown{c}, now).Cooldowns
		}
	}
	return cooldowns
}

// hasRunningPeer reports that a like instance, launched no earlier, has started.
func hasRunningPeer(aborted cloud.Instance, inventory *cloud.Inventory) bool {
	return slices.ContainsFunc(inventory.Instances, func(in cloud.Instance) bool {
		return in.State == cloud.StateRunning && in.ImageID == aborted.ImageID && !in.LaunchTime.Before(aborted.LaunchTime) &&
			in.Tags[awsv1.TagNodeClass] == aborted.Tags[awsv1.TagNodeClass]
	})
}

// BlockingError says why a class is not ready, if errors in its settings rule out every
// launch that its pools allow. It also returns when the first of them lapses.
func BlockingError(cooldowns []model.Cooldown, class *awsv1.EC2NodeClass, pools []karpv1.NodePool, inventory *cloud.Inventory, types TypesFunc, now time.Time) (why *cloud.Unusable, until time.Time) {
	errs := slices.DeleteFunc(slices.Clone(cooldowns), func(c model.Cooldown) bool { return c.Class != class.Name || !c.ClassError || !c.Until.After(now) })
	if len(errs) == 0 {
		return nil, until
	}
	for t := range candidates(inventory, class, pools, types) {
		for _, capacityType := range t.capacityTypes {
			if !slices.ContainsFunc(errs, func(c model.Cooldown) bool { return c.Covers(class.Name, t.subnet.ID, t.choice(capacityType)) }) {
				return nil, until
			}
		}
	}
	first := slices.MinFunc(errs, func(a, b model.Cooldown) int { return a.Until.Compare(b.Until) })
	return &cloud.Unusable{Reason: ReasonLaunchRefused, Code: first.Code, Message: "EC2 refused a launch: " + first.Code + ": " + first.Message}, first.Until
}
