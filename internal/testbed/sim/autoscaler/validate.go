package autoscaler

import (
	"cmp"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/fleet"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/interval"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

// A validation is what the node class controller knows of one class.
type validation struct {
	version      string
	versionSince time.Time
	// question is what the last dry runs tried. Nothing else changes their outcome here.
	question string
	// dryRun is why those failed, and failure why the class is not ready.
	dryRun, failure *cloud.Unusable
}

// validate judges a class by dry runs and by its refused launches. A class that
// passes has no conditions.
func (a *Autoscaler) validate(class *awsv1.EC2NodeClass) {
	v, now := a.validations[class.Name], a.Clock.Now()
	if version := fleet.ClassVersion(class); version != v.version {
		v.version, v.versionSince = version, now
	}
	if revised := fleet.Revise(a.memory.Cooldowns, class, v.versionSince, &a.inventory, now); !slices.Equal(revised, a.memory.Cooldowns) {
		a.remember(func(m *model.Memory) { m.Cooldowns = revised })
	}
	var pools []karpv1.NodePool
	for _, pool := range kube.List[*karpv1.NodePool](a.Cluster, karpv1.KindNodePool) {
		pools = append(pools, *pool)
	}
	switch question := fleet.Question(class, pools, a.memory.Cooldowns); {
	case a.Settings.DisableDryRun, question == v.question:
	case a.failure("ec2:RunInstances") != nil:
		a.classes.In(interval.LongestRetry)
	default:
		v.question, v.dryRun = question, a.dryRuns(class, pools)
	}
	refusal, until := fleet.Refused(a.memory.Cooldowns, class, pools, &a.inventory, now)
	a.classes.By(until)
	switch failure := cmp.Or(v.dryRun, refusal); {
	case failure == nil && v.failure != nil:
		class.Status.Conditions = nil
	case failure != nil && class.SetCondition(awsv1.ConditionValidationSucceeded, metav1.ConditionFalse, failure.Reason, failure.Message, now):
		a.Cluster.Record(class, awsv1.KindEC2NodeClass, failure.Reason, failure.Message)
	}
	v.failure = cmp.Or(v.dryRun, refusal)
	a.validations[class.Name] = v
}

// dryRuns returns EC2's complaint about a class, if it has one.
func (a *Autoscaler) dryRuns(class *awsv1.EC2NodeClass, pools []karpv1.NodePool) *cloud.Unusable {
	data := a.launchData(class)
	err := fleet.Validate(&a.inventory, class, pools, func(order cloud.LaunchSpec) error {
		choice := order.Choices[0]
		data.ImageID = choice.Type.ImageID
		err := a.Account.DryRun(ec2.LaunchSpec{Type: choice.Type.Name, Subnet: order.Subnets[choice.Offering.Zone], Data: data})
		if err == nil {
			return nil
		}
		return &cloud.Unusable{Reason: fleet.ReasonLaunchRefused, Code: ec2.Code(err), Message: "ec2:RunInstances failed: " + err.Error()}
	})
	err = fleet.Confirmed(err, class, a.memory.Cooldowns)
	// The snapshot words the lack of a subnet, an image or a type itself.
	if refusal, ok := errors.AsType[*cloud.Unusable](err); ok && refusal.Code != "" {
		return refusal
	}
	return nil
}
