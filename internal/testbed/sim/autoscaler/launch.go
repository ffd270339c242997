package autoscaler

import (
	"crypto/sha256"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/fleet"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud/userdata"
	"github.com/dovetail-autoscaler/dovetail/internal/core/model"
	"github.com/dovetail-autoscaler/dovetail/internal/interval"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/sim/kube"
	"github.com/dovetail-autoscaler/dovetail/internal/testbed/world/ec2"
)

func (c *claim) launch() {
	a, now := c.a, c.a.Clock.Now()
	class := kube.Get[*awsv1.EC2NodeClass](a.Cluster, awsv1.KindEC2NodeClass, "", c.Spec.NodeClassRef.Name)
	order, known := a.Store.LaunchSpec(c.NodeClaim, now)
	order.Class = class
	switch failure := a.failure("ec2:CreateFleet"); {
	case class == nil:
		c.abandon("NodeClassNotReady", "the claim's EC2NodeClass does not exist")
	case a.validations[class.Name].failure != nil:
		c.abandon("NodeClassNotReady", "the claim's EC2NodeClass is not ready: "+a.validations[class.Name].failure.Message)
	case now.Sub(c.CreationTimestamp.Time) > interval.LaunchTimeout:
		c.abandon("LaunchTimedOut", "no instance was launched within "+interval.LaunchTimeout.String())
	case known && len(order.Choices) == 0:
		c.abandon("InsufficientCapacityError", "no offering that meets the claim's requirements is available")
	case !known:
		c.alarm.In(pollInterval)
	case failure != nil && !failure.Denied:
		a.Cluster.Record(c.NodeClaim, karpv1.KindNodeClaim, "FailedLaunch", failure.Error())
		c.alarm.In(pollInterval)
	default:
		if refusal := c.send(order); refusal != nil {
			a.cool(refusal.Cooldowns)
			reason := "InsufficientCapacityError"
			if refusal.ClassError() {
				reason = "FailedLaunch"
				a.classes.In(0)
			}
			c.abandon(reason, refusal.Error())
		}
	}
}

// abandon deletes a claim that will get no instance, which frees its pods for the next plan.
func (c *claim) abandon(reason, message string) {
	c.a.Cluster.Record(c.NodeClaim, karpv1.KindNodeClaim, reason, message)
	c.delete(reason)
}

func (c *claim) send(order cloud.LaunchSpec) *cloud.LaunchError {
	a, now := c.a, c.a.Clock.Now()
	request, choices, err := fleet.New(order)
	if err == nil {
		_, err = userdata.Render(userdata.For(order, choices[0], a.inventory.Cluster))
	}
	if err != nil {
		return fleet.ClassRefusal(order.Class, &cloud.Unusable{Reason: "UserDataInvalid", Message: err.Error()}, now)
	}
	if denial := a.failure("ec2:CreateFleet"); denial != nil {
		return request.Refusal([]fleet.Failure{{Code: denial.Code, Message: "the policy does not allow " + denial.Action}}, now)
	}
	result, err := a.Account.CreateFleet(fleetRequest(request, a.template(order.Class)))
	if err != nil {
		return request.Refusal([]fleet.Failure{{Code: ec2.Code(err), Message: err.Error()}}, now)
	}
	var failures []fleet.Failure
	for _, e := range result.Errors {
		failures = append(failures, fleet.Failure{Code: e.Code, Message: e.Message, Type: e.Override.Type, Zone: e.Override.Zone, Subnet: e.Override.Subnet})
	}
	a.recount()
	if len(result.Launches) == 0 {
		return request.Refusal(failures, now)
	}
	instance := result.Launches[0].Instance
	a.cool(request.Cooldowns(failures, describe(instance), now))
	picked := choices[slices.IndexFunc(choices, func(c model.Choice) bool {
		return c.Type.Name == instance.Type.Name && c.Offering.Zone == instance.Zone
	})]
	instance.Template.Interfaces = interfacesOf(order, picked)
	// Only the pod limit differs from the first choice's, which was rendered.
	instance.Template.UserData, _ = userdata.Render(userdata.For(order, picked, a.inventory.Cluster))
	c.record(instance, order.Class)
	a.Machines.Boot(instance)
	return nil
}

func fleetRequest(r fleet.Request, template string) ec2.FleetRequest {
	request := ec2.FleetRequest{CapacityType: ec2.OnDemand, Strategy: ec2.Prioritized, Count: 1, Tags: map[string]ec2.Tags{"instance": {awsv1.TagNodeClass: r.Class}}}
	if r.CapacityType == model.Spot {
		request.CapacityType, request.Strategy = ec2.Spot, ec2.PriceCapacityOptimized
	}
	for rank, o := range r.Options {
		request.Overrides = append(request.Overrides, ec2.Override{
			Template: ec2.TemplateRef{Name: template}, Type: o.Type, Zone: o.Zone, Subnet: o.Subnet, ImageID: o.Image, Priority: new(float64(rank)),
		})
	}
	return request
}

// template names a launch template with the class's disks, and makes it if need
// be. It has no user data, which is rendered only for the type that EC2 picks.
func (a *Autoscaler) template(class *awsv1.EC2NodeClass) string {
	data := a.launchData(class)
	name := fmt.Sprintf("simulated-%x", sha256.Sum256(fmt.Append(nil, data.Disks)))
	_, _ = a.Account.CreateTemplate(name, nil, data) // It fails only if the template exists.
	return name
}

// launchData takes any selector of security groups to find the cluster's.
func (a *Autoscaler) launchData(class *awsv1.EC2NodeClass) (data ec2.LaunchData) {
	for _, group := range a.Account.SecurityGroups() {
		data.SecurityGroups = append(data.SecurityGroups, group.ID)
	}
	for _, mapping := range class.Spec.BlockDeviceMappings {
		if mapping.DeviceName == nil || mapping.EBS == nil {
			continue
		}
		ebs := mapping.EBS
		disk := ec2.Disk{
			Device: *mapping.DeviceName, Type: ptr.Deref(ebs.VolumeType, ""), KMSKey: ptr.Deref(ebs.KMSKeyID, ""),
			IOPS: ptr.Deref(ebs.IOPS, 0), Throughput: ptr.Deref(ebs.Throughput, 0),
		}
		if ebs.VolumeSize != nil {
			disk.GiB = (ebs.VolumeSize.Value() + 1<<30 - 1) >> 30
		}
		data.Disks = append(data.Disks, disk)
	}
	return data
}

func (c *claim) record(instance ec2.Instance, class *awsv1.EC2NodeClass) {
	a := c.a
	c.instanceID, a.byInstance[instance.ID] = instance.ID, c
	c.Finalizers = []string{karpv1.TerminationFinalizer}
	stampHash(&c.ObjectMeta, class.Hash(a.inventory.Cluster.CABundle))
	outcome := a.Store.Forecast(c.NodeClaim, describe(instance))
	c.Labels, c.Status.Capacity, c.Status.Allocatable = outcome.Labels, outcome.Capacity, outcome.Allocatable
	c.Status.ProviderID, c.Status.ImageID = instance.ProviderID(), instance.Image.ID
	c.SetCondition(karpv1.ConditionLaunched, metav1.ConditionTrue, "", "", a.Cluster.Stamp().Time)
	a.Cluster.Changed(c.NodeClaim)
}

func stampHash(meta *metav1.ObjectMeta, hash string) {
	metav1.SetMetaDataAnnotation(meta, awsv1.AnnotationEC2NodeClassHash, hash)
	metav1.SetMetaDataAnnotation(meta, awsv1.AnnotationEC2NodeClassHashVersion, awsv1.EC2NodeClassHashVersion)
}
