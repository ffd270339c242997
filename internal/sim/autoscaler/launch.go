package autoscaler

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	awsv1 "github.com/dovetail-autoscaler/dovetail/api/aws/v1"
	karpv1 "github.com/dovetail-autoscaler/dovetail/api/karpenter/v1"
	"github.com/dovetail-autoscaler/dovetail/internal/aws/fleet"
	"github.com/dovetail-autoscaler/dovetail/internal/aws/userdata"
	"github.com/dovetail-autoscaler/dovetail/internal/cloud"
	"github.com/dovetail-autoscaler/dovetail/internal/interval"
	"github.com/dovetail-autoscaler/dovetail/internal/model"
	"github.com/dovetail-autoscaler/dovetail/internal/sim/kube"
	"github.com/dovetail-autoscaler/dovetail/internal/world/ec2"
)

// templateName is that of the one launch template, which is empty: user data
// is rendered only for the type that EC2 picks.
const templateName = "simulated"

func (c *claim) launch() {
	a, now := c.a, c.a.Clock.Now()
	class := kube.Get[*awsv1.EC2NodeClass](a.Cluster, awsv1.KindEC2NodeClass, "", c.Spec.NodeClassRef.Name)
	order, known := a.Store.Order(c.NodeClaim, now)
	order.Class = class
	switch failure := a.failure("ec2:CreateFleet"); {
	case class == nil:
		c.abandon("NodeClassNotReady", "the claim's EC2NodeClass does not exist")
	case now.Sub(c.CreationTimestamp.Time) > interval.LaunchTimeout:
		c.abandon("LaunchTimedOut", "no instance was launched within "+interval.LaunchTimeout.String())
	case known && len(order.Choices) == 0:
		c.abandon("InsufficientCapacityError", "no offering that meets the claim's requirements is available")
	case !known:
		c.alarm.In(pollInterval)
	case failure != nil && !failure.Denied:
		a.Cluster.Record(karpv1.KindNodeClaim, "FailedLaunch", failure.Error())
		c.alarm.In(pollInterval)
	default:
		if refusal := c.send(order); refusal != nil {
			a.cool(refusal.Cooldowns)
			c.abandon("InsufficientCapacityError", refusal.Error())
		}
	}
}

// abandon deletes a claim that will get no instance, which frees its pods for the next plan.
func (c *claim) abandon(reason, message string) {
	c.a.Cluster.Record(karpv1.KindNodeClaim, reason, message)
	c.delete(reason)
}

func (c *claim) send(order cloud.Order) *cloud.Refusal {
	a, now := c.a, c.a.Clock.Now()
	request, choices, err := fleet.New(order)
	if err == nil {
		_, err = userdata.Render(userdata.For(order, choices[0], a.inventory.Cluster))
	}
	if err != nil {
		return fleet.ClassRefusal(order.Class.Name, "UserDataInvalid", err.Error(), now)
	}
	if denial := a.failure("ec2:CreateFleet"); denial != nil {
		return request.Refusal([]fleet.Failure{{Code: denial.Code, Message: "the policy does not allow " + denial.Action}}, now)
	}
	result, err := a.Account.CreateFleet(fleetRequest(request))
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
	a.cool(request.Cooldowns(failures, now))
	instance := result.Launches[0].Instance
	picked := choices[slices.IndexFunc(choices, func(c model.Choice) bool {
		return c.Type.Name == instance.Type.Name && c.Offering.Zone == instance.Zone
	})]
	// Only the pod limit differs from the first choice's, which was rendered.
	instance.Template.UserData, _ = userdata.Render(userdata.For(order, picked, a.inventory.Cluster))
	instance.Template.Disks = disksOf(order.Class)
	c.record(instance, order.Class)
	a.Machines.Boot(instance, c.Spec.StartupTaints)
	return nil
}

func fleetRequest(r fleet.Request) ec2.FleetRequest {
	request := ec2.FleetRequest{CapacityType: ec2.OnDemand, Strategy: ec2.Prioritized, Count: 1}
	if r.CapacityType == model.Spot {
		request.CapacityType, request.Strategy = ec2.Spot, ec2.PriceCapacityOptimized
	}
	for rank, o := range r.Options {
		request.Overrides = append(request.Overrides, ec2.Override{
			Template: ec2.TemplateRef{Name: templateName}, Type: o.Type, Zone: o.Zone, Subnet: o.Subnet, ImageID: o.Image, Priority: new(float64(rank)),
		})
	}
	return request
}

func disksOf(class *awsv1.EC2NodeClass) []ec2.Disk {
	var disks []ec2.Disk
	for _, mapping := range class.Spec.BlockDeviceMappings {
		if mapping.DeviceName != nil && mapping.EBS != nil && mapping.EBS.VolumeSize != nil {
			disks = append(disks, ec2.Disk{Device: *mapping.DeviceName, GiB: (mapping.EBS.VolumeSize.Value() + 1<<30 - 1) >> 30})
		}
	}
	return disks
}

func (c *claim) record(instance ec2.Instance, class *awsv1.EC2NodeClass) {
	a := c.a
	c.instanceID, a.byInstance[instance.ID] = instance.ID, c
	c.Finalizers = []string{karpv1.TerminationFinalizer}
	stampHash(&c.ObjectMeta, class.Hash(a.inventory.Cluster.CABundle))
	outcome := a.Store.Outcome(c.NodeClaim, describe(instance))
	c.Labels, c.Status.Capacity, c.Status.Allocatable = outcome.Labels, outcome.Capacity, outcome.Allocatable
	c.Status.ProviderID, c.Status.ImageID = instance.ProviderID(), instance.Image.ID
	c.SetCondition(karpv1.ConditionLaunched, metav1.ConditionTrue, "", "", a.Cluster.Stamp().Time)
	a.Cluster.Changed(c.NodeClaim)
}

func stampHash(meta *metav1.ObjectMeta, hash string) {
	metav1.SetMetaDataAnnotation(meta, awsv1.AnnotationEC2NodeClassHash, hash)
	metav1.SetMetaDataAnnotation(meta, awsv1.AnnotationEC2NodeClassHashVersion, awsv1.EC2NodeClassHashVersion)
}
