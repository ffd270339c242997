// Package scenario defines the files that describe a test of an autoscaler,
// and the result of running one.
//
// It is shared by every world that runs scenarios, in real or virtual time. A
// world implements [World]; [Run] walks the timeline, does all the accounting
// and judges the expectations, so two worlds' results mean the same thing. The
// package imports no client and reads no clock.
//
// Parsing is strict: an unknown or repeated field is an error, and every error
// names its file and field.
package scenario

import (
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Version is the version of the scenario format and of [Result].
const Version = 1

// ClusterName names the cluster. The default subnets carry it under [DiscoveryTag].
const ClusterName = "bench"

// DiscoveryTag is the tag by which node classes find subnets and security groups.
const DiscoveryTag = "karpenter.sh/discovery"

// A Scenario is a cluster, what happens to it and what should come of that.
// One returned by [Load] is valid and has its defaults filled in.
type Scenario struct {
	Version int `json:"version"`
	// Name defaults to the file's name without its extension.
	Name        string `json:"name"`
	Description string `json:"description"`
	// Seed fixes the world's random choices.
	Seed int64 `json:"seed"`

	// Manifests are created before the controller starts.
	Manifests []Manifest `json:"manifests"`
	Pools     PoolEdits  `json:"pools"`
	Subnets   []Subnet   `json:"subnets"`
	// UnusableKMSKeys lists the keys with which EBS cannot encrypt a volume.
	UnusableKMSKeys []string `json:"unusableKMSKeys"`
	// SpotPriceFactors multiplies each named zone's spot prices.
	SpotPriceFactors map[string]float64 `json:"spotPriceFactors"`
	Nodes            Nodes              `json:"nodes"`
	Controller       Controller         `json:"controller"`

	Timeline []Step `json:"timeline"`
	// Expect is judged after the last step.
	Expect *Expectation `json:"expect"`
}

// A Subnet is one subnet of the account.
type Subnet struct {
	// ID defaults to subnet-1, subnet-2 and so on, in the order given.
	ID   string `json:"id"`
	Zone string `json:"zone"`
	CIDR string `json:"cidr"`
	// Tags defaults to the discovery tag. An empty map gives no tags.
	Tags map[string]string `json:"tags"`
	// VPC defaults to the cluster's, which has the security group.
	VPC string `json:"vpc"`
}

// Nodes says how machines behave.
type Nodes struct {
	// BootTime runs from an instance's launch until its Node is Ready.
	BootTime Duration `json:"bootTime"`
	// AgentTime runs from then until devices are advertised and startup taints go.
	AgentTime Duration `json:"agentTime"`
	// PodStartTime runs from a pod's getting an address until it is Ready.
	PodStartTime Duration `json:"podStartTime"`
	// PodStopTime is how long a deleted pod takes to exit, if its grace period allows.
	PodStopTime Duration `json:"podStopTime"`
	// CNITimeFactor scales the delays of a real node's CNI.
	CNITimeFactor float64     `json:"cniTimeFactor"`
	StaticPods    []StaticPod `json:"staticPods"`
	Faults        []NodeFault `json:"faults"`
	// LocalVolumes is how many volumes a simulated node publishes for each storage
	// class without a provisioner. Nil means as many as pods ask for.
	LocalVolumes *uint8 `json:"localVolumes"`
	// ReuseNames gives a new instance the lowest free address, and so at once
	// the node name of one that has ended.
	ReuseNames bool `json:"reuseNames"`
}

// A StaticPod runs on every node's host network, with no DaemonSet behind it.
type StaticPod struct {
	Name   string            `json:"name"`
	CPU    resource.Quantity `json:"cpu"`
	Memory resource.Quantity `json:"memory"`
}

// A NodeFault keeps some machines from ever doing something.
type NodeFault struct {
	Never         Milestone `json:"never"`
	Images        Patterns  `json:"images"`
	Zones         Patterns  `json:"zones"`
	InstanceTypes Patterns  `json:"instanceTypes"`
	// First, if not zero, spares every matching machine after that many.
	First int `json:"first"`
}

// Matches reports whether the fault concerns such a machine, First aside.
func (f NodeFault) Matches(image, zone, instanceType string) bool {
	return f.Images.Allow(image) && f.Zones.Allow(zone) && f.InstanceTypes.Allow(instanceType)
}

// A Milestone is something that a healthy machine does as it starts.
type Milestone string

// The milestones that a [NodeFault] may block.
const (
	Join              Milestone = "join"
	AdvertiseDevices  Milestone = "advertiseDevices"
	LoseStartupTaints Milestone = "loseStartupTaints"
)

// Controller configures the autoscaler under test.
type Controller struct {
	Env  map[string]string `json:"env"`
	Args []string          `json:"args"`
	// ServiceAccount, as namespace/name, limits the controller to the rights
	// that the manifests grant it. By default Dovetail has those of its Helm
	// chart, and another controller has all.
	ServiceAccount string `json:"serviceAccount"`
}

// SetEnv sets one of the controller's variables.
func (c *Controller) SetEnv(name, value string) {
	if c.Env == nil {
		c.Env = map[string]string{}
	}
	c.Env[name] = value
}

// defaults returns what a file's fields are read over.
func defaults() *Scenario {
	return &Scenario{
		Seed: 1,
		Nodes: Nodes{
			BootTime:      Duration(5 * time.Second),
			AgentTime:     Duration(time.Second),
			PodStartTime:  Duration(time.Second),
			CNITimeFactor: 0.1,
		},
	}
}

// defaultSubnets are roomy enough never to matter.
func defaultSubnets() []Subnet {
	return []Subnet{
		{Zone: "us-east-1a", CIDR: "10.0.0.0/18"},
		{Zone: "us-east-1b", CIDR: "10.0.64.0/18"},
		{Zone: "us-east-1c", CIDR: "10.0.128.0/18"},
	}
}
